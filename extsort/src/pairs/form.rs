//! Forms: how much of each pair is handed on. An output mostly gets the end of each pair as it is, so
//! whatever copies pairs can leave out the rest on the way.

use std::ops::Sub;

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
}

impl Form {
    /// The first bytes of a pair that are left out, given the size of its key.
    #[inline]
    pub fn skipped(self, key_size: usize) -> usize {
        match self {
            Self::Whole => 0,
            Self::KeyAndValue => HEADER_SIZE,
            Self::Value => HEADER_SIZE + key_size,
        }
    }

    /// What is handed on of the pair that `bytes` start with.
    #[inline]
    pub fn of_first(self, bytes: &[u8]) -> &[u8] {
        let pair = Pair::first_in(bytes);
        &bytes[self.skipped(pair.key.len())..pair.size()]
    }

    /// The bytes that are left out of all the pairs in `bytes`, which are `count`.
    pub fn skipped_in(self, bytes: &[u8], count: u64) -> u64 {
        match self {
            Self::Value => pairs(bytes).map(|pair| self.skipped(pair.key.len()) as u64).sum(),
            _ => count * self.skipped(0) as u64,
        }
    }

    /// Fills `out` with the pairs of `bytes` in this form. It has exactly their size.
    pub fn copy(self, mut bytes: &[u8], mut out: &mut [u8]) {
        if self == Self::Whole {
            return out.copy_from_slice(bytes);
        }
        while !bytes.is_empty() {
            let pair = Pair::first_in(bytes);
            let skipped = self.skipped(pair.key.len());
            copy_over::<LONG>(out, &bytes[skipped..], pair.size() - skipped);
            out = &mut out[pair.size() - skipped..];
            bytes = &bytes[pair.size()..];
        }
    }

    /// Turns the pairs of `bytes` into this form where they are. Returns their new size.
    pub fn apply(self, bytes: &mut [u8]) -> usize {
        let mut start = 0;
        let mut end = 0;
        while start < bytes.len() {
            let pair = Pair::first_in(&bytes[start..]);
            let kept = start + self.skipped(pair.key.len())..start + pair.size();
            let (before, rest) = bytes.split_at_mut(kept.start);
            if end + kept.len() <= before.len() {
                copy_over::<LONG>(&mut before[end..], rest, kept.len());
            } else {
                bytes.copy_within(kept.clone(), end);
            }
            start = kept.end;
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
