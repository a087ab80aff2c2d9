//! Folds: what turns each group of equal keys into one record.

use crate::Result;

/// Turns each group of records with equal keys into its first record, changed or not.
///
/// `unique`, `combine` and a format's sum are folds. A fold must leave the key as it is.
pub trait Fold: Send + Sync {
    /// State for folding one group after another on one thread.
    fn accumulator(&self) -> Box<dyn Accumulator>;

    /// Whether folding the folds of consecutive pieces of a group gives the fold of the group.
    /// If so the engine folds in parallel, and before it spills. If not, it folds once, on one
    /// thread, as the records leave.
    fn is_associative(&self) -> bool;
}

/// Folds one group at a time. A group of one record is passed through without a call.
pub trait Accumulator: Send {
    /// Takes in `next`. The records after a group's `first` arrive in input order.
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()>;

    /// Ends the group: stores what was accumulated in `first`, and gets ready for another.
    fn finish(&mut self, first: &mut [u8]) -> Result<()> {
        let _ = first;
        Ok(())
    }
}
