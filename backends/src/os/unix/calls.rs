//! The system calls that neither std nor rustix offers safely.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, RawFd};

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// A second descriptor that shares the position and the append mode of `descriptor`.
pub fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the call takes no pointer, and fails on a number that is not open.
    let copy = check(unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) })?;
    // SAFETY: `copy` is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// Closes a file, and returns the error that a drop would ignore.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: `file` gives up the descriptor, so nothing uses it or closes it again.
    check(unsafe { libc::close(file.into_raw_fd()) })?;
    Ok(())
}

/// Limits the arenas of glibc's allocator. Other allocators have no such setting.
pub fn limit_arenas(arenas: libc::c_int) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and changes only where later allocations go.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, arenas);
    }
    let _ = arenas;
}

/// The machine's RAM, in bytes.
pub fn physical_memory() -> Option<u64> {
    // SAFETY: `sysconf` takes no pointer.
    let value = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    value(libc::_SC_PHYS_PAGES)?.checked_mul(value(libc::_SC_PAGESIZE)?)
}

/// `sync_file_range`, which moves dirty pages to the device and makes nothing durable.
#[cfg(target_os = "linux")]
pub fn write_back(file: &File, offset: u64, len: usize, flags: libc::c_uint) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes no pointer, and `file` keeps the descriptor open.
    check(unsafe { libc::sync_file_range(file.as_raw_fd(), offset as _, len as _, flags) })?;
    Ok(())
}

/// Whether the page cache holds every page of `len` bytes at `offset`, a multiple of the page size.
#[cfg(all(feature = "bypass", target_os = "linux"))]
pub fn is_cached(file: &File, offset: u64, len: usize) -> bool {
    use std::os::fd::AsRawFd;
    let Ok(offset) = offset.try_into() else { return false };
    let mut pages = vec![0; len.div_ceil(rustix::param::page_size())];
    let anywhere = std::ptr::null_mut();
    let descriptor = file.as_raw_fd();
    // SAFETY: the mapping is new, is never read or written, and is gone before the block ends.
    // `mincore` writes one byte for each of its pages, which is the length of `pages`.
    let answered = unsafe {
        let map = libc::mmap(anywhere, len, libc::PROT_NONE, libc::MAP_SHARED, descriptor, offset);
        map != libc::MAP_FAILED && {
            let result = libc::mincore(map, len, pages.as_mut_ptr());
            libc::munmap(map, len);
            result == 0
        }
    };
    answered && pages.iter().all(|page| page & 1 == 1)
}
