//! The sorter and the data that most tests start from.

use std::sync::Arc;

use extsort::backend::Memory;
use extsort::records::Pushable;
use extsort::{Result, Sorted, Sorter, Tuning};

/// A sorter whose files are in memory, with chunks so small that a few thousand records spill.
pub fn sorter() -> Sorter {
    let mut tuning = Tuning::default();
    tuning.chunk_size = Some(8000);
    Sorter::new().memory(64 << 20).threads(2).backend(Arc::new(Memory::new())).tuning(tuning)
}

/// The numbers below 5000, in no order.
pub fn shuffled() -> impl Iterator<Item = u32> {
    (0..5000).map(|n| n * 7919 % 5000)
}

pub fn all<R: Pushable>(sorted: Sorted<'_, R>) -> Result<Vec<R::Item>> {
    sorted.into_iter().collect()
}
