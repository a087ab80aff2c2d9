//! Key prefixes: the first bits in which some records differ.
//!
//! Real keys share their start: timestamps, small integers in wide fields, text. So a prefix is
//! taken from the first word that differs, less its minimum, shifted up until the top bit counts.
//! Where that word has few values, as a key's first fields often do, the next word fills the rest.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::cpu::vectorised;
use crate::Layout;

/// The words fetched from a layout at once: enough to hide the call, and few enough for the stack.
pub(super) const BATCH: usize = 256;

/// The items in one task of a parallel scan. Fewer are scanned without rayon.
pub(super) const TASK: usize = 64 * BATCH;

/// Room for fewer bits of a second word is not worth fetching it.
pub(super) const WORTH_FETCHING: u32 = 8;

pub(super) fn word_count(layout: &dyn Layout) -> usize {
    layout.key_size().div_ceil(8)
}

/// The smallest and the largest of some words.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub min: u64,
    pub max: u64,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: u64::MAX, max: 0 };

    pub fn of(words: &[u64]) -> Self {
        let join = |bounds: Self, &word: &u64| bounds.join(Self { min: word, max: word });
        vectorised(
            #[inline(always)]
            || words.iter().fold(Self::EMPTY, join),
        )
    }

    pub fn join(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// `None` if the words are all equal.
    pub fn prefix(self) -> Option<Prefix> {
        (self.min < self.max)
            .then(|| Prefix { min: self.min, shift: (self.max - self.min).leading_zeros() })
    }
}

/// Spreads the words within some bounds over the whole of a `u64`, in the same order.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    min: u64,
    shift: u32,
}

impl Prefix {
    /// For words whose bounds are not known.
    pub const WHOLE: Self = Self { min: 0, shift: 0 };

    /// The top bits of a prefix that can be set.
    pub fn width(self) -> u32 {
        64 - self.shift
    }

    /// The top bits that the prefixes of `words` do set: fewer, if their lowest bits are all alike.
    pub fn width_of(self, words: &[u64]) -> u32 {
        let width = |words: &[u64]| {
            64 - words.iter().fold(0, |bits, &word| bits | self.of(word)).trailing_zeros()
        };
        match words.len() {
            ..=TASK => width(words),
            _ => words.par_chunks(TASK).map(width).reduce(|| 0, u32::max),
        }
    }

    #[inline(always)]
    pub fn of(self, word: u64) -> u64 {
        word.wrapping_sub(self.min) << self.shift
    }

    /// The first word in which two records may differ if the top `bits` of their prefixes, taken
    /// from `word`, are equal. It is the number of words if their keys are then equal.
    pub fn next_word(self, layout: &dyn Layout, word: usize, bits: u32) -> usize {
        let padding = (8 * (word + 1)).saturating_sub(layout.key_size()) as u32 * 8;
        word + usize::from(self.shift + bits + padding >= 64)
    }
}

/// The first word from `from` on in which `len` records differ, if there is one.
///
/// `load(start, word, out)` fetches one word of the records from `start`. All words of a batch are
/// looked at together, so that a long shared start costs one trip to memory and not one a word.
pub(super) fn first_difference(
    layout: &dyn Layout,
    len: usize,
    from: usize,
    load: &(impl Fn(usize, usize, &mut [u64]) + Sync),
) -> Option<usize> {
    let found = AtomicUsize::new(word_count(layout));
    let scan = |task: usize| {
        let (mut first, mut words) = ([0], [0; BATCH]);
        for start in (task * TASK..len.min((task + 1) * TASK)).step_by(BATCH) {
            let words = &mut words[..BATCH.min(len - start)];
            let differing = (from..found.load(Relaxed)).find(|&word| {
                load(0, word, &mut first);
                load(start, word, words);
                words.iter().any(|&other| other != first[0])
            });
            differing.map(|word| found.fetch_min(word, Relaxed));
        }
    };
    match len.div_ceil(TASK) {
        0 | 1 => scan(0),
        tasks => (0..tasks).into_par_iter().for_each(scan),
    }
    Some(found.into_inner()).filter(|&word| word < word_count(layout))
}
