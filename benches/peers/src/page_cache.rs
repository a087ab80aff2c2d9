//! Two calls about the page cache that have no safe wrapper.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use memmap2::MmapOptions;

use crate::blocks::ALIGNMENT;

/// Starts writing a range to the disk, without waiting for it.
pub fn start_write_back(file: &File, offset: u64, len: usize) -> io::Result<()> {
    let flags = libc::SYNC_FILE_RANGE_WRITE;
    // SAFETY: the call takes no pointer, and `file` keeps the descriptor open.
    check(unsafe { libc::sync_file_range(file.as_raw_fd(), offset as i64, len as i64, flags) })
}

/// Whether all of a range, which starts on a page, is cached.
pub fn is_cached(file: &File, offset: u64, len: usize) -> io::Result<bool> {
    let map = MmapOptions::new().offset(offset).len(len).map_raw_read_only(file)?;
    // With pages above 4 KiB, the entries that the kernel leaves alone do not count against it.
    let mut pages = vec![1; len.div_ceil(ALIGNMENT)];
    // SAFETY: `map` spans `len` bytes, and `pages` has a byte for each page of them.
    check(unsafe { libc::mincore(map.as_mut_ptr().cast(), len, pages.as_mut_ptr()) })?;
    Ok(pages.iter().all(|page| page & 1 == 1))
}

fn check(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
