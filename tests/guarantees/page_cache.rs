//! The backends that bypass the page cache leave it as they found it.

#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{Advice, fadvise};

use crate::support::{Data, MIB, layout, on_each_backend};

/// The share of a file's pages that are cached.
fn cached_share(path: &Path) -> f64 {
    let file = File::open(path).unwrap();
    let len = file.metadata().unwrap().len() as usize;
    let mut pages = vec![0_u8; len.div_ceil(rustix::param::page_size())];
    // SAFETY: the mapping is new, never dereferenced, and unmapped here. `pages` has a byte for
    // each of its pages.
    unsafe {
        let (read, shared) = (libc::PROT_READ, libc::MAP_SHARED);
        let map = libc::mmap(std::ptr::null_mut(), len, read, shared, file.as_raw_fd(), 0);
        assert_ne!(map, libc::MAP_FAILED);
        assert_eq!(libc::mincore(map, len, pages.as_mut_ptr()), 0);
        assert_eq!(libc::munmap(map, len), 0);
    }
    pages.iter().filter(|&page| page & 1 == 1).count() as f64 / pages.len() as f64
}

#[test]
fn a_cold_sort_stays_out_of_the_page_cache() {
    on_each_backend(|stage| {
        let (input, output) = (stage.path("in"), stage.path("out"));
        Data::of_size(100, 24 * MIB).write(&input);
        let file = File::open(&input).unwrap();
        file.sync_all().unwrap();
        fadvise(&file, 0, None, Advice::DontNeed).unwrap();
        assert!(cached_share(&input) < 0.01, "the input is not cold");

        let sort = stage.sorter().memory(16 * MIB).layout(layout(100)).header(300);
        let report = sort.sort_file(&input, &output).unwrap();
        stage.assert_served(&report);
        assert!(report.runs > 1);
        for share in [cached_share(&input), cached_share(&output)] {
            println!("page cache: on {}: {:.2}%", stage.name, 100.0 * share);
            // pread shows that the measurement sees cached pages.
            assert_eq!(share < 0.05, stage.name != "pread", "{share} of a file is cached");
        }
    });
}
