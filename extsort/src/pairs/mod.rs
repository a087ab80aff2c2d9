//! Records of any length, as the engine has them: *pairs* of a key and a value, both bytes.
//!
//! ```text
//! | key size: u32 | value size: u32 | key | value |
//! ```
//!
//! Pairs lie one after another in chunks, batches and segments, just as fixed-width records do.
//! Whatever varies in length is turned into pairs on the way in.

mod batch;
mod combine;
mod copy;
mod form;
pub(crate) mod handles;
mod keys;
mod schema;
mod size_cap;

pub(crate) use self::batch::first_pairs;
pub use self::batch::{PairBatch, Pairs, pairs};
pub use self::combine::{Combine, Combiner};
pub use self::copy::append;
pub(crate) use self::copy::{LONG, MEDIUM, SHORT, copy_over, with_block};
pub(crate) use self::form::{Form, Measure};
pub use self::handles::comparing::{replay, sorted_slots};
pub(crate) use self::keys::{KeyBytes, WORD};
pub(crate) use self::schema::KeyOrder;
pub use self::schema::{Comparator, DecodedKeys, PairSchema};
pub use self::size_cap::PairCap;

/// A walk through pairs asks for the bytes this far ahead, since each step waits for the one before.
pub(crate) const WALK_AHEAD: usize = 2 << 10;

/// The bytes ahead of a pair's key.
pub const HEADER_SIZE: usize = 2 * size_of::<u32>();

/// A record of any length, as the engine has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair<'a> {
    /// What it is ordered by.
    pub key: &'a [u8],
    /// The rest.
    pub value: &'a [u8],
}

// How the engine lays pairs out, which only its own crates rely on.
#[doc(hidden)]
impl<'a> Pair<'a> {
    /// The pair that `bytes` start with. They must have all of it.
    #[inline]
    pub fn first_in(bytes: &'a [u8]) -> Self {
        let (key_size, value_size) = sizes(bytes);
        let (key, rest) = bytes[HEADER_SIZE..].split_at(key_size);
        Self { key, value: &rest[..value_size] }
    }

    /// The size of the pair that `bytes` start with, of which they need only have the header.
    #[inline]
    pub fn size_of_first(bytes: &[u8]) -> usize {
        let (key_size, value_size) = sizes(bytes);
        HEADER_SIZE + key_size + value_size
    }

    /// The bytes that it takes, with its header.
    #[inline]
    pub fn size(self) -> usize {
        HEADER_SIZE + self.key.len() + self.value.len()
    }

    /// The header of a pair whose key and value have these sizes, each below 4 GiB.
    #[inline]
    pub fn header(key_size: usize, value_size: usize) -> [u8; HEADER_SIZE] {
        let size = |size| u32::try_from(size).expect("the size of a pair has been checked");
        bytemuck::cast([size(key_size), size(value_size)])
    }

    /// Writes it to the start of `out`, and returns its size.
    #[inline]
    pub fn write_to(self, out: &mut [u8]) -> usize {
        let (header, rest) = out[..self.size()].split_at_mut(HEADER_SIZE);
        let (key, value) = rest.split_at_mut(self.key.len());
        header.copy_from_slice(&Self::header(key.len(), value.len()));
        key.copy_from_slice(self.key);
        value.copy_from_slice(self.value);
        self.size()
    }

    /// Writes it to the end of `out`.
    #[inline]
    pub fn append_to(self, out: &mut Vec<u8>) {
        out.reserve(self.size());
        out.extend_from_slice(&Self::header(self.key.len(), self.value.len()));
        append(out, self.key);
        append(out, self.value);
    }
}

#[inline]
fn sizes(bytes: &[u8]) -> (usize, usize) {
    let [key_size, value_size]: [u32; 2] = bytemuck::pod_read_unaligned(&bytes[..HEADER_SIZE]);
    (key_size as usize, value_size as usize)
}
