//! The run strategies, which order one chunk.

mod cells;
mod direct;
mod distribute;
mod integers;
mod key_index;
mod permute;

pub use direct::Direct;
pub use key_index::KeyIndex;
#[cfg(test)]
pub(super) use key_index::sort_index;

/// The items in one task of a parallel scan: enough to dwarf the waking of a thread.
const TASK: usize = 64 << 10;
