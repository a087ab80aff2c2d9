//! Directories of outputs, staged under a hidden name and renamed into place.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use extsort_core::io::IoDir;

use super::output::{explain, publish_name};
use super::target::{self, Target, parent};
use crate::os::{self, Inheritance};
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
            os::check_replaceable(&path, &old)?;
            stage(path.canonicalize()?, Some(Inheritance::read(&path, &old)?))
        }
        _ => Err(not_a_directory()),
    }
}

fn stage(path: PathBuf, inheritance: Option<Inheritance>) -> io::Result<Box<dyn IoDir>> {
    os::check_name(&path)?;
    let create = |name: &Path| os::create_dir(name, inheritance.as_ref());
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
        let staged = os::open_dir(name.path())?;
        if let Some(inheritance) = inheritance {
            inheritance.give_to_dir(&staged)?;
        }
        os::sync_dir(&staged)?;
        drop(staged);
        publish_name(&path, || name.rename(&path, || Ok(())))
    }
}
