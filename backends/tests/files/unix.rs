//! What only Unix has: modes, FIFOs, descriptors, and symlinks that anyone may make.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::common::*;

pub fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

fn descriptor(file: &impl AsRawFd) -> PathBuf {
    format!("/dev/fd/{}", file.as_raw_fd()).into()
}

fn read_all(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn permissions_carry_over_and_a_new_output_gets_the_usual_ones() {
    on_each_backend(|backend, dir| {
        let old = dir.join("old");
        let new = dir.join("new");
        fs::write(&old, "old").unwrap();
        put(&backend, &new, b"new").unwrap();
        assert_eq!(mode(&new), mode(&old));
        fs::set_permissions(&old, Permissions::from_mode(0o751)).unwrap();
        put(&backend, &old, b"new").unwrap();
        assert_eq!((mode(&old), fs::read(&old).unwrap()), (0o751, b"new".into()));
        assert_eq!(entries(dir), ["new", "old"]);
    });
}

#[test]
fn symlinks_are_followed_even_when_they_dangle() {
    on_each_backend(|backend, dir| {
        let link = dir.join("link");
        fs::create_dir(dir.join("sub")).unwrap();
        symlink("sub/next", &link).unwrap();
        symlink("../real", dir.join("sub/next")).unwrap();
        for bytes in [&b"created"[..], b"replaced"] {
            put(&backend, &link, bytes).unwrap();
            assert_eq!(fs::read(dir.join("real")).unwrap(), bytes);
            assert!(link.is_symlink() && dir.join("sub/next").is_symlink());
        }
        symlink("loop", dir.join("loop")).unwrap();
        assert_fails(backend.create(&dir.join("loop")), "symbolic links");
    });
}

#[test]
fn an_input_is_whole_until_the_commit_of_a_link_to_it() {
    on_each_backend(|backend, dir| {
        let input = dir.join("input");
        fs::write(&input, "cab").unwrap();
        fs::hard_link(&input, dir.join("hard")).unwrap();
        symlink(&input, dir.join("soft")).unwrap();
        for output in [dir.join("hard"), dir.join("soft")] {
            let staged = stage(&backend, &output, b"abc").unwrap();
            assert_eq!(get(&backend, &input).unwrap(), b"cab");
            staged.commit(3).unwrap();
            assert_eq!(fs::read(output).unwrap(), b"abc");
        }
    });
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "APFS takes only UTF-8")]
fn names_may_hold_any_bytes_and_be_as_long_as_allowed() {
    on_each_backend(|backend, dir| {
        let dir = dir.join(OsStr::from_bytes(b"a \xff dir"));
        fs::create_dir(&dir).unwrap();
        let path = dir.join(OsStr::from_bytes(&[0xfe; 255]));
        for bytes in [b"one", b"two"] {
            put(&backend, &path, bytes).unwrap();
            assert_eq!(get(&backend, &path).unwrap(), bytes);
        }
        backend.create_scratch(&dir).unwrap();
        assert_eq!(entries(&dir).len(), 1);
    });
}

