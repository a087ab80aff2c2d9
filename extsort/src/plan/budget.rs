//! Every share of the budget and every size that the plan chooses, each with its reason.
//!
//! A *share* of `n` is one `n`th of the budget.

use crate::{Error, Result};

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// Threads take at most this share. Beyond it, more threads would cost a small budget a pass.
pub const THREADS_SHARE: u64 = 4;
/// A thread's stack and allocator arena, as far as they are touched.
pub const THREAD_OVERHEAD: u64 = 192 * KIB;
/// So much of the first thread's memory is within what a sort may add beyond its budget. It keeps the
/// smallest budget small.
pub const THREAD_ALLOWANCE: u64 = 512 * KIB;
/// The records that a thread may have on its stack: a key function copies a misaligned one, and a
/// fold copies two.
pub const RECORDS_PER_THREAD: u64 = 2;

/// What a thread allocates to encode a segment of pairs: three buffers of its size.
pub const PAIR_CODEC_MEMORY: u64 = 3 * LARGE_SEGMENT;

/// A chunk has this much for each thread that sorts it, or waking them would cost more than it gains...
pub const CHUNK_PER_THREAD: u64 = MIB;
/// ...though so few threads are always cheap to wake.
pub const FEW_THREADS: usize = 4;

/// The table of runs. It has room for about as many as one merge can take.
pub const TABLE_SHARE: u64 = 32;
/// About what a run takes of it, with one page of its index.
pub const RUN_IN_TABLE: u64 = 5 * KIB;
/// Further pages of indexes may stay in this share of the table...
pub const INDEX_SHARE: u64 = 2;
/// ...if the runs that are expected take no more than this share. Pairs make up to twice as many.
pub const FEW_RUNS_SHARE: u64 = 4;
/// The runs of a stream are not known, so their indexes get less.
pub const INDEX_SHARE_OF_STREAM: u64 = 8;

/// The batches on their way to the disk, which keep it busy while the next chunk is sorted.
/// More would be taken from the records that stay in memory.
pub const BATCHES_SHARE: u64 = 12;
/// Many threads get more, up to this share, so that each can write a region of its own.
pub const MANY_BATCHES_SHARE: u64 = 6;
/// So do several temp directories: this much for each after the first, to keep all disks busy.
pub const BATCHES_PER_DISK: u64 = 16 * MIB;
/// The batches in that share.
pub const WRITER_DEPTH: usize = 6;
/// The batches of pairs. Each must have room for the largest pair, so there are fewer.
pub const PAIRS_WRITER_DEPTH: usize = 3;
/// A batch or a window has a handle for every so many of its bytes, and so half its size again.
pub const BYTES_PER_HANDLE: u64 = 32;
/// Compression has a batch of records, and one of encoded segments.
pub const COMPRESSION_BATCHES: u64 = 2;
/// An encoder has a batch of what it makes, and at most as much of pairs.
pub const ENCODER_BATCHES: u64 = 2;
/// Room on disk is reserved at least this far ahead of the writes, so that few calls are made.
pub const RESERVATION: u64 = 64 * MIB;
/// A thread's part of a batch: enough to dwarf the cut and the wake-up that each batch costs.
pub const BATCH_PER_THREAD: u64 = 4 * MIB;
/// A thread's part of a batch, in blocks for the caller. It bounds how far the sort works ahead.
pub const BLOCKS_PER_THREAD: u64 = 4;

/// One read of the input. Eight are in flight, which is most of a chunk.
pub const READ_SHARE: u64 = 24;
/// Records that are decoded are read this many requests at a time...
pub const DECODE_REQUESTS: u64 = 4;
/// ...as far as this share of the room allows.
pub const DECODE_SHARE: u64 = 32;
/// A batch that one thread decodes into is worth waking the thread for at this size...
pub const GOOD_DECODE_BATCH: u64 = 64 * KIB;
/// ...and no longer stays in its cache beyond this.
pub const LARGE_DECODE_BATCH: u64 = 256 * KIB;
/// With so many of them for each thread, the threads end a round at about the same time.
pub const DECODE_BATCHES_PER_THREAD: u64 = 4;
/// So much of what decoding the largest record takes is within what a sort may add beyond its budget.
/// Few inputs have such a record, and the runs of all would be shorter for it.
pub const LARGE_RECORD_ALLOWANCE: u64 = 2 * MIB;
/// A file's pairs are expected to fit in one chunk only if they leave this share of it free.
pub const FORECAST_MARGIN_SHARE: u64 = 8;
/// Beyond this, larger requests are no faster.
pub const LARGE_REQUEST: u64 = 2 * MIB;
/// Below this, the reads of a merge cost a disk more than another pass would.
pub const SMALL_READ: u64 = 32 * KIB;
/// A small budget reads this share at least, so that it still merges dozens of runs.
pub const SMALL_READ_SHARE: u64 = 128;
/// A run's reads: one that is being used, and one on its way.
pub const FEWEST_READS: u64 = 2;
/// More reads of one run in flight gain nothing, even if it alone feeds the merge.
pub const MOST_READS: u64 = 4;

