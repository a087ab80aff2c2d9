//! The steps of a sort across a cluster, each one call of the library.
//!
//! A shard is sorted into a run: bare records, with no header and not yet summed. So a format never
//! has to recognise what a shard happens to start or end with.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use extsort::backend::Pread;
use extsort::formats::{Format, Schema, Source};
use extsort::options::Options;
use extsort::{Input, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::interrupt;
use crate::options::from_keywords;
use crate::sort::json;

/// A file, and a range of its records.
type Piece = (PathBuf, u64, u64);

/// The records of some inputs, to be sorted a shard at a time.
#[pyclass(frozen, module = "extsort._native")]
pub struct Shards {
    options: Options,
    inputs: Vec<PathBuf>,
    schema: Schema,
    /// The records in each input.
    #[pyo3(get)]
    counts: Vec<u64>,
}

#[pymethods]
impl Shards {
    /// Reads only the headers of `inputs`. A bad option or budget shows here.
    #[new]
    fn new(options: &Bound<'_, PyDict>, inputs: Vec<PathBuf>) -> PyResult<Self> {
        let py = options.py();
        let options = from_keywords(options)?;
        let format = options.format.clone();
        let found = Arc::new(OnceLock::new());
        let finding = found.clone();
        let survey = FormatFn(move |sources: &mut [Source<'_>]| {
            let schema = format.open(sources)?;
            let size = schema.layout().record_size() as u64;
            let counts = sources.iter().map(|source| source.size().unwrap_or(0) / size).collect();
            finding.get_or_init(|| (schema.clone(), counts));
            Ok(schema)
        });
        let pieces = headers(&inputs);
        interrupt::run(py, &options, move |options| {
            options.sort_as(survey)?.check(pieces.into_iter().map(input))
        })?;
        let (schema, counts) = found.get().cloned().expect("a check opens its format");
        Ok(Self { options, inputs, schema, counts })
    }

    #[getter]
    fn record_size(&self) -> usize {
        self.schema.layout().record_size()
    }

    /// Sorts pieces of files like the inputs into a run.
    fn sort(&self, py: Python<'_>, pieces: Vec<Piece>, run: PathBuf) -> PyResult<String> {
        let format = self.options.format.clone();
        let bare = FormatFn(move |sources: &mut [Source<'_>]| {
            Ok(Schema::new(format.open(sources)?.layout().clone()))
        });
        // A file of one line may not show which line end it lacks.
        let pieces = headers(&self.inputs).into_iter().chain(pieces);
        interrupt::run(py, &self.options, move |options| {
            json(options.sort_as(bare)?.sort(pieces.map(input)).write_file(run)?)
        })
    }

    /// The indices of a sample's records, in the order of the sort.
    fn order(&self, py: Python<'_>, sample: Vec<PyBackedBytes>) -> Vec<usize> {
        let mut indices: Vec<_> = (0..sample.len()).collect();
        py.detach(|| {
            indices.sort_by(|&a, &b| {
                let (a, b) = if self.options.reverse { (b, a) } else { (a, b) };
                self.schema.layout().compare(&sample[a], &sample[b])
            });
        });
        indices
    }

    /// How many records of a run go before the key of `record`, with or without those that have it.
    fn rank(&self, py: Python<'_>, run: PathBuf, record: &[u8], equals: bool) -> PyResult<u64> {
        let format = self.runs();
        let bound = if equals { Included(record.to_vec()) } else { Excluded(record.to_vec()) };
        let keys = if self.options.reverse { (bound, Unbounded) } else { (Unbounded, bound) };
        // Searches of one run share their first probes, which the page cache then serves.
        let mut cached = self.options.clone();
        cached.sorter = cached.sorter.backend(Arc::new(Pread::default()));
        interrupt::run(py, &cached, move |options| {
            Ok(options.sort_as(format)?.lookup(run, keys)?.end)
        })
    }

    /// Merges pieces of runs into a file of the inputs' format.
    fn merge(&self, py: Python<'_>, pieces: Vec<Piece>, part: PathBuf) -> PyResult<String> {
        let format = self.runs();
        interrupt::run(py, &self.options, move |options| {
            json(options.sort_as(format)?.merge(pieces.into_iter().map(input)).write_file(part)?)
        })
    }
}

impl Shards {
    /// Reads bare records, and writes them as the inputs' format does.
    fn runs(&self) -> impl Format + 'static {
        let schema = self.schema.clone();
        FormatFn(move |_: &mut [Source<'_>]| Ok(schema.clone()))
    }
}

/// Shows these files to a format, and takes none of their records.
fn headers(inputs: &[PathBuf]) -> Vec<Piece> {
    inputs.iter().map(|path| (path.clone(), 0, 0)).collect()
}

fn input((path, start, end): Piece) -> Input<'static> {
    Input::file(path).range(start..end)
}

struct FormatFn<F>(F);

impl<F: Fn(&mut [Source<'_>]) -> Result<Schema> + Send + Sync> Format for FormatFn<F> {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        self.0(sources)
    }
}
