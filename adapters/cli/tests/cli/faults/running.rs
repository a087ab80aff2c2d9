//! Signals at chosen moments, and the memory of the whole process.

use std::fs::{self, File, Metadata};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Dir, SPILLING, backends, gensort, wait_for};

struct Running(Child);

impl Running {
    fn start(dir: &Dir, script: &str) -> Self {
        // A test run in the background ignores SIGINT, which a child would inherit. A handler it
        // does not inherit.
        signal_hook::flag::register_conditional_default(libc::SIGINT, Arc::new(true.into()))
            .unwrap();
        Self(dir.command(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    /// Leaves the pipe open, so that the program waits for more.
    fn feed(&mut self, bytes: &[u8]) {
        self.0.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// The unnamed files with data in them that it has open, in `dir/tmp` or elsewhere in `dir`.
    fn written(&self, dir: &Dir, scratch: bool) -> Vec<Metadata> {
        let dir = dir.path(".").canonicalize().unwrap();
        let is_wanted =
            |file: PathBuf| file.starts_with(&dir) && file.starts_with(dir.join("tmp")) == scratch;
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.0.id())).into_iter().flatten();
        (descriptors.flatten().map(|entry| entry.path()))
            .filter(|link| fs::read_link(link).is_ok_and(is_wanted))
            .filter_map(|link| {
                fs::metadata(link).ok().filter(|file| file.nlink() == 0 && file.len() > 0)
            })
            .collect()
    }

    fn wait_for_spill(&self, dir: &Dir) {
        wait_for("a spill", || self.written(dir, true).pop());
    }

    fn status(&self, field: &str) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().next().unwrap().into()
    }

    fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Stops a sort of `in` while it writes its output. One that got further is run again.
    fn stopped_in_output(dir: &Dir, script: &str) -> Self {
        wait_for("a sort that is caught writing", || {
            let mut sort = Self::start(dir, script);
            let is_writing = |sort: &Self| !sort.written(dir, false).is_empty();
            let has_ended = |sort: &Self| sort.status("State:") == "Z";
            wait_for("output", || (is_writing(&sort) || has_ended(&sort)).then_some(()));
            sort.send(Signal::STOP);
            wait_for("a stop", || ["T", "Z"].contains(&&*sort.status("State:")).then_some(()));
            if is_writing(&sort) {
                return Some(sort);
            }
            sort.send(Signal::CONT);
            assert!(sort.0.wait().unwrap().success());
            dir.ok("rm -rf parts; printf old > out");
            None
        })
    }

    /// Asserts that it dies of the signal, and leaves the directory as it was.
    #[track_caller]
    fn kill(mut self, signal: Signal, dir: &Dir, names: &[&str]) {
        self.send(signal);
        self.send(Signal::CONT);
        let status = wait_for("its death", || self.0.try_wait().unwrap());
        assert_eq!(status.signal(), Some(signal.as_raw()));
        assert_eq!(dir.read("out"), b"old");
        dir.assert_only(names);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Has `in`, whose bytes it returns, and an old `out`.
fn prepare() -> (Dir, Vec<u8>) {
    let (dir, input) = (Dir::new(), gensort(40_000));
    dir.write("in", &input);
    dir.write("out", "old");
    (dir, input)
}

fn sort_on(backend: &str) -> String {
    format!("exec {SPILLING} --backend {backend}")
}

/// Four moments on each backend.
fn leaves_nothing_behind(signal: Signal) {
    let (dir, input) = prepare();
    for sort in backends().into_iter().map(sort_on) {
        let to_file = format!("{sort} -o out");
        for fed in [input.len() / 2, input.len()] {
            let mut splitting = Running::start(&dir, &format!("{to_file} --stats stats"));
            splitting.feed(&input[..fed]);
            splitting.wait_for_spill(&dir);
            splitting.kill(signal, &dir, &["in", "out"]);
        }

        let mut blocked = Running::start(&dir, &format!("{sort} in"));
        blocked.0.stdout.as_mut().unwrap().read_exact(&mut [0; 100]).unwrap();
        blocked.kill(signal, &dir, &["in", "out"]);

        Running::stopped_in_output(&dir, &format!("{to_file} in")).kill(
            signal,
            &dir,
            &["in", "out"],
        );
    }
}

#[test]
fn sigint_after_the_first_spill_leaves_nothing_behind() {
    leaves_nothing_behind(Signal::INT);
}

#[test]
fn sigterm_after_the_first_spill_leaves_nothing_behind() {
    leaves_nothing_behind(Signal::TERM);
}

#[test]
fn sigkill_after_the_first_spill_leaves_nothing_behind() {
    leaves_nothing_behind(Signal::KILL);
}

#[test]
fn sigint_and_sigterm_leave_no_staged_parts_even_while_a_pipe_stalls() {
    let (dir, input) = prepare();
    let names = ["in", "out", "fifo"];
    dir.ok("mkfifo fifo");
    for sort in backends().into_iter().map(sort_on) {
        let sort = format!("{sort} --parts 8 -o parts");
        for signal in [Signal::INT, Signal::TERM] {
            let mut on_stdin = Running::start(&dir, &sort);
            on_stdin.feed(&input);
            on_stdin.wait_for_spill(&dir);
            on_stdin.kill(signal, &dir, &names);

            let on_fifo = Running::start(&dir, &format!("{sort} fifo"));
            let mut fifo = File::options().write(true).open(dir.path("fifo")).unwrap();
            fifo.write_all(&input).unwrap();
            on_fifo.kill(signal, &dir, &names);

            Running::stopped_in_output(&dir, &format!("{sort} in")).kill(signal, &dir, &names);
        }
    }
}

#[test]
fn every_signal_that_can_be_caught_removes_staged_parts() {
    let (dir, input) = prepare();
    let mut signals = vec![libc::SIGIO, libc::SIGPWR, libc::SIGRTMIN(), libc::SIGRTMAX()];
    signals.extend([libc::SIGABRT, libc::SIGALRM, libc::SIGHUP, libc::SIGPROF, libc::SIGQUIT]);
    signals.extend([libc::SIGUSR1, libc::SIGUSR2, libc::SIGVTALRM, libc::SIGXCPU]);
    for signal in signals {
        // As for SIGINT in `Running::start`.
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::new(true.into())).unwrap();
        let script = format!("ulimit -c 0; exec {SPILLING} --parts 2 -o parts");
        let mut sort = Running::start(&dir, &script);
        sort.feed(&input[..500_000]);
        wait_for("staged parts", || has_hidden_name(&dir).then_some(()));
        dir.ok(&format!("kill -{signal} {}", sort.0.id()));
        assert_eq!(sort.0.wait().unwrap().signal(), Some(signal));
        dir.assert_only(&["in", "out"]);
    }
}

/// Makes this thread and its children see file systems without `O_TMPFILE`.
fn deny_unnamed_files() {
    use seccompiler::*;
    let flag = libc::O_TMPFILE as u64;
    let has_flag = SeccompCmpOp::MaskedEq(flag);
    let condition = SeccompCondition::new(2, SeccompCmpArgLen::Dword, has_flag, flag).unwrap();
    let rules = [(libc::SYS_openat, vec![SeccompRule::new(vec![condition]).unwrap()])];
    let refusal = SeccompAction::Errno(libc::EOPNOTSUPP as u32);
    let arch = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules.into(), SeccompAction::Allow, refusal, arch).unwrap();
    apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}

#[test]
fn without_unnamed_files_a_signal_removes_the_hidden_names() {
    let (dir, input) = prepare();
    let on_own_thread = || {
        deny_unnamed_files();
        let mut sort = Running::start(&dir, &format!("exec {SPILLING} -o out --stats stats"));
        sort.feed(&input);
        assert!(has_hidden_name(&dir));
        sort.kill(Signal::INT, &dir, &["in", "out"]);
    };
    std::thread::scope(|scope| scope.spawn(on_own_thread).join().unwrap());
}

fn has_hidden_name(dir: &Dir) -> bool {
    dir.list(".").iter().any(|name| name.starts_with(".extsort-"))
}

#[test]
fn the_limit_on_file_sizes_is_an_error_and_no_signal() {
    let (dir, _) = prepare();
    dir.fails(&format!("ulimit -f 1000; {SPILLING} in --parts 2 -o parts"), &["File too large"]);
    dir.fails(&format!("ulimit -f 1000; {SPILLING} in -o out"), &["File too large"]);
    dir.fails("ulimit -f 1000; extsort gen 40000 out", &["File too large"]);
    // This limit lies inside a page, where no direct write of the engine starts.
    for backend in crate::harness::backends() {
        for sort in [SPILLING, "extsort sort --format gensort"] {
            let script = format!("ulimit -f 1001; {sort} --backend {backend} in -o out");
            dir.fails(&script, &["File too large"]);
        }
    }
    dir.assert_only(&["in", "out"]);
}

#[test]
fn the_default_budget_heeds_the_limit_on_address_space() {
    let dir = Dir::new();
    let sort = "ulimit -v 300000; extsort sort --format gensort --threads 16 --stats stats";
    // A stream may be of any size, so the sort takes all of its budget.
    dir.ok(&format!("extsort gen 1000000 - | ({sort} -o /dev/null)"));
    assert!(dir.json("stats")["memory"].as_u64().unwrap() <= 300_000 * 1024 / 4);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let (dir, sorted) = Dir::with_records(5000);
    let mut sort = Running::start(&dir, &format!("trap '' HUP; exec {SPILLING} --parts 1 -o p"));
    sort.feed(&dir.read("in"));
    sort.send(Signal::HUP);
    assert!(sort.0.wait().unwrap().success());
    assert!(dir.read("p/part-00000") == sorted);
}

#[test]
fn tiny_records_and_64_threads_stay_within_the_budget() {
    let dir = Dir::new();
    dir.ok("extsort gen 400000 in");
    let mut sort = Running::start(&dir, "exec extsort sort --record-size 4 --threads 64 -S 8M in");
    // The last megabyte keeps it alive to be measured.
    let mut output = sort.0.stdout.as_mut().unwrap().take(39_000_000);
    assert_eq!(std::io::copy(&mut output, &mut std::io::sink()).unwrap(), 39_000_000);
    let peak = as_in_release(&dir, sort.status("VmHWM:").parse::<u64>().unwrap() >> 10);
    assert!(peak <= 8 + 16, "{peak} MiB");
}

/// The peak of a release build that sorts two lines, in MiB.
const IDLE_RELEASE: u64 = 8;

/// The code of a test build is several times as large as a release's. So this counts the latter in a `peak`.
fn as_in_release(dir: &Dir, peak: u64) -> u64 {
    dir.write("two-lines", "b\na\n");
    let (_, idle) = whole_peak_of(dir, "extsort sort two-lines -o two-lines");
    peak.saturating_sub(idle) + IDLE_RELEASE
}

/// Runs a command, and returns its exit status and its peak resident size in MiB.
fn peak_of(dir: &Dir, command: &str) -> (i32, u64) {
    let (status, peak) = whole_peak_of(dir, command);
    (status, as_in_release(dir, peak))
}

fn whole_peak_of(dir: &Dir, command: &str) -> (i32, u64) {
    // The kernel keeps the peak of a process only for the parent that waits for it.
    let script = format!(
        "python3 -c 'import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], close_fds=False)
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)' {command}"
    );
    let printed = String::from_utf8(dir.run(&script).stdout).unwrap();
    let (status, peak) = printed.trim().split_once(' ').unwrap();
    (status.parse().unwrap(), peak.parse().unwrap())
}

