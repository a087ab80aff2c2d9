//! The steps of a sort across a cluster, each a call or two of the library.
//!
//! A shard is sorted into a run: bare records, with no header and not yet summed. So a format never
//! has to recognise what a shard happens to start or end with.

use std::path::PathBuf;
use std::sync::Arc;

use extsort::backend::Pread;
use extsort::formats::{Format, Schema, Source};
use extsort::options::Options;
use extsort::{Error, Input, Report, Result, Tuning};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::format::{FormatFn, Recording};
use crate::options::from_keywords;
use crate::sort::json;
use crate::task::{self, Callback};

/// A file, and a range of its records, or for lines of their bytes.
type Piece = (PathBuf, u64, u64);

/// The records of some inputs, to be sorted a shard at a time.
#[pyclass(frozen, module = "extsort._native")]
pub struct Shards {
    options: Options,
    inputs: Vec<PathBuf>,
    schema: Schema,
    /// The first inputs, which are enough to settle the header and the layout.
    #[pyo3(get)]
    leading: Vec<PathBuf>,
}

#[pymethods]
impl Shards {
    /// Reads only the headers of `inputs`. A bad option, budget or format shows here.
    #[new]
    fn new(keywords: &Bound<'_, PyDict>, inputs: Vec<PathBuf>) -> PyResult<Self> {
        let options = from_keywords(keywords)?;
        task::run(keywords.py(), &options.clone(), None, move |running| {
            let format = Recording::new(options.format.clone());
            // Two lines show all there is to text.
            let last =
                running.sort_as(format.clone())?.sharder(&inputs)?.first_with_two_records()?;
            let leading = inputs[..last.map_or(inputs.len(), |last| last + 1)].to_vec();
            Ok(Self { options, inputs, schema: format.schema().clone(), leading })
        })
    }

