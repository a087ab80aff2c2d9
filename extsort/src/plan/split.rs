//! The plan of the split: how large its chunks are, and which of them stay in memory.
//!
//! A chunk that will be written anyway is as large as the room allows, since long runs make a cheap
//! merge. One that may stay to the end is small, since sorting it takes memory that cannot hold
//! records. So a known input is large chunks and then small ones. A stream starts with small ones,
//! and goes over to large ones once it has turned out so long that holding its end saves little.
//!
//! The size of a file says little of the memory that its pairs take. So it is planned by a *forecast*,
//! from the pairs that it has given so far.

use super::budget::{
    DECODE_REQUESTS, DECODE_SHARE, FORECAST_MARGIN_SHARE, HELD_CHUNK_SHARE, LARGE_RECORD_ALLOWANCE,
    LATENESS_SHARE, LONG_STREAM, LONG_STREAM_OF_PAIRS, NEW_RECORDS_SHARE, SHORT_RUNS_SHARE,
    SMALLEST, SURELY_HELD,
};
use super::{DecodePlan, MergePlan, PlanInput, Shares, StrategyChoice, largest};
use crate::amount::Amount;
use crate::io::slack;
use crate::pairs::handles::MAX_HEAP_SIZE;
use crate::strategy::RunStrategy;

/// The handles for which a strategy is asked for its workspace, to learn what each one needs.
const SAMPLE_LEN: usize = 4096;

#[derive(Clone)]
pub struct SplitPlan {
    pub strategy: StrategyChoice<dyn RunStrategy>,
    pub threads: usize,
    /// The bytes of fixed-width records in all inputs, if that is known before they are read.
    pub input_size: Option<u64>,
    /// The memory for chunks, the strategy's workspace, and held runs.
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
    pub decode: DecodePlan,
    /// A chunk that has room for the largest pair. 0 for fixed-width records.
    pub smallest_chunk: u64,
    /// What a pair takes of a chunk beyond its own bytes: its handle, and the strategy's workspace. 0 for
    /// fixed-width records, whose workspace lies apart.
    pub pair_overhead: usize,
    record_size: usize,
    /// The merge that held runs must leave room for.
    merge: MergePlan,
}

/// One chunk.
#[derive(Clone, Copy)]
pub struct ChunkPlan {
    pub size: usize,
    pub is_held: bool,
}

impl SplitPlan {
    pub(super) fn new(request: &PlanInput<'_>, shares: &Shares, merge: &MergePlan) -> Option<Self> {
        let for_reads = shares.read_size.saturating_mul(DECODE_REQUESTS);
        let for_reads = for_reads.min(shares.room / DECODE_SHARE).max(SMALLEST);
        let alignment = request.backend.alignment();
        let decode = DecodePlan::with_reads_of(for_reads, alignment as u64, shares.split_threads);
        // The largest record is joined, and then decoded.
        let largest = request.largest_decoded() + request.largest_pair();
        let decoder_memory = match request.decoder {
            Some(_) => decode.memory() + largest.saturating_sub(LARGE_RECORD_ALLOWANCE),
            None => 0,
        };
        let words = request.run_strategy.scratch_words(request.record_size, SAMPLE_LEN);
        let pair_overhead = request.record_size + (words * size_of::<u64>()).div_ceil(SAMPLE_LEN);
        let has_pairs = request.pair_cap.is_some();
        let pair_overhead = if has_pairs { pair_overhead } else { 0 };
        let mut plan = Self {
            strategy: request.run_strategy.clone(),
            threads: shares.split_threads,
            input_size: request.input_size.filter(|_| !has_pairs),
            room: shares.room.checked_sub(decoder_memory)?,
            whole_size: 0,
            chunk_size: 0,
            held_size: None,
            spilled_size: request.input_size.unwrap_or(0),
            long_stream: 0,
            order_distance: 1,
            chunk_slack: 2 * slack(alignment),
            keeps_best: false,
            read_size: usize::try_from(shares.read_size).ok()?,
            decode,
            smallest_chunk: request.largest_pair()
                + pair_overhead.next_multiple_of(request.record_size) as u64,
            pair_overhead,
            record_size: request.record_size,
            merge: merge.clone(),
        };
        plan.whole_size = plan.largest_chunk(request, 1)?;
        plan.chunk_size = plan.largest_chunk(request, 2)?;
        // Whether so many pairs fit shows only once their sizes do.
        let smallest = (if has_pairs { pair_overhead } else { plan.record_size }) as u64;
        let fits =
            |limit: u64| limit.saturating_add(1).saturating_mul(smallest) <= plan.room_for_best();
        plan.keeps_best = request.early_limit.is_some_and(fits);
        // A chunk size that the caller sets is the most that stays in memory.
        if request.tuning.chunk_size.is_none() && !plan.keeps_best {
            plan.plan_holding(request);
        }
        if plan.keeps_best || plan.fits_one_chunk() {
            plan.spilled_size = 0;
        }
        Some(plan)
    }

