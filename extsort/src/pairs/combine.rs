//! The folds of pairs.

use super::Pair;
use crate::Result;

/// Turns each group of pairs with equal keys into one. It is to pairs what a [`Fold`](crate::Fold) is
/// to fixed-width records.
///
/// One that changes the key fails the sort. It must be associative, since it runs on parts of a group, on many
/// threads and before a spill. A group of one pair is passed through without a call.
pub trait Combine: Send + Sync {
    /// State for combining one group after another on one thread.
    fn combiner(&self) -> Box<dyn Combiner>;

    /// Whether a group always becomes one of its own pairs. No pair can grow then, so a small limit
    /// needs no scratch, and an input that is in order is written only once.
    fn keeps_one(&self) -> bool {
        false
    }
}

/// Combines one group at a time.
pub trait Combiner: Send {
    /// Begins a group, and forgets any earlier one.
    fn start(&mut self, first: Pair<'_>) -> Result<()>;

    /// Takes in the group's next pair. They come in the order of the input.
    fn add(&mut self, next: Pair<'_>) -> Result<()>;

    /// What the group has become.
    fn finish(&mut self) -> Result<Pair<'_>>;
}
