//! An index: one `u64` for each record, which is sorted in the record's place.
//!
//! ```text
//! entry:  | prefix of the key | record number |
//! ```
//!
//! Sorting entries as integers orders by prefix, then by position. Entries whose prefixes tie get
//! new ones, from further along their keys, and are sorted again. Where a word has few values, as a
//! key's first fields often do, the next word fills the rest of the prefix. Where a long key mostly
//! ties, the prefix is its rank against a [pivot](super::pivot).

mod small;

pub(super) use small::{IndexLeaf, RecordLeaf, number};

use super::cpu::{prefetch, vectorised};
use super::moves::{PREFETCH_AHEAD, gather};
use super::pivot::{self, Pivot};
use super::prefix::{Bounds, Prefix, WORTH_FETCHING, word_count};
use crate::Layout;

/// Scattered records of up to this size are copied side by side, so that the layout can give their
/// words in bulk. For larger ones a call for each costs less than the copy.
const WORTH_COPYING: usize = 64;

/// The bytes of records that are so copied at once.
const COPIED: usize = 4096;

/// The records that entries refer to.
pub(super) struct Index<'a> {
    pub layout: &'a dyn Layout,
    records: &'a [u8],
    size: usize,
    /// The words in a key.
    pub words: usize,
    /// The bits of an entry that hold the record number.
    pub mask: u64,
}

/// The first word in which the keys of entries with equal prefixes may differ.
#[derive(Clone, Copy)]
pub(super) enum Resume {
    At(usize),
    /// After `word`. But a prefix whose `field` is one of `overflows` was also given to words
    /// outside the bounds that were guessed for it, and resumes at `word`.
    After {
        word: usize,
        field: u64,
        overflows: [Option<u64>; 2],
    },
    /// The prefix is a rank against a pivot.
    Ranked,
}

impl<'a> Index<'a> {
    pub fn new(layout: &'a dyn Layout, records: &'a [u8]) -> Self {
        let size = layout.record_size();
        let mask = (records.len() / size).next_power_of_two() as u64 - 1;
        Self { layout, records, size, words: word_count(layout), mask }
    }

    /// Leaves the prefix only `bits`, as a chunk of 2^(64 - bits) records would.
    #[cfg(test)]
    pub fn with_prefix_bits(self, bits: u32) -> Self {
        Self { mask: u64::MAX >> bits, ..self }
    }

    pub fn prefix_bits(&self) -> u32 {
        self.mask.leading_zeros()
    }

    #[inline(always)]
    pub fn tie(&self, a: u64, b: u64) -> bool {
        a ^ b <= self.mask
    }

    #[inline(always)]
    fn offset(&self, entry: u64) -> usize {
        (entry & self.mask) as usize * self.size
    }

