//! Records that the caller pushes.

use super::open::Operation;
use super::presorted::Presorted;
use crate::Result;
use crate::pairs::{Pair, PairCap};
use crate::pipeline::Settings;
use crate::pipeline::split::Filler;

/// A sort that takes in pushed records.
pub struct Intake {
    pub(super) operation: Operation,
    pub(super) filler: Filler<Presorted>,
}

impl Intake {
    /// Plans the sort.
    pub fn open(settings: Settings) -> Result<Self> {
        let (operation, _) = Operation::open(settings, None)?;
        let runs = Presorted::new(&operation, operation.run_table(), None);
        Ok(Self { filler: Filler::new(operation.split(), runs), operation })
    }

    /// The bytes in one fixed-width record.
    pub fn record_size(&self) -> usize {
        self.operation.spec.record_size
    }

    /// The records that the result will have if no more come, unless a fold hides that.
    pub fn records_out(&self) -> Option<u64> {
        let spec = &self.operation.spec;
        (!spec.folds()).then(|| self.filler.records().min(spec.limit.unwrap_or(u64::MAX)))
    }

    /// How large a pair may be, if the records are pairs.
    pub fn pair_cap(&self) -> Option<PairCap> {
        self.operation.spec.pairs.as_ref().map(|pairs| pairs.cap)
    }

    /// Appends one pair that is within the limit. It spares a large one the copy into a buffer.
    pub fn push_pair(&mut self, pair: Pair<'_>) -> Result<()> {
        self.filler.push_pair(pair)
    }

    /// Appends `count` whole pairs that are within the limit. It spares them being counted.
    pub fn push_pairs(&mut self, pairs: &[u8], count: u64) -> Result<()> {
        self.filler.push_pairs(pairs, count)
    }

    /// Appends whole records, or whole pairs that are within the limit.
    pub fn push(&mut self, records: &[u8]) -> Result<()> {
        self.filler.push(records)
    }
}
