//! What Linux offers beyond other Unix systems: files without a name, and control of the page cache.

#[cfg(feature = "bypass")]
mod cached;
mod paced;
#[cfg(feature = "bypass")]
pub mod uncached;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use extsort_core::io::IoFile;
use rustix::fs::{AtFlags, CWD};

use super::replace::output_options;
use super::{Handle, Inheritance};
use crate::disk::DiskFile;

pub fn buffered(file: DiskFile) -> Box<dyn IoFile> {
    Box::new(paced::Paced::new(file))
}

/// If `is_strict`, a file that can only be cached is an error.
#[cfg(feature = "bypass")]
pub fn unbuffered(file: DiskFile, is_strict: bool) -> io::Result<Box<dyn IoFile>> {
    let file = uncached::Uncached::new(file);
    if is_strict && file.is_in_ram() {
        let reason = "it is in RAM (tmpfs), where the page cache cannot be bypassed; use a path on \
                      a disk, or the pread backend";
        return Err(io::Error::new(io::ErrorKind::Unsupported, reason));
    }
    Ok(Box::new(file.reading_cached_input()))
}

/// `None` on any failure. One that is not about `O_TMPFILE` shows again with the hidden name.
pub fn create_unnamed(dir: &Path, inheritance: Option<&Inheritance>) -> Option<Handle> {
    let file = output_options(inheritance).custom_flags(libc::O_TMPFILE).open(dir).ok()?;
    // Without `/proc` the file could never be given a name.
    descriptor_path(&file).exists().then_some(Handle(file))
}

/// Gives a file without a name this one.
pub fn link(file: &Handle, name: &Path) -> io::Result<()> {
    let source = descriptor_path(file);
    let link = || rustix::fs::linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW);
    Ok(rustix::io::retry_on_intr(link)?)
}

/// A path to an open file, even to one without a name.
fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
