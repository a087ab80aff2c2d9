//! What every real backend does with paths: links, permissions, streams and directories.

mod changing;
#[path = "../common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
mod replacing;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use common::*;
use extsort_backends::machine;

#[test]
fn a_path_that_cannot_be_a_file_is_refused_at_once() {
    on_each_backend(|backend, dir| {
        assert_fails(backend.open(dir), "it is a directory");
        assert_fails(backend.create(dir), "it is a directory");
        assert_fails(backend.create(&dir.join("new/")), "it is a directory");
        assert_fails(backend.create(&dir.join("no/file")), "its directory does not exist");
        let too_long = backend.create(&dir.join("x".repeat(300))).err().unwrap();
        assert_eq!(too_long.kind(), ErrorKind::InvalidFilename);
        assert_fails(backend.create(Path::new("")), "the path is empty");
        let no_dir = backend.create_scratch(&dir.join("no")).err().unwrap();
        assert_eq!(no_dir.kind(), ErrorKind::NotFound);
        assert!(entries(dir).is_empty());
    });
}

#[test]
fn scratch_files_in_one_directory_keep_to_themselves() {
    on_each_backend(|backend, dir| {
        fs::write(dir.join("unrelated"), "kept").unwrap();
        let files = [1, 2].map(|byte| (backend.create_scratch(dir).unwrap(), block(&[byte; 9])));
        for (file, bytes) in &files {
            assert_eq!(file.write_at(bytes, 0).unwrap(), bytes.len());
        }
        for (file, bytes) in &files {
            let mut read = block(&[0]);
            file.read_at(&mut read, 0).unwrap();
            assert_eq!(*read, **bytes);
        }
        // Windows shows their names until they are closed.
        assert_eq!(entries(dir).len(), if cfg!(windows) { 3 } else { 1 });
        drop(files);
        assert_eq!(entries(dir), ["unrelated"]);
    });
}

#[test]
fn an_input_that_shrinks_is_an_error() {
    on_each_backend(|backend, dir| {
        let path = dir.join("input");
        fs::write(&path, [7; 50_000]).unwrap();
        let input = regular(extsort_core::io::Io::new(backend).open(&path).unwrap());
        File::options().write(true).open(&path).unwrap().set_len(10_001).unwrap();
        assert_fails(input.read(block(&[0]), 0, 50_000).unwrap().wait(), "shrunk");
    });
}

#[test]
fn an_output_has_the_volume_of_its_directory() {
    on_each_backend(|backend, dir| {
        let [existing, new] = [dir, &dir.join("new")].map(|path| backend.volume(path).unwrap());
        assert!(existing.id == new.id && new.free > 0 && !new.is_ram);
        #[cfg(target_os = "linux")]
        assert!(backend.volume(Path::new("/dev/shm/new")).unwrap().is_ram);
    });
}

#[test]
fn tmpdir_is_obeyed_even_in_ram() {
    match child() {
        Some(mut child) => {
            assert!(child.env("TMPDIR", "/dev/shm").output().unwrap().status.success())
        }
        None => assert_eq!(machine::default_temp_dir(None), Path::new("/dev/shm")),
    }
}

#[test]
fn an_output_takes_the_place_of_an_input_that_is_still_open() {
    on_each_backend(|backend, dir| {
        let path = dir.join("file");
        fs::write(&path, "cab").unwrap();
        let _inputs = [backend.open(&path).unwrap(), backend.open(&path).unwrap()];
        let output = stage(&backend, &path, b"abc").unwrap();
        assert_eq!(get(&backend, &path).unwrap(), b"cab");
        output.commit(3).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"abc");
        assert_eq!(entries(dir), ["file"]);
    });
}

#[test]
fn a_path_may_be_longer_than_260_characters() {
    on_each_backend(|backend, dir| {
        let dir = dir.join("d".repeat(200)).join("é".repeat(100));
        fs::create_dir_all(&dir).unwrap();
        for bytes in [b"one", b"two"] {
            put(&backend, &dir.join("file"), bytes).unwrap();
            assert_eq!(get(&backend, &dir.join("file")).unwrap(), bytes);
        }
        backend.create_scratch(&dir).unwrap();
        assert!(backend.volume(&dir.join("file")).unwrap().free > 0);
        assert_eq!(entries(&dir), ["file"]);
    });
}
