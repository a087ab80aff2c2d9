//! The plan: how one memory budget is divided. A pure function of sizes.
//!
//! ```text
//!              threads  run table  batches   the rest
//! in memory    ........ .......... ......... | the input             | scratch   |
//! split        ........ .......... ......... | chunk     | chunk     | scratch   |
//! merge        ........ .......... ......... | 3 or more blocks for every run    |
//! ```
//!
//! All threads share one chunk and one set of blocks, so neither the length of a run nor the size
//! of a read shrinks with the number of cores.

use crate::io::{IoBackend, slack};
use crate::strategy::{MergeStrategy, RunStrategy};
use crate::{Error, Result};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// Below this, reads cost a disk more than another pass would.
const SMALL_READ: u64 = 256 * KIB;
/// Beyond this, larger requests are no faster.
const LARGE_REQUEST: u64 = 2 * MIB;
/// A thread's share of a batch: enough to dwarf the cut and the wake-up that each batch costs.
const BATCH_PER_THREAD: u64 = 4 * MIB;
/// Batches in the writer: enough to keep the disk busy while the next chunk is sorted.
const WRITER_DEPTH: usize = 6;
/// A run's blocks: one being merged, one ready behind it, one being read.
const BLOCKS_PER_RUN: u64 = 3;
/// A thread's stack and allocator arena, as far as they are touched.
const THREAD_OVERHEAD: u64 = 192 * KIB;
/// An entry in the table of runs, without its checksums.
const RUN_OVERHEAD: u64 = 256;
/// The smallest chunk, batch and read that the plan chooses by itself.
const SMALLEST: u64 = 16 * KIB;
/// The plans that are tried for a limit, each with half the batches and threads of the one before.
const LEANER_PLANS: u32 = 4;

/// Overrides of the plan, for measurements and tests. What is `None` the plan chooses.
///
/// Sizes are in bytes, and are rounded down to whole records, but to no less than one. Overrides
/// come out of the budget like everything else; if it cannot hold them, that is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// The records sorted at once, and so the length of a run. Any more are spilled.
    pub chunk_size: Option<u64>,
    /// The size of a read.
    pub read_size: Option<u64>,
    /// The size of a write, and the most bytes in a block that is handed to the caller.
    pub write_size: Option<u64>,
    /// The most records in a block that is handed to the caller.
    pub block_records: Option<usize>,
    /// The batches of output that may be in memory at once. 1 makes writing synchronous.
    pub writer_depth: Option<usize>,
    /// The most runs merged at once, and so the number of passes. At least 2.
    pub fan_in: Option<usize>,
    /// The threads that sort and gather a chunk.
    pub split_threads: Option<usize>,
    /// The threads, and so the ranges, of a merge.
    pub merge_threads: Option<usize>,
}

/// All that a plan depends on.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    pub records: Option<u64>,
    pub record_size: usize,
    pub memory: u64,
    pub threads: usize,
    pub tuning: Tuning,
    pub folds: bool,
    /// The limit, if it may be applied to every chunk.
    pub early_limit: Option<u64>,
    pub backend: &'a dyn IoBackend,
    pub run_strategy: &'a dyn RunStrategy,
    pub merge_strategy: &'a dyn MergeStrategy,
}

/// Lengths count records; sizes count bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub split_threads: usize,
    pub merge_threads: usize,
    /// The first chunk. An input that ends within it is never spilled.
    pub first_chunk_len: usize,
    /// Every later chunk. There are two, so that one fills while the other is spilled.
    pub chunk_len: usize,
    /// Whether the limit is so small that the best records so far stay in memory.
    pub keeps_best: bool,
    /// The records that the threads gather or merge at once.
    pub batch_len: usize,
    /// The records in a block for the caller. It divides `batch_len`.
    pub block_len: usize,
    pub writer_depth: usize,
    pub write_size: usize,
    /// The size of a read of the input.
    pub read_size: usize,
    /// The records under one checksum. A read of a run is a multiple of it.
    pub segment_len: usize,
    /// The most checksums of a run that are in memory.
    pub checksums_per_page: usize,
    pub fan_in: usize,
    /// The table of runs is merged down when it gets this long.
    pub max_runs: usize,
    record_size: u64,
    /// What a block needs beyond its records.
    block_overhead: u64,
    /// What a run in a merge needs beyond its blocks.
    run_overhead: u64,
    /// The memory for chunks, or for the blocks of runs.
    room: u64,
}

