//! All records of a sort, one step from their order: the only chunk, or runs that merge at once.

use super::open::Operation;
use crate::pipeline::merge::{Feeds, Merger};
use crate::pipeline::run::Run;
use crate::pipeline::runtime::Runtime;
use crate::pipeline::sink::{Blocks, Consume, FileSink, Output};
use crate::pipeline::spec::Amount;
use crate::pipeline::split::SortedChunk;
use crate::pipeline::stream::{BoxedStream, Reducer};
use crate::{Phase, Result};

pub enum Records {
    Chunk(Box<SortedChunk>),
    Runs(Vec<Run>),
}

pub struct Sorted {
    records: Records,
    merger: Merger,
    reducer: Reducer,
}

impl Sorted {
    /// Begins the phase of output.
    pub fn new(operation: &Operation, records: Records) -> Self {
        let sorted = Self { records, merger: operation.merger(), reducer: operation.reducer() };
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
        Some(self.amount().known()?.records.min(self.reducer.spec.limit.unwrap_or(u64::MAX)))
    }

    /// The result: gathered or merged, then folded and limited.
    pub fn into_stream<'a>(self, mut feeds: Feeds<'a>) -> Result<BoxedStream<'a>> {
        let runtime = self.runtime();
        let records = match self.records {
            Records::Chunk(chunk) => chunk.into_stream(),
            Records::Runs(runs) => self.merger.stream(runs, &mut feeds)?,
        };
        self.reducer.reduce(records, &runtime)
    }

    /// Appends the result to `sink`: as independent ranges, if each record's place is known.
    pub fn append_to(self, sink: &mut FileSink, feeds: Feeds<'_>) -> Result<()> {
        let spec = &self.reducer.spec;
        let keeps_all = !spec.folds() && spec.limit.is_none();
        let count = match &self.records {
            Records::Runs(runs) if keeps_all && sink.takes_regions() => {
                self.merger.range_count(runs)
            }
            _ => 1,
        };
        match self.records {
            Records::Runs(runs) if count > 1 => {
                let ranges = self.merger.ranges(runs, count)?;
                let regions =
                    ranges.into_iter().map(|range| (range.amount(), || range.into_stream()));
                sink.append_regions(regions.collect(), &self.merger.runtime)
            }
            _ if feeds.is_empty() => {
                let meter = self.merger.meter.clone();
                self.runtime().drive(&meter, || self.append_stream(sink, Feeds::default()))
            }
            _ => self.append_stream(sink, feeds),
        }
    }

    fn append_stream(self, sink: &mut FileSink, feeds: Feeds<'_>) -> Result<()> {
        let runtime = self.runtime();
        sink.append_all(&mut *self.into_stream(feeds)?, &runtime)
    }

    /// Starts to fill blocks on another thread.
    pub fn into_blocks(self, output: Output) -> Result<Blocks> {
        Blocks::start(output, || self.into_stream(Feeds::default()))
    }

    /// Gives `consume` each block of the result, on this thread.
    pub fn for_each_block(
        self,
        output: &Output,
        feeds: Feeds<'_>,
        consume: Consume<'_>,
    ) -> Result<()> {
        if !feeds.is_empty() {
            return output.pull_blocks(&mut *self.into_stream(feeds)?, consume);
        }
        let mut blocks = self.into_blocks(output.clone())?;
        while blocks.advance()? {
            consume(blocks.block())?;
        }
        Ok(())
    }
}
