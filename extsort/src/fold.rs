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

    /// For a fold that is not associative: a way to fold some records before they are spilled.
    fn partial(&self) -> Option<&dyn PartialFold> {
        None
    }
}

/// Folds neighbours of a group ahead of the rest, wherever that cannot change the result.
///
/// A sum of integers does so for as long as the subtotal fits its field.
pub trait PartialFold: Send + Sync {
    /// Makes `first` stand for both records, and returns `true`; or leaves it as it is, and returns
    /// `false`. Either record may stand for several already, and `first` need not start its group.
    fn try_add(&self, first: &mut [u8], next: &[u8]) -> bool;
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
