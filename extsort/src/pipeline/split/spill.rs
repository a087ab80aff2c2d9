//! Sorts full chunks, and hands them to the run sink: to be written at once, or to be held.

use super::Split;
use super::chunk::Chunk;
use super::pool::ChunkPool;
use super::sorted::SortedChunk;
use super::top_k::{Kept, TopK};
use crate::Result;
use crate::amount::Amount;
use crate::io::Block;
use crate::pipeline::run::RunSink;
use crate::plan::{ChunkPlan, StrategyChoice};

/// An input of fewer records is not worth a thread, unless the records are large.
const SERIAL_RECORDS: u64 = 64 << 10;
const SERIAL_BYTES: u64 = 16 << 20;

/// What the end of the input is sorted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// One file, whose regions may be written at once.
    File,
    Sequence,
    /// Runs, even if there is only one.
    Runs,
}

/// What a split ends with.
pub struct Outcome<S> {
    pub sink: S,
    /// The input, if it fit in one chunk. Otherwise the sink has it.
    pub only_chunk: Option<SortedChunk>,
}

pub struct Spiller<S> {
    split: Split,
    pub sink: S,
    pub pool: ChunkPool,
    top_k: TopK,
    has_made_runs: bool,
}

impl<S: RunSink> Spiller<S> {
    pub fn new(split: &Split, sink: S) -> Self {
        let pool = ChunkPool::default();
        Self { split: split.clone(), sink, pool, top_k: TopK::default(), has_made_runs: false }
    }

    /// The chunk that follows the first `taken` bytes of the input.
    pub fn next_chunk(&mut self, taken: u64, forecast: Option<Amount>) -> ChunkPlan {
        let wants_runs = self.sink.held_runs().is_some_and(|held| held.wants_runs());
        self.split.plan.next_chunk(taken, forecast, wants_runs)
    }

    /// The `next` chunk, if the filler may fill it while this [takes](Self::take) `full`.
    pub fn lend(&mut self, next: ChunkPlan, full: &Chunk) -> Option<Chunk> {
        if self.split.plan.keeps_best || self.sink.is_nearly_full() {
            self.pool.lend_none();
            return None;
        }
        let held = self.sink.held_runs().map_or(0, |held| held.held_memory());
        self.pool.lend(&self.split.plan, next, full, held)
    }

    /// Takes a full chunk. If it has lent none, the pool's spare chunk is then the `next`.
    pub fn take(&mut self, chunk: Chunk, is_held: bool, next: ChunkPlan) -> Result<()> {
        let fills_sink = self.sink.is_nearly_full();
        match self.split.plan.keeps_best {
            false => self.make_run(chunk, is_held)?,
            true => match self.top_k.take(&self.split, chunk, &mut self.pool.workspace)? {
                Kept::Best(chunk) => {
                    self.pool.give_back(chunk);
                    return Ok(());
                }
                Kept::TooLarge(sorted) => {
                    self.split.plan.keeps_best = false;
                    self.write(*sorted)?
                }
            },
        }
        if !self.pool.has_lent() {
            let room = self.pool.clear_for(&self.split.plan, next);
            self.shrink_held_to(room)?;
        }
        if fills_sink {
            self.sink.compact()?;
        }
        Ok(())
    }

    /// Takes the last chunk.
    pub fn finish(mut self, last: Chunk, purpose: Purpose) -> Result<Outcome<S>> {
        self.pool.lend_none();
        if self.has_made_runs || purpose == Purpose::Runs {
            let is_held = self.split.plan.can_hold(last.memory(), last.records().len());
            self.make_run(last, is_held)?;
            return Ok(Outcome { sink: self.sink, only_chunk: None });
        }
        let mut split = self.split;
        let amount = last.amount(&split.spec);
        if amount.records < SERIAL_RECORDS && amount.bytes < SERIAL_BYTES {
            // A strategy of the caller's may use rayon, which needs a pool.
            split.runtime = match split.plan.strategy {
                StrategyChoice::Named(_) => split.runtime.with_threads(1),
                _ => split.runtime.alone(),
            };
        }
        let write = (purpose == Purpose::File).then_some(split.write);
        let sorted = SortedChunk::new(&split, last, self.pool.workspace, write)?;
        Ok(Outcome { sink: self.sink, only_chunk: Some(sorted) })
    }

    /// Takes the last chunk, and writes it as a run even if it is the only one, or empty.
    pub fn into_sink(mut self, last: Chunk) -> Result<S> {
        self.pool.lend_none();
        self.make_run(last, false)?;
        Ok(self.sink)
    }

    fn make_run(&mut self, chunk: Chunk, is_held: bool) -> Result<()> {
        if is_held {
            return self.hold(chunk);
        }
        // Once a chunk is written, no earlier one can stay to the end.
        self.shrink_held_to(0)?;
        let workspace = std::mem::take(&mut self.pool.workspace);
        let write = Some(self.split.write.for_regions_of_run());
        self.write(SortedChunk::new(&self.split, chunk, workspace, write)?)
    }

    fn write(&mut self, mut sorted: SortedChunk) -> Result<()> {
        self.has_made_runs = true;
        self.sink.write(&mut *sorted.reduced()?)?;
        let chunk;
        (chunk, self.pool.workspace) = sorted.into_parts();
        self.pool.give_back(chunk);
        Ok(())
    }

    /// The workspace is not kept, since the end of the input may need its memory.
    fn hold(&mut self, chunk: Chunk) -> Result<()> {
        self.has_made_runs = true;
        self.pool.workspace = Block::default();
        let (while_sorting, while_copying) = self.pool.room_beside(&self.split.plan, &chunk);
        self.shrink_held_to(while_sorting)?;
        let sorted = SortedChunk::new(&self.split, chunk, Block::default(), None)?;
        if sorted.needs_copy() {
            self.shrink_held_to(while_copying)?;
        }
        let (run, chunk) = sorted.into_run()?;
        self.pool.give_back(chunk);
        self.sink.held_runs().expect("only a sink that holds runs is given any").hold(run)
    }

    /// Has the sink write held runs until they take no more than `bytes`.
    fn shrink_held_to(&mut self, bytes: u64) -> Result<()> {
        self.sink.held_runs().map_or(Ok(()), |held| held.shrink_to(bytes))
    }
}
