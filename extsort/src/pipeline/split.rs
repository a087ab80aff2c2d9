//! The split: turns chunks into sorted runs.

use std::sync::Arc;

use super::chunk::Chunk;
use super::context::Context;
use super::gather::{Gather, SortedChunk};
use super::ordered::Ordered;
use super::passes;
use super::run::{Run, Scratch};
use super::sink::Directory;
use super::writer::Batches;
use crate::io::Block;
use crate::{Phase, Result};

/// An input of fewer records is not worth waking more threads for, unless the records are large.
const SERIAL_RECORDS: usize = 64 << 10;
const SERIAL_BYTES: usize = 16 << 20;

/// Where the runs go.
pub(super) enum Target {
    Scratch(Scratch, Vec<Run>),
    /// Lasting run files.
    Directory(Directory),
}

impl Target {
    pub fn scratch() -> Self {
        Self::Scratch(Scratch::default(), Vec::new())
    }
}

pub(super) struct Split {
    context: Arc<Context>,
    target: Target,
    /// The run strategy's scratch, kept from chunk to chunk.
    index: Block,
    /// Kept too, so that one run's last writes overlap with sorting the next.
    batches: Batches,
}

impl Split {
    pub fn new(context: &Arc<Context>, target: Target) -> Self {
        Self {
            context: context.clone(),
            target,
            index: Block::default(),
            batches: Batches::default(),
        }
    }

    /// Whether taking `chunk` leaves no room for the intake to fill another meanwhile.
    pub fn needs_all_memory(&self, chunk: &Chunk) -> bool {
        self.keeps_best() || self.is_oversize(chunk) || self.fills_table()
    }

    fn keeps_best(&self) -> bool {
        self.context.plan.keeps_best && matches!(self.target, Target::Scratch(..))
    }

    fn is_oversize(&self, chunk: &Chunk) -> bool {
        chunk.capacity() > self.context.plan.chunk_len * self.context.record_size
    }

    /// Whether one more run fills the table of runs.
    fn fills_table(&self) -> bool {
        matches!(&self.target, Target::Scratch(_, runs) if runs.len() + 1 >= self.context.plan.max_runs)
    }

    /// Takes a full chunk, and returns the one to go on with. That may have no capacity yet.
    pub fn take(&mut self, chunk: Chunk) -> Result<Chunk> {
        if self.keeps_best() {
            return self.keep_best(chunk);
        }
        let (is_oversize, fills_table) = (self.is_oversize(&chunk), self.fills_table());
        let mut chunk = self.spill(chunk)?;
        chunk.clear();
        if is_oversize || fills_table {
            (chunk, self.index) = Default::default();
        }
        if let (true, Target::Scratch(scratch, runs)) = (fills_table, &mut self.target) {
            std::mem::take(&mut self.batches).drain()?;
            passes::merge_early(&self.context, scratch, runs)?;
        }
        Ok(chunk)
    }

    /// Takes the last chunk, and returns all records in order.
    pub fn into_ordered(self, last: Chunk) -> Result<Ordered<'static>> {
        let context = self.context.clone();
        if matches!(&self.target, Target::Scratch(_, runs) if runs.is_empty()) {
            let bytes = last.records().len();
            let is_small = bytes / context.record_size < SERIAL_RECORDS && bytes < SERIAL_BYTES;
            let threads = if is_small { 1 } else { context.plan.split_threads };
            let sorted = SortedChunk::new(&context, last, self.index, threads)?;
            context.begin(Phase::Output, Some(sorted.len() as u64));
            return Ok(Gather::ordered(&context, sorted));
        }
        match self.into_target(last)? {
            Target::Scratch(scratch, runs) => passes::merge_all(&context, scratch, runs),
            Target::Directory(_) => unreachable!("run files are not merged by their split"),
        }
    }

    /// Spills the last chunk, and frees all memory.
    pub fn into_target(mut self, last: Chunk) -> Result<Target> {
        // An empty input still gets one run file, which carries its header.
        self.spill(last)?;
        self.batches.drain()?;
        Ok(self.target)
    }

    fn sort(&mut self, chunk: Chunk) -> Result<SortedChunk> {
        let threads = self.context.plan.split_threads;
        SortedChunk::new(&self.context, chunk, std::mem::take(&mut self.index), threads)
    }

    fn spill(&mut self, chunk: Chunk) -> Result<Chunk> {
        let sorted = self.sort(chunk)?;
        let mut records = Gather::ordered(&self.context, &sorted).reduced_early();
        match &mut self.target {
            Target::Scratch(scratch, runs) => {
                let most = records.most();
                runs.push(
                    scratch
                        .write(&self.context, &mut self.batches, most, |out| records.fill(out))?,
                );
            }
            Target::Directory(directory) => directory.write_run(&mut self.batches, &mut records)?,
        }
        drop(records);
        self.context.report().runs += 1;
        let chunk;
        (chunk, self.index) = sorted.into_parts();
        Ok(chunk)
    }

    /// Starts a new chunk with the records that are within the limit so far. They came first in the
    /// input, so the next sort keeps them ahead of their equals.
    fn keep_best(&mut self, chunk: Chunk) -> Result<Chunk> {
        let sorted = self.sort(chunk)?;
        let mut best = Chunk::new(&self.context, self.context.plan.chunk_len)?;
        let mut records = Gather::ordered(&self.context, &sorted).reduced_early();
        while let size @ 1.. = records.fill(best.spare())? {
            best.extend(size);
        }
        drop(records);
        (_, self.index) = sorted.into_parts();
        Ok(best)
    }
}
