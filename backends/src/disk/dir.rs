//! Directories of outputs, staged under a hidden name and renamed into place.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use extsort_core::io::IoDir;
use tempfile::TempDir;

use super::output::explain;
use super::target::{self, Target, hidden_name, parent};

struct StagedDir {
    staged: TempDir,
    path: PathBuf,
    old: Option<Metadata>,
}

pub fn create_dir(path: &Path) -> io::Result<Box<dyn IoDir>> {
    // Without its trailing slash, which would hide that the path is a symlink.
    let (path, old) = match target::resolve(path.components().as_path())? {
        Target::Path(path, None) => (path, None),
        Target::Path(path, Some(old)) if old.is_dir() => {
            if fs::read_dir(&path)?.next().is_some() {
                return Err(not_empty());
            }
            target::check_replaceable(&path, &old)?;
            (path.canonicalize()?, Some(old))
        }
        _ => return Err(not_a_directory()),
    };
    let mode = if old.is_some() { 0o700 } else { 0o777 };
    let staged =
        hidden_name().permissions(PermissionsExt::from_mode(mode)).tempdir_in(parent(&path));
    Ok(Box::new(StagedDir { staged: staged.map_err(explain)?, path, old }))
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
        self.staged.path().join(name)
    }

    fn commit(mut self: Box<Self>) -> io::Result<()> {
        let staged = File::open(self.staged.path())?;
        if let Some(old) = &self.old {
            target::inherit(&staged, old)?;
        }
        target::sync_dir(&staged)?;
        drop(staged);
        target::publish(&self.path, || {
            fs::rename(self.staged.path(), &self.path)?;
            self.staged.disable_cleanup(true);
            Ok(())
        })
    }
}
