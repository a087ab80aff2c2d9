//! The plan of the split: how large its chunks are, and which of them stay in memory.
//!
//! A chunk that will be written anyway is as large as the room allows, since long runs make a cheap
//! merge. One that may stay to the end is small, since sorting it takes memory that cannot hold
//! records. So a known input is large chunks and then small ones. A stream starts with small ones,
//! and goes over to large ones once it has turned out so long that holding its end saves little.

use super::budget::{
    HELD_CHUNK_SHARE, LATENESS_SHARE, LONG_STREAM, NEW_RECORDS_SHARE, SHORT_RUNS_SHARE, SMALLEST,
    SURELY_HELD, TEXT_REQUESTS, TEXT_SHARE,
};
use super::{Chosen, MergePlan, Request, Shares, largest};
use crate::io::slack;
use crate::pipeline::handles::MAX_HEAP_SIZE;
use crate::strategy::RunStrategy;

/// The handles for which a strategy is asked for its scratch, to learn what each one needs.
const SAMPLE_LEN: usize = 4096;

#[derive(Clone)]
pub struct SplitPlan {
    pub strategy: Chosen<dyn RunStrategy>,
    pub threads: usize,
    /// The bytes of records in all inputs, if that is known before they are read.
    pub input_size: Option<u64>,
    /// The memory for chunks, the strategy's scratch, and held runs.
    pub room: u64,
    /// The largest chunk, which has the room to itself.
    pub whole_size: usize,
    /// A chunk that is written. There are two, so that one fills while the other is sorted.
    pub chunk_size: usize,
    /// A chunk that is held, unless none is.
    held_size: Option<usize>,
    /// The bytes of a known input that cannot stay in memory.
    pub spilled_size: u64,
    /// The bytes of a stream after which its chunks are large.
    long_stream: u64,
    /// Held runs that are this far apart do not overlap if the input is nearly in order.
    pub order_distance: usize,
    /// What a chunk needs beyond its records, for aligned reads.
    pub chunk_slack: usize,
    /// Whether the limit is so small that the best records so far stay in memory.
    pub keeps_best: bool,
    /// The size of a read of the input.
    pub read_size: usize,
    /// The same for text, which has one read at a time, of several requests.
    pub text_read_size: usize,
    /// What a pair takes of a chunk beyond its own bytes: its handle, and the strategy's scratch. 0 for
    /// fixed-width records, whose scratch lies apart.
    pub pair_overhead: usize,
    record_size: usize,
}

/// One chunk.
#[derive(Clone, Copy)]
pub struct ChunkPlan {
    pub size: usize,
    pub is_held: bool,
}

impl SplitPlan {
    pub(super) fn new(request: &Request<'_>, shares: &Shares, merge: &MergePlan) -> Option<Self> {
        let text_read_size = (shares.read_size.saturating_mul(TEXT_REQUESTS))
            .min(shares.room / TEXT_SHARE)
            .max(SMALLEST);
        let text_memory =
            if request.reads_text { request.largest_pair() + text_read_size } else { 0 };
        let scratch_words = request.run_strategy.scratch_words(request.record_size, SAMPLE_LEN);
        let pair_overhead =
            request.record_size + (scratch_words * size_of::<u64>()).div_ceil(SAMPLE_LEN);
        let has_pairs = request.pair_limit.is_some();
        let mut plan = Self {
            strategy: request.run_strategy.clone(),
            threads: shares.split_threads,
            // The size of text says little of the memory that its pairs take.
            input_size: request.input_size.filter(|_| !has_pairs),
            room: shares.room.checked_sub(text_memory)?,
            whole_size: 0,
            chunk_size: 0,
            held_size: None,
            spilled_size: request.input_size.unwrap_or(0),
            long_stream: 0,
            order_distance: 1,
            chunk_slack: 2 * slack(request.backend.alignment()),
            keeps_best: false,
            read_size: usize::try_from(shares.read_size).ok()?,
            text_read_size: text_read_size as usize,
            pair_overhead: if has_pairs { pair_overhead } else { 0 },
            record_size: request.record_size,
        };
        plan.whole_size = plan.largest_chunk(request, 1)?;
        plan.chunk_size = plan.largest_chunk(request, 2)?;
        let chunk_len = (plan.chunk_size / plan.record_size) as u64;
        let best_len = chunk_len - chunk_len / NEW_RECORDS_SHARE;
        plan.keeps_best = request.early_limit.is_some_and(|limit| limit < best_len);
        // A chunk size that the caller sets is the most that stays in memory.
        if request.tuning.chunk_size.is_none() && !plan.keeps_best {
            plan.plan_holding(request, merge);
        }
        if plan.keeps_best || plan.fits_one_chunk() {
            plan.spilled_size = 0;
        }
        Some(plan)
    }

