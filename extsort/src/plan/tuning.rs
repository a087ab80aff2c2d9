//! The caller's overrides of the plan.

use crate::{Error, Result};

/// Overrides of the plan, for measurements and tests. What is `None` the plan chooses.
///
/// Sizes are in bytes, and are rounded down to whole records, but to no less than one. Overrides
/// come out of the budget like everything else; if it cannot hold them, that is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// The records sorted at once, and so the length of a run. Any more are spilled, even if they are
    /// in order or the budget could hold them.
    pub chunk_size: Option<u64>,
    /// The size of a read. A merge of records over 128 KiB makes smaller ones if it is short of memory.
    pub read_size: Option<u64>,
    /// The size of a write, and the most bytes in a block that is handed to the caller.
    pub write_size: Option<u64>,
    /// The most records in a block that is handed to the caller.
    pub block_records: Option<usize>,
    /// The batches of output that may be in memory at once. 1 makes writing synchronous.
    pub writer_depth: Option<usize>,
    /// The most runs merged at once, and so the number of passes. At least 2.
    pub fan_in: Option<usize>,
    /// The threads that sort and gather a chunk.
    pub split_threads: Option<usize>,
    /// The threads, and so the most ranges, of a merge.
    pub merge_threads: Option<usize>,
}

impl Tuning {
    /// Refuses a value that is below its floor. `threads` is the sorter's.
    pub(super) fn check(&self, threads: usize) -> Result<()> {
        let count = |value: Option<usize>| value.map(|n| n as u64);
        let floors = [
            ("threads", count(Some(threads)), 1),
            ("the chunk size", self.chunk_size, 1),
            ("the read size", self.read_size, 1),
            ("the write size", self.write_size, 1),
            ("the records in a block", count(self.block_records), 1),
            ("the writer's depth", count(self.writer_depth), 1),
            ("the fan-in", count(self.fan_in), 2),
            ("the split's threads", count(self.split_threads), 1),
            ("the merge's threads", count(self.merge_threads), 1),
        ];
        match floors.iter().find(|(_, value, floor)| value.is_some_and(|n| n < *floor)) {
            Some((name, _, floor)) => {
                Err(Error::invalid_option(format!("{name} must be at least {floor}")))
            }
            None => Ok(()),
        }
    }
}
