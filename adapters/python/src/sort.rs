//! What runs on one machine.

use std::path::PathBuf;

use extsort::options::{Group, Options};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::argsort::argsort;
use crate::batches::Batches;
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
        Batches::start(&self.options, inputs, self.progress(py))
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

/// The paths in the file that `files_from` names.
#[pyfunction]
pub fn files_from(py: Python<'_>, list: PathBuf) -> PyResult<Vec<PathBuf>> {
    task::run(py, &from_keywords(&PyDict::new(py))?, None, |_| extsort::files_from(list))
}

pub fn json(report: impl serde::Serialize) -> extsort::Result<String> {
    serde_json::to_string(&report).map_err(extsort::Error::other)
}
