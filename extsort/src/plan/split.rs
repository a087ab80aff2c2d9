//! The plan of the split: how large its chunks are.

use super::budget::{NEW_RECORDS_SHARE, SMALLEST};
use super::{Chosen, Request, Shares, largest};
use crate::io::slack;
use crate::strategy::RunStrategy;

#[derive(Clone)]
pub struct SplitPlan {
    pub strategy: Chosen<dyn RunStrategy>,
    pub threads: usize,
    /// The bytes of records in all inputs, if that is known before they are read.
    pub input_size: Option<u64>,
    /// The first chunk. An input that ends within it is never spilled.
    pub first_chunk_size: usize,
    /// Every later chunk. There are two, so that one fills while the other is spilled.
    pub chunk_size: usize,
    /// What a chunk needs beyond its records, for aligned reads.
    pub chunk_slack: usize,
    /// Whether the limit is so small that the best records so far stay in memory.
    pub keeps_best: bool,
    /// The size of a read of the input.
    pub read_size: usize,
}

impl SplitPlan {
    pub(super) fn new(request: &Request<'_>, shares: &Shares) -> Option<Self> {
        let record_size = request.record_size as u64;
        let chunk_slack = 2 * slack(request.backend.alignment());
        // Whether this many chunks of `len` records fit, with the scratch to sort one.
        let fit = |chunks: u64, len: u64| {
            let chunk = len.saturating_mul(record_size).saturating_add(chunk_slack as u64);
            shares.room.checked_sub(chunk.saturating_mul(chunks)).is_some_and(|left| {
                let words = request.run_strategy.scratch_words(request.record_size, len as usize);
                words as u64 <= left / size_of::<u64>() as u64
            })
        };
        let largest_chunk = |chunks| match request.tuning.chunk_size {
            Some(bytes) => request.whole_records(bytes),
            None => {
                request.whole_records((largest(|len| fit(chunks, len)) * record_size).max(SMALLEST))
            }
        };
        let chunk_size = largest_chunk(2);
        let chunk_len = chunk_size / record_size;
        if !fit(2, chunk_len) {
            return None;
        }
        let best_len = chunk_len - chunk_len / NEW_RECORDS_SHARE;
        let keeps_best = request.early_limit.is_some_and(|limit| limit < best_len);
        let first_chunk_size = match request.input_size {
            Some(size) if size <= largest_chunk(1) => size.max(record_size),
            None if !keeps_best => largest_chunk(1),
            _ => chunk_size,
        };
        Some(Self {
            strategy: request.run_strategy.clone(),
            threads: shares.split_threads,
            input_size: request.input_size,
            first_chunk_size: first_chunk_size as usize,
            chunk_size: chunk_size as usize,
            chunk_slack,
            keeps_best,
            read_size: usize::try_from(shares.read_size).ok()?,
        })
    }

    /// Whether records may go to scratch.
    pub fn spills(&self) -> bool {
        let fits = self.input_size.is_some_and(|size| size <= self.first_chunk_size as u64);
        !self.keeps_best && !fits
    }
}
