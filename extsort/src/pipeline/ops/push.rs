//! Records that the caller pushes.

use super::open::Operation;
use super::presorted::Presorted;
use crate::Result;
use crate::pairs::{Pair, PairLimit};
use crate::pipeline::Settings;
use crate::pipeline::split::Intake as Chunks;

/// A sort that takes in pushed records.
pub struct Intake {
    pub(super) operation: Operation,
    pub(super) inner: Chunks<Presorted>,
}

impl Intake {
    /// Plans the sort.
    pub fn open(settings: Settings) -> Result<Self> {
        let (operation, _) = Operation::open(settings, None)?;
        let runs = Presorted::new(&operation, operation.run_table(), None);
        Ok(Self { inner: Chunks::new(operation.split(), runs), operation })
    }

    /// The bytes in one fixed-width record.
    pub fn record_size(&self) -> usize {
        self.operation.spec.record_size
    }

    /// How large a pair may be, if the records are pairs.
    pub fn pair_limit(&self) -> Option<PairLimit> {
        self.operation.spec.pairs.as_ref().map(|pairs| pairs.limit)
    }

    /// Appends one pair that is within the limit. It spares a large one the copy into a buffer.
    pub fn push_pair(&mut self, pair: Pair<'_>) -> Result<()> {
        self.inner.push_pair(pair)
    }

    /// Appends `count` whole pairs that are within the limit. It spares them being counted.
    pub fn push_pairs(&mut self, pairs: &[u8], count: u64) -> Result<()> {
        self.inner.push_pairs(pairs, count)
    }

    /// Appends whole records, or whole pairs that are within the limit.
    pub fn push(&mut self, records: &[u8]) -> Result<()> {
        self.inner.push(records)
    }
}
