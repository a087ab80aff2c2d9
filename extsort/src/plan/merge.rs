//! The plan of a merge: how many runs it takes at once, and the buffers of each.

use super::budget::{
    BATCHES_IN_WINDOWS, BYTES_PER_HANDLE, FEW_RANGES_READ_SHARE, FEW_THREADS, FEWEST_READS,
    GOOD_READ, MERGE_SHARE, MERGE_SHARE_OF_SPILL, MOST_READS, PAIRS_READ_SHARE, READER_OVERHEAD,
    SEGMENTS_PER_RANGE, SHORT_MERGE_TASKS, SLICE_OVERHEAD, SMALL_READ, SMALL_READ_SHARE,
    SMALL_TASK, SMALLEST, SPILL_GAIN, TASK,
};
use super::{DecodePlan, PlanInput, Shares, StrategyChoice, WritePlan, largest};
use crate::pairs::handles::{HANDLE_SIZE, MAX_HEAPS, tree};
use crate::strategy::{MergeStrategy, RANGE_SORT_RECORD_SIZE};

#[derive(Clone)]
pub struct MergePlan {
    pub strategy: StrategyChoice<dyn MergeStrategy>,
    pub threads: usize,
    /// The ranges that are merged at once, of which this plan is for one.
    pub ranges: usize,
    /// The most long runs in one merge.
    pub fan_in: usize,
    /// The most runs of any length in one merge.
    fan_in_cap: usize,
    /// The table of runs is merged down when it takes this much.
    pub table_size: usize,
    /// The memory for the buffers of all runs.
    room: u64,
    /// The memory that the run strategy has on all threads, which is the merger's during a merge.
    strategy_room: u64,
    /// The same on one thread.
    thread_room: u64,
    /// The threads of all ranges.
    all_threads: usize,
    smallest_read: u64,
    good_read: u64,
    largest_read: u64,
    /// Room for two segments.
    smallest_window: u64,
    /// The same for an input: room for two records.
    smallest_input_window: u64,
    /// What a run needs beyond its buffers.
    run_overhead: u64,
    pub batch_size: u64,
    alignment: u64,
    has_pairs: bool,
    /// Whether merging them costs little more than copying them.
    has_cheap_records: bool,
    /// The size of the largest record that a decoder is given.
    largest_decoded: u64,
    /// What the format allocates for each stream.
    stream_memory: u64,
    write: WritePlan,
}

/// What the buffers of a run depend on.
#[derive(Clone, Copy)]
pub struct RunSize {
    /// The bytes of its records.
    pub bytes: u64,
    /// The bytes that are read for them.
    pub stored: u64,
    /// The most bytes that enter its window at once, if that may be more than a usual segment.
    pub largest_segment: u64,
    pub kind: RunKind,
    /// Whether a format's decoder makes its pairs.
    pub is_decoded: bool,
}

impl RunSize {
    /// A run in scratch that is so long that its length limits none of its buffers.
    const LONG: Self = Self {
        bytes: 1 << 60,
        stored: 1 << 60,
        largest_segment: 0,
        kind: RunKind::Stored,
        is_decoded: false,
    };

    fn is_uncompressed(&self) -> bool {
        self.kind == RunKind::Held || self.stored >= self.bytes
    }
}

/// How the records of a run get to its window.
#[derive(Clone, Copy, PartialEq)]
pub enum RunKind {
    /// As segments, through reads that are made ahead.
    Stored,
    /// The same from an input, whose window need not hold a segment.
    Input,
    /// From a stream, on the caller's thread.
    Stream,
    /// They are in memory already, and need no window.
    Held,
}

/// The memory in which one run is read. Every size is a multiple of the backend's alignment.
#[derive(Clone, Copy, Debug)]
pub struct Buffers {
    pub read_size: usize,
    /// The reads that it has room for.
    pub depth: usize,
    /// The records that are ready to be merged.
    pub window_size: usize,
    /// The handles of pairs that it may have.
    pub handles: usize,
    /// How its pairs are made, if it is an input.
    pub decode: DecodePlan,
    /// What that takes beyond the reads and the window, with the check of its order.
    decoder_memory: usize,
}

impl Buffers {
    /// The reads and the window.
    pub fn total(&self) -> usize {
        self.depth * self.read_size + self.window_size
    }

    /// All the memory of the run.
    fn memory(&self) -> u64 {
        (self.total() + self.handles * HANDLE_SIZE + self.decoder_memory) as u64
    }
}

