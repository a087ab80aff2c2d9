//! Keywords, which are the long options of the command line.

use std::path::PathBuf;

use extsort::options::{DEFINITIONS, Options, Setter};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::error::exception;

/// Applies each keyword as the library's table of options says.
pub fn from_keywords(keywords: &Bound<'_, PyDict>) -> PyResult<Options> {
    let mut options = Options::new().map_err(exception)?;
    for (name, value) in keywords {
        let name: String = name.extract()?;
        options = apply(options, &name, &value).map_err(|e| naming(&name, e, value.py()))?;
    }
    Ok(options)
}

fn apply(options: Options, name: &str, value: &Bound<'_, PyAny>) -> PyResult<Options> {
    let Some(definition) = DEFINITIONS.iter().find(|definition| definition.name == name) else {
        return Err(PyTypeError::new_err("there is no such option"));
    };
    Ok(match definition.setter {
        Setter::Flag(set) if value.extract()? => set(options),
        Setter::Flag(_) => options,
        Setter::Count(set) => set(options, count(value)?),
        Setter::Size(set) => set(options, parse_size(value)?),
        Setter::Choice(_, set) => set(options, &value.extract::<String>()?).map_err(exception)?,
        Setter::Text(set) => set(options, &value.extract::<String>()?),
        Setter::Texts(set) => {
            let texts: Vec<String> = value.extract()?;
            texts.iter().map(String::as_str).fold(options, set)
        }
        Setter::File(set) => set(options, &value.extract::<PathBuf>()?).map_err(exception)?,
        Setter::Directories(set) => {
            let dirs: Vec<PathBuf> = value.extract()?;
            dirs.iter().map(PathBuf::as_path).fold(options, set)
        }
    })
}

/// The name of every option. A test holds the typed keywords to it.
#[pyfunction]
pub fn option_names() -> Vec<&'static str> {
    DEFINITIONS.iter().map(|definition| definition.name).collect()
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
pub fn count(value: &Bound<'_, PyAny>) -> PyResult<usize> {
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
