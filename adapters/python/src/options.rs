//! Keywords, which are the long options of the command line.

use std::path::PathBuf;

use extsort::options::{Definition, Group, Options, Setter, definitions};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyString};

use crate::error::exception;

/// Applies each keyword as the library's table of options says.
pub fn from_keywords(keywords: &Bound<'_, PyDict>) -> PyResult<Options> {
    from_keywords_in(keywords, |_| true)
}

/// The same, for the keywords of some groups only.
pub fn from_keywords_in(
    keywords: &Bound<'_, PyDict>,
    is_wanted: impl Fn(Group) -> bool,
) -> PyResult<Options> {
    let mut options = Options::new().map_err(exception)?;
    for (name, value) in keywords {
        let name: String = name.extract()?;
        let Some(definition) = definitions().find(|option| option.name == name) else {
            return Err(PyTypeError::new_err(format!("{name}: there is no such option")));
        };
        if is_wanted(definition.group) {
            let applied = apply(options, definition, &value);
            options = applied.map_err(|error| naming(&name, error, value.py()))?;
        }
    }
    Ok(options)
}

fn apply(options: Options, definition: &Definition, value: &Bound<'_, PyAny>) -> PyResult<Options> {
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
    definitions().map(|option| option.name).collect()
}

/// The bytes in a size: a number, or text such as `512MiB`. A fraction of a byte is dropped.
#[pyfunction]
pub fn parse_size(size: &Bound<'_, PyAny>) -> PyResult<u64> {
    match size.cast::<PyString>() {
        Ok(text) => extsort::parse_size(text.to_str()?).map_err(exception),
        Err(_) => match size.cast::<PyFloat>() {
            Ok(float) => Ok(whole(float.value().floor(), size)? as u64),
            Err(_) => Ok(count(size)? as u64),
        },
    }
}

/// An integer, or a float such as `1e6` that equals one. Refuses `True`, which as a header would
/// mean one byte.
pub fn count(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    if value.is_instance_of::<PyBool>() {
        return Err(PyTypeError::new_err(format!("give a number, not {value}")));
    }
    if let Ok(float) = value.cast::<PyFloat>()
        && float.value().fract() == 0.0
    {
        return whole(float.value(), value);
    }
    value.extract().map_err(|error: PyErr| {
        match error.is_instance_of::<PyOverflowError>(value.py()) {
            true => out_of_range(value),
            false => error,
        }
    })
}

/// A float without a fraction, which the caller wrote as `given`.
fn whole(float: f64, given: &Bound<'_, PyAny>) -> PyResult<usize> {
    match float {
        _ if float.is_nan() => Err(PyValueError::new_err("give a number, not nan")),
        _ if (0.0..usize::MAX as f64).contains(&float) => Ok(float as usize),
        _ => Err(out_of_range(given)),
    }
}

fn out_of_range(value: &Bound<'_, PyAny>) -> PyErr {
    PyValueError::new_err(format!("{value} is negative or too large"))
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
