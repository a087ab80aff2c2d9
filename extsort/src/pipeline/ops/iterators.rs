//! A result as several sequences of blocks, each for a thread of the caller's.

use super::open::Operation;
use crate::pairs::PairBatch;
use crate::pipeline::merge::{Boundaries, RunTable, Streams};
use crate::pipeline::sink::Blocks;
use crate::{Error, Phase, Result};

/// Where a result is split. The records of one key always stay together.
pub enum Splitters {
    /// Into so many parts of about one length.
    Even(usize),
    /// In front of the key of each of these records, which are as they would be pushed or read.
    At(Vec<Vec<u8>>),
}

impl Splitters {
    /// Refuses what cannot be split so, before any work.
    pub(super) fn into_boundaries(self, operation: &Operation) -> Result<Boundaries> {
        let spec = &operation.spec;
        let refuse = |cause: &str| Err(Error::invalid_option(cause));
        let mut records = match self {
            _ if spec.limit.is_some() => return refuse("a result with a limit cannot be split"),
            Self::Even(0) => return refuse("a result has one part at least"),
            Self::Even(count) => return Ok(Boundaries::BetweenKeys(count)),
            Self::At(records) => records,
        };
        for record in &mut records {
            let invalid = |cause| Error::invalid_input("a key to split at", cause);
            if let Some(decoder) = spec.decoder() {
                let mut batch = PairBatch::default();
                if !record.is_empty() {
                    decoder.decode(record, &mut batch).map_err(invalid)?;
                }
                if batch.amount().records != 1 {
                    return Err(invalid("it is not one record".into()));
                }
                *record = batch.bytes().into();
            } else if spec.pairs.is_none() && record.len() != spec.record_size {
                return Err(invalid(format!(
                    "a record has {} bytes, not {}",
                    spec.record_size,
                    record.len()
                )));
            } else if spec.pairs.is_none() {
                spec.layout.validate(record, 0).map_err(invalid)?;
            }
        }
        match records.is_sorted_by(|a, b| spec.compare(a, b).is_le()) {
            true => Ok(Boundaries::Before(records)),
            false => refuse("the keys to split at must be in the order of the sort"),
        }
    }
}

/// Cuts the runs of `table`. All parts may be read at once, so they share the budget.
pub fn into_blocks(
    operation: &Operation,
    mut table: RunTable,
    mut streams: Streams<'_>,
    boundaries: &Boundaries,
) -> Result<Vec<Blocks>> {
    let count = boundaries.ranges();
    let mut merger = operation.merger();
    let (mut output, mut reducer) = (operation.output(), operation.reducer());
    let write = output.plan;
    let largest = table.reduce_for_ranges(count, write.batch_size / count, &mut streams)?;
    let batch_size =
        (write.batch_size / count).max(largest).next_multiple_of(operation.spec.record_size);
    merger.plan = merger.plan.without(merger.plan.beyond_batches(count, batch_size));
    merger.is_last = true;
    (output.plan.batch_size, output.plan.block_size, reducer.batch_size) =
        (batch_size, batch_size, batch_size);

    let size = table.runs.iter().map(|run| run.amount.bytes).sum();
    operation.meter.begin(Phase::Output, Some(size));
    let ranges = merger.ranges(table.runs, boundaries)?;
    let blocks = ranges.into_iter().map(|range| {
        let (reducer, runtime, records) =
            (reducer.clone(), merger.runtime.clone(), range.in_output.records);
        let mut blocks = Blocks::on_demand(output.clone(), move || {
            reducer.reduce(range.into_sequence()?, &runtime)
        });
        blocks.records = Some(records).filter(|_| !operation.spec.folds());
        blocks
    });
    Ok(blocks.collect())
}
