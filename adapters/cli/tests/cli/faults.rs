//! What goes wrong with resources, files and processes, and what must hold then.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Dir, SPILLING, backends, gensort};

/// Makes a write beyond 100 KiB fail, as on a full disk.
const SMALL_DISK: &str = "trap '' XFSZ; ulimit -f 100";

#[test]
fn a_budget_that_is_no_size_or_too_small_states_the_minimum() {
    let (dir, sorted) = Dir::with_records(10_000);
    let sort = "extsort sort --format gensort in";
    for (budget, cause) in [("G", "not a size"), ("0", "too small"), ("4", "counts bytes")] {
        let message = dir.fails(&format!("{sort} -o out -S {budget}"), &[cause, "minimum"]);
        let minimum = message.split_whitespace().last().unwrap();
        dir.gives(&format!("{sort} -S {minimum}"), &sorted);
    }
    dir.fails("extsort sort --record-size 1000000 in -o out -S 1M", &["minimum"]);
    dir.fails("extsort check --format gensort in -S G", &["not a size", "minimum"]);
    dir.assert_only(&["in"]);
}

#[test]
fn a_thousand_runs_need_only_32_descriptors() {
    let (dir, sorted) = Dir::with_records(10_000);
    for backend in backends() {
        let sort = format!("extsort sort --format gensort --chunk-size 1kB --backend {backend}");
        dir.gives(&format!("ulimit -n 32; {sort} in -o out --stats stats; cat out"), &sorted);
        assert_eq!(dir.json("stats")["runs"], 1000);
    }
}

