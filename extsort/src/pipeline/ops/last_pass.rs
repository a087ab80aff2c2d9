//! All records of a sort, one step from their order: the only chunk, or runs that merge at once.

use super::open::Operation;
use crate::amount::Amount;
use crate::pipeline::merge::{Boundaries, Merger, Streams};
use crate::pipeline::run::Run;
use crate::pipeline::runtime::Runtime;
use crate::pipeline::sequence::{BoxedSequence, Reducer};
use crate::pipeline::sink::{Blocks, Consume, Content, FileSink, Output};
use crate::pipeline::split::SortedChunk;
use crate::{Phase, Result};

pub enum Records {
    Chunk(Box<SortedChunk>),
    Runs(Vec<Run>),
}

pub struct LastPass {
    records: Records,
    merger: Merger,
    reducer: Reducer,
}

impl LastPass {
    /// Begins the phase of output.
    pub fn new(operation: &Operation, records: Records) -> Self {
        let mut merger = operation.merger();
        merger.is_last = true;
        let sorted = Self { records, merger, reducer: operation.reducer() };
        operation.meter.begin(Phase::Output, sorted.amount().known().map(|amount| amount.bytes));
        sorted
    }

    fn amount(&self) -> Amount {
        match &self.records {
            Records::Chunk(chunk) => chunk.amount(),
            Records::Runs(runs) => runs.iter().map(|run| run.amount).sum(),
        }
    }

    /// The threads that gather or merge.
    fn runtime(&self) -> Runtime {
        match &self.records {
            Records::Chunk(chunk) => chunk.runtime().clone(),
            Records::Runs(_) => self.merger.runtime.clone(),
        }
    }

    /// The most records that the result can have, if that is known before it is pulled.
    pub fn most(&self) -> Option<u64> {
        let by_limit = self.reducer.spec.most_records().unwrap_or(u64::MAX);
        Some(self.amount().known()?.records.min(by_limit))
    }

    /// The result: gathered or merged, then folded and limited.
    pub fn into_sequence<'a>(self, mut streams: Streams<'a>) -> Result<BoxedSequence<'a>> {
        let runtime = self.runtime();
        let records = match self.records {
            Records::Chunk(chunk) => chunk.into_sequence(),
            Records::Runs(runs) => self.merger.merge(runs, &mut streams)?,
        };
        self.reducer.reduce(records, &runtime)
    }

    /// Appends the result to `sink`: as independent ranges, if each record's place is known.
    pub fn append_to(self, sink: &mut FileSink, streams: Streams<'_>) -> Result<()> {
        let spec = &self.reducer.spec;
        let keeps_all = !spec.folds() && spec.limit.is_none();
        let count = match &self.records {
            Records::Runs(runs) if keeps_all && sink.takes_regions() => {
                self.merger.range_count(runs)?
            }
            _ => 1,
        };
        match self.records {
            Records::Runs(runs) if count > 1 => {
                let ranges = self.merger.ranges(runs, &Boundaries::Even(count))?;
                let regions =
                    ranges.into_iter().map(|range| (range.in_output, || range.into_sequence()));
                sink.append_regions(regions.collect(), &self.merger.runtime)
            }
            _ if streams.is_empty() => {
                self.runtime().in_pool(|| self.append_sequence(sink, Streams::default()))
            }
            _ => self.append_sequence(sink, streams),
        }
    }

    fn append_sequence(self, sink: &mut FileSink, streams: Streams<'_>) -> Result<()> {
        let runtime = self.runtime();
        sink.append_all(&mut *self.into_sequence(streams)?, &runtime)
    }

    /// Starts to fill blocks on another thread, unless threads are to be spared.
    pub fn into_blocks(self, output: Output, content: Content) -> Result<Blocks> {
        let records = self.most().filter(|_| output.spec.has_known_length());
        let is_on_demand = content == Content::Records && self.runtime().spares_threads();
        let open = || self.into_sequence(Streams::default());
        let mut blocks = if is_on_demand {
            Blocks::on_demand(output, open)
        } else {
            Blocks::start(output, content, open)?
        };
        blocks.records = records;
        Ok(blocks)
    }

    /// Gives `consume` each block of the result, on this thread.
    pub fn for_each_block(
        self,
        output: &Output,
        streams: Streams<'_>,
        consume: Consume<'_>,
    ) -> Result<()> {
        if !streams.is_empty() || self.runtime().spares_threads() {
            return output.pull_blocks(&mut *self.into_sequence(streams)?, consume);
        }
        let mut blocks = self.into_blocks(output.clone(), Content::Encoded)?;
        while blocks.advance()? {
            consume(blocks.block())?;
        }
        Ok(())
    }
}
