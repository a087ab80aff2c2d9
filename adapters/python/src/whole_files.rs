//! The steps of a sort across a cluster, for inputs that cannot be cut: each file is one shard.
//!
//! Every task opens all inputs, so that all infer the same types and write the same header.

use std::path::PathBuf;

use extsort::formats::{BatchSource, FileFormat, Format, FormatKind, PairBatch, Schema, Source};
use extsort::options::Options;
use extsort::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::format::FormatFn;
use crate::options::from_keywords;
use crate::pair_runs::{self, Keys, Sample};
use crate::shards::{merge_part, refuse_pipes};
use crate::sort::json;
use crate::task::{self, Callback};

/// Some inputs, to be sorted a file at a time.
#[pyclass(frozen, module = "extsort._native")]
pub struct WholeFiles {
    options: Options,
    inputs: Vec<PathBuf>,
    schema: Schema,
    /// Whether they are a table, or are read as streams.
    #[pyo3(get)]
    cannot_be_cut: bool,
}

#[pymethods]
impl WholeFiles {
    /// Reads only the headers of `inputs`. A bad option, budget or format shows here.
    #[new]
    fn new(keywords: &Bound<'_, PyDict>, inputs: Vec<PathBuf>) -> PyResult<Self> {
        let options = from_keywords(keywords)?;
        task::run(keywords.py(), &options.clone(), None, move |running| {
            let (sender, found) = std::sync::mpsc::channel();
            let format = options.format.clone();
            let survey = FormatFn(move |sources: &mut [Source<'_>]| {
                let (schema, cannot_be_cut) = survey(&format, sources)?;
                let _ = sender.send((schema.clone(), cannot_be_cut));
                Ok(keep_only(None, sources, schema))
            });
            running.sort_as(survey)?.check(&inputs)?;
            let (schema, cannot_be_cut) = found.recv().map_err(Error::other)?;
            Ok(Self { options, inputs, schema, cannot_be_cut })
        })
    }

    /// What the format has to say about the inputs.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.schema.warnings().to_vec()
    }

    /// What the format adds to the name of a part.
    #[getter]
    fn extension(&self) -> &str {
        self.schema.extension_of_parts()
    }

    /// Sorts the input with this `number` into a run. Returns the report, and `samples` or more keys at
    /// even steps, if its records vary in length. `progress` stops it by raising.
    fn sort(
        &self,
        py: Python<'_>,
        number: usize,
        samples: usize,
        run: PathBuf,
        progress: Callback,
    ) -> PyResult<(String, Vec<Sample>)> {
        let (format, inputs) = (self.options.format.clone(), self.inputs.clone());
        let has_pairs = self.schema.is_variable_length();
        let one_input = FormatFn(move |sources: &mut [Source<'_>]| {
            let schema = format.open(sources)?.records_only();
            Ok(pair_runs::framed(keep_only(Some(number), sources, schema)))
        });
        task::run(py, &self.options, progress, move |options| {
            let sorted = options.sort_as(one_input)?.sort(inputs);
            let (report, samples) = match has_pairs {
                true => pair_runs::write(&options, sorted, &run, samples)?,
                false => (sorted.write_file(run)?, Vec::new()),
            };
            Ok((json(report)?, samples))
        })
    }

    /// Merges a part from the `runs`, one for each input, into a file of the inputs' format. `share` is its
    /// number and that of all parts. Records that vary in length are chosen by their `keys` instead.
    fn merge(
        &self,
        py: Python<'_>,
        runs: Vec<PathBuf>,
        share: (u64, u64),
        keys: Keys,
        output: PathBuf,
        progress: Callback,
    ) -> PyResult<String> {
        let (schema, inputs) = (self.schema.clone(), self.inputs.clone());
        task::run(py, &self.options, progress, move |options| {
            if !schema.is_variable_length() {
                return json(merge_part(&options, &schema, &runs, share, output)?);
            }
            let format = options.format.clone();
            let of_runs = FormatFn(move |sources: &mut [Source<'_>]| {
                let schema = format.open(sources)?;
                for (source, run) in sources.iter_mut().zip(&runs) {
                    source.replace_with_batches(pair_runs::Reader::new(run.clone(), keys.clone()));
                }
                Ok(schema.stream_memory(pair_runs::READER_MEMORY))
            });
            json(options.sort_as(of_runs)?.merge(inputs).write_file(output)?)
        })
    }
}

/// The schema of the inputs, and whether they cannot be cut.
fn survey(format: &FileFormat, sources: &mut [Source<'_>]) -> Result<(Schema, bool)> {
    refuse_pipes(sources)?;
    let (kind, schema) = format.open_with_kind(sources)?;
    let stream = sources.iter().find(|source| source.size().is_none());
    let has_more_at_end =
        format.has_trailer() || matches!(kind, FormatKind::Las | FormatKind::Fits);
    if let Some(stream) = stream.filter(|_| has_more_at_end) {
        let cause = "only the task that reads it would see what follows its records; save it \
                     without compression and in UTF-8, or sort it on one machine";
        return Err(Error::invalid_input(stream.name(), cause));
    }
    Ok((schema, kind.is_table() || stream.is_some()))
}

/// Empties all sources but the one with this `number`.
fn keep_only(number: Option<usize>, sources: &mut [Source<'_>], schema: Schema) -> Schema {
    struct NoPairs;
    impl BatchSource for NoPairs {
        fn next(&mut self, _: &mut PairBatch) -> Result<()> {
            Ok(())
        }
    }
    for (_, source) in sources.iter_mut().enumerate().filter(|(own, _)| Some(*own) != number) {
        match schema.is_variable_length() {
            true => source.replace_with_batches(NoPairs),
            false => source.replace_with(std::io::empty()),
        }
    }
    schema
}
