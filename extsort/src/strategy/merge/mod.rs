//! The merge strategies, which join sorted runs.

mod entrant;
mod loser_tree;
mod priority_queue;
mod range_sort;
mod ties;
mod tournament;

pub use loser_tree::LoserTree;
pub use priority_queue::PriorityQueue;
pub use range_sort::RangeSort;

use super::pivot::shared_words;
use super::prefix::{Bounds, word_count};
use crate::Layout;

/// The first word from `from` on in which the records of sorted `runs` differ, and its bounds.
/// `None` if there is nothing to merge: all keys are equal, or there is one run.
fn first_differing_word(
    layout: &dyn Layout,
    runs: &[&[u8]],
    from: usize,
) -> Option<(usize, Bounds)> {
    let size = layout.record_size();
    if runs.len() < 2 || from == word_count(layout) {
        return None;
    }
    // What the first and the last record of a run share, all between them share too.
    let ends = || runs.iter().flat_map(|run| [&run[..size], &run[run.len() - size..]]);
    let bounds_of =
        |word| ends().fold(Bounds::EMPTY, |all, end| all.with(layout.key_word(end, word)));
    let bounds = bounds_of(from);
    if !bounds.are_equal() {
        return Some((from, bounds));
    }
    let first = &runs[0][..size];
    let word = ends().skip(1).map(|end| shared_words(layout, first, end, from + 1)).min()?;
    (word < word_count(layout)).then(|| (word, bounds_of(word)))
}
