//! Bypass and glommio leave the page cache as they found it.

#![cfg(all(target_os = "linux", feature = "bypass"))]

mod common;

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use common::linux::*;
use common::*;
use extsort_backends::backend_named;
use rustix::fs::{Advice, fadvise};

const SIZE: usize = 48 << 20;

fn cached_bytes(path: &Path) -> usize {
    let file = File::open(path).unwrap();
    let mut pages = vec![0; SIZE / rustix::param::page_size()];
    #[allow(unsafe_code)]
    // SAFETY: the mapping is never touched, and `pages` has one byte for each of its pages.
    unsafe {
        let map = memmap2::Mmap::map(&file).unwrap();
        assert_eq!(map.len(), SIZE);
        assert_eq!(libc::mincore(map.as_ptr().cast_mut().cast(), SIZE, pages.as_mut_ptr()), 0);
    }
    pages.iter().filter(|page| *page & 1 == 1).count() * rustix::param::page_size()
}

fn write_cold(path: &Path) {
    fs::write(path, vec![7; SIZE]).unwrap();
    let file = File::open(path).unwrap();
    file.sync_all().unwrap();
    fadvise(&file, 0, None, Advice::DontNeed).unwrap();
}

/// Writes and reads a file, and returns why it fell back.
fn leaves_nothing_cached(name: &str) -> Option<String> {
    let backend = backend_named(name).unwrap();
    let dir = new_dir();
    let path = dir.path().join("file");
    let bytes = vec![7; SIZE];
    put(&backend, &path, &bytes).unwrap();
    assert!(cached_bytes(&path) < SIZE / 20, "{name} cached its output");
    assert!(get(&backend, &path).unwrap() == bytes);
    assert!(cached_bytes(&path) < SIZE / 20, "{name} cached its input");
    let scratch = backend.create_scratch(dir.path()).unwrap();
    scratch.write_at(&block(b"run"), 0).unwrap();
    scratch.fallback()
}

#[test]
fn with_direct_io() {
    names()[1..].iter().for_each(|name| assert_eq!(leaves_nothing_cached(name), None));
}

#[test]
fn without_direct_io() {
    isolated(|| {
        deny_direct_io();
        // Which mode follows depends on the kernel.
        let reason = leaves_nothing_cached("bypass").unwrap();
        assert!(reason.contains("has no O_DIRECT"));
        deny(&[libc::SYS_preadv2, libc::SYS_pwritev2], libc::EOPNOTSUPP);
        assert!(leaves_nothing_cached("bypass").unwrap().contains("dropped the pages"));
    });
}

#[test]
fn a_cached_input_is_read_from_the_cache_and_stays_there() {
    isolated(|| {
        let dir = new_dir();
        let path = dir.path().join("input");
        fs::write(&path, vec![7; SIZE]).unwrap();
        let before = counter("/proc/self/io", "read_bytes:");
        assert!(get(&backend_named("bypass").unwrap(), &path).unwrap() == vec![7; SIZE]);
        let from_disk = (counter("/proc/self/io", "read_bytes:") - before) as usize;
        assert!(from_disk < SIZE / 20, "{from_disk} bytes came from the disk");
        assert!(cached_bytes(&path) > SIZE - SIZE / 20);
    });
}

#[test]
fn a_cached_start_sets_off_no_read_ahead() {
    let dir = new_dir();
    let path = dir.path().join("input");
    write_cold(&path);
    // As `head` would, this leaves a page that is marked to start the next read-ahead.
    let mut head = File::open(&path).unwrap();
    (0..64).for_each(|_| head.read_exact(&mut [0; 64 << 10]).unwrap());
    // The read-ahead that is under way must end before the count.
    std::thread::sleep(std::time::Duration::from_millis(300));
    let before = cached_bytes(&path);
    let input = regular(backend_named("bypass").unwrap().open(&path).unwrap());
    let mut buffer = block(&[0]);
    for offset in (0..SIZE).step_by(buffer.len()) {
        input.read_at(&mut buffer, offset as u64).unwrap();
    }
    assert!(cached_bytes(&path) < before + SIZE / 20, "{before}, then {}", cached_bytes(&path));
}

#[test]
fn a_cold_input_that_the_user_cannot_write_is_not_taken_for_cached() {
    isolated(|| {
        let dir = new_dir();
        let path = dir.path().join("input");
        write_cold(&path);
        fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
        fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
        unprivileged(dir.path(), |dir| {
            get(&backend_named("bypass").unwrap(), &dir.join("input")).unwrap();
        });
        assert!(cached_bytes(&path) < SIZE / 20);
    });
}
