//! Sorting, merging and checking on one machine.

use std::path::PathBuf;

use extsort::options::Options;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::interrupt;
use crate::options::{count, from_keywords};

/// The library's `Sort`. Reports come back as the JSON that the command line's `--stats` writes.
#[pyclass(frozen, module = "extsort._native")]
pub struct Sort(Options);

#[pymethods]
impl Sort {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> PyResult<Self> {
        from_keywords(options).map(Self)
    }

    fn sort(&self, py: Python<'_>, inputs: Vec<PathBuf>, output: PathBuf) -> PyResult<String> {
        interrupt::run(py, &self.0, move |options| {
            json(options.write(options.sort()?.sort(options.inputs(&inputs)), &output)?)
        })
    }

    fn merge(&self, py: Python<'_>, inputs: Vec<PathBuf>, output: PathBuf) -> PyResult<String> {
        interrupt::run(py, &self.0, move |options| {
            json(options.write(options.sort()?.merge(options.inputs(&inputs)), &output)?)
        })
    }

    /// These inputs, and those of `files_from`.
    fn inputs(&self, named: Vec<PathBuf>) -> Vec<PathBuf> {
        self.0.inputs(&named)
    }

    fn show(&self, py: Python<'_>, input: PathBuf, records: &Bound<'_, PyAny>) -> PyResult<String> {
        let records = count(records)?;
        interrupt::run(py, &self.0, move |options| extsort::show(&options.format, input, records))
    }

    fn check(&self, py: Python<'_>, inputs: Vec<PathBuf>) -> PyResult<String> {
        interrupt::run(py, &self.0, move |options| {
            json(options.sort()?.check(options.inputs(&inputs))?)
        })
    }
}

pub fn json(report: impl serde::Serialize) -> extsort::Result<String> {
    serde_json::to_string(&report).map_err(extsort::Error::other)
}