    /// The largest size of which this many chunks fit, with the workspace to sort one.
    fn largest_chunk(&self, request: &PlanInput<'_>, chunks: u64) -> Option<usize> {
        let fit = |size: u64| {
            let memory = size.saturating_add(self.chunk_slack as u64).saturating_mul(chunks);
            memory <= self.room && self.workspace_size(size as usize) <= self.room - memory
        };
        let size = request.tuning.chunk_size.unwrap_or_else(|| largest(fit).max(SMALLEST));
        let size = match self.pair_overhead {
            0 => request.whole_records(size),
            _ => request.whole_records(size.min(MAX_HEAP_SIZE)).max(self.smallest_chunk),
        };
        fit(size).then_some(size as usize)
    }

    /// What records of this `amount` take of a chunk.
    pub fn in_chunk(&self, amount: Amount) -> u64 {
        amount.bytes.saturating_add(amount.records.saturating_mul(self.pair_overhead as u64))
    }

    /// How much of a chunk the best records under a limit may take.
    pub fn room_for_best(&self) -> u64 {
        let size = self.chunk_size as u64;
        let for_new = size / self.record_size as u64 / NEW_RECORDS_SHARE * self.record_size as u64;
        size - for_new.max(self.smallest_chunk)
    }

    /// The run strategy's workspace for a chunk of `size` bytes, as far as it lies apart.
    pub fn workspace_size(&self, size: usize) -> u64 {
        if self.pair_overhead > 0 {
            return 0;
        }
        let words = self.strategy.scratch_words(self.record_size, size / self.record_size);
        (words as u64).saturating_mul(size_of::<u64>() as u64)
    }

    fn plan_holding(&mut self, request: &PlanInput<'_>) {
        let merge = &self.merge;
        let size = (self.room / HELD_CHUNK_SHARE).max(SMALLEST).max(self.smallest_chunk);
        let size = request.whole_records(size).min(self.chunk_size as u64);
        let workspace = self.workspace_size(size as usize);
        // One chunk fills, one is sorted, and its records are copied to their run.
        let chunk_memory = size + self.chunk_slack as u64;
        let in_hand = workspace.saturating_add(3 * chunk_memory);
        // The largest pair makes chunks large. One held run is enough to see that input is in order.
        let least_held = if self.pair_overhead > 0 { chunk_memory } else { in_hand };
        let Some(for_held) = self.room.checked_sub(in_hand).filter(|&rest| rest >= least_held)
        else {
            return;
        };
        self.held_size = Some(size as usize);
        let short_runs = merge.fan_in as u64 / SHORT_RUNS_SHARE;
        let in_short_runs = short_runs.saturating_mul(size.max(merge.smallest_spill()));
        let rooms = match self.pair_overhead {
            0 => LONG_STREAM,
            // Pairs combine better in long runs.
            _ if request.folds => 1,
            _ => LONG_STREAM_OF_PAIRS,
        };
        self.long_stream = in_short_runs.clamp(self.room, self.room.saturating_mul(rooms));
        // A late record and an early one may each be that far from its place.
        let distance = (request.memory / LATENESS_SHARE * 2).div_ceil(size) + 1;
        self.order_distance = distance.min(SURELY_HELD).min(for_held / chunk_memory) as usize;
        self.spilled_size = self.spilled_size_of(self.spilled_size, self.chunk_size as u64);
    }

