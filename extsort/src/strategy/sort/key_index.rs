//! The key+index strategy: sort one `u64` for each record, and leave the records where they are.
//!
//! ```text
//! entry:  | prefix of the key | record number |
//! ```
//!
//! Sorting entries as integers orders by prefix, then by position. Entries whose prefixes tie get
//! new ones, from further along their keys, and are sorted again.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::distribute::{Bucket, DISTRIBUTE_MEMORY, by_levels, distribute};
use super::radix::{LEAF, RADIX_MEMORY, Radix};
use crate::strategy::cpu::{prefetch, vectorised};
use crate::strategy::moves::{Fixed, PREFETCH_AHEAD};
use crate::strategy::prefix::{
    BATCH, Bounds, Prefix, TASK, WORTH_FETCHING, first_difference, word_count,
};
use crate::strategy::{Order, RunStrategy};
use crate::{Layout, Result};

/// Ties this small are settled by comparing their keys.
const FEW: usize = 8;

/// Orders a chunk through an index, so that each record moves once, when it is gathered.
///
/// It needs 16 bytes of scratch for each record.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyIndex;

impl RunStrategy for KeyIndex {
    fn scratch_words(&self, _: usize, records: usize) -> usize {
        records.saturating_mul(2)
    }

    fn thread_memory(&self, _: usize) -> usize {
        DISTRIBUTE_MEMORY + LEAF_MEMORY
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        let index = Index::new(layout, records);
        let (entries, spare) = scratch[..2 * index.len].split_at_mut(index.len);
        if index.len <= LEAF {
            index.sort_small(entries, 0, &mut Leaf::default());
        } else {
            let word = index.number(entries, spare, 0);
            let whole = Bucket { items: cast_slice_mut(entries), spare: cast_slice_mut(spare) };
            by_levels((whole, word), |(bucket, word)| index.sort_large(bucket, word))?;
        }
        Ok(Order::Indexed { mask: index.mask })
    }
}

/// The memory of a [`Leaf`].
pub(super) const LEAF_MEMORY: usize =
    RADIX_MEMORY + LEAF / FEW * 2 * size_of::<(Range<usize>, usize)>();

/// Buffers that one thread reuses from leaf to leaf.
#[derive(Default)]
pub(in crate::strategy) struct Leaf {
    radix: Radix,
    /// Ties to settle, each with the first word in which its keys may differ.
    ties: Vec<(Range<usize>, usize)>,
}

/// The records that entries refer to.
pub(in crate::strategy) struct Index<'a> {
    layout: &'a dyn Layout,
    records: &'a [u8],
    size: usize,
    len: usize,
    /// The bits of an entry that hold the record number.
    pub mask: u64,
}

impl<'a> Index<'a> {
    pub fn new(layout: &'a dyn Layout, records: &'a [u8]) -> Self {
        let size = layout.record_size();
        let len = records.len() / size;
        Self { layout, records, size, len, mask: len.next_power_of_two() as u64 - 1 }
    }

    /// Leaves the prefix only `bits`, as a chunk of 2^(64 - bits) records would.
    #[cfg(test)]
    pub fn with_prefix_bits(self, bits: u32) -> Self {
        Self { mask: u64::MAX >> bits, ..self }
    }

    fn offset(&self, entry: u64) -> usize {
        (entry & self.mask) as usize * self.size
    }

    fn record(&self, entry: u64) -> &[u8] {
        &self.records[self.offset(entry)..][..self.size]
    }

    /// Fills `entries` for all records, whose keys agree before `word`, and sorts them.
    pub fn sort_small(&self, entries: &mut [u64], word: usize, leaf: &mut Leaf) {
        let word = self.number(entries, leaf.radix.spare(self.len), word);
        self.sort_leaf(entries, word, leaf);
    }