    /// What the format has to say about the inputs.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.schema.warnings().to_vec()
    }

    /// The bytes in one step of a piece's range.
    #[getter]
    fn position_size(&self) -> usize {
        self.schema.layout().record_size()
    }

    /// Shards that each fit the budget, and `least` of them if there are as many records.
    fn cut(&self, py: Python<'_>, least: u64) -> PyResult<Vec<Vec<Piece>>> {
        let inputs = self.inputs.clone();
        task::run(py, &self.options, None, move |mut options| {
            // A small `chunk_size` is no reason for more tasks.
            options.sorter = options.sorter.tuning(Tuning::default());
            let shards = options.sort()?.sharder(&inputs)?.shards(least)?;
            let named = |shard: Vec<_>| {
                shard.into_iter().map(|(number, range)| piece(&inputs, number, range)).collect()
            };
            Ok(shards.into_iter().map(named).collect())
        })
    }

    /// Sorts pieces of files like the inputs into a run. `progress` stops it by raising.
    fn sort(
        &self,
        py: Python<'_>,
        pieces: Vec<Piece>,
        run: PathBuf,
        progress: Callback,
    ) -> PyResult<String> {
        let format = self.options.format.clone();
        let bare =
            FormatFn(move |sources: &mut [Source<'_>]| Ok(format.open(sources)?.records_only()));
        let pieces = with_leading(&self.leading, pieces);
        let has_lines = self.schema.is_variable_length();
        task::run(py, &self.options, progress, move |options| {
            let (format, inputs) = select(bare, &pieces, has_lines);
            match options.sort_as(format)?.sort(inputs).write_file(run) {
                Err(error) if has_lines => Err(with_true_line_number(&options, &pieces, error)),
                written => json(written?),
            }
        })
    }

    /// Merges what belongs to part number `part` of `parts` from all `runs`, into a file of the
    /// inputs' format. `progress` stops it by raising.
    fn merge(
        &self,
        py: Python<'_>,
        runs: Vec<PathBuf>,
        part: u64,
        parts: u64,
        output: PathBuf,
        progress: Callback,
    ) -> PyResult<String> {
        let schema = self.schema.clone();
        task::run(py, &self.options, progress, move |options| {
            json(merge_part(&options, &schema, &runs, (part, parts), output)?)
        })
    }
}

/// Every task opens the inputs anew.
pub fn refuse_pipes(sources: &[Source<'_>]) -> Result<()> {
    let Some(stream) = sources.iter().find(|source| source.size().is_none()) else { return Ok(()) };
    let reason = "it is a pipe or a device, which cannot be cut into shards; save it as a file";
    Err(Error::invalid_input(stream.name(), reason))
}

fn piece(files: &[PathBuf], number: usize, range: std::ops::Range<u64>) -> Piece {
    (files[number].clone(), range.start, range.end)
}

/// Adds an empty piece of each `leading` input that a shard lacks, since a file of one line may not
/// show which line end it needs. None comes twice: a later FITS input may have no heap.
fn with_leading(leading: &[PathBuf], shard: Vec<Piece>) -> Vec<Piece> {
    let is_in_shard = |path: &PathBuf| shard.iter().any(|(other, ..)| other == path);
    let (before, rest) = leading.split_at(leading.iter().take_while(|p| !is_in_shard(p)).count());
    let empty = |path: &PathBuf| (path.clone(), 0, 0);
    let after = rest.iter().filter(|path| !is_in_shard(path)).map(empty);
    before.iter().map(empty).chain(shard.iter().cloned()).chain(after).collect()
}

/// Reads bare records, and writes them as the inputs' format does.
fn runs_format(schema: &Schema) -> impl Format + 'static {
    let schema = schema.clone();
    FormatFn(move |_: &mut [Source<'_>]| Ok(schema.clone()))
}

/// Two tasks find the cut between their parts each for itself. It is exact, so they agree.
fn pieces_of_part(
    options: &Options,
    schema: &Schema,
    runs: &[PathBuf],
    part: u64,
    parts: u64,
) -> Result<Vec<Piece>> {
    // Searches of one run share their first probes, which the page cache then serves.
    let mut cached = options.clone();
    cached.sorter = cached.sorter.backend(Arc::new(Pread::default()));
    let sharder = cached.sort_as(runs_format(schema))?.sharder(runs)?;
    let starts = sharder.part_start(part, parts)?;
    let ends = sharder.part_start(part + 1, parts)?;
    let ranges = starts.into_iter().zip(ends).map(|(start, end)| start..end).enumerate();
    let ranges = ranges.filter(|(_, range)| !range.is_empty());
    Ok(ranges.map(|(number, range)| piece(runs, number, range)).collect())
}

/// Merges part number `part` of `parts` from `runs` of bare records.
pub fn merge_part(
    options: &Options,
    schema: &Schema,
    runs: &[PathBuf],
    (part, parts): (u64, u64),
    output: PathBuf,
) -> Result<Report> {
    let pieces = pieces_of_part(options, schema, runs, part, parts)?;
    let (format, inputs) = select(runs_format(schema), &pieces, schema.is_variable_length());
    options.sort_as(format)?.merge(inputs).write_file(output)
}

/// A format and inputs that give the records of `pieces`. An input selects records of one size by
/// their numbers. Lines have none that are known, so the format selects their bytes.
fn select<F: Format + 'static>(
    format: F,
    pieces: &[Piece],
    has_lines: bool,
) -> (impl Format + use<F>, Vec<Input<'static>>) {
    let input = |(path, start, end): &Piece| match has_lines {
        true => Input::file(path),
        false => Input::file(path).range(*start..*end),
    };
    let ranges: Vec<_> = pieces.iter().map(|&(_, start, end)| start..end).collect();
    let selecting = FormatFn(move |sources: &mut [Source<'_>]| {
        let schema = format.open(sources)?;
        if has_lines {
            for (source, bytes) in sources.iter_mut().zip(&ranges) {
                source.set_end(bytes.end, &[]);
                source.skip(bytes.start)?;
            }
        }
        Ok(schema)
    });
    (selecting, pieces.iter().map(input).collect())
}

/// The `error` of a shard counts lines from the start of a piece. Reading the file from its own
/// start finds the fault again, and gives the number that an editor shows.
fn with_true_line_number(options: &Options, pieces: &[Piece], error: Error) -> Error {
    let Error::InvalidInput { path: faulty, .. } = &error else { return error };
    let Some((path, _, end)) = pieces.iter().rfind(|(path, ..)| path == faulty) else {
        return error;
    };
    let (format, inputs) = select(options.format.clone(), &[(path.clone(), 0, *end)], true);
    options.sort_as(format).and_then(|sort| sort.check(inputs)).err().unwrap_or(error)
}
