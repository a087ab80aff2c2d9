//! The library's staging of parts, for those that other processes write.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use extsort::backend::{IoBackend, IoDir, Pread};
use extsort::{Error, Result, part_names};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::exception;

/// Parts that appear together in a directory that is absent or empty, or not at all.
#[pyclass(frozen, module = "extsort._native")]
pub struct StagedParts {
    target: PathBuf,
    names: Vec<String>,
    /// Where tasks write their files. It is removed whatever happens.
    #[pyo3(get)]
    work: PathBuf,
    dirs: Mutex<Option<Dirs>>,
}

/// Two hidden directories beside the target. Dropping one removes it.
struct Dirs {
    parts: Box<dyn IoDir>,
    around_work: WorkDir,
}

/// Holds the work directory, and is never committed.
struct WorkDir(Box<dyn IoDir>);

impl WorkDir {
    fn path(&self) -> PathBuf {
        self.0.staged_path("work")
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        // Tasks stop when they find it gone. Until then, none may add a file during the removal.
        let _ = fs::rename(self.path(), self.0.staged_path("done"));
    }
}

#[pymethods]
impl StagedParts {
    #[new]
    fn new(py: Python<'_>, target: PathBuf, parts: usize, extension: &str) -> PyResult<Self> {
        let names = part_names(parts).map_err(exception)?;
        let names = names.into_iter().map(|name| name + extension).collect();
        let dirs = py.detach(|| Dirs::create(&target));
        let dirs = dirs.map_err(|error| exception(Error::io(&target, "create", error)))?;
        Ok(Self { target, names, work: dirs.around_work.path(), dirs: Mutex::new(Some(dirs)) })
    }

    /// Makes `files`, which are in the work directory, the parts. Returns their new paths.
    fn commit(&self, py: Python<'_>, files: Vec<PathBuf>) -> PyResult<Vec<PathBuf>> {
        let dirs = self.take().ok_or_else(|| PyValueError::new_err("the directory is closed"))?;
        py.detach(|| self.publish(dirs, &files)).map_err(exception)?;
        Ok(self.names.iter().map(|name| self.target.join(name)).collect())
    }

    /// Removes all that has not been committed.
    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(self.take()));
    }
}

impl StagedParts {
    fn take(&self) -> Option<Dirs> {
        self.dirs.lock().ok()?.take()
    }

    fn publish(&self, dirs: Dirs, files: &[PathBuf]) -> Result<()> {
        assert_eq!(files.len(), self.names.len(), "there is a file for each part");
        let failed = |error| Error::io(&self.target, "commit", error);
        for (file, name) in files.iter().zip(&self.names) {
            fs::rename(file, dirs.parts.staged_path(name)).map_err(failed)?;
        }
        dirs.parts.commit().map_err(failed)
    }
}

impl Dirs {
    fn create(target: &Path) -> std::io::Result<Self> {
        let backend = Pread::default();
        let parts = backend.create_dir(target)?;
        let around_work = WorkDir(backend.create_dir(target)?);
        fs::create_dir(around_work.path())?;
        Ok(Self { parts, around_work })
    }
}
