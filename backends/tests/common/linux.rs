//! Ways to make this process's kernel less obliging. Each lasts as long as the process.

use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::process::{Gid, Resource, Rlimit, Uid, setrlimit};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

pub fn limit(resource: Resource, value: u64) {
    setrlimit(resource, Rlimit { current: Some(value), maximum: Some(value) }).unwrap();
}

/// Makes system calls fail with `errno`.
pub fn deny(calls: &[i64], errno: i32) {
    calls.iter().for_each(|call| deny_if(*call, &[], errno));
}

/// Makes a system call fail if each of these arguments has each of these bits set.
pub fn deny_if(call: i64, arguments: &[(u8, i32)], errno: i32) {
    seccompiler::apply_filter_all_threads(&filter(call, arguments, errno)).unwrap();
}

/// Runs `test` on a thread on which a system call fails with `errno`.
pub fn with_call_denied(call: i64, errno: i32, test: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&filter(call, &[], errno)).unwrap();
            test();
        });
    });
}

fn filter(call: i64, arguments: &[(u8, i32)], errno: i32) -> BpfProgram {
    let has_bits = |&(index, bits): &(u8, i32)| {
        let test = SeccompCmpOp::MaskedEq(bits as u64);
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, bits as u64).unwrap()
    };
    let rules = SeccompRule::new(arguments.iter().map(has_bits).collect()).into_iter().collect();
    let refusal = SeccompAction::Errno(errno as u32);
    let arch = std::env::consts::ARCH.try_into();
    let filter =
        SeccompFilter::new([(call, rules)].into(), SeccompAction::Allow, refusal, arch.unwrap());
    filter.unwrap().try_into().unwrap()
}

/// Answers as a file system without `O_DIRECT` does.
pub fn deny_direct_io() {
    deny_if(libc::SYS_fcntl, &[(1, libc::F_SETFL), (2, libc::O_DIRECT)], libc::EINVAL);
}

/// Runs `test` without root's rights, and with a path to `dir` that needs none.
pub fn unprivileged(dir: &Path, test: impl FnOnce(&Path) + Send) {
    const NOBODY: u32 = 65534;
    let dir = std::fs::File::open(dir).unwrap();
    // On Linux each thread has its own identity.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            if rustix::process::geteuid().is_root() {
                rustix::thread::set_thread_gid(Gid::from_raw(NOBODY)).unwrap();
                rustix::thread::set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
            }
            test(format!("/proc/self/fd/{}", dir.as_raw_fd()).as_ref());
        });
    });
}

/// The number after `name` in a file such as `/proc/self/status`.
pub fn counter(file: &str, name: &str) -> u64 {
    let text = std::fs::read_to_string(file).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}