    /// Fills `entries` for all records. Returns as [`pack`](Self::pack) does.
    fn number(&self, entries: &mut [u64], spare: &mut [u64], word: usize) -> usize {
        let load = |start: usize, word, out: &mut [u64]| {
            self.layout.key_words(
                &self.records[start * self.size..][..out.len() * self.size],
                word,
                out,
            );
        };
        let first = self.load_words(spare, word, &load);
        let Some((word, width)) = first.and_then(|first| self.narrow(spare, first)) else {
            return self.pack(entries, spare, first, |position, _| position as u64);
        };
        let Some((word, second)) = self.load_words(entries, word + 1, &load) else {
            self.pack(entries, spare, first, |position, _| position as u64);
            return word_count(self.layout);
        };
        let rest = |position, word| second.of(word) >> width & !self.mask | position as u64;
        self.pack(entries, spare, first, rest);
        second.next_word(self.layout, word, self.mask.leading_zeros() - width)
    }

    /// The word, and the bits that its prefixes take, if they leave room for a second word.
    fn narrow(&self, words: &[u64], (word, prefix): (usize, Prefix)) -> Option<(usize, u32)> {
        let room = self.mask.leading_zeros().checked_sub(WORTH_FETCHING)?;
        let fitting = |words| Some(prefix.width_of(words)).filter(|&width| width <= room);
        if word + 1 == word_count(self.layout) {
            return None;
        }
        // The first few words rule out most keys.
        fitting(&words[..BATCH.min(words.len())])?;
        Some((word, fitting(words)?))
    }

    /// Gives tied entries the next prefix. Returns as [`pack`](Self::pack) does.
    fn repack(&self, entries: &mut [u64], spare: &mut [u64], word: usize) -> usize {
        let load = |start: usize, word, out: &mut [u64]| {
            for (at, out) in (start..).zip(out) {
                entries
                    .get(at + PREFETCH_AHEAD)
                    .inspect(|&&e| prefetch(self.records, self.offset(e)));
                *out = self.layout.key_word(self.record(entries[at]), word);
            }
        };
        let loaded = self.load_words(spare, word, &load);
        self.pack(entries, spare, loaded, |_, entry| entry & self.mask)
    }

    /// Fills `words` with the first word from `from` on that differs. Returns it and its prefix.
    fn load_words(
        &self,
        words: &mut [u64],
        from: usize,
        load: &(impl Fn(usize, usize, &mut [u64]) + Sync),
    ) -> Option<(usize, Prefix)> {
        let word = first_difference(self.layout, words.len(), from, load)?;
        let task = |(i, words): (usize, &mut [u64])| {
            load(i * TASK, word, words);
            Bounds::of(words)
        };
        let bounds = match words.len() {
            ..=TASK => task((0, words)),
            _ => words
                .par_chunks_mut(TASK)
                .enumerate()
                .map(task)
                .reduce(|| Bounds::EMPTY, Bounds::join),
        };
        Some((word, bounds.prefix()?))
    }

    /// Makes entries from the prefixes of `words`, and the lower bits that `rest(position, old entry)`
    /// gives. Returns the first word in which keys may differ where those prefixes tie.
    fn pack(
        &self,
        entries: &mut [u64],
        words: &[u64],
        prefix: Option<(usize, Prefix)>,
        rest: impl Fn(usize, u64) -> u64 + Sync,
    ) -> usize {
        let task = |(i, entries): (usize, &mut [u64])| {
            let (start, mask) = (i * TASK, self.mask);
            let slots = entries.iter_mut().zip(&words[start..]).enumerate();
            vectorised(
                #[inline(always)]
                || match prefix {
                    Some((_, prefix)) => slots.for_each(|(at, (entry, &word))| {
                        *entry = prefix.of(word) & !mask | rest(start + at, *entry);
                    }),
                    None => slots.for_each(|(at, (entry, _))| *entry = rest(start + at, *entry)),
                },
            );
        };
        match entries.len() {
            ..=TASK => task((0, entries)),
            _ => entries.par_chunks_mut(TASK).enumerate().for_each(task),
        }
        match prefix {
            Some((word, prefix)) => prefix.next_word(self.layout, word, self.mask.leading_zeros()),
            None => word_count(self.layout),
        }
    }

