//! Looks at keys many bytes at a time.
//!
//! A key is given as its size and its *tail*: the bytes from its start to the end of its buffer. A
//! load may then reach past the key, which is faster than stopping at its end.

use crate::strategy::cpu::{COMPARED, shared_bytes};

pub const WORD: usize = size_of::<u64>();

/// A key, and whatever follows it.
#[derive(Clone, Copy, Default)]
pub struct KeyBytes<'a> {
    pub tail: &'a [u8],
    pub size: usize,
}

impl<'a> KeyBytes<'a> {
    /// The key of the pair that `bytes` start with.
    #[inline(always)]
    pub fn of_first(bytes: &'a [u8]) -> Self {
        Self { tail: &bytes[super::HEADER_SIZE..], size: super::sizes(bytes).0 }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.tail[..self.size]
    }

    /// The 8 bytes from `start` as a big-endian number, padded with zeros where the key has ended.
    #[inline(always)]
    pub fn word_at(self, start: usize) -> u64 {
        let start = start.min(self.size);
        let left = (self.size - start).min(WORD);
        let word = match self.tail[start..].first_chunk() {
            Some(whole) => u64::from_be_bytes(*whole),
            None => u64::from_be_bytes(padded(&self.tail[start..])),
        };
        word & !u64::MAX.unbounded_shr(8 * left as u32)
    }

    /// The same for 16 bytes.
    #[inline(always)]
    pub fn two_words_at(self, start: usize) -> u128 {
        /// A mask for the first `n` bytes starts `n` bytes before the middle.
        static MASKS: [[u8; 2 * WORD]; 2] = [[u8::MAX; 2 * WORD], [0; 2 * WORD]];
        let start = start.min(self.size);
        let left = (self.size - start).min(2 * WORD);
        let bytes = self.tail[start..]
            .first_chunk()
            .copied()
            .unwrap_or_else(|| padded(&self.tail[start..]));
        let mask =
            MASKS.as_flattened()[2 * WORD - left..].first_chunk().expect("there are two masks");
        u128::from_be_bytes(bytes) & u128::from_be_bytes(*mask)
    }

    /// How many first bytes it has in common with `other`. The first `known` are not looked at.
    #[inline(always)]
    pub fn shared_with(self, other: Self, known: usize) -> usize {
        let most = self.size.min(other.size);
        let mut shared = known.min(most);
        while let Some(a) = self.tail[shared..].first_chunk()
            && let Some(b) = other.tail[shared..].first_chunk()
        {
            let same = shared_bytes(a, b);
            shared += same;
            if same < COMPARED || shared >= most {
                return shared.min(most);
            }
        }
        let rest = self.tail[shared..most].iter().zip(&other.tail[shared..most]);
        shared + rest.take_while(|(a, b)| a == b).count()
    }
}

#[cold]
fn padded<const SIZE: usize>(bytes: &[u8]) -> [u8; SIZE] {
    let mut padded = [0; SIZE];
    padded[..bytes.len()].copy_from_slice(bytes);
    padded
}
