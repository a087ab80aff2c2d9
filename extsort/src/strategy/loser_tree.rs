//! The loser tree.

use super::MergeStrategy;
use super::radix::min_max;
use super::tournament::{self, DONE, Tournament};
use crate::{Layout, Result};

/// Merges with a tournament tree: `log2(runs)` comparisons for each record, and no branch on any.
///
/// Each node keeps the loser of the match that was played there. When the winner's run enters its
/// next record, only the matches on that run's path are played again, each against the node itself:
///
/// ```text
///              1  the winner
///              |
///             (2)
///           /     \
///        (7)       (5)
///        / \       / \
///       7   1     2   5     the runs' next keys
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct LoserTree;

impl MergeStrategy for LoserTree {
    fn thread_memory(&self, runs: usize) -> usize {
        tournament::memory(runs)
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        tournament::merge::<Losers>(layout, runs, out);
        Ok(())
    }
}

/// Node 1 is the root, and node `i` has the children `2i` and `2i + 1`. The leaves are padded to a
/// power of two, so that every path is equally long and its loop is predicted.
struct Losers(Vec<u64>);

impl Tournament for Losers {
    fn new(tickets: &[u64]) -> (Self, u64) {
        let leaves = tickets.len().next_power_of_two();
        let (mut losers, mut winners) = (vec![DONE; leaves], vec![DONE; 2 * leaves]);
        winners[leaves..][..tickets.len()].copy_from_slice(tickets);
        for node in (1..leaves).rev() {
            (winners[node], losers[node]) = min_max(winners[2 * node], winners[2 * node + 1]);
        }
        (Self(losers), winners[1])
    }

    #[inline(always)]
    fn replace(&mut self, run: usize, mut ticket: u64) -> u64 {
        let mut node = (self.0.len() + run) / 2;
        while node > 0 {
            (ticket, self.0[node]) = min_max(ticket, self.0[node]);
            node /= 2;
        }
        ticket
    }

    fn runner_up(&self, run: usize) -> u64 {
        let leaf = self.0.len() + run;
        (1..=self.0.len().ilog2()).map(|height| self.0[leaf >> height]).min().unwrap_or(DONE)
    }
}
