//! Counts of records.

use std::ops::{AddAssign, Sub, SubAssign};

/// Some records, counted both ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    pub records: u64,
    pub bytes: u64,
}

impl Amount {
    /// What an input has that must be read to tell. Adding to it changes nothing.
    pub const UNKNOWN: Self = Self { records: u64::MAX, bytes: u64::MAX };

    /// One record of this size.
    #[inline]
    pub fn one(size: usize) -> Self {
        Self { records: 1, bytes: size as u64 }
    }

    pub fn known(self) -> Option<Self> {
        (self.records != u64::MAX).then_some(self)
    }

    /// So many times as much.
    pub fn times(self, factor: f64) -> Self {
        let times = |count: u64| (count as f64 * factor) as u64;
        Self { records: times(self.records), bytes: times(self.bytes) }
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
        self.records = self.records.saturating_sub(other.records);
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
