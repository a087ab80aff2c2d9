//! Directories of outputs, staged under a hidden name and renamed into place.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use extsort_core::io::IoDir;

use super::durable;
use super::inherit::Inheritance;
use super::output::explain;
use super::target::{self, Target, parent};
use crate::staged::HiddenName;

struct StagedDir {
    name: HiddenName,
    path: PathBuf,
    /// From the empty directory that it replaces.
    inheritance: Option<Inheritance>,
}

pub fn create_dir(path: &Path) -> io::Result<Box<dyn IoDir>> {
    // Without its trailing slash, which would hide that the path is a symlink.
    match target::resolve(path.components().as_path())? {
        Target::Path(path, None) => stage(path, None),
        Target::Path(path, Some(old)) if old.is_dir() => {
            if fs::read_dir(&path)?.next().is_some() {
                return Err(not_empty());
            }
            target::check_replaceable(&path, &old)?;
            stage(path.canonicalize()?, Some(Inheritance::read(&path, &old)?))
        }
        _ => Err(not_a_directory()),
    }
}

fn stage(path: PathBuf, inheritance: Option<Inheritance>) -> io::Result<Box<dyn IoDir>> {
    // Private until the commit gives it the old directory's permissions.
    let mode = if inheritance.is_some() { 0o700 } else { 0o777 };
    let create = |name: &Path| DirBuilder::new().mode(mode).create(name);
    let (name, ()) = HiddenName::create(parent(&path), create).map_err(explain)?;
    Ok(Box::new(StagedDir { name, path, inheritance }))
}

pub fn not_empty() -> io::Error {
    let reason = "the directory is not empty; name a new or empty one";
    io::Error::new(ErrorKind::DirectoryNotEmpty, reason)
}

pub fn not_a_directory() -> io::Error {
    io::Error::new(ErrorKind::NotADirectory, "it is not a directory; name a new or empty one")
}

impl IoDir for StagedDir {
    fn staged_path(&self, name: &str) -> PathBuf {
        self.name.path().join(name)
    }

    fn commit(self: Box<Self>) -> io::Result<()> {
        let Self { name, path, inheritance } = *self;
        let staged = File::open(name.path())?;
        if let Some(inheritance) = inheritance {
            inheritance.give_to(&staged)?;
        }
        durable::sync_dir(&staged)?;
        drop(staged);
        durable::publish(&path, || name.rename(&path))
    }
}
