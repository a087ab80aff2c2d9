//! The priority queue.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::entrant::ENDED;
use super::tournament::{self, Tournament};
use crate::strategy::MergeStrategy;
use crate::{Layout, Result};

/// Merges with a binary heap, replacing its top rather than popping and pushing.
///
/// It takes up to two comparisons on each level, and branches on them, so the [`LoserTree`](super::LoserTree)
/// is faster unless one run wins nearly always.
#[derive(Clone, Copy, Debug, Default)]
pub struct PriorityQueue;

impl MergeStrategy for PriorityQueue {
    fn thread_memory(&self, runs: usize) -> usize {
        tournament::memory(runs)
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        tournament::merge::<BinaryHeap<Reverse<u64>>>(layout, runs, out, 0);
        Ok(())
    }
}

impl Tournament for BinaryHeap<Reverse<u64>> {
    fn new(entries: &[u64]) -> (Self, u64) {
        let heap: Self = entries.iter().copied().map(Reverse).collect();
        let winner = heap.peek().map_or(ENDED, |top| top.0);
        (heap, winner)
    }

    #[inline(always)]
    fn replace(&mut self, _: usize, entry: u64) -> u64 {
        if let Some(mut top) = self.peek_mut() {
            *top = Reverse(entry);
        }
        self.peek().map_or(ENDED, |top| top.0)
    }

    /// The children of the top come right after it in the heap's array.
    fn runner_up(&self, _: usize) -> u64 {
        self.as_slice().iter().skip(1).take(2).map(|child| child.0).min().unwrap_or(ENDED)
    }
}