#[test]
fn a_fifo_is_a_stream_at_both_ends() {
    on_each_backend(|backend, dir| {
        let fifo = dir.join("fifo");
        assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        std::thread::scope(|scope| {
            scope.spawn(|| stream(backend.create(&fifo).unwrap()).write_all(b"through").unwrap());
            assert_eq!(read_all(stream(backend.open(&fifo).unwrap())), "through");
        });
        assert!(fs::metadata(&fifo).unwrap().file_type().is_fifo());
        assert_eq!(backend.volume(&fifo), None);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn devices_and_files_without_a_true_size_are_streams() {
    on_each_backend(|backend, _| {
        let write = |path| stream(backend.create(Path::new(path)).unwrap()).write_all(b"record");
        write("/dev/null").unwrap();
        assert_eq!(write("/dev/full").unwrap_err().kind(), ErrorKind::StorageFull);
        assert_eq!(backend.volume(Path::new("/dev/null")), None);
        for path in ["/dev/null", "/proc/version", "/sys/devices/system/cpu/possible"] {
            let input = stream(backend.open(Path::new(path)).unwrap());
            assert_eq!(read_all(input), fs::read_to_string(path).unwrap());
        }
    });
}

#[test]
fn a_descriptor_is_used_from_where_it_stands() {
    on_each_backend(|backend, dir| {
        let path = dir.join("file");
        let mut file = File::create(&path).unwrap();
        file.write_all(b"before ").unwrap();
        stream(backend.create(&descriptor(&file)).unwrap()).write_all(b"sorted").unwrap();
        file.write_all(b" after").unwrap();
        let mut file = File::open(&path).unwrap();
        file.read_exact(&mut [0; 3]).unwrap();
        assert_eq!(read_all(stream(backend.open(&descriptor(&file)).unwrap())), "ore sorted after");
    });
}

#[test]
fn a_pipe_that_its_reader_closed_is_broken() {
    isolated(|| {
        on_each_backend(|backend, _| {
            let (_, writer) = std::io::pipe().unwrap();
            let mut output = stream(backend.create(&descriptor(&writer)).unwrap());
            assert_eq!(output.write(b"record").unwrap_err().kind(), ErrorKind::BrokenPipe);
        });
    });
}

#[test]
fn a_non_blocking_pipe_is_waited_for() {
    on_each_backend(|backend, _| {
        let (reader, writer) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&reader, true).unwrap();
        rustix::io::ioctl_fionbio(&writer, true).unwrap();
        let input = stream(backend.open(&descriptor(&reader)).unwrap());
        let mut output = stream(backend.create(&descriptor(&writer)).unwrap());
        drop(writer);
        let text = "more than a pipe holds ".repeat(50_000);
        let bytes = text.as_bytes();
        std::thread::scope(|scope| {
            scope.spawn(move || output.write_all(bytes).unwrap());
            assert!(read_all(input) == text);
        });
    });
}

#[test]
fn redirected_standard_streams_are_never_replaced() {
    let Some(mut child) = child() else {
        let backend = extsort_backends::default_backend();
        let text = read_all(stream(backend.open(Path::new("/dev/stdin")).unwrap()));
        let mut output = stream(backend.create(Path::new("/dev/stdout")).unwrap());
        return output.write_all(text.as_bytes()).unwrap();
    };
    let dir = new_dir();
    let input = dir.path().join("input");
    let log = dir.path().join("log");
    fs::write(&input, "<records>").unwrap();
    fs::write(&log, "earlier").unwrap();
    child
        .stdin(File::open(input).unwrap())
        .stdout(File::options().append(true).open(&log).unwrap());
    assert!(child.status().unwrap().success());
    let log = fs::read_to_string(log).unwrap();
    assert!(log.starts_with("earlier") && log.contains("<records>"), "{log}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_leaves_the_old_output_and_nothing_else() {
    let Some(mut child) = child() else {
        let backends = names().into_iter().map(|n| extsort_backends::backend_named(n).unwrap());
        let stage_all = |backend| {
            let outputs =
                ["old", "new"].map(|name| stage(&backend, name.as_ref(), b"new").unwrap());
            let scratch = backend.create_scratch(".".as_ref()).unwrap();
            scratch.write_at(&block(b"run"), 0).unwrap();
            (outputs, scratch)
        };
        let _open: Vec<_> = backends.map(stage_all).collect();
        println!("staged");
        return drop(read_all(std::io::stdin()));
    };
    let dir = new_dir();
    fs::write(dir.path().join("old"), "old").unwrap();
    let mut child =
        child.current_dir(&dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().ends_with("staged")));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(entries(dir.path()), ["old"]);
    assert_eq!(fs::read(dir.path().join("old")).unwrap(), b"old");
}

#[test]
fn a_directory_replaces_only_an_empty_one() {
    on_each_backend(|backend, dir| {
        let parts = dir.join("parts");
        fs::create_dir(&parts).unwrap();
        fs::set_permissions(&parts, Permissions::from_mode(0o750)).unwrap();
        symlink("parts", dir.join("link")).unwrap();
        let [first, second] =
            ["link/", "parts/."].map(|name| backend.create_dir(&dir.join(name)).unwrap());
        put(&backend, &first.staged_path("first"), b"1").unwrap();
        put(&backend, &second.staged_path("second"), b"2").unwrap();
        first.commit().unwrap();
        assert_fails(second.commit(), "not empty");
        assert_fails(backend.create_dir(&parts), "the directory is not empty");
        assert_fails(backend.create_dir(&parts.join("first")), "it is not a directory");
        assert_eq!((entries(&parts), mode(&parts)), (vec!["first".into()], 0o750));
        assert_eq!(entries(dir), ["link", "parts"]);

        backend.create_dir(&dir.join("new")).unwrap().commit().unwrap();
        fs::create_dir(dir.join("usual")).unwrap();
        assert_eq!(mode(&dir.join("new")), mode(&dir.join("usual")));
    });
}
