//! Long keys that mostly tie.
//!
//! Sorting on one word after another would visit such records once for every word. Instead each is
//! compared with one of them, the pivot, as far as the two agree. That place and the side on which
//! the record falls order it against the others, and it never looks at those words again:
//!
//! ```text
//! pivot   m m m m     rank
//!         a . . .     0      below the pivot: the earlier it differs, the smaller it is
//!         m m c .     2
//!         m m m m     4      equal
//!         m m x .     6      above the pivot: the earlier it differs, the larger it is
//!         z . . .     8
//! ```

use super::prefix::{sample_positions, word_count};
use crate::Layout;

/// With up to this many words left, passes that fetch a word in bulk cost less than a pivot.
const FEW_WORDS: usize = 3;

/// The words that are looked at to tell whether most are equal, and the candidates for a pivot.
const SAMPLES: usize = 15;

/// Whether so much of the key is left, from `word` on, that it must not be walked word by word.
pub(super) fn is_long(layout: &dyn Layout, word: usize) -> bool {
    word_count(layout) > word + FEW_WORDS
}

/// Whether a pivot pays for `len` records that agree before `word`: much of their key is left, and they
/// mostly tie on that word and the next. `values` has that word of all of them, or of a sample.
pub(super) fn pays<'a>(
    layout: &dyn Layout,
    word: usize,
    values: &[u64],
    len: usize,
    record: impl Fn(usize) -> &'a [u8],
) -> bool {
    is_long(layout, word)
        && mostly_tie(values.len(), |position| values[position])
        && mostly_tie(len, |position| layout.key_word(record(position), word + 1))
}

/// Whether about half of `len` words or more are equal, so that sorting on them would gain little.
fn mostly_tie(len: usize, word_at: impl Fn(usize) -> u64) -> bool {
    let mut sample = [0; SAMPLES];
    let sample = &mut sample[..SAMPLES.min(len)];
    for (position, word) in sample_positions(len, sample.len()).zip(sample.iter_mut()) {
        *word = word_at(position);
    }
    let copies = |word: &u64| sample.iter().filter(|&other| other == word).count();
    sample.iter().take(sample.len().div_ceil(2)).any(|word| 2 * copies(word) > sample.len())
}

/// [`Layout::first_difference`], or the number of words for equal keys. Whatever the layout
/// answers, it is from `from` to that number.
#[inline]
pub(super) fn shared_words(layout: &dyn Layout, a: &[u8], b: &[u8], from: usize) -> usize {
    let words = word_count(layout);
    if from >= words {
        return words;
    }
    layout.first_difference(a, b, from).map_or(words, |word| word.clamp(from, words - 1))
}

/// The position of a good pivot among `len` records that agree before `word`: one that follows the
/// majority far along its key.
pub(super) fn choose<'a>(
    layout: &dyn Layout,
    len: usize,
    word: usize,
    record: impl Fn(usize) -> &'a [u8],
) -> usize {
    let mut candidates = sample_positions(len, SAMPLES.min(len / 8).max(1));
    let mut best = candidates.next().unwrap_or(0);
    // Where the best so far and a rival part, a third record decides between them.
    while let (Some(rival), Some(judge)) = (candidates.next(), candidates.next()) {
        let fork = shared_words(layout, record(best), record(rival), word);
        if shared_words(layout, record(judge), record(rival), word) > fork {
            best = rival;
        }
    }
    best
}

/// A record against which others are ranked. All agree before `word`.
pub(super) struct Pivot<'a> {
    layout: &'a dyn Layout,
    record: &'a [u8],
    word: usize,
    words: usize,
    /// The value of `word` in the pivot.
    value: u64,
}

impl<'a> Pivot<'a> {
    pub fn new(layout: &'a dyn Layout, record: &'a [u8], word: usize) -> Self {
        let value = layout.key_word(record, word);
        Self { layout, record, word, words: word_count(layout), value }
    }

    /// The rank of `record`, whose `word` is `value`. Records of unequal rank order as it does.
    #[inline]
    pub fn rank(&self, record: &[u8], value: u64) -> u64 {
        let Self { layout, words, .. } = *self;
        let (shared, is_below) = if value != self.value {
            (self.word, value < self.value)
        } else {
            let shared = shared_words(layout, record, self.record, self.word + 1);
            let is_below = shared < words
                && layout.key_word(record, shared) < layout.key_word(self.record, shared);
            (shared, is_below)
        };
        (if is_below { shared } else { 2 * words - shared }) as u64
    }
}

/// The first word in which records of this rank may differ, in a key of `words` words.
pub(super) fn word_of_rank(rank: u64, words: usize) -> usize {
    words - words.abs_diff(rank as usize)
}
