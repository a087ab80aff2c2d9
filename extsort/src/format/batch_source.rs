//! Batch sources: inputs that make their own pairs, since their records are no stretches of bytes.

use crate::{PairBatch, Result};

/// The pairs of one input, in order. Give it to [`Source::replace_with_batches`](crate::Source::replace_with_batches).
///
/// One thread at a time calls it, while the others sort or merge. State what it allocates with
/// [`Schema::stream_memory`](crate::Schema::stream_memory).
pub trait BatchSource: Send {
    /// Adds the next pairs to `out`, until that [is full](PairBatch::is_full). It adds none only at
    /// the end.
    fn next(&mut self, out: &mut PairBatch) -> Result<()>;

    /// Says, ahead of the first pairs, that the sort turns the order of the keys round. A source whose
    /// nulls keep their end in both directions then gives them the other keys.
    fn for_reverse(&mut self) {}

    /// The number of all its pairs, and the bytes of their keys and values, if it knows both exactly.
    fn size(&self) -> Option<(u64, u64)> {
        None
    }

    /// About the number of its pairs, if it can tell. A sort then plans its runs as for a file, and not as
    /// for a pipe.
    fn expected_len(&self) -> Option<u64> {
        self.size().map(|(pairs, _)| pairs)
    }

    /// The most bytes in the key and the value of one pair, as far as it knows. A merge plans room
    /// for so many, and takes a larger pair outside its budget.
    fn largest_pair(&self) -> u64 {
        0
    }
}
