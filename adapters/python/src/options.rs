//! Keywords, which are the long options of the command line.

use std::path::PathBuf;

use extsort::backend::{backend_named, preferred_backend};
use extsort::formats::{FileFormat, Format};
use extsort::records::Bytes;
use extsort::strategy::{LoserTree, PriorityQueue};
use extsort::{Sort, Sorter, Tuning};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::error::exception;

const DEFAULT_BACKEND: &str = "bypass";

#[derive(Clone, Default)]
pub struct Options {
    pub sorter: Sorter,
    pub format: FileFormat,
    pub order: Order,
    pub parts: Option<usize>,
    tuning: Tuning,
}

#[derive(Clone, Copy, Default)]
pub struct Order {
    pub reverse: bool,
    unique: bool,
    limit: Option<u64>,
}

impl Order {
    pub fn of(self, sorter: &Sorter, format: impl Format + 'static) -> Sort<Bytes> {
        let sort = sorter.format(format);
        let sort = if self.reverse { sort.reverse() } else { sort };
        let sort = if self.unique { sort.unique() } else { sort };
        self.limit.into_iter().fold(sort, Sort::limit)
    }
}

impl Options {
    pub fn new(keywords: &Bound<'_, PyDict>) -> PyResult<Self> {
        let backend = preferred_backend(DEFAULT_BACKEND).map_err(exception)?;
        let mut options = Self { sorter: Sorter::new().backend(backend), ..Self::default() };
        for (name, value) in keywords {
            let name: String = name.extract()?;
            options = options.with(&name, &value).map_err(|e| naming(&name, e, value.py()))?;
        }
        Ok(Self { sorter: options.sorter.tuning(options.tuning), ..options })
    }

    fn with(mut self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<Self> {
        let text = || value.extract::<String>();
        match name {
            "format" => self.format = self.format.kind(text()?.parse().map_err(exception)?),
            "record_size" => self.format = self.format.record_size(count(value)?),
            "header" => self.format = self.format.header(count(value)? as u64),
            "dtype" => self.format = self.format.dtype(text()?),
            "key" => self.format = self.format.keys(value.extract::<Vec<String>>()?),
            "sum" => {
                let fields: Vec<String> = value.extract()?;
                self.format = fields.into_iter().fold(self.format, FileFormat::sum);
            }
            "layout" => {
                let path: PathBuf = value.extract()?;
                self.format = self.format.layout_file(path).map_err(exception)?;
            }

            "reverse" => self.order.reverse = value.extract()?,
            "unique" => self.order.unique = value.extract()?,
            "limit" => self.order.limit = Some(count(value)? as u64),
            "parts" => self.parts = Some(count(value)?),

            "memory" => self.sorter = self.sorter.memory(parse_size(value)?),
            "threads" => self.sorter = self.sorter.threads(count(value)?),
            "temp_dir" => {
                let dirs: Vec<PathBuf> = value.extract()?;
                self.sorter = dirs.iter().fold(self.sorter, Sorter::temp_dir);
            }
            "backend" => {
                self.sorter = self.sorter.backend(backend_named(&text()?).map_err(exception)?);
            }
            "merger" => self.sorter = with_merger(self.sorter, &text()?)?,

            "chunk_size" => self.tuning.chunk_size = Some(parse_size(value)?),
            "read_size" => self.tuning.read_size = Some(parse_size(value)?),
            "write_size" => self.tuning.write_size = Some(parse_size(value)?),
            "writer_depth" => self.tuning.writer_depth = Some(count(value)?),
            _ => return Err(PyTypeError::new_err("there is no such option")),
        }
        Ok(self)
    }
}

fn with_merger(sorter: Sorter, name: &str) -> PyResult<Sorter> {
    match name.to_ascii_lowercase().as_str() {
        "loser-tree" => Ok(sorter.merger(LoserTree)),
        "priority-queue" => Ok(sorter.merger(PriorityQueue)),
        _ => Err(PyValueError::new_err(format!(
            "{name:?} is not a merger; choose loser-tree or priority-queue"
        ))),
    }
}

/// The bytes in a size: an integer, or text such as `512MiB`.
#[pyfunction]
pub fn parse_size(size: &Bound<'_, PyAny>) -> PyResult<u64> {
    match size.cast::<PyString>() {
        Ok(text) => extsort::parse_size(text.to_str()?).map_err(exception),
        Err(_) => Ok(count(size)? as u64),
    }
}

/// Refuses `True`, which as a header would mean one byte.
fn count(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    if value.is_instance_of::<PyBool>() {
        return Err(PyTypeError::new_err(format!("give a number, not {value}")));
    }
    value.extract().map_err(|error: PyErr| {
        match error.is_instance_of::<PyOverflowError>(value.py()) {
            true => PyValueError::new_err(format!("{value} is negative or too large")),
            false => error,
        }
    })
}

/// Says which keyword a bad value belongs to.
fn naming(name: &str, error: PyErr, py: Python<'_>) -> PyErr {
    let message = format!("{name}: {}", error.value(py));
    if error.is_instance_of::<PyTypeError>(py) {
        PyTypeError::new_err(message)
    } else if error.is_instance_of::<PyValueError>(py) {
        PyValueError::new_err(message)
    } else {
        error
    }
}
