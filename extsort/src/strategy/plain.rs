//! The strategies on plain kernels.

use super::{MergeStrategy, Order, RunStrategy};
use crate::{Layout, Result};

/// Sorts an index of the records.
#[derive(Clone, Copy, Debug)]
pub struct KeyIndex;
pub use KeyIndex as Direct;

impl RunStrategy for KeyIndex {
    fn scratch_words(&self, _: usize, records: usize) -> usize {
        records
    }
    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        let size = layout.record_size();
        let record = |i: &u64| &records[*i as usize * size..][..size];
        scratch.iter_mut().zip(0..).for_each(|(entry, i)| *entry = i);
        scratch.sort_unstable_by(|a, b| layout.compare(record(a), record(b)).then(a.cmp(b)));
        Ok(Order::Indexed { mask: u64::MAX })
    }
}

/// Picks the smallest head, record by record.
#[derive(Clone, Copy, Debug)]
pub struct LoserTree;
pub use LoserTree as PriorityQueue;

impl MergeStrategy for LoserTree {
    fn thread_memory(&self, runs: usize) -> usize {
        16 * runs
    }
    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        let size = layout.record_size();
        let mut runs = runs.to_vec();
        for slot in out.chunks_exact_mut(size) {
            let live = runs.iter_mut().filter(|run| !run.is_empty());
            let run = live.min_by(|a, b| layout.compare(&a[..size], &b[..size])).unwrap();
            slot.copy_from_slice(&run[..size]);
            *run = &run[size..];
        }
        Ok(())
    }
}
