//! Finds out whether glommio can run, without asking it: where it cannot, it panics or exits.

use io_uring::{IoUring, Probe, opcode};
use rustix::process::{Resource, getrlimit};

use crate::disk;

/// glommio's own minimum.
const MIN_LOCKED_MEMORY: u64 = 512 << 10;

/// The executors' rings, and the files of the smallest merge.
const MIN_DESCRIPTORS: usize = 20;

/// What is missing, and what to do about it.
pub fn check() -> Result<(), String> {
    let or_else = "or use the bypass backend";
    if let Some(limit) = getrlimit(Resource::Memlock).current.filter(|l| *l < MIN_LOCKED_MEMORY) {
        let (limit, needed) = (limit >> 10, MIN_LOCKED_MEMORY >> 10);
        return Err(format!(
            "locked memory is limited to {limit} KiB; raise `ulimit -l` to {needed}, {or_else}"
        ));
    }
    if !std::path::Path::new("/proc/self/fd").exists() {
        return Err(format!("/proc is missing; mount it, {or_else}"));
    }
    if disk::free_descriptors() < MIN_DESCRIPTORS {
        return Err(format!(
            "it needs {MIN_DESCRIPTORS} free descriptors; raise `ulimit -n`, {or_else}"
        ));
    }
    let mut probe = Probe::new();
    let answered = IoUring::new(2).and_then(|ring| {
        // A filter may allow a ring and forbid its use.
        ring.submit()?;
        ring.submitter().register_probe(&mut probe)
    });
    answered.map_err(|error| {
        format!(
            "io_uring is denied: {error}; allow it in the seccomp profile and in \
             kernel.io_uring_disabled, {or_else}"
        )
    })?;
    // glommio insists on a list of operations, of which `Recv` is the newest. `Tee` came with
    // Linux 5.8, the oldest that it supports.
    let is_supported = |code| probe.is_supported(code);
    if !(0..=opcode::Recv::CODE).chain([opcode::Tee::CODE]).all(is_supported) {
        return Err(format!("this kernel's io_uring lacks operations; use Linux 5.8, {or_else}"));
    }
    Ok(())
}
