//! Sorting, merging and checking on one machine.

use std::path::{Path, PathBuf};

use extsort::records::Bytes;
use extsort::{Report, Sorted};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::interrupt;
use crate::options::Options;

/// The library's `Sort`. Reports come back as the JSON that the command line's `--stats` writes.
#[pyclass(frozen, module = "extsort._native")]
pub struct Sort(Options);

#[pymethods]
impl Sort {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> PyResult<Self> {
        Options::new(options).map(Self)
    }

    fn sort(&self, py: Python<'_>, inputs: Vec<PathBuf>, output: PathBuf) -> PyResult<String> {
        let parts = self.0.parts;
        self.run(py, move |sort| write(sort.sort(inputs), &output, parts))
    }

    fn merge(&self, py: Python<'_>, inputs: Vec<PathBuf>, output: PathBuf) -> PyResult<String> {
        let parts = self.0.parts;
        self.run(py, move |sort| write(sort.merge(inputs), &output, parts))
    }

    fn check(&self, py: Python<'_>, inputs: Vec<PathBuf>) -> PyResult<String> {
        self.run(py, |sort| sort.check(inputs))
    }
}

impl Sort {
    fn run<R: serde::Serialize>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(extsort::Sort<Bytes>) -> extsort::Result<R> + Send + 'static,
    ) -> PyResult<String> {
        let (order, format) = (self.0.order, self.0.format.clone());
        interrupt::run(py, &self.0.sorter, move |sorter| json(work(order.of(&sorter, format))?))
    }
}

fn write(
    sorted: Sorted<'_, Bytes>,
    output: &Path,
    parts: Option<usize>,
) -> extsort::Result<Report> {
    match parts {
        Some(parts) => sorted.write_parts(output, parts).map(|(_, report)| report),
        None => sorted.write_file(output),
    }
}

pub fn json(report: impl serde::Serialize) -> extsort::Result<String> {
    serde_json::to_string(&report).map_err(extsort::Error::other)
}
