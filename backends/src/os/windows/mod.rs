//! Windows 10 and later.

// Neither std nor any small crate offers these calls safely.
#![allow(unsafe_code)]

mod handle;
mod inherit;
mod machine;
mod overlapped;
mod replace;
#[cfg(feature = "signals")]
pub mod signals;
mod stream;
mod version;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf, Prefix};

use extsort_core::io::IoFile;
use windows_sys::Win32::Foundation::{
    ERROR_DISK_FULL, ERROR_FILE_NOT_FOUND, ERROR_IO_DEVICE, WIN32_ERROR,
};
use windows_sys::core::BOOL;

pub use self::handle::{Handle, create_scratch, open_input};
pub use self::inherit::Inheritance;
pub use self::machine::{free_descriptors, memory, temp_dir, volume};
pub use self::replace::{
    check_name, check_replaceable, create_dir, create_output, open_dir, rename, sync_dir,
};
pub use self::stream::{Special, standard_input, standard_input_version, standard_output, stream};
pub use self::version::version_at;
use crate::disk::DiskFile;

/// `bypass` has no fallback here for a file system that refuses unbuffered I/O.
pub const PROGRAM_BACKEND: &str = "pread";

pub const DISK_FULL: i32 = ERROR_DISK_FULL as i32;
pub const IO_FAILURE: i32 = ERROR_IO_DEVICE as i32;
pub const NOT_FOUND: i32 = ERROR_FILE_NOT_FOUND as i32;

#[cfg(feature = "bypass")]
pub const HAS_UNBUFFERED: bool = true;

/// It is also the largest sector that Windows supports, to which unbuffered requests must keep.
#[cfg(feature = "bypass")]
pub fn page_size() -> usize {
    4096
}

pub fn buffered(file: DiskFile) -> Box<dyn IoFile> {
    Box::new(file)
}

/// The file has been opened that way already.
#[cfg(feature = "bypass")]
pub fn unbuffered(file: DiskFile, _is_strict: bool) -> io::Result<Box<dyn IoFile>> {
    Ok(Box::new(file))
}

/// Every file has a name here.
pub fn create_unnamed(_: &Path, _: Option<&Inheritance>) -> Option<Handle> {
    None
}

pub fn link(_: &Handle, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The heap takes no address space for each thread here.
pub fn fit_heap_to_address_limit() {}

pub fn path_from_bytes(bytes: Vec<u8>) -> Option<PathBuf> {
    String::from_utf8(bytes).ok().map(PathBuf::from)
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn is_any_of(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as WIN32_ERROR)))
}

/// A path as the system's calls take it: UTF-16 with a NUL at its end, and in the verbatim form,
/// which may be longer than 260 characters.
fn wide(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (start, skipped) = match prefix(&path) {
        Some(Prefix::Disk(_)) => (r"\\?\", 0),
        Some(Prefix::UNC(..)) => (r"\\?\UNC\", r"\\".len()),
        _ => ("", 0),
    };
    let rest = path.as_os_str().encode_wide().skip(skipped);
    Ok(OsStr::new(start).encode_wide().chain(rest).chain([0]).collect())
}

fn prefix(path: &Path) -> Option<Prefix<'_>> {
    match path.components().next()? {
        Component::Prefix(prefix) => Some(prefix.kind()),
        _ => None,
    }
}
