//! The run strategies, which order one chunk.

mod buckets;
mod cells;
mod direct;
mod distribute;
mod integers;
mod key_index;
mod monotone;
mod permute;

pub(crate) use buckets::{Bucket, BucketSort, LazySort, SharedSort};
pub use direct::Direct;
pub use key_index::KeyIndex;
#[cfg(test)]
pub(super) use key_index::sort_index;

/// The fewest items that are worth a task of their own.
const TASK: usize = 64 << 10;

/// How much of `len` to give one task, where less than `shortest` is not worth one.
///
/// A thread that runs out of tasks looks for more for about as long as the shortest takes. So once
/// there are enough for a small pool, tasks grow before they get more numerous.
fn task_len(len: usize, shortest: usize) -> usize {
    const ENOUGH_TASKS: usize = 12;
    const MAX_GROWTH: usize = 8;
    (len / ENOUGH_TASKS).clamp(shortest, MAX_GROWTH * shortest)
}