impl MergePlan {
    pub(super) fn new(request: &PlanInput<'_>, shares: &Shares, write: &WritePlan) -> Option<Self> {
        let alignment = write.alignment as u64;
        let small_read = (shares.scale / SMALL_READ_SHARE).clamp(SMALLEST, SMALL_READ);
        let small_read = request.tuning.read_size.unwrap_or(small_read);
        let strategy_memory = request.run_strategy.thread_memory(request.record_size) as u64;
        let mut plan = Self {
            strategy: request.merge_strategy.clone(),
            threads: shares.merge_threads,
            ranges: 1,
            fan_in: 0,
            fan_in_cap: request.tuning.fan_in.unwrap_or(usize::MAX).min(MAX_HEAPS),
            table_size: shares.table_size as usize,
            room: shares.room,
            strategy_room: shares.merge_threads as u64 * strategy_memory,
            thread_room: strategy_memory,
            all_threads: shares.merge_threads,
            smallest_read: small_read.checked_next_multiple_of(alignment)?,
            good_read: request.tuning.read_size.unwrap_or(GOOD_READ.min(shares.read_size)),
            largest_read: shares.read_size.max(small_read).checked_next_multiple_of(alignment)?,
            smallest_window: (2 * write.segment_size as u64).next_multiple_of(alignment),
            smallest_input_window: (2 * request
                .whole_records(SMALLEST.min(write.segment_size as u64)))
            .next_multiple_of(alignment),
            // The check of an input's order keeps one record.
            run_overhead: READER_OVERHEAD + request.record_size as u64,
            batch_size: write.batch_size as u64,
            alignment,
            has_pairs: request.pair_cap.is_some(),
            has_cheap_records: request.pair_cap.is_none()
                && request.record_size > RANGE_SORT_RECORD_SIZE,
            largest_decoded: request.largest_decoded(),
            stream_memory: request.stream_memory,
            write: *write,
        };
        // Refuses sizes that would overflow below.
        plan.smallest_read.checked_mul(MOST_READS).filter(|&reads| reads < u64::MAX / 2)?;
        plan.fan_in = plan.fan_in_of(RunSize::LONG);
        // An output that was begun may become a run, which the decoder then reads.
        let is_decoded = request.decoder.is_some();
        let kind = match request.merges_inputs {
            true if request.stream_memory > 0 => RunKind::Stream,
            true if is_decoded => RunKind::Input,
            _ => RunKind::Stored,
        };
        let largest_segment = request.largest_pair();
        let hardest = RunSize { largest_segment, kind, is_decoded, ..RunSize::LONG };
        (plan.fan_in_of(hardest) >= 2).then_some(plan)
    }

    /// The most runs like `run` in one merge.
    fn fan_in_of(&self, run: RunSize) -> usize {
        let each = self.buffers_within(run, 0, 0).memory();
        let fits =
            |runs| runs <= self.room / each && runs * each <= self.buffer_room(runs as usize);
        largest(fits).min(self.fan_in_cap as u64) as usize
    }

    /// How many of `runs`, and of the runs that are merged from them, can always be merged at once.
    pub fn fan_in_for(&self, runs: &[RunSize]) -> usize {
        let largest_segment = runs.iter().map(|run| run.largest_segment).max().unwrap_or(0);
        let decoded = || runs.iter().filter(|run| run.is_decoded);
        let has_input = decoded().any(|run| run.kind != RunKind::Stored);
        let has_stream = runs.iter().any(|run| run.kind == RunKind::Stream);
        let kind = match (has_stream && self.stream_memory > 0, has_input) {
            (true, _) => RunKind::Stream,
            (false, true) => RunKind::Input,
            (false, false) => RunKind::Stored,
        };
        let is_decoded = decoded().next().is_some();
        self.fan_in_of(RunSize { largest_segment, kind, is_decoded, ..RunSize::LONG })
    }

    /// The most records that are merged into `size` bytes at once.
    pub fn records_in(&self, size: usize) -> u64 {
        self.write.records_in(size)
    }

    /// The plan for what is left beside `held` bytes of runs in memory.
    pub fn without(&self, held: u64) -> Self {
        Self { room: self.room.saturating_sub(held), ..self.clone() }
    }

    /// What `ranges` that each have a batch of this size take beyond the batches of the plan. A fold
    /// has one more, and so have handles.
    pub fn beyond_batches(&self, ranges: usize, batch_size: usize) -> u64 {
        const BATCHES: u64 = 3;
        (ranges as u64)
            .saturating_mul(BATCHES * batch_size as u64)
            .saturating_sub(BATCHES * self.batch_size)
    }

    /// Whether `runs` can be merged at once.
    pub fn fits(&self, runs: &[RunSize]) -> bool {
        let overhead = self.overhead(runs.len());
        runs.len() <= self.fan_in_cap
            && overhead.saturating_add(self.smallest_buffers(runs)) <= self.room
    }

