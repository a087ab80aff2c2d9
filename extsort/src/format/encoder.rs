//! Encoders: how pairs become an output that is not just their records as they came in.

use crate::Result;
use crate::pairs::Pairs;

/// Turns sorted pairs into the bytes of an output: a file, a part, a stream or blocks.
///
/// All threads encode consecutive pieces of the result at once, and the engine writes them in order.
/// The size of the output need not be known, and a file still appears whole or not at all.
pub trait Encoder: Send + Sync {
    /// Appends what the output has for `pairs` to `out`. Where one call's pairs end and the next
    /// call's begin depends on the budget, so it must not change the bytes.
    fn encode(&self, pairs: Pairs<'_>, out: &mut Vec<u8>) -> Result<()>;

    /// How many times as large as its pairs an output can be, where a pair counts 8 bytes beyond its
    /// key and value. The largest record that a budget allows is divided by it.
    fn growth(&self) -> usize {
        1
    }

    /// The bytes that a call of [`encode`](Self::encode) allocates, besides its output. They come out
    /// of the budget, once for each thread.
    fn thread_memory(&self) -> usize {
        0
    }
}
