//! Tables, which come and go as streams of Arrow's C interface.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatchIterator, RecordBatchReader};
use extsort::table::arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::options::from_keywords;
use crate::task::{Callback, Link, Task};

const STREAM: &CStr = c"arrow_array_stream";
const SCHEMA: &CStr = c"arrow_schema";

/// The sorted rows of a table. It offers Arrow's stream protocol, and can be read once.
#[pyclass(frozen, module = "extsort")]
pub struct SortedTable {
    schema: SchemaRef,
    /// The first stream that asks for a batch takes them. DuckDB opens others only for the schema.
    batches: Arc<Mutex<Option<extsort::table::SortedTable>>>,
}

/// Reads all of the `stream` that a table's `__arrow_c_stream__` has returned.
#[pyfunction]
pub fn sort_table(
    keywords: &Bound<'_, PyDict>,
    progress: Callback,
    stream: &Bound<'_, PyCapsule>,
) -> PyResult<SortedTable> {
    let options = from_keywords(keywords)?;
    let pointer = stream.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: by the protocol, a capsule of this name holds a valid stream, which its consumer may move
    // out. `from_raw` leaves a released one in its place.
    let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.as_ptr()) };
    let reader =
        reader.map_err(|error| PyTypeError::new_err(format!("data is no table: {error}")))?;
    let sort = move |options: extsort::options::Options, _: Link<()>| {
        options.table_sort()?.sort_table(reader)
    };
    let mut task = Task::start(&options, progress, sort)?;
    let batches = task.finish(keywords.py())?;
    task.let_go();
    Ok(SortedTable { schema: batches.schema(), batches: Arc::new(Mutex::new(Some(batches))) })
}

#[pymethods]
impl SortedTable {
    /// The schema, which is that of the input.
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.schema);
        let schema = schema.map_err(|error| PyValueError::new_err(error.to_string()))?;
        PyCapsule::new_with_value(py, schema, SCHEMA)
    }

    /// The rows. They keep their types, whatever schema is requested.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let (shared, mut own) = (self.batches.clone(), None);
        let next = move || {
            own = own.take().or_else(|| shared.lock().ok()?.take());
            let cause =
                "the result of sort_table can be read only once; keep it as a table or a file";
            own.as_mut().map_or_else(
                || Some(Err(ArrowError::InvalidArgumentError(cause.into()))),
                Iterator::next,
            )
        };
        let reader = RecordBatchIterator::new(std::iter::from_fn(next), self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }
}
