//! What runs on one machine.

use std::ffi::OsString;
use std::path::PathBuf;

use extsort::options::{Group, Options};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};

use crate::argsort::argsort;
use crate::batches::{Batches, Origin};
use crate::options::{count, from_keywords, from_keywords_in};
use crate::task::{self, Callback, Task};

/// The library's `Sort`. Reports come back as the JSON that the command line's `--stats` writes.
#[pyclass(frozen, module = "extsort._native")]
pub struct Sort {
    options: Options,
    progress: Callback,
}

#[pymethods]
impl Sort {
    #[new]
    #[pyo3(signature = (keywords, progress = None))]
    fn new(keywords: &Bound<'_, PyDict>, progress: Callback) -> PyResult<Self> {
        Ok(Self { options: from_keywords(keywords)?, progress })
    }

    fn sort(&self, py: Python<'_>, inputs: Vec<PathBuf>, output: PathBuf) -> PyResult<String> {
        task::run(py, &self.options, self.progress(py), move |options| {
            json(options.write(options.sort()?.sort(inputs), &output)?)
        })
    }

    fn merge(&self, py: Python<'_>, inputs: Vec<PathBuf>, output: PathBuf) -> PyResult<String> {
        task::run(py, &self.options, self.progress(py), move |options| {
            json(options.write(options.sort()?.merge(inputs), &output)?)
        })
    }

    fn check(&self, py: Python<'_>, inputs: Vec<PathBuf>) -> PyResult<String> {
        task::run(py, &self.options, self.progress(py), move |options| {
            json(options.sort()?.check(inputs)?)
        })
    }

    fn show(&self, py: Python<'_>, input: PathBuf, records: &Bound<'_, PyAny>) -> PyResult<String> {
        let records = count(records)?;
        task::run(py, &self.options, None, move |options| {
            extsort::show(&options.format, input, records)
        })
    }

    /// Starts a sort of these files, or with `None` of the records that are then pushed.
    fn batches(&self, py: Python<'_>, inputs: Option<Vec<PathBuf>>) -> PyResult<Batches> {
        let origin = inputs.map_or(Origin::Pushed, Origin::Files);
        Batches::start(&self.options, origin, self.progress(py))
    }

    /// Starts a sort of `size` bytes that are then pushed. Its first batch comes only once the sort
    /// has succeeded, and no progress comes after that.
    fn spooled_batches(&self, py: Python<'_>, size: u64) -> PyResult<Batches> {
        Batches::start(&self.options, Origin::Overwritten { size }, self.progress(py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.progress)
    }
}

impl Sort {
    fn progress(&self, py: Python<'_>) -> Callback {
        self.progress.as_ref().map(|callback| callback.clone_ref(py))
    }
}

/// Writes the indices that sort `inputs` to the .npy file `output`.
#[pyfunction(name = "argsort")]
pub fn argsort_files(
    keywords: &Bound<'_, PyDict>,
    progress: Callback,
    inputs: Vec<PathBuf>,
    output: PathBuf,
) -> PyResult<String> {
    let is_for_entries = |group| matches!(group, Group::Result | Group::Resources | Group::Tuning);
    let reading = from_keywords_in(keywords, |group| group != Group::Result)?;
    let sorting = from_keywords_in(keywords, is_for_entries)?;
    let work = move |reading, link| json(argsort(&reading, sorting, &link, &inputs, &output)?);
    Task::start(&reading, progress, work)?.finish(keywords.py())
}

/// The paths in the file that the keyword `files_from` names, as far as `memory` allows.
#[pyfunction]
pub fn files_from(keywords: &Bound<'_, PyDict>) -> PyResult<Vec<OsString>> {
    let paths = task::run(keywords.py(), &from_keywords(keywords)?, None, |o| o.inputs(&[]))?;
    Ok(paths.into_iter().map(PathBuf::into_os_string).collect())
}

pub fn json(report: impl serde::Serialize) -> extsort::Result<String> {
    serde_json::to_string(&report).map_err(extsort::Error::other)
}
