//! Forms: how much of each pair is handed on. An output mostly gets one stretch of each pair as it is, so
//! whatever copies pairs can leave out the rest on the way.

use std::ops::{Range, Sub};

use super::{HEADER_SIZE, LONG, Pair, copy_over, pairs};
use crate::amount::Amount;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// All of it, as the engine has it.
    Whole,
    /// The key and the value, which together are the record that they came from.
    KeyAndValue,
    /// The value, which is the record that it came from.
    Value,
    /// The end of the key and the start of the value. The value ends with a *mark*: the place in the key
    /// where the record starts. That is one byte, or a `u32` and then [`LONG_MARK`].
    Marked,
}

const LONG_MARK: u8 = u8::MAX;
const LONG_MARK_SIZE: usize = size_of::<u32>() + 1;

impl Form {
    /// Ends a [marked](Self::Marked) pair, whose record starts at this `place` in its key.
    #[inline]
    pub fn mark_record_start(pair: &mut Vec<u8>, place: usize) {
        if place >= LONG_MARK.into() {
            let place = u32::try_from(place).expect("a key has less than 4 GiB");
            pair.extend_from_slice(&place.to_ne_bytes());
        }
        pair.push(place.min(LONG_MARK.into()) as u8);
    }

    /// What is handed on of the pair of `size` bytes that `bytes` start with. Only a mark is read
    /// from them.
    #[inline(always)]
    pub fn kept(self, bytes: &[u8], key_size: usize, size: usize) -> Range<usize> {
        match self {
            Self::Whole => 0..size,
            Self::KeyAndValue => HEADER_SIZE..size,
            Self::Value => HEADER_SIZE + key_size..size,
            Self::Marked if bytes[size - 1] < LONG_MARK => {
                HEADER_SIZE + usize::from(bytes[size - 1])..size - 1
            }
            Self::Marked => {
                let end = size - LONG_MARK_SIZE;
                let place: u32 = bytemuck::pod_read_unaligned(&bytes[end..size - 1]);
                HEADER_SIZE + place as usize..end
            }
        }
    }

    /// The same for any pair that `bytes` start with, and its size.
    #[inline(always)]
    pub fn kept_of_first(self, bytes: &[u8]) -> (Range<usize>, usize) {
        let pair = Pair::first_in(bytes);
        (self.kept(bytes, pair.key.len(), pair.size()), pair.size())
    }

    /// What is handed on of the pair that `bytes` start with.
    #[inline]
    pub fn of_first(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.kept_of_first(bytes).0]
    }

    /// The bytes that are left out of each pair, if that is the same for all.
    #[inline]
    pub fn skipped_of_each(self) -> Option<usize> {
        match self {
            Self::Whole => Some(0),
            Self::KeyAndValue => Some(HEADER_SIZE),
            Self::Value | Self::Marked => None,
        }
    }

    /// The bytes that are left out of all the pairs in `bytes`, which are `count`.
    pub fn skipped_in(self, bytes: &[u8], count: u64) -> u64 {
        if let Some(each) = self.skipped_of_each() {
            return count * each as u64;
        }
        let (mut start, mut kept) = (0, 0);
        for pair in pairs(bytes) {
            kept += self.kept(&bytes[start..], pair.key.len(), pair.size()).len();
            start += pair.size();
        }
        (bytes.len() - kept) as u64
    }

    /// Fills `out` with the pairs of `bytes` in this form. It has exactly their size.
    pub fn copy(self, mut bytes: &[u8], mut out: &mut [u8]) {
        if self == Self::Whole {
            return out.copy_from_slice(bytes);
        }
        while !bytes.is_empty() {
            let (kept, size) = self.kept_of_first(bytes);
            copy_over::<LONG>(out, &bytes[kept.start..], kept.len());
            out = &mut out[kept.len()..];
            bytes = &bytes[size..];
        }
    }

    /// Turns the pairs of `bytes` into this form where they are. Returns their new size.
    pub fn apply(self, bytes: &mut [u8]) -> usize {
        let mut start = 0;
        let mut end = 0;
        while start < bytes.len() {
            let (kept, size) = self.kept_of_first(&bytes[start..]);
            let kept = start + kept.start..start + kept.end;
            let (before, rest) = bytes.split_at_mut(kept.start);
            if end + kept.len() <= before.len() {
                copy_over::<LONG>(&mut before[end..], rest, kept.len());
            } else {
                bytes.copy_within(kept.clone(), end);
            }
            start += size;
            end += kept.len();
        }
        end
    }
}

/// Some records, and how many of their bytes an output leaves out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measure {
    pub amount: Amount,
    pub skipped: u64,
}

impl Measure {
    /// What they take in the output.
    pub fn in_output(self) -> Amount {
        Amount { bytes: self.amount.bytes - self.skipped, ..self.amount }
    }

    /// These records, and then the `next`.
    pub fn and(mut self, next: Self) -> Self {
        self.amount += next.amount;
        self.skipped += next.skipped;
        self
    }
}

impl Sub for Measure {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { amount: self.amount - other.amount, skipped: self.skipped - other.skipped }
    }
}
