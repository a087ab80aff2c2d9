//! Sorts full chunks, and hands them to the run sink.

use super::chunk::Chunk;
use super::gather::SortedChunk;
use super::{Split, top_k};
use crate::Result;
use crate::io::Block;
use crate::pipeline::run::RunSink;

/// An input of fewer records is not worth waking more threads for, unless the records are large.
const SERIAL_RECORDS: u64 = 64 << 10;
const SERIAL_BYTES: u64 = 16 << 20;

/// What a split ends with.
pub enum Outcome<S> {
    /// The input fit in one chunk.
    Chunk(Box<SortedChunk>),
    /// The sink has all records.
    Runs(S),
}

pub struct Spiller<S> {
    split: Split,
    sink: S,
    /// The run strategy's scratch, kept from chunk to chunk.
    index: Block,
    has_spilled: bool,
}

impl<S: RunSink> Spiller<S> {
    pub fn new(split: &Split, sink: S) -> Self {
        Self { split: split.clone(), sink, index: Block::default(), has_spilled: false }
    }

    /// Whether taking `chunk` leaves no room for the intake to fill another meanwhile.
    pub fn needs_all_memory(&self, chunk: &Chunk) -> bool {
        self.split.plan.keeps_best || self.is_oversize(chunk) || self.sink.is_nearly_full()
    }

    fn is_oversize(&self, chunk: &Chunk) -> bool {
        chunk.capacity() > self.split.plan.chunk_size
    }

    /// Takes a full chunk, and returns the one to go on with. That may have no capacity yet.
    pub fn take(&mut self, chunk: Chunk) -> Result<Chunk> {
        if self.split.plan.keeps_best {
            let sorted = self.sort(chunk)?;
            let best = top_k::keep_best(&self.split, &sorted)?;
            (_, self.index) = sorted.into_parts();
            return Ok(best);
        }
        let fills_sink = self.sink.is_nearly_full();
        let mut chunk = self.spill(chunk)?;
        chunk.clear();
        if fills_sink || self.is_oversize(&chunk) {
            chunk = Chunk::default();
            self.index = Block::default();
        }
        if fills_sink {
            self.sink.compact()?;
        }
        Ok(chunk)
    }

    /// Takes the last chunk.
    pub fn finish(self, last: Chunk) -> Result<Outcome<S>> {
        if self.has_spilled {
            return self.into_sink(last).map(Outcome::Runs);
        }
        let mut split = self.split;
        let amount = split.spec.amount_in(last.records().len());
        if amount.records < SERIAL_RECORDS && amount.bytes < SERIAL_BYTES {
            split.runtime = split.runtime.with_threads(1);
        }
        Ok(Outcome::Chunk(Box::new(SortedChunk::new(&split, last, self.index)?)))
    }

    /// Takes the last chunk, and makes it a run even if it is the only one, or empty.
    pub fn into_sink(mut self, last: Chunk) -> Result<S> {
        self.spill(last)?;
        Ok(self.sink)
    }

    fn sort(&mut self, chunk: Chunk) -> Result<SortedChunk> {
        SortedChunk::new(&self.split, chunk, std::mem::take(&mut self.index))
    }

    fn spill(&mut self, chunk: Chunk) -> Result<Chunk> {
        let sorted = self.sort(chunk)?;
        self.sink.add(&mut *sorted.reduced())?;
        self.has_spilled = true;
        let chunk;
        (chunk, self.index) = sorted.into_parts();
        Ok(chunk)
    }
}
