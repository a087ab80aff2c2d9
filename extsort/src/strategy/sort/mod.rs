//! The run strategies, which order one chunk.

mod direct;
mod distribute;
pub(super) mod key_index;
mod radix;

pub use direct::Direct;
pub use key_index::KeyIndex;