/// How a merge reads each of its runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reads {
    /// The records in one read.
    pub len: usize,
    /// The blocks that a run has.
    pub depth: usize,
}

impl Plan {
    pub fn new(demand: &Demand<'_>) -> Result<Self> {
        demand.check_tuning()?;
        // Smaller batches and fewer threads are a fair price for spilling nothing.
        let lean = (0..LEANER_PLANS).filter_map(|halvings| demand.plan(demand.memory >> halvings));
        let mut enough =
            lean.filter(|p| p.keeps_best || demand.records == Some(p.first_chunk_len as u64));
        if let Some(plan) = demand.early_limit.and_then(|_| enough.next()) {
            return Ok(plan);
        }
        // Threads, batches and reads take shares of `basis`. Where that leaves too little they
        // shrink, down to their smallest, so a larger budget never fails where a smaller works.
        let mut basis = demand.memory;
        while basis > 0 {
            if let Some(plan) = demand.plan(basis) {
                return Ok(plan);
            }
            basis /= 2;
        }
        demand.plan(0).ok_or_else(|| {
            let too_small = |memory| Demand { memory, ..*demand }.plan(0).is_none();
            if too_small(u64::MAX) {
                return Error::invalid_option("no memory budget can hold this tuning");
            }
            Error::BudgetTooSmall { budget: demand.memory, minimum: largest(too_small) + 1 }
        })
    }

    /// The largest reads that the budget allows a merge of `runs` runs.
    pub fn reads(&self, runs: usize) -> Reads {
        let room = (self.room / runs.max(1) as u64).saturating_sub(self.run_overhead);
        let segment = self.segment_len as u64 * self.record_size;
        let wanted = (room / BLOCKS_PER_RUN).saturating_sub(self.block_overhead);
        let segments = (wanted.min(self.read_size as u64) / segment).max(1);
        let len = segments as usize * self.segment_len;
        // On presorted input one run feeds whole batches alone, so spare memory goes to depth.
        let useful = 2 * self.batch_len.div_ceil(len) as u64 + 1;
        let depth = (room / (segments * segment + self.block_overhead)).min(useful);
        Reads { len, depth: depth.max(BLOCKS_PER_RUN) as usize }
    }
}

