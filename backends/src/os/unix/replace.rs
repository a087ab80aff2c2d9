//! Files and directories that are made to take the place of others.

use std::fs::{self, DirBuilder, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::Access;

use super::{Handle, Inheritance};
use crate::disk::parent;
use crate::os::Caching;

/// How to open an output. One with an `inheritance` is private until the commit hands that over.
pub(super) fn output_options(inheritance: Option<&Inheritance>) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(if inheritance.is_some() { 0o600 } else { 0o666 });
    options
}

pub fn create_output(
    path: &Path,
    inheritance: Option<&Inheritance>,
    _: Caching,
) -> io::Result<Handle> {
    output_options(inheritance).create_new(true).open(path).map(Handle)
}

pub fn create_dir(path: &Path, inheritance: Option<&Inheritance>) -> io::Result<()> {
    DirBuilder::new().mode(if inheritance.is_some() { 0o700 } else { 0o777 }).create(path)
}

/// Puts `from` at `to`, if `check` allows it at the last moment.
pub fn rename(from: &Path, to: &Path, check: impl Fn() -> io::Result<()>) -> io::Result<()> {
    check()?;
    fs::rename(from, to)
}

/// A file may have any name that can be looked up.
pub fn check_name(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Refuses before the sort what the rename would refuse after it, and also what is
/// write-protected, which a rename would replace.
pub fn check_replaceable(path: &Path, old: &Metadata) -> io::Result<()> {
    const STICKY: u32 = 0o1000;
    const ROOT: u32 = 0;
    rustix::fs::access(path, Access::WRITE_OK)?;
    let dir = fs::metadata(parent(path))?;
    let user = rustix::process::geteuid().as_raw();
    if dir.mode() & STICKY != 0 && ![ROOT, dir.uid(), old.uid()].contains(&user) {
        let reason = "only its owner may replace it in this directory; choose another path";
        return Err(io::Error::new(ErrorKind::PermissionDenied, reason));
    }
    #[cfg(target_os = "linux")]
    if is_mount_point(path) {
        let reason = "a mount point cannot be replaced; choose a path inside a mounted directory";
        return Err(io::Error::new(ErrorKind::ResourceBusy, reason));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_mount_point(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::empty());
    found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}
