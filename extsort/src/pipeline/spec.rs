//! What is sorted: the records, their order, and what is kept of them.

use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use crate::{Fold, Layout};

/// The bytes in one task of a parallel scan: enough to be worth a task.
const TASK_SIZE: usize = 256 << 10;

/// It never changes during a sort.
#[derive(Clone)]
pub(super) struct Spec {
    /// The schema's layout, reversed if that was asked for.
    pub layout: Arc<dyn Layout>,
    pub record_size: usize,
    pub fold: Option<Arc<dyn Fold>>,
    pub limit: Option<u64>,
}

impl Spec {
    /// This many records.
    pub fn amount(&self, records: u64) -> Amount {
        Amount { records, bytes: records.saturating_mul(self.record_size as u64) }
    }

    /// The records in this many bytes.
    pub fn amount_in(&self, bytes: usize) -> Amount {
        self.amount((bytes / self.record_size) as u64)
    }

    /// The records in one task of a parallel scan.
    pub fn task_len(&self) -> usize {
        (TASK_SIZE / self.record_size).max(1)
    }
}

/// Some records, counted both ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Amount {
    pub records: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn is_empty(self) -> bool {
        self.records == 0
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

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        self.records -= other.records;
        self.bytes -= other.bytes;
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        let mut total = Self::default();
        amounts.for_each(|amount| total += amount);
        total
    }
}