    /// The largest size of which this many chunks fit, with the scratch to sort one.
    fn largest_chunk(&self, request: &Request<'_>, chunks: u64) -> Option<usize> {
        let fit = |size: u64| {
            let memory = size.saturating_add(self.chunk_slack as u64).saturating_mul(chunks);
            memory <= self.room && self.scratch_size(size as usize) <= self.room - memory
        };
        let size = request.tuning.chunk_size.unwrap_or_else(|| largest(fit).max(SMALLEST));
        let size = match self.pair_overhead {
            0 => request.whole_records(size),
            _ => {
                request.whole_records(size.min(MAX_HEAP_SIZE)).max(self.smallest_for_pairs(request))
            }
        };
        fit(size).then_some(size as usize)
    }

    /// A chunk that has room for the largest pair. 0 for fixed-width records.
    fn smallest_for_pairs(&self, request: &Request<'_>) -> u64 {
        request.largest_pair() + self.pair_overhead.next_multiple_of(self.record_size) as u64
    }

    /// The run strategy's scratch for a chunk of `size` bytes, as far as it lies apart.
    pub fn scratch_size(&self, size: usize) -> u64 {
        if self.pair_overhead > 0 {
            return 0;
        }
        let words = self.strategy.scratch_words(self.record_size, size / self.record_size);
        (words as u64).saturating_mul(size_of::<u64>() as u64)
    }

    fn plan_holding(&mut self, request: &Request<'_>, merge: &MergePlan) {
        let size =
            (self.room / HELD_CHUNK_SHARE).max(SMALLEST).max(self.smallest_for_pairs(request));
        let size = request.whole_records(size).min(self.chunk_size as u64);
        let scratch = self.scratch_size(size as usize);
        // One chunk fills, one is sorted, and its records are copied to their run.
        let chunk_memory = size + self.chunk_slack as u64;
        if scratch.saturating_add(3 * chunk_memory) > self.room / 2 {
            return;
        }
        self.held_size = Some(size as usize);
        let short_runs = merge.fan_in as u64 / SHORT_RUNS_SHARE;
        let in_short_runs = short_runs.saturating_mul(size.max(merge.smallest_spill()));
        self.long_stream = match (self.pair_overhead, request.input_size) {
            (0, _) => in_short_runs.clamp(self.room, self.room.saturating_mul(LONG_STREAM)),
            // Pairs cost more to merge, and combine better in long runs.
            (_, Some(text_size)) if text_size > self.room => 0,
            _ => self.room,
        };
        // A late record and an early one may each be that far from its place.
        let distance = (request.memory / LATENESS_SHARE * 2).div_ceil(size) + 1;
        self.order_distance = distance.min(SURELY_HELD) as usize;

        let slack = HELD_CHUNK_SHARE * 2 * self.chunk_slack as u64;
        let most_held = self.room.saturating_sub(size + scratch + slack);
        let excess = self.spilled_size.saturating_sub(most_held);
        let runs = excess.div_ceil(self.chunk_size as u64) + self.order_distance as u64;
        let held = most_held.min(self.room.saturating_sub(merge.comfortable_room(runs, excess)));
        self.spilled_size = if excess == 0 { 0 } else { self.spilled_size - held };
    }

    /// Whether the input is known to need no runs.
    pub fn fits_one_chunk(&self) -> bool {
        self.input_size.is_some_and(|size| size <= self.whole_size as u64)
    }

    /// Whether records may go to scratch.
    pub fn spills(&self) -> bool {
        !self.keeps_best && (self.input_size.is_none() || self.spilled_size > 0)
    }

    /// Whether any chunk is held.
    pub fn holds(&self) -> bool {
        self.held_size.is_some()
    }

    /// Whether the last chunk may be held, given its memory and the size of its records.
    pub fn can_hold(&self, memory: u64, size: usize) -> bool {
        self.holds() && memory + self.scratch_size(size) + size as u64 <= self.room
    }

    /// The plan for a split whose runs all go to files.
    pub fn writing_every_chunk(self) -> Self {
        Self { held_size: None, keeps_best: false, ..self }
    }

    /// The chunk that follows the first `taken` bytes of the input. `prefers_held` asks for one that
    /// is held, even if it cannot stay to the end.
    pub fn next_chunk(&self, taken: u64, prefers_held: bool) -> ChunkPlan {
        let written = |size: u64| ChunkPlan {
            size: (size as usize).next_multiple_of(self.record_size),
            is_held: false,
        };
        let chunk_size = self.chunk_size as u64;
        match (self.input_size, self.held_size) {
            (Some(size), _) if self.fits_one_chunk() => written(size.max(1)),
            (None, None) if taken == 0 && !self.keeps_best => written(self.whole_size as u64),
            (_, None) => written(chunk_size),
            (Some(_), Some(size)) if prefers_held || taken >= self.spilled_size => {
                ChunkPlan { size, is_held: true }
            }
            (Some(_), Some(_)) => written(chunk_size.min(self.spilled_size - taken)),
            (None, Some(size)) if prefers_held || taken < self.long_stream => {
                ChunkPlan { size, is_held: true }
            }
            (None, Some(_)) => written(chunk_size),
        }
    }
}
