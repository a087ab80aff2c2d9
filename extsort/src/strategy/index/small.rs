//! Sorts an index that fits in the cache, on one thread.

use std::ops::Range;

use super::{Index, Resume};
use crate::Layout;
use crate::strategy::buffer::Buffer;
use crate::strategy::cpu::vectorised;
use crate::strategy::leaf::{self, Leaf, Upcoming};
use crate::strategy::moves::{CACHED, PREFETCH_AHEAD, gather};
use crate::strategy::prefix::Bounds;

/// Ties this small are settled by comparing their keys.
const FEW: usize = 8;

/// Entries that are yet to be sorted, and the first word in which their keys may differ.
struct Tie {
    range: Range<u16>,
    word: u32,
}

/// Sorts up to a leaf of entries, and keeps its buffers from one to the next.
#[derive(Default)]
pub(in crate::strategy) struct IndexLeaf {
    leaf: Leaf,
    spare: Buffer,
    ties: Vec<Tie>,
}

impl IndexLeaf {
    /// The bytes that it allocates for each entry. The list of ties takes under 2.
    pub const MEMORY_PER_ENTRY: usize = leaf::MEMORY_PER_VALUE + size_of::<u64>() + 2;

    /// Sorts `entries`, whose record numbers rise and whose keys agree before `word`.
    pub fn sort(&mut self, index: &Index<'_>, entries: &mut [u64], word: usize) {
        self.sort_once(index, entries, 0, word);
        while let Some(Tie { range, word }) = self.ties.pop() {
            let tie = &mut entries[range.start.into()..range.end.into()];
            self.sort_once(index, tie, range.start, word as usize);
        }
    }

    /// Sorts on one prefix, settles small ties and notes the others. `entries` are at `start`.
    fn sort_once(&mut self, index: &Index<'_>, entries: &mut [u64], mut start: u16, word: usize) {
        if entries.len() <= FEW {
            return insertion_sort(index, entries, word);
        }
        let spare = self.spare.take(entries.len());
        let Some(resume) = renew_prefixes(index, entries, spare, word) else { return };
        if !leaf::is_sorted(entries) {
            spare.copy_from_slice(entries);
            self.leaf.sort(spare, entries);
        }
        if index.is_final(resume) || !index.prefetch_ties(entries) {
            return;
        }
        for tie in entries.chunk_by_mut(|&a, &b| index.tie(a, b)) {
            let range = start..start + tie.len() as u16;
            start = range.end;
            if tie.len() == 1 {
                continue;
            }
            match index.resume_word(resume, tie[0]) {
                word if tie.len() <= FEW => insertion_sort(index, tie, word),
                word if word < index.words => self.ties.push(Tie { range, word: word as u32 }),
                _ => {}
            }
        }
    }
}

impl Index<'_> {
    /// Asks for the records of the first ties among sorted entries. Returns whether there are any.
    pub fn prefetch_ties(&self, entries: &[u64]) -> bool {
        /// More would push the first out of the cache again.
        const MOST: usize = 1024;
        let pairs = || entries.iter().zip(entries.get(1..).unwrap_or_default());
        // No early exit, so that it vectorises: most leaves have no tie.
        let has_ties =
            vectorised!(|| pairs().fold(false, |found, (&a, &b)| found | self.tie(a, b)));
        if has_ties && self.records.len() > CACHED {
            for (&a, &b) in pairs().filter(|&(&a, &b)| self.tie(a, b)).take(MOST) {
                self.prefetch(a, 0);
                self.prefetch(b, 0);
            }
        }
        has_ties
    }

    /// Where ties are many, the entries a little further on are in ties too. Asks for as many of
    /// their records as a tie of `len`, which `later` follows, is about to use up.
    pub fn prefetch_after_tie(&self, later: &[u64], len: usize, word: usize) {
        let ahead = later.iter().take(PREFETCH_AHEAD).skip(PREFETCH_AHEAD.saturating_sub(len));
        for &entry in ahead {
            self.prefetch(entry, word);
        }
    }
}

/// Gives `entries` prefixes from `word` on. Returns `None` if their keys are all equal.
fn renew_prefixes(
    index: &Index<'_>,
    entries: &mut [u64],
    words: &mut [u64],
    from: usize,
) -> Option<Resume> {
    for word in from..index.words {
        index.load(entries, word, words);
        let bounds = Bounds::of(words);
        // The last prefix may have stopped short of the end of this word, so its tie says little.
        if word == from && bounds.are_equal() {
            continue;
        }
        if index.pivot_pays(entries, word, words) {
            let pivot = index.pivot(entries, word);
            index.rank(entries, words, &pivot);
            return Some(Resume::Ranked);
        }
        let Some(prefix) = bounds.prefix() else { continue };
        index.pack(entries, words, prefix, 0);
        let width = prefix.width_for(bounds);
        if !index.has_room_after(word, width) {
            return Some(index.resume_after(word, bounds, prefix, 0));
        }
        index.load(entries, word + 1, words);
        let bounds = Bounds::of(words);
        let Some(prefix) = bounds.prefix() else { return Some(Resume::At(word + 2)) };
        index.pack(entries, words, prefix, width);
        return Some(index.resume_after(word + 1, bounds, prefix, width));
    }
    None
}

/// Sorts a few entries whose keys agree before `word`, which is fetched once and settles most.
fn insertion_sort(index: &Index<'_>, entries: &mut [u64], word: usize) {
    if word == index.words || entries.len() < 2 {
        return;
    }
    let is_last = word + 1 == index.words;
    let mut values = [0; FEW];
    for end in 0..entries.len() {
        let entry = entries[end];
        let record = index.record(entry);
        let value = index.layout.key_word(record, word);
        let rest_is_after = |other| index.layout.compare(index.record(other), record).is_gt();
        let mut place = end;
        while let Some(before) = place.checked_sub(1)
            && (values[before] > value
                || values[before] == value && !is_last && rest_is_after(entries[before]))
        {
            values[place] = values[before];
            entries[place] = entries[before];
            place = before;
        }
        values[place] = value;
        entries[place] = entry;
    }
}

/// Sorts up to a leaf of records. Within the cache an index is cheap, and it keeps the sort stable.
#[derive(Default)]
pub(in crate::strategy) struct RecordLeaf {
    leaf: IndexLeaf,
    entries: Buffer,
}

impl RecordLeaf {
    /// The bytes that it allocates for each record.
    pub const MEMORY_PER_RECORD: usize = IndexLeaf::MEMORY_PER_ENTRY + size_of::<u64>();

    /// Has the next sort prefetch `upcoming`.
    pub fn announce(&mut self, upcoming: Upcoming) {
        self.leaf.leaf.announce(upcoming);
    }

    /// Fills `to` with the records of `from` in order. Their keys agree before `word`.
    pub fn sort(&mut self, layout: &dyn Layout, from: &[u8], to: &mut [u8], word: usize) {
        let index = Index::new(layout, from);
        let entries = self.entries.take(from.len() / index.size);
        number(entries, 0);
        self.leaf.sort(&index, entries, word);
        gather(from, index.size, entries, index.mask, to);
    }
}

/// Makes entries with no prefix, for the records from number `first` on.
pub(in crate::strategy) fn number(entries: &mut [u64], first: usize) {
    vectorised!(|| {
        for (i, entry) in entries.iter_mut().enumerate() {
            *entry = (first + i) as u64;
        }
    });
}
