//! A codec for sorted records of one size. It knows that size, and nothing of the fields.
//!
//! Neighbours in a sorted run are alike column by column, so the codec stores columns:
//!
//! ```text
//!   a block: up to 256 records        a lane          its residuals      its 8 planes
//!   +--------+--------+----+        +--------+         +--------+        +-----------+
//!   | lane 0 | lane 1 | 2  |        |abcdefgh|         |00000000|        |0 3 1 ... 2|  2 bits each
//!   |        |        |    |  cut   |dbcdefgh| differ  |30000000|  turn  |0 0 0 ... 0|  nothing
//!   |        |        |    |  --->  |ebcdefgh|  --->   |10000000|  --->  |    ...    |
//!   +--------+--------+----+        +--------+         +--------+        +-----------+
//! ```
//!
//! 1. A *lane* is 8 bytes of each record of a block, read as little-endian numbers.
//! 2. A *transform* turns them into *residuals*, such as the differences
//!    between neighbours. A survey of a few records chooses one for each lane.
//! 3. A *plane* is one byte of each residual. It takes the smallest form.
//!
//! A stored segment is its blocks in order, a block is its lanes in order, and a lane is a
//! header and then its planes. A block is padded to a multiple of 8 records
//! with copies of its last. Nothing lasting is stored in this format, so it may change.

mod block;
mod decoder;
mod encoder;
mod header;
mod kernels;
mod stats;
mod survey;
#[cfg(test)]
mod tests;
mod transform;

use kernels::{Kernels, with_best_kernels};

/// The stored bytes are not what [`encode`] makes of that many records of that size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a compressed segment is malformed")]
pub struct Malformed;

/// Compresses whole records into the front of `out`, and returns the stored size. The rest of
/// `out` may be overwritten too.
///
/// Returns `None` if they do not fit, or if a sample says that they hardly shrink and will not
/// fit. The result depends on the arguments alone, and is the same on every processor.
pub fn encode(records: &[u8], record_size: usize, out: &mut [u8]) -> Option<usize> {
    with_best_kernels!(|kernels| kernels.encode(records, record_size, out))
}

/// Fills `records`, which must be as long as those that were encoded, from all of `stored`.
///
/// Any bytes are safe to pass, but not all damage is noticed: verify a checksum first.
pub fn decode(stored: &[u8], record_size: usize, records: &mut [u8]) -> Result<(), Malformed> {
    with_best_kernels!(|kernels| kernels.decode(stored, record_size, records))
}
