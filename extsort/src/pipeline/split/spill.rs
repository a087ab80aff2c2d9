//! Sorts full chunks, and hands them to the run sink: to be written at once, or to be held.

use super::Split;
use super::chunk::Chunk;
use super::gather::SortedChunk;
use super::top_k::{Kept, TopK};
use crate::Result;
use crate::amount::Amount;
use crate::io::Block;
use crate::pipeline::run::RunSink;
use crate::plan::ChunkPlan;

/// An input of fewer records is not worth waking more threads for, unless the records are large.
const SERIAL_RECORDS: u64 = 64 << 10;
const SERIAL_BYTES: u64 = 16 << 20;

/// What a split ends with.
pub struct Outcome<S> {
    pub sink: S,
    /// The input, if it fit in one chunk. Otherwise the sink has it.
    pub only_chunk: Option<SortedChunk>,
}

/// What is to be done with a full chunk.
#[derive(Clone, Copy)]
pub struct Handover {
    pub is_held: bool,
    /// The memory of the chunk that the filler fills meanwhile. 0 if it waits.
    pub filling: u64,
}

pub struct Spiller<S> {
    split: Split,
    pub sink: S,
    /// The run strategy's workspace, kept from chunk to chunk.
    workspace: Block,
    top_k: TopK,
    has_made_runs: bool,
}

impl<S: RunSink> Spiller<S> {
    pub fn new(split: &Split, sink: S) -> Self {
        let split = split.clone();
        Self {
            split,
            sink,
            workspace: Block::default(),
            top_k: TopK::default(),
            has_made_runs: false,
        }
    }

    /// The chunk that follows the first `taken` bytes of the input.
    pub fn next_chunk(&mut self, taken: u64, forecast: Option<Amount>) -> ChunkPlan {
        let wants_runs = self.sink.held_runs().is_some_and(|held| held.wants_runs());
        self.split.plan.next_chunk(taken, forecast, wants_runs)
    }

    /// Whether the filler may fill a chunk of `memory` bytes while this takes `full`.
    pub fn leaves_room(&mut self, full: &Chunk, memory: u64) -> bool {
        let plan = &self.split.plan;
        let held = self.sink.held_runs().map_or(0, |held| held.held_memory());
        let workspace =
            SortedChunk::workspace_size(&self.split, full).max(self.workspace.len()) as u64;
        let beside_chunks = match plan.spills() {
            // Held runs make way for the workspace before it is touched.
            true => workspace.max(held + self.workspace.len() as u64),
            // None need make way if the filler waits, even for a copy of the chunk.
            false => workspace + held + memory,
        };
        let taken = full.memory() + memory + beside_chunks;
        taken <= plan.room && !plan.keeps_best && !self.sink.is_nearly_full()
    }

    /// Takes a full chunk, and leaves room for a `next` of that many bytes. Returns the chunk to go on
    /// with, which may have no capacity yet.
    pub fn take(&mut self, chunk: Chunk, handover: Handover, next: u64) -> Result<Chunk> {
        let fills_sink = self.sink.is_nearly_full();
        let mut chunk = match self.split.plan.keeps_best {
            false => self.make_run(chunk, handover)?,
            true => match self.top_k.take(&self.split, chunk, &mut self.workspace)? {
                Kept::Best(chunk) => return Ok(chunk),
                Kept::TooLarge(sorted) => {
                    self.split.plan.keeps_best = false;
                    self.write(*sorted)?
                }
            },
        };
        if handover.filling == 0 {
            chunk = Chunk::default();
            self.workspace = Block::default();
            self.leave_free(next)?;
        }
        if fills_sink {
            self.sink.compact()?;
        }
        Ok(chunk)
    }

    /// Takes the last chunk.
    pub fn finish(mut self, last: Chunk) -> Result<Outcome<S>> {
        if self.has_made_runs {
            let is_held = self.split.plan.can_hold(last.memory(), last.records().len());
            self.make_run(last, Handover { is_held, filling: 0 })?;
            return Ok(Outcome { sink: self.sink, only_chunk: None });
        }
        let mut split = self.split;
        let amount = last.amount(&split.spec);
        if amount.records < SERIAL_RECORDS && amount.bytes < SERIAL_BYTES {
            split.runtime = split.runtime.with_threads(1);
        }
        let sorted = SortedChunk::new(&split, last, self.workspace)?;
        Ok(Outcome { sink: self.sink, only_chunk: Some(sorted) })
    }

    /// Takes the last chunk, and writes it as a run even if it is the only one, or empty.
    pub fn into_sink(mut self, last: Chunk) -> Result<S> {
        self.make_run(last, Handover { is_held: false, filling: 0 })?;
        Ok(self.sink)
    }

    /// Returns the chunk, emptied, unless its memory has become the run.
    fn make_run(&mut self, chunk: Chunk, handover: Handover) -> Result<Chunk> {
        if handover.is_held {
            return self.hold(chunk, handover.filling);
        }
        // Once a chunk is written, no earlier one can stay to the end.
        self.leave_free(u64::MAX)?;
        let sorted = SortedChunk::new(&self.split, chunk, std::mem::take(&mut self.workspace))?;
        self.write(sorted)
    }

    fn write(&mut self, sorted: SortedChunk) -> Result<Chunk> {
        self.has_made_runs = true;
        self.sink.write(&mut *sorted.reduced()?)?;
        let chunk;
        (chunk, self.workspace) = sorted.into_parts();
        Ok(chunk)
    }

    /// The workspace is not kept, since the end of the input may need its memory.
    fn hold(&mut self, chunk: Chunk, filling: u64) -> Result<Chunk> {
        self.has_made_runs = true;
        self.workspace = Block::default();
        let size = chunk.records().len() as u64;
        let sorting =
            filling + chunk.memory() + SortedChunk::workspace_size(&self.split, &chunk) as u64;
        // If the chunk becomes the run, the one after the next needs memory of its own.
        self.leave_free(sorting.max(2 * filling + chunk.memory()))?;
        let sorted = SortedChunk::new(&self.split, chunk, Block::default())?;
        if sorted.needs_copy() {
            self.leave_free(sorting + size)?;
        }
        let (run, chunk) = sorted.into_run()?;
        self.sink.held_runs().expect("only a sink that holds runs is given any").hold(run)?;
        Ok(chunk)
    }

    /// Has the sink write held runs until they leave `bytes` of the room, or none is left.
    fn leave_free(&mut self, bytes: u64) -> Result<()> {
        match self.sink.held_runs() {
            Some(held) => held.shrink_to(self.split.plan.room.saturating_sub(bytes)),
            None => Ok(()),
        }
    }
}
