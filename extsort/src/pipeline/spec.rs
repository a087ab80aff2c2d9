//! What is sorted: the records, their order, and what is kept of them.

use std::cmp::Ordering;
use std::ops::{AddAssign, Sub, SubAssign};
use std::sync::Arc;

use rayon::prelude::*;

use crate::pairs::{Combine, Framer, Pair, PairLimit, PairSchema, pairs};
use crate::{Fold, Frame, Layout};

/// The bytes in one task of a parallel scan: enough to be worth a task.
const TASK_SIZE: usize = 256 << 10;

/// It never changes during a sort.
#[derive(Clone)]
pub(super) struct Spec {
    /// The schema's layout, reversed if that was asked for. Pairs have one for each heap instead.
    pub layout: Arc<dyn Layout>,
    /// The bytes in a record, or in the handle of a pair.
    pub record_size: usize,
    /// `None` for fixed-width records.
    pub pairs: Option<PairSpec>,
    pub fold: Option<Arc<dyn Fold>>,
    pub limit: Option<u64>,
    /// It inspects the records of the inputs.
    pub frame: Arc<dyn Frame>,
}

/// Records of any length.
#[derive(Clone)]
pub(super) struct PairSpec {
    pub schema: PairSchema,
    /// The schema's framer, for the direction of this sort.
    pub framer: Option<Arc<dyn Framer>>,
    pub is_reversed: bool,
    pub combine: Option<Arc<dyn Combine>>,
    pub limit: PairLimit,
}

impl PairSpec {
    #[inline]
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let (a, b) = if self.is_reversed { (b, a) } else { (a, b) };
        self.schema.comparator.as_ref().map_or_else(|| a.cmp(b), |compare| compare(a, b))
    }

    #[inline]
    pub fn is_same_key(&self, a: &[u8], b: &[u8]) -> bool {
        self.schema.comparator.as_ref().map_or_else(|| a == b, |compare| compare(a, b).is_eq())
    }
}

impl Spec {
    /// Whether equal keys become one record, so that the result's length is known only at its end.
    pub fn folds(&self) -> bool {
        self.fold.is_some() || self.pairs.as_ref().is_some_and(|pairs| pairs.combine.is_some())
    }

    /// How files hold the records, if they are text.
    #[inline]
    pub fn framer(&self) -> Option<&dyn Framer> {
        self.pairs.as_ref()?.framer.as_deref()
    }

    /// The order of two whole records or pairs.
    #[inline]
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        match &self.pairs {
            Some(pairs) => pairs.compare(Pair::first_in(a).key, Pair::first_in(b).key),
            None => self.layout.compare(a, b),
        }
    }

    /// The size of the largest record.
    pub fn largest_record(&self) -> usize {
        self.pairs.as_ref().map_or(self.record_size, |pairs| pairs.limit.pair_size())
    }

    /// Cuts `records` into pieces of whole records, each of at most `size` bytes or else of one record.
    pub fn pieces(&self, records: &[u8], size: usize) -> Vec<Amount> {
        if self.pairs.is_none() {
            let size = (size / self.record_size).max(1) * self.record_size;
            return records.chunks(size).map(|piece| self.amount_in(piece.len())).collect();
        }
        let mut pieces: Vec<Amount> = Vec::new();
        for pair in pairs(records) {
            let one = Amount { records: 1, bytes: pair.size() as u64 };
            match pieces.last_mut().filter(|piece| piece.size() + pair.size() <= size) {
                Some(piece) => *piece += one,
                None => pieces.push(one),
            }
        }
        pieces
    }

    /// This many records, with the most bytes that they can have.
    pub fn amount(&self, records: u64) -> Amount {
        Amount { records, bytes: records.saturating_mul(self.largest_record() as u64) }
    }

    /// The fixed-width records in this many bytes.
    pub fn amount_in(&self, bytes: usize) -> Amount {
        self.amount((bytes / self.record_size) as u64)
    }

    /// The records in one task of a parallel scan.
    pub fn task_len(&self) -> usize {
        (TASK_SIZE / self.record_size).max(1)
    }

    /// Has `keep` move the records that it keeps of each piece to the front of the piece, and return
    /// their size. Then it closes the gaps, and returns the size of all. Runs in the pool.
    pub fn shrink(&self, records: &mut [u8], keep: impl Fn(&mut [u8]) -> usize + Sync) -> usize {
        let piece_size = self.task_len() * self.record_size;
        let kept: Vec<usize> = records.par_chunks_mut(piece_size).map(&keep).collect();
        close_gaps(records, kept.into_iter().map(|kept| (piece_size, kept)))
    }
}

/// Consecutive pieces of `bytes`, of these sizes.
pub(super) fn cut_mut(mut bytes: &mut [u8], sizes: impl Iterator<Item = usize>) -> Vec<&mut [u8]> {
    sizes.map(|size| bytes.split_off_mut(..size).expect("the pieces fit")).collect()
}

/// Moves together the fronts of consecutive pieces of `bytes`, given the size of each piece and of its
/// front. Returns the size of all fronts.
pub(super) fn close_gaps(bytes: &mut [u8], pieces: impl Iterator<Item = (usize, usize)>) -> usize {
    let mut start = 0;
    let mut end = 0;
    for (size, front) in pieces {
        if start != end {
            bytes.copy_within(start..start + front, end);
        }
        start += size;
        end += front;
    }
    end
}

/// Some records, counted both ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Amount {
    pub records: u64,
    pub bytes: u64,
}

impl Amount {
    /// What a stream has before it ends. Adding to it changes nothing.
    pub const UNKNOWN: Self = Self { records: u64::MAX, bytes: u64::MAX };

    pub fn known(self) -> Option<Self> {
        (self.records != u64::MAX).then_some(self)
    }

    pub fn is_empty(self) -> bool {
        self.bytes == 0
    }

    /// The bytes, of an amount that is in memory.
    pub fn size(self) -> usize {
        self.bytes as usize
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.records = self.records.saturating_add(other.records);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(mut self, other: Self) -> Self {
        self -= other;
        self
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        self.records -= other.records;
        self.bytes = self.bytes.saturating_sub(other.bytes);
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        let mut total = Self::default();
        amounts.for_each(|amount| total += amount);
        total
    }
}