#[test]
fn a_merge_of_two_thousand_files_needs_only_32_descriptors() {
    let (dir, sorted) = Dir::with_records(4000);
    let records: Vec<_> = sorted.chunks(100).collect();
    (0..2000).for_each(|i| dir.write(format!("{i}.run"), [records[i], records[i + 2000]].concat()));
    for backend in backends() {
        let merge = format!("extsort merge --format gensort --backend {backend}");
        dir.gives(&format!("ulimit -n 32; {merge} *.run -o out; cat out"), &sorted);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_spill_to_tmpfs_beyond_the_budget_is_a_warning() {
    let (dir, sorted) = Dir::with_records(30_000);
    let ram = tempfile::tempdir_in("/dev/shm").unwrap();
    let sort = format!("extsort sort --format gensort in -T {}", ram.path().display());
    let ran = dir.run(&format!("{sort} -S 2M"));
    assert!(ran.status == Some(0) && ran.stdout == sorted, "{}", ran.stderr);
    assert!(ran.stderr.starts_with("extsort: warning: ") && ran.stderr.contains("RAM"));
    dir.gives(&format!("{sort} -S 2M --quiet"), &sorted);
    dir.gives(&format!("{sort} -S 16M --chunk-size 1M"), &sorted);
}

#[test]
#[cfg(target_os = "linux")]
fn without_direct_io_the_default_backend_falls_back_and_a_named_one_refuses() {
    let (dir, sorted) = Dir::with_records(5000);
    let ram = tempfile::tempdir_in("/dev/shm").unwrap();
    let sort = format!("{SPILLING} in -T {}", ram.path().display());
    dir.gives(&format!("{sort} --stats stats"), &sorted);
    assert!(dir.json("stats")["fallbacks"].to_string().contains("tmpfs"));
    dir.fails(&format!("{sort} --backend bypass"), &["tmpfs", "pread"]);
}

#[test]
#[cfg(target_os = "linux")]
fn little_locked_memory_stops_only_a_glommio_asked_for_by_name() {
    let (dir, sorted) = Dir::with_records(5000);
    dir.gives(&format!("ulimit -l 64; {SPILLING} in"), &sorted);
    dir.fails(&format!("ulimit -l 64; {SPILLING} in --backend glommio"), &["ulimit -l"]);
}

#[test]
fn too_little_free_space_is_refused_before_the_work() {
    let dir = Dir::new();
    let volume = rustix::fs::statvfs(dir.path(".")).unwrap();
    let records = volume.f_blocks * volume.f_frsize / 100 + 1;
    fs::File::create(dir.path("sparse")).unwrap().set_len(records * 100).unwrap();
    let phrases = ["out: ", &format!("need {} bytes", records * 100), "have "];
    dir.fails(&format!("{SMALL_DISK}; {SPILLING} sparse -o out"), &phrases);
    dir.fails(&format!("{SMALL_DISK}; extsort gen {records} out"), &phrases);
    dir.fails(&format!("{SMALL_DISK}; {SPILLING} sparse -o out"), &["--no-space-check"]);
    // It starts, and meets the limit on the size of a file instead.
    dir.fails(&format!("{SMALL_DISK}; {SPILLING} sparse -o out --no-space-check"), &["too large"]);
    dir.fails(&format!("{SMALL_DISK}; extsort gen {records} out --no-space-check"), &["too large"]);
    dir.assert_only(&["sparse"]);
}

#[test]
fn the_output_may_be_the_input_under_another_spelling() {
    let (dir, sorted) = Dir::with_records(5000);
    for backend in backends() {
        let sort = format!("{SPILLING} --backend {backend} data -o tmp/../data");
        dir.gives(&format!("cp in data; {sort}; cat data"), &sorted);
        dir.assert_only(&["data", "in"]);
    }
}

#[test]
fn the_output_may_be_the_input_by_path_symlink_or_hard_link() {
    let (dir, sorted) = Dir::with_records(5000);
    let original = dir.read("in");
    for backend in backends() {
        let sort = format!("{SPILLING} --backend {backend} data -o");
        dir.gives(&format!("cp in data; {sort} data; cat data"), &sorted);
        dir.gives(&format!("cp in data; ln -sf data soft; {sort} soft; cat data"), &sorted);
        dir.gives(&format!("cp in data; ln -f data hard; {sort} hard; cat hard"), &sorted);
        assert!(dir.read("data") == original);
    }
}

/// It looks only at the directory, so it runs under Wine too, which turns SIGINT into Ctrl-C.
#[test]
fn ctrl_c_leaves_the_old_output_and_no_hidden_name() {
    // A test run in the background ignores SIGINT, which a child would inherit.
    let always = std::sync::Arc::new(true.into());
    signal_hook::flag::register_conditional_default(libc::SIGINT, always).unwrap();
    let (dir, records) = Dir::with_records(40_000);
    dir.write("out", "old");
    for output in ["-o out", "--parts 2 -o parts"] {
        let mut command = dir.command(&format!("exec {SPILLING} {output} --stats stats"));
        let mut sort = command.stdin(Stdio::piped()).spawn().unwrap();
        // It is more than a pipe holds, so the sort has begun. The pipe stays open.
        let mut pipe = sort.stdin.take().unwrap();
        pipe.write_all(&records).unwrap();
        kill_process(Pid::from_child(&sort), Signal::INT).unwrap();
        assert!(!sort.wait().unwrap().success());
        assert_eq!(dir.read("out"), b"old");
        dir.assert_only(&["in", "out"]);
    }
}

#[test]
fn a_failure_leaves_the_old_output_untouched() {
    let (dir, _) = Dir::with_records(5000);
    dir.write("out", "old");
    for backend in backends() {
        let options = format!("--backend {backend} -o out --stats stats");
        dir.fails(&format!("head -c 499950 in | {SPILLING} {options}"), &["50 left"]);
        dir.fails(&format!("{SMALL_DISK}; {SPILLING} in {options}"), &["tmp: ", "too large"]);
        let in_memory = format!("{SMALL_DISK}; extsort sort --format gensort in {options}");
        dir.fails(&in_memory, &["out: ", "too large"]);
    }
    dir.fails(&format!("{SMALL_DISK}; extsort gen 5000 out"), &["out: ", "too large"]);
    assert_eq!(dir.read("out"), b"old");
    dir.assert_only(&["in", "out"]);
}

#[test]
fn the_old_output_s_permissions_carry_over_through_a_symlink() {
    let (dir, sorted) = Dir::with_records(100);
    let mode = |name| fs::metadata(dir.path(name)).unwrap().permissions().mode() & 0o7777;
    for backend in backends() {
        let sort = format!("{SPILLING} in --backend {backend}");
        dir.ok("rm -f new; echo old > out; chmod 604 out; ln -sf out link");
        dir.gives(&format!("umask 027; {sort} -o new; {sort} -o link; cat out"), &sorted);
        assert_eq!((mode("out"), mode("new")), (0o604, 0o640));
        assert!(dir.path("link").is_symlink());
    }
}

#[test]
fn dev_null_a_fifo_and_dev_stdout_are_written_as_streams() {
    let (dir, sorted) = Dir::with_records(5000);
    dir.ok("mkfifo fifo");
    let sorts = backends().into_iter().map(|name| format!("{SPILLING} in --backend {name} -o"));
    let sorts = sorts.map(|sort| (sort, sorted.clone()));
    for (command, expected) in sorts.chain([("extsort gen 5000".into(), gensort(5000))]) {
        dir.gives(&format!("{command} /dev/null"), b"");
        dir.gives(&format!("{command} fifo & cat fifo; wait $!"), &expected);
        dir.gives(&format!("{command} /dev/stdout"), &expected);
        dir.ok(&format!("printf kept > log; {command} /dev/stdout >> log"));
        assert!(dir.read("log") == [b"kept", &expected[..]].concat());
    }
    assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
    assert!(fs::metadata(dir.path("fifo")).unwrap().file_type().is_fifo());
    dir.assert_only(&["in", "fifo", "log"]);
}

#[test]
#[cfg(target_os = "linux")]
fn one_record_to_dev_full_is_an_error() {
    let (dir, _) = Dir::with_records(1);
    for backend in backends() {
        let sort = format!("{SPILLING} in --backend {backend} -o /dev/full");
        dir.fails(&sort, &["/dev/full: ", "No space"]);
    }
    for command in ["sort --format gensort in", "gen 1 -", "gen 1 /dev/full", "man"] {
        dir.fails(&format!("extsort {command} > /dev/full"), &["No space"]);
    }
    dir.fails(&format!("{SPILLING} in --stats /dev/full"), &["/dev/full: ", "No space"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_says_that_the_output_is_complete() {
    let (dir, sorted) = Dir::with_records(10);
    let phrases = ["No space", "the output is complete"];
    dir.fails(&format!("{SPILLING} in -o out --stats /dev/full"), &phrases);
    assert_eq!(dir.read("out"), sorted);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_write_that_fails_only_at_close_is_an_error() {
    // Stands in for NFS: closing any descriptor of standard output's file reports a full quota.
    const SHIM: &str = r"
        #include <errno.h>
        #include <sys/stat.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int close(int descriptor) {
            struct stat own, out;
            int same = !fstat(descriptor, &own) && !fstat(1, &out) && own.st_ino == out.st_ino;
            int status = syscall(SYS_close, descriptor);
            if (same) errno = EDQUOT;
            return same ? -1 : status;
        }";
    let (dir, _) = Dir::with_records(10);
    dir.write("shim.c", SHIM);
    dir.ok("cc -shared -fPIC shim.c -o shim.so");
    for command in [
        "sort --format gensort in",
        "sort --format gensort in -o /dev/stdout",
        "sort --format gensort in -o other --stats -",
        "gen 10 -",
        "man",
    ] {
        dir.fails(&format!("LD_PRELOAD=./shim.so extsort {command} > out"), &["quota"]);
    }
}

#[test]
fn non_blocking_pipes_are_waited_for() {
    use std::io::{Read, Write, pipe};

    let (dir, sorted) = Dir::with_records(5000);
    let input = dir.read("in");
    let cases = [(SPILLING, &input[..], &sorted), ("extsort gen 5000 -", &[], &input)];
    for (script, fed, expected) in cases {
        let (stdin, mut feed) = pipe().unwrap();
        let (mut drain, stdout) = pipe().unwrap();
        rustix::io::ioctl_fionbio(&stdin, true).unwrap();
        rustix::io::ioctl_fionbio(&stdout, true).unwrap();
        let mut child = dir.command(script).stdin(stdin).stdout(stdout).spawn().unwrap();
        // Small pieces, so that the program finds one pipe empty and the other full.
        fed.chunks(50).for_each(|piece| feed.write_all(piece).unwrap());
        drop(feed);
        let mut output = Vec::new();
        while (&mut drain).take(50).read_to_end(&mut output).unwrap() > 0 {}
        assert!(child.wait().unwrap().success() && output == *expected, "{script}");
    }
}

#[test]
fn a_reader_that_closes_the_pipe_is_a_quiet_end() {
    let (dir, sorted) = Dir::with_records(20_000);
    for backend in backends() {
        let sort = format!("{SPILLING} in --backend {backend} --stats stats");
        dir.gives(&format!("{sort} | head -c 100"), &sorted[..100]);
    }
    dir.gives("extsort gen 1000000000000 - | head -c 10", b"JimGrayRIP");
    dir.assert_only(&["in"]);
}

#[test]
fn two_sorts_share_a_temp_directory_and_leave_its_files_alone() {
    let (dir, sorted) = Dir::with_records(20_000);
    dir.write("tmp/.extsort-other", "hidden");
    dir.write("tmp/run-0000000000", "plain");
    // The first has spilled, and waits for the end of its input while the second runs.
    dir.ok(&format!("{{ cat in; {SPILLING} in -r -o down; }} | {SPILLING} -o up"));
    assert!(dir.read("up") == sorted);
    assert!(dir.read("down").chunks(100).eq(sorted.rchunks(100)));
    assert_eq!(dir.list("tmp").len(), 2);
    assert_eq!(dir.text("cat tmp/.extsort-other tmp/run-0000000000"), "hiddenplain");
}

#[test]
fn paths_may_hold_spaces_and_bytes_that_are_not_utf_8() {
    let (dir, sorted) = Dir::with_records(5000);
    // The file systems of macOS take only UTF-8.
    let odd = if cfg!(target_os = "macos") { "'a b'" } else { r"$'a b\xff\xfe'" };
    let script = format!(
        r#"p={odd}; mkdir "$p"; extsort gen 5000 "$p/$p"; echo 'version = 1' > "$p/layout"
        {SPILLING} "$p/$p" -T "$p" -o "$p/out" --stats "$p/stats" --layout "$p/layout"
        extsort merge --format gensort "$p/out" --parts 2 -o "$p/$p$p"
        extsort check -q --format gensort "$p/$p$p"/*; cat "$p/$p$p"/*"#
    );
    dir.gives(&script, &sorted);
    dir.fails(&format!("{SPILLING} {odd}/absent"), &["a b", "/absent: "]);
    dir.gives(&format!("{SPILLING} in -o ./-; mv ./- ./-r; {SPILLING} -- -r"), &sorted);
}

#[test]
fn gensort_text_whose_cr_lf_became_lf_is_an_error_about_line_ends() {
    let dir = Dir::new();
    // 100 lines of 99 bytes still divide by 100.
    for records in [1, 7, 100] {
        dir.ok(&format!(r"extsort gen --ascii {records} - | tr -d '\r' > unix"));
        for rest in ["sort unix -o out", "sort < unix", "merge unix", "check unix"] {
            dir.fails(&format!("extsort {rest} --format gensort"), &["line ends", "CR LF"]);
        }
    }
    dir.assert_only(&["unix"]);
}

/// These watch the running program through `/proc`.
#[cfg(target_os = "linux")]
mod running;