    /// The memory that held runs should leave for reading `runs` others, which have `spilled` bytes.
    pub(super) fn comfortable_room(&self, runs: u64, spilled: u64) -> u64 {
        let useful = runs.saturating_mul(self.good_buffers()).saturating_mul(self.threads as u64);
        let for_threads =
            (self.room / MERGE_SHARE).saturating_mul(self.threads as u64).min(self.room / 2);
        useful.min(for_threads.max(spilled / MERGE_SHARE_OF_SPILL))
    }

    /// Whether `held` bytes of runs in memory leave enough to merge `runs`, which include those. Half
    /// of what is comfortable will do, so that a plan's estimate need not be exact.
    pub fn leaves_room(&self, runs: &[RunSize], held: u64) -> bool {
        let on_disk = runs.iter().filter(|run| run.stored > 0);
        let spilled = on_disk.clone().map(|run| run.bytes).sum();
        let rest = self.without(held);
        rest.fits(runs) && rest.room >= self.comfortable_room(on_disk.count() as u64, spilled) / 2
    }

    /// The independent ranges that `runs` with `bytes` in all are worth cutting into: one for each
    /// thread, as far as each can have good reads, has room for the `largest_record`, and is long beside
    /// its cut.
    pub fn ranges(&self, runs: &[RunSize], bytes: u64, largest_record: u64) -> usize {
        let on_disk = runs.iter().filter(|run| run.stored > 0).count() as u64;
        let mut most = self.write.most_regions();
        let mut good_buffers = on_disk * self.good_buffers();
        if self.has_pairs {
            good_buffers /= PAIRS_READ_SHARE;
            most = most.min(self.write.most_regions_with(largest_record));
        }
        let affordable = |buffers: u64| {
            let memory = buffers.max(self.smallest_buffers(runs)) + self.overhead(runs.len());
            self.room / memory.max(1)
        };
        // Such a merge waits for the disk, so smaller reads would cost it more than a range gains.
        let only_copies = self.has_cheap_records && runs.iter().all(RunSize::is_uncompressed);
        let read_share = if only_copies { 1 } else { FEW_RANGES_READ_SHARE };
        let first_few = affordable(good_buffers / read_share).min(FEW_THREADS as u64);
        let segment = self.smallest_window / 2;
        let worthwhile = bytes / (runs.len().max(1) as u64 * segment * SEGMENTS_PER_RANGE);
        let ranges = affordable(good_buffers).max(first_few).min(worthwhile).min(most);
        ranges.clamp(1, self.threads as u64) as usize
    }

    /// The plan for one of `ranges` that are merged at once.
    pub fn for_one_of(&self, ranges: usize) -> Self {
        let mut plan = Self {
            ranges,
            room: self.room / ranges as u64,
            batch_size: self.batch_size / ranges as u64,
            ..self.clone()
        };
        plan.share_threads_among(ranges);
        plan
    }

    /// Gives it the threads of one of so many `ranges`, with their memory.
    pub fn share_threads_among(&mut self, ranges: usize) {
        self.threads = self.all_threads.div_ceil(ranges);
        self.strategy_room = self.thread_room * self.all_threads as u64 / ranges as u64;
    }

    /// The least memory of held runs that is worth spilling as one run.
    pub fn smallest_spill(&self) -> u64 {
        SPILL_GAIN * (FEWEST_READS * self.smallest_read + self.smallest_window)
    }

    /// The buffers of a long run with good reads.
    fn good_buffers(&self) -> u64 {
        FEWEST_READS * self.good_read.max(self.smallest_read) + self.smallest_window
    }

    fn smallest_buffers(&self, runs: &[RunSize]) -> u64 {
        runs.iter().map(|&run| self.buffers_within(run, 0, 0).memory()).sum()
    }

    /// The memory that it takes to merge one piece of `runs` runs.
    fn piece_memory(&self, runs: usize) -> u64 {
        let strategy = match self.strategy {
            StrategyChoice::OfPairs(_) => tree::memory(runs),
            _ => self.strategy.thread_memory(runs),
        };
        strategy as u64 + runs as u64 * SLICE_OVERHEAD
    }

    /// The tasks that `bytes` of work are worth, in a merge of `total` bytes. A short merge wakes few
    /// threads however it is cut, so its tasks may be small.
    pub fn tasks(&self, bytes: u64, total: u64) -> usize {
        let worthwhile = if self.all_threads <= FEW_THREADS { SMALL_TASK } else { TASK };
        let smallest = worthwhile.min(total / SHORT_MERGE_TASKS).max(1);
        (bytes / smallest).clamp(1, self.threads as u64) as usize
    }

