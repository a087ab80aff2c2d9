//! The plan of decoding one input: its reads, and the batches that threads decode into.

use super::budget::{
    DECODE_BATCHES_PER_THREAD, FEWEST_READS, GOOD_DECODE_BATCH, LARGE_DECODE_BATCH, MOST_READS,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct DecodePlan {
    /// A multiple of the backend's alignment.
    pub read_size: usize,
    /// The reads of a file that are in memory at once.
    pub reads: usize,
    pub batch_size: usize,
    pub batches: usize,
}

impl DecodePlan {
    /// The plan whose reads take about `memory` bytes, and whose batches take as much again.
    pub(super) fn with_reads_of(memory: u64, alignment: u64, threads: usize) -> Self {
        let reads = (memory / GOOD_DECODE_BATCH).clamp(FEWEST_READS, MOST_READS);
        Self::new((memory / reads).next_multiple_of(alignment), reads, memory / 2, threads)
    }

    /// The plan whose batches are full at `batches_size` bytes in all.
    pub(super) fn new(read_size: u64, reads: u64, batches_size: u64, threads: usize) -> Self {
        let most = (threads as u64).saturating_mul(DECODE_BATCHES_PER_THREAD);
        let batches = (batches_size / GOOD_DECODE_BATCH).clamp(1, most);
        Self {
            read_size: read_size as usize,
            reads: reads as usize,
            batch_size: (batches_size / batches).clamp(1, LARGE_DECODE_BATCH) as usize,
            batches: batches as usize,
        }
    }

    /// The memory of the batches. The pair that fills one goes beyond its size.
    pub(super) fn batches_memory(&self) -> u64 {
        2 * (self.batches * self.batch_size) as u64
    }

    /// The memory of the reads and the batches. The largest record and its pair come on top.
    pub(super) fn memory(&self) -> u64 {
        (self.reads * self.read_size) as u64 + self.batches_memory()
    }
}