    #[inline(always)]
    pub fn record(&self, entry: u64) -> &'a [u8] {
        &self.records[self.offset(entry)..][..self.size]
    }

    #[inline(always)]
    fn prefetch(&self, entry: u64, word: usize) {
        // Most layouts have a key's words in order, from near the start of the record.
        let guess = if 8 * word < self.size { 8 * word } else { 0 };
        prefetch(self.records.as_ptr().wrapping_add(self.offset(entry) + guess));
    }

    /// Fills `out` with `word` of the first `out.len()` entries, whose record numbers rise. Later
    /// entries are prefetched.
    pub fn load(&self, entries: &[u64], word: usize, out: &mut [u64]) {
        let Some(last) = out.len().checked_sub(1) else { return };
        let start = self.offset(entries[0]);
        let are_adjacent = self.offset(entries[last]) == start + last * self.size;
        if are_adjacent {
            self.layout.key_words(&self.records[start..][..out.len() * self.size], word, out);
        } else if self.size <= WORTH_COPYING {
            let mut copies = [0; COPIED];
            let len = COPIED / self.size;
            for (i, out) in out.chunks_mut(len).enumerate() {
                let copies = &mut copies[..out.len() * self.size];
                gather(self.records, self.size, &entries[i * len..], self.mask, copies);
                self.layout.key_words(copies, word, out);
            }
        } else {
            for (i, out) in out.iter_mut().enumerate() {
                if let Some(&ahead) = entries.get(i + PREFETCH_AHEAD) {
                    self.prefetch(ahead, word);
                }
                *out = self.layout.key_word(self.record(entries[i]), word);
            }
        }
    }

    /// The bits of an entry that are left for a prefix, below the top `used`.
    pub fn field(&self, used: u32) -> u64 {
        u64::MAX >> used & !self.mask
    }

    /// Whether a prefix of `width` bits from `word` leaves room for the next word.
    pub fn has_room_after(&self, word: usize, width: u32) -> bool {
        word + 1 < self.words && width + WORTH_FETCHING <= self.prefix_bits()
    }

    /// Puts the prefixes of `words` into `entries`, below their top `used` bits.
    pub fn pack(&self, entries: &mut [u64], words: &[u64], prefix: Prefix, used: u32) {
        let field = self.field(used);
        vectorised!(|| {
            for (entry, &word) in entries.iter_mut().zip(words) {
                *entry = *entry & !field | prefix.of_any(word) >> used & field;
            }
        });
    }

    /// Where to resume after [`pack`](Self::pack) has taken `word`, which had these `bounds`.
    pub fn resume_after(&self, word: usize, bounds: Bounds, prefix: Prefix, used: u32) -> Resume {
        if used + prefix.width_for(bounds) > self.prefix_bits() {
            return Resume::At(word);
        }
        let field = self.field(used);
        let overflow =
            |bound| (!prefix.covers(bound)).then(|| prefix.of_any(bound) >> used & field);
        Resume::After { word, field, overflows: [overflow(bounds.min), overflow(bounds.max)] }
    }

    /// The first word in which the keys of the entries that tie with `entry` may differ.
    #[inline]
    pub fn resume_word(&self, resume: Resume, entry: u64) -> usize {
        match resume {
            Resume::At(word) => word,
            Resume::After { word, field, overflows } => {
                word + usize::from(!overflows.contains(&Some(entry & field)))
            }
            Resume::Ranked => pivot::word_of_rank(entry >> self.mask.count_ones(), self.words),
        }
    }

    /// Whether equal prefixes mean equal keys.
    pub fn is_final(&self, resume: Resume) -> bool {
        match resume {
            Resume::At(word) => word == self.words,
            Resume::After { word, overflows, .. } => {
                word + 1 == self.words && overflows == [None; 2]
            }
            Resume::Ranked => false,
        }
    }

    /// [`pivot::pays`] for `entries`.
    pub fn pivot_pays(&self, entries: &[u64], word: usize, values: &[u64]) -> bool {
        pivot::pays(self.layout, word, values, entries.len(), |i| self.record(entries[i]))
    }

    /// A pivot among `entries`, which agree before `word`, and its record's number.
    pub fn pivot(&self, entries: &[u64], word: usize) -> (Pivot<'a>, u64) {
        let position = pivot::choose(self.layout, entries.len(), word, |i| self.record(entries[i]));
        let entry = entries[position];
        (Pivot::new(self.layout, self.record(entry), word), entry & self.mask)
    }

    /// Makes their ranks the prefixes of `entries`. `values` has the word that the pivot starts at.
    pub fn rank(&self, entries: &mut [u64], values: &[u64], (pivot, own): &(Pivot<'_>, u64)) {
        for (entry, &value) in entries.iter_mut().zip(values) {
            let number = *entry & self.mask;
            // The pivot equals itself whatever the layout says, so every step settles a record.
            let rank = match number == *own {
                true => self.words as u64,
                false => pivot.rank(self.record(number), value),
            };
            *entry = rank << self.mask.count_ones() | number;
        }
    }
}