    /// Takes one step with more entries than a leaf has. Returns what is left to do.
    fn sort_large<'b>(&self, bucket: Bucket<'b>, word: usize) -> Result<Vec<(Bucket<'b>, usize)>> {
        let entries: &[u64] = cast_slice(bucket.items);
        let Bounds { min, max } =
            entries.par_chunks(TASK).map(Bounds::of).reduce(|| Bounds::EMPTY, Bounds::join);
        let top = !self.mask;
        let Some(prefix) = (Bounds { min: min & top, max: max & top }).prefix() else {
            if word == word_count(self.layout) {
                return Ok(Vec::new());
            }
            let word =
                self.repack(cast_slice_mut(bucket.items), cast_slice_mut(bucket.spare), word);
            return Ok(vec![(bucket, word)]);
        };
        let prefixes = |entries: &[u8], out: &mut [u64]| {
            let entries: &[u64] = cast_slice(entries);
            out.iter_mut().zip(entries).for_each(|(out, entry)| *out = prefix.of(entry & top));
        };
        let sort_leaf = |leaf: &mut Leaf, entries: &mut [u8]| {
            self.sort_leaf(cast_slice_mut(entries), word, leaf)
        };
        let large = distribute(bucket, Fixed::<8>, LEAF, prefixes, sort_leaf)?;
        Ok(large.into_iter().map(|bucket| (bucket, word)).collect())
    }

    /// Sorts entries whose keys, where their prefixes tie, may differ from `word` on.
    fn sort_leaf(&self, entries: &mut [u64], word: usize, leaf: &mut Leaf) {
        self.sort_prefixes(entries, 0, word, leaf);
        while let Some((tie, word)) = leaf.ties.pop() {
            let word = self.repack(&mut entries[tie.clone()], leaf.radix.spare(tie.len()), word);
            self.sort_prefixes(&mut entries[tie.clone()], tie.start, word, leaf);
        }
    }

    /// Sorts `entries`, which are at `start` in their leaf, settles small ties and notes the others.
    fn sort_prefixes(&self, entries: &mut [u64], mut start: usize, word: usize, leaf: &mut Leaf) {
        leaf.radix.sort(entries);
        if word == word_count(self.layout) {
            return;
        }
        let ties = |a: &u64, b: &u64| a ^ b <= self.mask;
        let pairs = || entries.iter().zip(entries.get(1..).unwrap_or_default());
        // No early exit, so that it vectorises: most leaves have no tie.
        if !vectorised(
            #[inline(always)]
            || pairs().fold(false, |found, (a, b)| found | ties(a, b)),
        ) {
            return;
        }
        for (&a, &b) in pairs().filter(|(a, b)| ties(a, b)) {
            prefetch(self.records, self.offset(a));
            prefetch(self.records, self.offset(b));
        }
        for tie in entries.chunk_by_mut(ties) {
            match tie.len() {
                1 => {}
                ..=FEW => self.insertion_sort(tie, word),
                len => leaf.ties.push((start..start + len, word)),
            }
            start += tie.len();
        }
    }

    /// Sorts a few entries whose keys agree before `word`, which is fetched once and settles most.
    fn insertion_sort(&self, entries: &mut [u64], word: usize) {
        let is_last = word + 1 == word_count(self.layout);
        let mut words = [0; FEW];
        for end in 0..entries.len() {
            let (entry, record) = (entries[end], self.record(entries[end]));
            let own = self.layout.key_word(record, word);
            let rest_is_after = |other| self.layout.compare(self.record(other), record).is_gt();
            let mut place = end;
            while let Some(before) = place.checked_sub(1)
                && (words[before] > own
                    || words[before] == own && !is_last && rest_is_after(entries[before]))
            {
                (words[place], entries[place]) = (words[before], entries[before]);
                place = before;
            }
            (words[place], entries[place]) = (own, entry);
        }
    }
}
