//! Key prefixes: the first bits in which some records differ.
//!
//! Real keys share their start: timestamps, small integers in wide fields, text. So a prefix is
//! taken from the first word that differs, less its minimum, shifted up until the top bit counts.

use super::cpu::vectorised;
use crate::Layout;

/// The words fetched from a layout at once: enough to hide the call, and few enough for the stack.
pub(super) const BATCH: usize = 256;

/// Room for fewer bits of a second word is not worth fetching it.
pub(super) const WORTH_FETCHING: u32 = 8;

pub(super) fn word_count(layout: &dyn Layout) -> usize {
    layout.key_size().div_ceil(8)
}

/// The smallest and the largest of some words, and the bits in which they differ.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub min: u64,
    pub max: u64,
    set_in_any: u64,
    set_in_all: u64,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: u64::MAX, max: 0, set_in_any: 0, set_in_all: u64::MAX };

    pub fn of(words: &[u64]) -> Self {
        vectorised!(|| words.iter().fold(Self::EMPTY, |bounds, &word| bounds.with(word)))
    }

    #[inline(always)]
    pub fn with(self, word: u64) -> Self {
        self.join(Self { min: word, max: word, set_in_any: word, set_in_all: word })
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            set_in_any: self.set_in_any | other.set_in_any,
            set_in_all: self.set_in_all & other.set_in_all,
        }
    }

    pub fn are_equal(self) -> bool {
        self.min == self.max
    }

    /// The number of lowest bits that are the same in all the words.
    pub fn constant_low_bits(self) -> u32 {
        (self.set_in_any ^ self.set_in_all).trailing_zeros()
    }

    /// `None` if the words are all equal.
    pub fn prefix(self) -> Option<Prefix> {
        (self.min < self.max).then(|| Prefix::between(self.min, self.max))
    }
}

/// Spreads the words within some bounds over the whole of a `u64`, in the same order.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    min: u64,
    max: u64,
    shift: u32,
}

impl Prefix {
    /// For words whose bounds are not known.
    pub const WHOLE: Self = Self { min: 0, max: u64::MAX, shift: 0 };

    /// `min` is less than `max`.
    fn between(min: u64, max: u64) -> Self {
        Self { min, max, shift: (max - min).leading_zeros() }
    }

    /// For words of which `sample` has seen only some. It reaches `margin` further on both sides,
    /// and at least one, so that a word outside the sample never ties with all inside it.
    pub fn around(sample: Bounds, margin: u64) -> Self {
        let margin = margin.max(1);
        Self::between(sample.min.saturating_sub(margin), sample.max.saturating_add(margin))
    }

    /// The top bits of a prefix that can be set.
    pub fn width(self) -> u32 {
        64 - self.shift
    }

    /// The top bits that tell the prefixes of some words apart: fewer, if their lowest are all alike.
    pub fn width_for(self, words: Bounds) -> u32 {
        self.width().saturating_sub(words.constant_low_bits())
    }

    /// The prefix of a word within the bounds.
    #[inline(always)]
    pub fn of(self, word: u64) -> u64 {
        word.wrapping_sub(self.min) << self.shift
    }

    /// The prefix of any word. One outside the bounds gets that of the nearer bound.
    #[inline(always)]
    pub fn of_any(self, word: u64) -> u64 {
        self.of(word.max(self.min).min(self.max))
    }

    pub fn covers(self, word: u64) -> bool {
        (self.min..=self.max).contains(&word)
    }

    /// The first word in which two records may differ if the top `bits` of their prefixes, taken
    /// from `word`, are equal. It is the number of words if their keys are then equal.
    pub fn next_word(self, layout: &dyn Layout, word: usize, bits: u32) -> usize {
        let padding = (8 * (word + 1)).saturating_sub(layout.key_size()) as u32 * 8;
        word + usize::from(self.shift + bits + padding >= 64)
    }
}

/// `count` positions below `len`, in rising order: one from each of `count` equal stretches, at a
/// place that varies, so that no period in the input is in step with them. `count` is at most `len`.
pub(super) fn sample_positions(len: usize, count: usize) -> impl Iterator<Item = usize> {
    /// 2^32 over the golden ratio, whose multiples spread evenly.
    const SPREAD: u32 = 0x9E37_79B9;
    (0..count).map(move |i| {
        let start = (i as u64 * len as u64 / count as u64) as usize;
        let fraction = (i as u32).wrapping_mul(SPREAD);
        start + ((u128::from(fraction) * (len / count) as u128) >> 32) as usize
    })
}
