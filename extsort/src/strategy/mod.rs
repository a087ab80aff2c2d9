//! Strategies: how a chunk is ordered, and how sorted runs are merged. They do no I/O.
//!
//! Every strategy gives the same order, (key, input position), so the choice changes only speed.

mod buffer;
pub(crate) mod cpu;
mod index;
mod integer;
mod leaf;
mod merge;
mod moves;
mod pivot;
mod prefix;
mod sort;
#[cfg(test)]
mod tests;

pub(crate) use buffer::Buffer;
pub(crate) use cpu::{prefetch, vectorised};
pub(crate) use leaf::{LEAF_LEN, Leaf};
pub use merge::{LoserTree, PriorityQueue, RangeSort};
pub(crate) use moves::gather;
pub(crate) use sort::{Bucket, BucketSort, LazySort, SharedSort};
pub use sort::{Direct, KeyIndex};

use crate::{Layout, Result};

/// Orders one chunk of records.
pub trait RunStrategy: Send + Sync {
    /// The `u64`s of scratch that [`sort`](Self::sort) needs for this many records. It must not
    /// fall as `records` grows.
    fn scratch_words(&self, record_size: usize, records: usize) -> usize;

    /// The bytes that `sort` allocates on each thread, besides its scratch.
    fn thread_memory(&self, record_size: usize) -> usize {
        let _ = record_size;
        0
    }

    /// Orders `records` by key, and equal keys by position. It runs in the sorter's own rayon
    /// pool, which is there for it to use. `scratch` holds arbitrary values.
    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order>;
}

/// Where a [`RunStrategy`] left the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// The records themselves are in order.
    InPlace,
    /// The records have not moved. The `i`th in order is record number `scratch[i] & mask`.
    Indexed {
        /// The bits of an entry that hold the record's number.
        mask: u64,
    },
}

/// Merges sorted records that are in memory.
///
/// The engine reads the runs, cuts them into ranges, and calls this once a range, on many threads
/// at once.
pub trait MergeStrategy: Send + Sync {
    /// The bytes that one call of [`merge`](Self::merge) allocates for this many runs. The plan
    /// takes it to be at most `runs` times what it is for one.
    fn thread_memory(&self, runs: usize) -> usize;

    /// Fills `out` with all records of `runs`, by key. Among equal keys, those of an earlier run
    /// come first. No run is empty, and `out` is exactly as long as all of them together.
    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()>;
}

/// Up to this size a record is cheaper to move in sequence than to gather once at random.
const DIRECT_RECORD_SIZE: usize = 32;

/// An index asks for each key word once, and [`Direct`] in every pass. Below this size, the index would
/// take more of a chunk than the records.
const INDEXED_RECORD_SIZE: usize = 8;

/// Whether [`Direct`] orders such records when the user names no strategy. If not,
/// [`KeyIndex`] does.
pub(crate) fn is_direct_by_default(record_size: usize, has_costly_words: bool) -> bool {
    let needs_index = has_costly_words && record_size >= INDEXED_RECORD_SIZE;
    record_size <= DIRECT_RECORD_SIZE && !needs_index
}

pub(crate) fn default_run_strategy(
    record_size: usize,
    has_costly_words: bool,
) -> &'static dyn RunStrategy {
    if is_direct_by_default(record_size, has_costly_words) { &Direct } else { &KeyIndex }
}

/// Up to this size, copying a record twice costs less than the loser tree's matches.
pub(crate) const RANGE_SORT_RECORD_SIZE: usize = 64;

/// The merger that runs when the user names none.
pub(crate) fn default_merge_strategy(layout: &dyn Layout) -> &'static dyn MergeStrategy {
    let is_small = layout.record_size() <= RANGE_SORT_RECORD_SIZE;
    if is_small && !layout.has_costly_words() { &RangeSort } else { &LoserTree }
}
