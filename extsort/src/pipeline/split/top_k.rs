//! A small limit: only the best records so far are kept, and nothing is spilled.
//!
//! A chunk starts with the best, in order. They came first in the input, so a sort keeps them ahead
//! of their equals. New records that cannot beat the last of them are dropped without being sorted.

use std::cmp::Ordering;

use super::Split;
use super::chunk::Chunk;
use super::gather::SortedChunk;
use crate::Result;
use crate::io::Block;
use crate::pipeline::spec::Spec;

/// The key words that are fetched at once.
const WORDS: usize = 256;
/// A chunk is sorted once less than this share of its room for new records is free.
const FREE_SHARE: usize = 4;

#[derive(Default)]
pub struct TopK {
    /// The bytes of the best records.
    best: usize,
    /// The bytes of those, and of the new records that have passed the filter.
    filtered: usize,
}

impl TopK {
    /// Takes a full chunk, and returns one with room. `index` is the run strategy's scratch.
    pub fn take(&mut self, split: &Split, mut chunk: Chunk, index: &mut Block) -> Result<Chunk> {
        self.filter(split, &mut chunk)?;
        if chunk.spare().len() > (chunk.capacity() - self.best) / FREE_SHARE {
            return Ok(chunk);
        }
        let sorted = SortedChunk::new(split, chunk, std::mem::take(index))?;
        let mut best = Chunk::new(split, split.plan.chunk_size)?;
        let mut records = sorted.reduced()?;
        while let size @ 1.. = records.fill(best.spare(), u64::MAX)?.size() {
            best.extend(size);
        }
        drop(records);
        (_, *index) = sorted.into_parts();
        self.best = best.records().len();
        self.filtered = self.best;
        Ok(best)
    }

    /// Drops the new records that are beyond the limit already, once the best have reached it.
    fn filter(&mut self, split: &Split, chunk: &mut Chunk) -> Result<()> {
        let spec = &split.spec;
        if self.best == 0 || Some(spec.amount_in(self.best).records) != spec.limit {
            return Ok(());
        }
        let kept = split.runtime.in_pool(|| {
            chunk.validate(spec)?;
            let (old, new) = chunk.records_mut().split_at_mut(self.filtered);
            let last = &old[self.best - spec.record_size..self.best];
            Ok(spec.shrink(new, |piece| keep_better(spec, last, piece)))
        })?;
        self.filtered += kept;
        chunk.truncate(self.filtered);
        Ok(())
    }
}

/// Moves the `records` that come before `last` to the front, and returns their size. A fold needs
/// the equals of `last` too.
fn keep_better(spec: &Spec, last: &[u8], records: &mut [u8]) -> usize {
    let layout = &*spec.layout;
    let size = spec.record_size;
    let last_word = layout.key_word(last, 0);
    let mut words = [0; WORDS];
    let mut kept = 0;
    for start in (0..records.len()).step_by(WORDS * size) {
        let words = &mut words[..WORDS.min((records.len() - start) / size)];
        layout.key_words(&records[start..][..words.len() * size], 0, words);
        for (at, word) in (start..).step_by(size).zip(words.iter()) {
            let order =
                word.cmp(&last_word).then_with(|| layout.compare(&records[at..][..size], last));
            if order == Ordering::Less || order == Ordering::Equal && spec.fold.is_some() {
                records.copy_within(at..at + size, kept);
                kept += size;
            }
        }
    }
    kept
}
