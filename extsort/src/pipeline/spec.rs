//! What is sorted: the records, their order, and what is kept of them.

use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use rayon::prelude::*;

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

    /// Has `keep` move the records that it keeps of each piece to the front of the piece, and return
    /// their size. Then it closes the gaps, and returns the size of all. Runs in the pool.
    pub fn shrink(&self, records: &mut [u8], keep: impl Fn(&mut [u8]) -> usize + Sync) -> usize {
        let piece_size = self.task_len() * self.record_size;
        let kept: Vec<usize> = records.par_chunks_mut(piece_size).map(&keep).collect();
        let mut end = 0;
        for (start, size) in (0..).step_by(piece_size).zip(kept) {
            records.copy_within(start..start + size, end);
            end += size;
        }
        end
    }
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