    /// How many of an input's `size` bytes cannot stay in memory, if the runs that are written have
    /// `run_size`.
    fn spilled_size_of(&self, size: u64, run_size: u64) -> u64 {
        let Some(held_size) = self.held_size else { return size };
        let slack = HELD_CHUNK_SHARE * 2 * self.chunk_slack as u64;
        // A chunk of pairs never becomes its run, so the last lies beside its copy.
        let copy = if self.pair_overhead > 0 { held_size as u64 } else { 0 };
        let in_hand = held_size as u64 + self.workspace_size(held_size) + copy;
        let most_held = self.room.saturating_sub(in_hand + slack);
        let excess = size.saturating_sub(most_held);
        let runs = excess.div_ceil(run_size) + self.order_distance as u64;
        let for_merge = self.merge.comfortable_room(runs, excess);
        if excess == 0 { 0 } else { size - most_held.min(self.room.saturating_sub(for_merge)) }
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
        self.holds() && memory + self.workspace_size(size) + size as u64 <= self.room
    }

    /// The plan for a split whose runs all go to files.
    pub fn writing_every_chunk(self) -> Self {
        Self { held_size: None, keeps_best: false, ..self }
    }

    /// The chunk that follows the first `taken` bytes of the input. The `forecast` is of all pairs of
    /// files. `prefers_held` asks for a chunk that is held, even if it cannot stay to the end.
    pub fn next_chunk(
        &self,
        taken: u64,
        forecast: Option<Amount>,
        prefers_held: bool,
    ) -> ChunkPlan {
        let written = |size: u64| ChunkPlan {
            size: (size as usize).next_multiple_of(self.record_size),
            is_held: false,
        };
        let (chunk_size, whole_size) = (self.chunk_size as u64, self.whole_size as u64);
        if let Some(size) = self.input_size.filter(|_| self.fits_one_chunk()) {
            return written(size.max(1));
        }
        let fits = |all| self.in_chunk(all) <= whole_size - whole_size / FORECAST_MARGIN_SHARE;
        let is_unknown = self.input_size.is_none();
        let may_fit = is_unknown && (!self.holds() || forecast.is_some_and(fits));
        if taken == 0 && may_fit && !self.keeps_best {
            return written(whole_size);
        }
        let Some(held_size) = self.held_size else { return written(chunk_size) };
        let unspilled = match forecast {
            Some(all) => self.unspilled_pairs(all, taken, held_size as u64),
            None if is_unknown => {
                if taken < self.long_stream {
                    0
                } else {
                    u64::MAX
                }
            }
            None => self.spilled_size.saturating_sub(taken),
        };
        match unspilled {
            1.. if !prefers_held => written(chunk_size.min(unspilled)),
            _ => ChunkPlan { size: held_size, is_held: true },
        }
    }

    /// What the pairs that are yet to be spilled take of chunks, once `taken` bytes of `all` are in.
    fn unspilled_pairs(&self, all: Amount, taken: u64, held_size: u64) -> u64 {
        let growth = self.in_chunk(all) as f64 / all.bytes.max(1) as f64;
        let run_size = ((self.chunk_size as f64 / growth) as u64).max(1);
        match self.spilled_size_of(all.bytes, run_size).saturating_sub(taken) {
            0 => 0,
            bytes => ((bytes as f64 * growth) as u64).max(held_size),
        }
    }
}
