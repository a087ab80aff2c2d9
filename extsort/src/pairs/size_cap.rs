//! How large a pair may be, which depends on the budget.

use super::{HEADER_SIZE, PairSchema};
use crate::MAX_RECORD_SIZE;

/// A record may take this share of the budget. Several buffers must each have room for one.
const RECORD_SHARE: u64 = 32;
/// What a record may have beyond that: its terminator, or the encoding's own bytes.
const MARGIN: usize = 64;

/// The largest pair of a sort.
#[derive(Clone, Copy, Debug)]
pub struct PairCap {
    budget: u64,
    extra_size: Option<usize>,
    /// What an encoder makes of a pair must fit a buffer too, so its growth divides the share.
    growth: usize,
}

impl PairCap {
    pub(crate) fn new(schema: &PairSchema, budget: u64) -> Self {
        let growth = schema.encoder.as_ref().map_or(1, |encoder| encoder.growth().max(1));
        Self { budget, extra_size: schema.extra_size, growth }
    }

    /// How many times as large as its pairs an output can be.
    pub(crate) fn growth(self) -> usize {
        self.growth
    }

    pub(crate) fn with_budget(self, budget: u64) -> Self {
        Self { budget, ..self }
    }

    /// The size of the largest record.
    #[inline]
    pub fn record_size(self) -> usize {
        let share = self.budget / RECORD_SHARE / self.growth as u64;
        share.min(MAX_RECORD_SIZE as u64) as usize + MARGIN
    }

    /// The size of the largest pair, with its header.
    #[inline]
    pub fn pair_size(self) -> usize {
        HEADER_SIZE + self.record_size() + self.extra_size.unwrap_or(self.record_size())
    }

    /// Why record `number`, from 0, is refused if its pair has `size` bytes, which is too many.
    pub fn refuse_pair(self, number: u64, size: usize) -> String {
        let contents = size - HEADER_SIZE;
        let record = match self.extra_size {
            Some(extra) => contents.saturating_sub(extra),
            None => contents.div_ceil(2),
        };
        self.refusal(number, contents, record)
    }

    /// Why record `number`, from 0, is refused if it has `size` bytes in a file, which is too many.
    pub(crate) fn refuse_record(self, number: u64, size: usize) -> String {
        self.refusal(number, size, size)
    }

    fn refusal(self, number: u64, size: usize, record_size: usize) -> String {
        let number = number + 1;
        if record_size > MAX_RECORD_SIZE + MARGIN {
            return format!("record {number} is longer than the limit of {MAX_RECORD_SIZE} bytes");
        }
        let budget = record_size.min(MAX_RECORD_SIZE) as u64 * RECORD_SHARE;
        let budget = budget.saturating_mul(self.growth as u64);
        format!("record {number} has {size} bytes, and needs a memory budget of {budget} bytes")
    }
}