#[test]
fn many_pipes_of_wide_lines_stay_within_the_budget() {
    let dir = Dir::new();
    let [a, b] = ["a", "b"].map(|letter| letter.repeat(1_000_000) + "\n");
    dir.write("in", [&*a, &*b].concat());
    let pipes = "<(cat in) ".repeat(40);
    for command in ["sort", "merge"] {
        let command = format!("extsort {command} --format text -S 24M -u -o out {pipes}");
        let (status, peak) = peak_of(&dir, &command);
        assert!(status == 0 && peak <= 24 + 16, "{command:.13}: status {status}, {peak} MiB");
        assert!(dir.read("out") == dir.read("in"));
    }
}

#[test]
fn any_layout_file_is_read_within_the_budget() {
    let dir = Dir::new();
    for (layout, expected) in [
        (format!("key=[{}]", "{a=1},".repeat(87_000)), 2),
        (format!("key=[{}]", "{a=1},".repeat(4090)), 2),
        (format!("key=[{}]", " 1 \n , \n".repeat(34_000)), 2),
        (format!("{{\"key\":[{}1]}}", "{\"a\":1},".repeat(65_000)), 2),
        (format!("{}record_size = 1", "#\n".repeat(260_000)), 0),
    ] {
        dir.write("layout", &layout);
        let (status, peak) = peak_of(&dir, "extsort sort -S 8M --layout layout");
        assert!(status == expected && peak <= 8 + 16, "{layout:.20}: status {status}, {peak} MiB");
    }
}

#[test]
fn many_parts_of_large_records_stay_within_the_budget() {
    let dir = Dir::new();
    dir.ok("truncate -s 64M in");
    let (status, peak) =
        peak_of(&dir, "extsort sort in --record-size 1048576 -S 32M --parts 64 -o p");
    assert!(status == 0 && peak <= 32 + 16, "status {status}, {peak} MiB");
}

#[test]
fn fortran_order_and_a_large_unit_are_copied_within_the_budget() {
    let dir = crate::formats::with_fixtures();
    let header = "{'descr': '<f8', 'fortran_order': True, 'shape': (100000, 64), }";
    dir.write("in.npy", [b"\x93NUMPY\x01\0\x76\0", format!("{header:118}").as_bytes()].concat());
    dir.ok("truncate -s +51200000 in.npy; cp science/plain.fits in.fits; truncate -s +50M in.fits");
    for input in ["in.npy", "in.fits"] {
        let (status, peak) = peak_of(&dir, &format!("extsort sort {input} -S 8M -o out"));
        assert!(status == 0 && peak <= 8 + 16, "{input}: status {status}, {peak} MiB");
        assert_eq!(dir.text("wc -c < out"), dir.text(&format!("wc -c < {input}")));
    }
}
