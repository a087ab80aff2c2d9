//! What only Windows has: files that others hold open, devices without a directory, named scratch.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;

use extsort_backends::{backend_named, machine};
use extsort_core::io::Io;

use crate::common::*;

/// Opens a file as a viewer does, which lets others read it and no more.
fn hold(path: &Path) -> File {
    const FILE_SHARE_READ: u32 = 1;
    File::options().read(true).share_mode(FILE_SHARE_READ).open(path).unwrap()
}

#[test]
fn an_output_that_a_program_holds_is_refused_before_the_sort_or_after_it() {
    on_each_backend(|backend, dir| {
        let path = dir.join("file");
        fs::write(&path, "old").unwrap();
        let input = regular(Io::new(backend.clone()).open(&path).unwrap());
        let staged = stage(&backend, &path, b"new").unwrap();
        let held = hold(&path);
        assert_fails(backend.create(&path), "it is open in a program");
        assert_fails(staged.commit(3), "it is open in a program");
        assert_eq!((entries(dir), fs::read(&path).unwrap()), (vec!["file".into()], b"old".into()));
        // The commit has closed our own input, and opened it again.
        assert_eq!(input.read(block(&[0]), 0, 3).unwrap().wait().unwrap()[..3], *b"old");
        drop(held);
        put(&backend, &path, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
    });
}

#[test]
fn an_output_that_a_program_writes_to_is_refused() {
    on_each_backend(|backend, dir| {
        let _log = File::create(dir.join("file")).unwrap();
        assert_fails(backend.create(&dir.join("file")), "it is open in a program");
    });
}

#[test]
fn an_input_that_is_written_to_while_the_commit_waits_is_not_replaced() {
    on_each_backend(|backend, dir| {
        let path = dir.join("file");
        fs::write(&path, "cab").unwrap();
        let mut logger = None;
        let outcome = super::changing::sort(&backend, &path, &path, || {
            let mut log = File::options().append(true).open(&path).unwrap();
            logger = Some(std::thread::spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(200));
                log.write_all(b"d").unwrap();
            }));
        });
        logger.unwrap().join().unwrap();
        assert_fails(outcome, "so it is left as it is");
        assert_eq!(fs::read(&path).unwrap(), b"cabd");
    });
}

#[test]
fn a_name_with_a_colon_is_refused_at_once() {
    on_each_backend(|backend, dir| {
        assert!(backend.create(&dir.join("at-12:30")).is_err());
        assert!(backend.create_dir(&dir.join("at-12:30")).is_err());
    });
}

#[test]
fn a_read_only_file_is_not_replaced() {
    on_each_backend(|backend, dir| {
        let path = dir.join("file");
        fs::write(&path, "old").unwrap();
        let writable = fs::metadata(&path).unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        fs::set_permissions(&path, read_only).unwrap();
        let refusal = backend.create(&path).err().map(|error| error.kind());
        fs::set_permissions(&path, writable).unwrap();
        assert_eq!(refusal, Some(std::io::ErrorKind::PermissionDenied));
    });
}

#[test]
fn a_directory_replaces_only_an_empty_one() {
    on_each_backend(|backend, dir| {
        let parts = dir.join("parts");
        fs::create_dir(&parts).unwrap();
        let [first, second] = [(); 2].map(|()| backend.create_dir(&parts).unwrap());
        let still_held = stage(&backend, &first.staged_path("first"), b"1").unwrap();
        still_held.commit(1).unwrap();
        put(&backend, &second.staged_path("second"), b"2").unwrap();
        first.commit().unwrap();
        assert!(second.commit().is_err());
        assert_fails(backend.create_dir(&parts), "the directory is not empty");
        assert_eq!((entries(dir), entries(&parts)), (vec!["parts".into()], vec!["first".into()]));
    });
}

#[test]
fn the_null_device_is_a_stream() {
    on_each_backend(|backend, _| {
        let null = Path::new("NUL");
        stream(backend.create(null).unwrap()).write_all(b"record").unwrap();
        assert_eq!(stream(backend.open(null).unwrap()).read(&mut [0; 8]).unwrap(), 0);
        assert_eq!(backend.volume(null), None);
    });
}

#[test]
fn a_kill_leaves_no_scratch() {
    let Some(mut child) = child() else {
        let create = |name| backend_named(name).unwrap().create_scratch(".".as_ref()).unwrap();
        let scratch: Vec<_> = names().into_iter().map(create).collect();
        scratch.iter().for_each(|file| _ = file.write_at(&block(b"run"), 0).unwrap());
        println!("written");
        return assert_eq!(std::io::stdin().read(&mut [0]).unwrap(), 0);
    };
    let dir = new_dir();
    let mut child =
        child.current_dir(&dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("written")));
    assert_eq!(entries(dir.path()).len(), names().len());
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(entries(dir.path()), [""; 0]);
}

#[test]
fn the_defaults_come_from_the_machine() {
    // It would assume 1 GiB.
    assert!(machine::memory() > 1 << 30);
    if std::env::var_os("TMPDIR").is_none() {
        assert_eq!(machine::default_temp_dir(None), std::env::temp_dir());
    }
}