    /// The most pieces of `runs` runs that may be merged at once.
    pub fn pieces(&self, runs: usize) -> usize {
        let affordable = (self.strategy_room / self.piece_memory(runs).max(1)).max(1);
        self.threads.min(affordable as usize)
    }

    /// What a merge of `runs` runs needs beyond their buffers. The strategy's room has its first piece,
    /// if that is enough.
    fn overhead(&self, runs: usize) -> u64 {
        let piece = self.piece_memory(runs).saturating_sub(self.strategy_room);
        self.run_overhead.saturating_mul(runs as u64).saturating_add(piece)
    }

    /// What a merge of `runs` runs leaves for their buffers.
    fn buffer_room(&self, runs: usize) -> u64 {
        self.room.saturating_sub(self.overhead(runs))
    }

    /// The buffers of each of `runs`, which must fit. Each gets the
    /// smallest, and of the rest as large a share as it has of the records.
    pub fn buffers(&self, runs: &[RunSize]) -> Vec<Buffers> {
        let spare = self.buffer_room(runs.len()).saturating_sub(self.smallest_buffers(runs));
        // Held runs of fixed-width records need no buffers.
        let weight = |run: &RunSize| {
            if run.kind == RunKind::Held && !self.has_pairs { 0.0 } else { run.bytes as f64 }
        };
        let total = runs.iter().map(weight).sum::<f64>().max(1.0);
        let buffers = |&run: &RunSize| {
            let share = |bytes: u64| (bytes as f64 * (weight(&run) / total)) as u64;
            self.buffers_within(run, share(spare), share(BATCHES_IN_WINDOWS * self.batch_size))
        };
        runs.iter().map(buffers).collect()
    }

    /// The smallest buffers for `run`, enlarged by up to `spare` bytes. Half of those may go to the
    /// window, until it has `useful_window`.
    fn buffers_within(&self, run: RunSize, spare: u64, useful_window: u64) -> Buffers {
        let round_down = |bytes: u64| bytes - bytes % self.alignment;
        let round_up = |bytes: u64| bytes.next_multiple_of(self.alignment);
        let smallest_window = match run.kind {
            RunKind::Input if !run.is_decoded => self.smallest_input_window,
            _ => self.smallest_window,
        };
        let more_window = round_down(useful_window.saturating_sub(smallest_window).min(spare / 2));
        let window = (smallest_window + more_window).min(round_up(run.bytes));
        let handles = if self.has_pairs { window.div_ceil(BYTES_PER_HANDLE).max(1) } else { 0 };
        let window_size =
            if run.kind == RunKind::Held { 0 } else { window.max(round_up(run.largest_segment)) };

        let more_handles = if self.has_pairs { more_window / 2 } else { 0 };
        let for_reads = FEWEST_READS * self.smallest_read + spare - more_window - more_handles;
        // The batches of an input's decoder take half of that.
        let decodes_input = run.is_decoded && run.kind != RunKind::Stored;
        let for_reads = if decodes_input { for_reads / 2 } else { for_reads };
        // A run may start anywhere within the alignment.
        let whole_run = match run.kind {
            RunKind::Stream => u64::MAX,
            _ => round_up(run.stored) + self.alignment,
        };
        let read_size = round_down(for_reads / FEWEST_READS).max(self.alignment);
        let read_size = read_size.min(self.largest_read).min(whole_run);
        let depth = (for_reads / read_size).clamp(1, MOST_READS).min(whole_run.div_ceil(read_size));
        let depth = if run.stored == 0 { 0 } else { depth };

        let decode = DecodePlan::new(read_size, depth, read_size, self.threads);
        // The largest record may be joined, and its pair decoded.
        let joined = self.largest_decoded.min(2 * run.largest_segment);
        let decoder_memory = match (run.is_decoded, run.kind) {
            (false, _) => 0,
            (true, RunKind::Stored) => joined + run.largest_segment,
            // The check of its order keeps a pair too, and a stream has a block of its own.
            (true, kind) => {
                let own_block = if kind == RunKind::Stream { read_size } else { 0 };
                joined + 2 * run.largest_segment + decode.batches_memory() + own_block
            }
        };
        let stream_memory = if run.kind == RunKind::Stream { self.stream_memory } else { 0 };
        Buffers {
            read_size: read_size as usize,
            depth: depth as usize,
            window_size: window_size as usize,
            handles: handles as usize,
            decode,
            decoder_memory: (decoder_memory + stream_memory) as usize,
        }
    }
}
