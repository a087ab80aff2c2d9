//! The library's staging directory, for parts that other processes write.

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use extsort::Error;
use extsort::backend::{IoBackend, IoDir, Pread};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::exception;

/// A hidden directory that a commit renames onto an absent or empty one.
#[pyclass(frozen, module = "extsort._native")]
pub struct StagedDir {
    target: PathBuf,
    /// Where it is until the commit.
    #[pyo3(get)]
    path: PathBuf,
    dir: Mutex<Option<Box<dyn IoDir>>>,
}

#[pymethods]
impl StagedDir {
    #[new]
    fn new(py: Python<'_>, target: PathBuf) -> PyResult<Self> {
        let dir = py.detach(|| Pread::default().create_dir(&target));
        let dir = dir.map_err(|error| exception(Error::io(&target, "create", error)))?;
        Ok(Self { target, path: dir.staged_path(""), dir: Mutex::new(Some(dir)) })
    }

    fn commit(&self, py: Python<'_>) -> PyResult<()> {
        let dir = self.take().ok_or_else(|| PyValueError::new_err("the directory is closed"))?;
        let failed = |error: io::Error| exception(Error::io(&self.target, "commit", error));
        py.detach(|| dir.commit()).map_err(failed)
    }

    /// Removes the directory, unless it has been committed.
    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(self.take()));
    }
}

impl StagedDir {
    fn take(&self) -> Option<Box<dyn IoDir>> {
        self.dir.lock().ok()?.take()
    }
}
