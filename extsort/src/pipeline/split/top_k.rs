//! A small limit: only the best records so far are kept, and nothing is spilled.
//!
//! A chunk starts with the best, in order. They came first in the input, so a sort keeps them ahead
//! of their equals. New records that cannot beat the last of them are dropped without being sorted.

use std::cmp::Ordering;

use super::Split;
use super::chunk::Chunk;
use super::sorted::SortedChunk;
use crate::Result;
use crate::amount::Amount;
use crate::io::Block;
use crate::pairs::Pair;
use crate::pipeline::spec::Spec;

/// The key words that are fetched at once.
const WORDS: usize = 256;
/// A chunk is sorted once less than this share of its room for new records is free.
const FREE_SHARE: usize = 4;

#[derive(Default)]
pub struct TopK {
    best: Amount,
    /// Where the last of the best starts.
    last: usize,
    /// The bytes of the best, and of the new records that have passed the filter.
    filtered: usize,
}

/// What is left of a full chunk.
pub enum Kept {
    /// A chunk with the best records, and room for more.
    Best(Chunk),
    /// The best pairs turn out to leave too little room.
    TooLarge(Box<SortedChunk>),
}

impl TopK {
    /// Takes a full chunk. `workspace` is the run strategy's.
    pub fn take(&mut self, split: &Split, mut chunk: Chunk, workspace: &mut Block) -> Result<Kept> {
        self.filter(split, &mut chunk)?;
        let plan = &split.plan;
        let free = chunk.capacity() as u64 - plan.in_chunk(chunk.amount(&split.spec));
        let for_new = chunk.capacity() as u64 - plan.in_chunk(self.best);
        if free > for_new / FREE_SHARE as u64 && free >= plan.smallest_chunk {
            return Ok(Kept::Best(chunk));
        }
        let mut sorted = SortedChunk::new(split, chunk, std::mem::take(workspace), None)?;
        let Some(best) = best_of(split, &mut sorted)? else {
            return Ok(Kept::TooLarge(Box::new(sorted)));
        };
        (_, *workspace) = sorted.into_parts();
        self.best = best.amount(&split.spec);
        self.filtered = self.best.size();
        if !self.best.is_empty() {
            self.last = self.filtered - split.spec.last_record(best.records()).len();
        }
        Ok(Kept::Best(best))
    }

    /// Drops the new records that are beyond the limit already, once the best have reached it.
    fn filter(&mut self, split: &Split, chunk: &mut Chunk) -> Result<()> {
        let spec = &split.spec;
        if self.best.is_empty() || Some(self.best.records) != spec.limit {
            return Ok(());
        }
        let last = self.last..self.best.size();
        split.runtime.in_pool(|| {
            chunk.validate(spec)?;
            chunk.retain_new(spec, self.filtered, |old, new| match spec.pairs {
                Some(_) => keep_better_pairs(spec, &old[last.clone()], new),
                None => spec.amount_in(keep_better(spec, &old[last.clone()], new)),
            });
            Ok(())
        })?;
        self.filtered = chunk.records().len();
        Ok(())
    }
}

/// A new chunk with the result of `sorted`, unless that takes too much of it.
fn best_of(split: &Split, sorted: &mut SortedChunk) -> Result<Option<Chunk>> {
    let mut best = Chunk::new(split, split.plan.chunk_size)?;
    let mut records = split.reducer.reduce(sorted.sequence(), &split.runtime)?;
    if split.spec.pairs.is_none() {
        while let size @ 1.. = records.fill(best.spare(), u64::MAX)?.size() {
            best.extend(size);
        }
        return Ok(Some(best));
    }
    let mut batch = Block::new(split.write.batch_for(records.most().bytes))?;
    let mut all = Amount::default();
    loop {
        let filled = records.fill(&mut batch, u64::MAX)?;
        all += filled;
        if split.plan.in_chunk(all) > split.plan.room_for_best() {
            return Ok(None);
        } else if filled.is_empty() {
            best.end_piece();
            return Ok(Some(best));
        }
        best.push_pairs(filled, |out| out.copy_from_slice(&batch[..filled.size()]));
    }
}

/// Whether a new record may be in the result, given its `order` against the last of the best. A fold
/// needs the equals of that too.
fn may_count(spec: &Spec, order: Ordering) -> bool {
    order == Ordering::Less || order == Ordering::Equal && spec.folds()
}

/// Moves the `records` that may count to the front, and returns their size.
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
            if may_count(spec, order) {
                records.copy_within(at..at + size, kept);
                kept += size;
            }
        }
    }
    kept
}

/// The same for pairs.
fn keep_better_pairs(spec: &Spec, last: &[u8], pairs: &mut [u8]) -> Amount {
    let mut kept = Amount::default();
    let mut at = 0;
    while at < pairs.len() {
        let size = Pair::size_of_first(&pairs[at..]);
        if may_count(spec, spec.compare(&pairs[at..], last)) {
            pairs.copy_within(at..at + size, kept.size());
            kept += Amount::one(size);
        }
        at += size;
    }
    kept
}
