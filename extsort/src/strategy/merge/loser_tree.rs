//! The loser tree.

use super::entrant::ENDED;
use super::tournament::{self, Tournament};
use crate::strategy::MergeStrategy;
use crate::strategy::cpu::min_max;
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
        tournament::merge::<Losers>(layout, runs, out, 0);
        Ok(())
    }
}

/// Node 1 is the root, and node `i` has the children `2i` and `2i + 1`. The leaves are padded to a
/// power of two, so that every path is equally long and its loop is predicted.
/// Entries are signed here, because x86 selects on a signed comparison in one step.
pub(super) struct Losers(Vec<i64>);

impl Tournament for Losers {
    fn new(entries: &[u64]) -> (Self, u64) {
        let leaves = entries.len().next_power_of_two();
        let (mut losers, mut winners) =
            (vec![ENDED as i64; leaves], vec![ENDED as i64; 2 * leaves]);
        winners[leaves..][..entries.len()].copy_from_slice(bytemuck::cast_slice(entries));
        for node in (1..leaves).rev() {
            (winners[node], losers[node]) = min_max(winners[2 * node], winners[2 * node + 1]);
        }
        (Self(losers), winners[1] as u64)
    }

    #[inline(always)]
    fn replace(&mut self, run: usize, entry: u64) -> u64 {
        let (mut winner, mut node) = (entry as i64, (self.0.len() + run) / 2);
        // The mask changes no node, and spares each a bounds check.
        let last = self.0.len() - 1;
        let losers = &mut self.0[..=last];
        while node > 0 {
            (winner, losers[node & last]) = min_max(winner, losers[node & last]);
            node /= 2;
        }
        winner as u64
    }

    fn runner_up(&self, run: usize) -> u64 {
        let leaf = self.0.len() + run;
        (1..=self.0.len().ilog2())
            .map(|height| self.0[leaf >> height] as u64)
            .min()
            .unwrap_or(ENDED)
    }
}