impl Demand<'_> {
    fn check_tuning(&self) -> Result<()> {
        let tuning = &self.tuning;
        let count = |value: Option<usize>| value.map(|n| n as u64);
        let floors = [
            ("threads", count(Some(self.threads)), 1),
            ("the chunk size", tuning.chunk_size, 1),
            ("the read size", tuning.read_size, 1),
            ("the write size", tuning.write_size, 1),
            ("the records in a block", count(tuning.block_records), 1),
            ("the writer's depth", count(tuning.writer_depth), 1),
            ("the fan-in", count(tuning.fan_in), 2),
            ("the split's threads", count(tuning.split_threads), 1),
            ("the merge's threads", count(tuning.merge_threads), 1),
        ];
        match floors.iter().find(|(_, value, floor)| value.is_some_and(|n| n < *floor)) {
            Some((name, _, n)) => {
                Err(Error::invalid_option(format!("{name} must be at least {n}")))
            }
            None if self.backend.alignment().is_power_of_two() => Ok(()),
            None => Err(Error::invalid_option("a backend's alignment must be a power of two")),
        }
    }

    /// The plan whose threads, batches and reads are sized for a budget of `basis`, if it fits.
    fn plan(&self, basis: u64) -> Option<Plan> {
        let Self { tuning, .. } = self;
        let size = self.record_size as u64;
        let memory = self.memory.min(isize::MAX as u64);
        let len = |bytes: u64| (bytes / size).max(1);
        let block_overhead = (slack(self.backend.alignment()) + self.backend.alignment()) as u64;

        // A key function may copy a misaligned record to the stack, and a fold may copy two.
        let per_thread =
            THREAD_OVERHEAD + 2 * size + self.run_strategy.thread_memory(self.record_size) as u64;
        let affordable = self.threads.min((basis / 4 / per_thread).max(1) as usize);
        let split_threads = tuning.split_threads.unwrap_or(affordable);
        let merge_threads = tuning.merge_threads.unwrap_or(affordable);
        let threads = split_threads.max(merge_threads) as u64;

        let writer_depth = tuning.writer_depth.unwrap_or(WRITER_DEPTH);
        let batches = (writer_depth as u64).checked_add(self.folds.into())?;
        // The disk writes the batches while the next chunk is sorted, which takes about as long as
        // writing eight bytes a record. For small records that is as much as a chunk holds.
        let window = basis / if size <= 16 { 4 } else { 6 };
        let batch = (window / batches).min(threads.checked_mul(BATCH_PER_THREAD)?).max(SMALLEST);
        let write_size = tuning.write_size.unwrap_or(batch.min(LARGE_REQUEST));
        let block_len = len(write_size).min(tuning.block_records.map_or(u64::MAX, |n| n as u64));
        let batch_len = (len(batch) / block_len).clamp(1, 4 * threads) * block_len;

        let read_size = tuning.read_size.unwrap_or((basis / 24).clamp(SMALLEST, LARGE_REQUEST));
        let segment_len =
            len(tuning.read_size.unwrap_or((basis / 128).clamp(SMALLEST, SMALL_READ)));

        let table = memory / 32;
        let request = read_size.max(write_size).max(size).min(memory) as usize;
        let room = memory
            .checked_sub(table)?
            .checked_sub(threads.checked_mul(per_thread)?)?
            .checked_sub(self.backend.memory(request) as u64)?
            .checked_sub(
                batches.checked_mul(batch_len.checked_mul(size)?.checked_add(8 * KIB)?)?,
            )?;

        let fits = |chunks: u64, len: u64| {
            let chunk = len.saturating_mul(size).saturating_add(2 * block_overhead);
            chunk.saturating_mul(chunks) <= room && {
                let scratch = self.run_strategy.scratch_words(self.record_size, len as usize);
                (chunk * chunks).saturating_add((scratch as u64).saturating_mul(8)) <= room
            }
        };
        let (whole_len, chunk_len) = match tuning.chunk_size {
            Some(bytes) => (len(bytes), len(bytes)),
            None => (largest(|n| fits(1, n)), largest(|n| fits(2, n)).max(len(SMALLEST))),
        };
        if !fits(2, chunk_len) {
            return None;
        }
        // A fifth of the chunk must be left for new records, or sorting it again gains too little.
        let keeps_best = self.early_limit.is_some_and(|n| n < chunk_len - chunk_len / 5);
        let first_chunk_len = match self.records {
            Some(records) if records <= whole_len => records.max(1),
            None if !keeps_best => whole_len,
            _ => chunk_len,
        };

        let checksums_per_page = whole_len.div_ceil(segment_len).clamp(256, 1 << 16);
        let table_entry = RUN_OVERHEAD + 4 * checksums_per_page;
        // Ranges and blocks cut a run into this many slices at most. Each has its place in a merge
        // and in the cut table. The check of an input's order keeps one record.
        let slices = merge_threads as u64 + BLOCKS_PER_RUN;
        let per_slice = self.merge_strategy.thread_memory(1) as u64 + 96;
        let run_overhead = table_entry + slices * per_slice + size;
        let block = segment_len.checked_mul(size)?.checked_add(block_overhead)?;
        let fan_in = room / block.checked_mul(BLOCKS_PER_RUN)?.checked_add(run_overhead)?;

        (fan_in >= 2).then_some(Plan {
            split_threads,
            merge_threads,
            first_chunk_len: first_chunk_len as usize,
            chunk_len: chunk_len as usize,
            keeps_best,
            batch_len: batch_len as usize,
            block_len: block_len as usize,
            writer_depth,
            write_size: write_size.min(memory) as usize,
            read_size: read_size as usize,
            segment_len: segment_len as usize,
            checksums_per_page: checksums_per_page as usize,
            fan_in: (fan_in as usize).min(tuning.fan_in.unwrap_or(usize::MAX)),
            max_runs: (table / table_entry).max(4) as usize,
            record_size: size,
            block_overhead,
            run_overhead,
            room,
        })
    }
}

/// The largest number below 2^63 for which `holds`, which holds up to some number and never after.
fn largest(holds: impl Fn(u64) -> bool) -> u64 {
    (0..63)
        .rev()
        .fold(0, |known, bit| if holds(known | 1 << bit) { known | 1 << bit } else { known })
}

#[cfg(test)]
mod tests;
