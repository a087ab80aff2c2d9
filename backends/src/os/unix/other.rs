//! Unix systems other than Linux, which have no files without a name.

use std::io;
use std::path::Path;

use extsort_core::io::IoFile;

use super::{Handle, Inheritance};
use crate::disk::DiskFile;

pub fn buffered(file: DiskFile) -> Box<dyn IoFile> {
    Box::new(file)
}

#[cfg(feature = "bypass")]
pub fn unbuffered(file: DiskFile, _is_strict: bool) -> io::Result<Box<dyn IoFile>> {
    #[cfg(target_os = "macos")]
    rustix::fs::fcntl_nocache(&file.file, true)?;
    Ok(Box::new(file))
}

pub fn create_unnamed(_: &Path, _: Option<&Inheritance>) -> Option<Handle> {
    None
}

pub fn link(_: &Handle, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
