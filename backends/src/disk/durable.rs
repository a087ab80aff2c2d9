//! Makes files and their names survive a power cut, and collects errors that come late.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::is_unsupported;
use super::target::parent;
use crate::sys;

/// Syncs data and metadata, with `F_FULLFSYNC` on macOS, which is what std uses there.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // Network file systems on macOS have only the plain call.
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        outcome => outcome,
    }
}

pub fn sync_dir(dir: &File) -> io::Result<()> {
    match sync(dir) {
        // Not every file system can sync a directory.
        Err(error) if error.kind() == ErrorKind::InvalidInput || is_unsupported(&error) => Ok(()),
        outcome => outcome,
    }
}

/// Returns the error that closing `file` would give. NFS and FUSE may report a failed write only
/// then, and they do so at the close of any descriptor of the file.
pub fn check_close(file: &File) -> io::Result<()> {
    sys::close(file.try_clone()?)
}

/// Runs `rename`, which gives `path` its new content, and makes that durable.
pub fn publish(path: &Path, rename: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // Opened first, so that a lack of descriptors shows while nothing has changed.
    let dir = match File::open(parent(path)) {
        // A directory may be writable and not readable.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return rename(),
        dir => dir?,
    };
    rename()?;
    sync_dir(&dir).map_err(|error| {
        io::Error::other(format!("it is in place, but its directory failed to sync: {error}"))
    })
}
