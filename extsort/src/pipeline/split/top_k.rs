//! A small limit: only the best records so far are kept, and nothing is spilled.

use super::Split;
use super::chunk::Chunk;
use super::gather::SortedChunk;
use crate::Result;

/// Starts a new chunk with the records of `sorted` that are within the limit. They came first in
/// the input, so the next sort keeps them ahead of their equals.
pub fn keep_best(split: &Split, sorted: &SortedChunk) -> Result<Chunk> {
    let mut best = Chunk::new(split, split.plan.chunk_size)?;
    let mut records = sorted.reduced();
    loop {
        match records.fill(best.spare(), u64::MAX)?.size() {
            0 => return Ok(best),
            size => best.extend(size),
        }
    }
}