/// A segment. A merge holds two of each run, so they are small beside the budget.
pub const SEGMENT_SHARE: u64 = 2048;
/// If there will be very many runs, each leaves room for this many segments.
pub const SEGMENTS_PER_RUN: u64 = 8;
/// However small the reads are, they cut a run into no more. Its entries are in memory while it is written.
pub const MOST_SEGMENTS_PER_RUN: u64 = 32 << 10;
/// A run is expected to be at least this share, for that purpose.
pub const RUN_SHARE: u64 = 3;
/// Beyond this a segment no longer stays in the cache between its checksum and its use.
pub const LARGE_SEGMENT: u64 = 128 * KIB;
/// The windows of a merge together hold at most this many batches, so that they stay in the cache.
pub const BATCHES_IN_WINDOWS: u64 = 2;
/// What a run in a merge needs beyond its buffers: a page of its index, and its reader.
pub const READER_OVERHEAD: u64 = 5 * KIB;
/// What each run adds to a piece of a round: its slice, its window and its place in a cut.
pub const SLICE_OVERHEAD: u64 = 96;

/// The smallest chunk, batch, segment and read that the plan chooses by itself.
pub const SMALLEST: u64 = 16 * KIB;
/// Writes end at multiples of this even where the backend does not care, so that no two of them
/// share a page.
pub const PAGE: usize = 4096;

/// A chunk that is held, as a share of the room. That much of the room cannot hold records, and
/// smaller chunks would make more runs.
pub const HELD_CHUNK_SHARE: u64 = 16;
/// So many of those stay in memory beside the chunks that are filled and sorted.
pub const SURELY_HELD: u64 = HELD_CHUNK_SHARE - 5;
/// Held runs are spilled together until they free this many times what reading their run takes.
pub const SPILL_GAIN: u64 = 4;
/// Once a stream has filled the room this many times, holding its end saves little.
pub const LONG_STREAM: u64 = 5;
/// The same for pairs, whose short runs cost more to merge.
pub const LONG_STREAM_OF_PAIRS: u64 = 2;
/// Its short runs take at most this share of the fan-in, or they would cost it a pass.
pub const SHORT_RUNS_SHARE: u64 = 3;
/// Input is nearly in order if no record is further from its place than this share.
pub const LATENESS_SHARE: u64 = 20;
/// Held runs leave the merge this share of the room for each thread, if it has a use for it...
pub const MERGE_SHARE: u64 = 20;
/// ...or this share of the bytes that were spilled, which is then 3% more to write.
pub const MERGE_SHARE_OF_SPILL: u64 = 32;
/// A read of this size costs a disk little more than a large one. Held runs and further ranges get
/// only the memory that such reads leave.
pub const GOOD_READ: u64 = 256 * KIB;
/// A range of pairs makes do with this share of that. They take longer to merge, so the disk has time.
pub const PAIRS_READ_SHARE: u64 = 2;
/// The first few ranges gain the most, and make do with this share of what further ones need.
pub const FEW_RANGES_READ_SHARE: u64 = 2;

/// The least work that is worth waking a thread for, which in a large pool takes as long as merging
/// a few hundred KB.
pub const TASK: u64 = 512 * KIB;
/// The same in a pool of few threads, which seldom sleep.
pub const SMALL_TASK: u64 = 64 * KIB;
/// The tasks of a merge that is too short for so many of that size.
pub const SHORT_MERGE_TASKS: u64 = 128;
/// A region of a chunk has this many batches at least.
pub const BATCHES_PER_REGION: u64 = 4;
/// A range has this many segments of each run on average. Its cut reads about four more.
pub const SEGMENTS_PER_RANGE: u64 = 32;
/// The batches of a range: one that is filled, and two that are written.
pub const RANGE_DEPTH: usize = 3;
/// The smallest batch of a range. Smaller writes cost more than a barrier.
pub const RANGE_BATCH: u64 = 512 * KIB;

/// With a limit, this share of a chunk must be left for new records, or sorting it again and again
/// gains too little.
pub const NEW_RECORDS_SHARE: u64 = 5;

/// A key that a comparator has decoded is taken to be at most so many times as large as it was.
pub const DECODED_GROWTH: u64 = 8;

/// The bytes of keys that each of `threads` may keep decoded, in a budget of `memory`.
pub fn decoded_room(memory: u64, threads: usize) -> u64 {
    const SHARE: u64 = 128;
    /// That has a key for each block of the largest chunk.
    const MOST: u64 = 8 * MIB;
    (memory / SHARE / threads.max(1) as u64).clamp(SMALLEST, MOST)
}

/// What the sort holds for each input, beside the copies of its name.
const INPUT_OVERHEAD: u64 = 640;
const COPIES_OF_NAME: u64 = 4;
/// So much of that is within what a sort may add beyond its budget.
const INPUT_ALLOWANCE: u64 = 6 * MIB;

/// What inputs with names of these sizes take from a budget of `memory`. It is known before they
/// are opened, so that too many are refused before they take it.
pub fn input_memory(name_sizes: impl ExactSizeIterator<Item = usize>, memory: u64) -> Result<u64> {
    let count = name_sizes.len();
    let all: u64 = name_sizes.map(|size| INPUT_OVERHEAD + COPIES_OF_NAME * size as u64).sum();
    match all.saturating_sub(INPUT_ALLOWANCE) {
        taken if taken > memory => Err(Error::invalid_option(format!(
            "{count} inputs take {taken} bytes of memory, and the budget is {memory}; raise it, \
             or take them in groups"
        ))),
        taken => Ok(taken),
    }
}
