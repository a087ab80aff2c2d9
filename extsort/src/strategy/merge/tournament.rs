//! The k-way merge that the loser tree and the priority queue share. They differ only in how they
//! find the winner.
//!
//! Each run enters an [entry](super::entrant) for its next record, with a prefix of the key. Records
//! whose prefixes tie are set aside together, and merged on the next bits of their keys.

use super::entrant::{ENDED, ENTRIES, Entrant, EntryFormat};
use super::first_differing_word;
use super::ties::{self, TieMerger};
use crate::Layout;
use crate::strategy::cpu::rarely;
use crate::strategy::moves::{Width, concatenate, take, with_width};
use crate::strategy::prefix::word_count;

/// A tie of no more records than this for each of its runs is not worth a tournament of its own.
const FEW_PER_RUN: usize = 4;

/// Tournaments nest this deep at most. A key that still ties would be walked a word at a time.
const MAX_DEPTH: usize = 4;

/// Finds the smallest of the runs' entries.
pub(super) trait Tournament: Sized {
    /// Starts with one entry for each of at least two runs. Returns the winner too.
    fn new(entries: &[u64]) -> (Self, u64);
    /// Replaces the winner, which is of `run`, and returns the new winner.
    fn replace(&mut self, run: usize, entry: u64) -> u64;
    /// The smallest entry but the winner, which is of `run`.
    fn runner_up(&self, run: usize) -> u64;
}

/// The memory of a merge of `runs` runs, and of the merge of one of its ties.
pub(super) fn memory(runs: usize) -> usize {
    /// A run's nodes in a tree while it is built, its upcoming entry, and its slice of a tie.
    const TREE_PER_RUN: usize = 9 * size_of::<u64>();
    runs * (2 * (size_of::<Entrant>() + TREE_PER_RUN) + ties::MEMORY_PER_RUN)
}

/// Merges runs whose keys agree before `word`.
pub(super) fn merge<T: Tournament>(
    layout: &dyn Layout,
    runs: &[&[u8]],
    out: &mut [u8],
    word: usize,
) {
    let ties = &mut TieMerger::default();
    with_width!(layout.record_size(), |width| {
        Merge { layout, width, ties, depth: 0 }.merge::<T>(runs, out, word);
    });
}

struct Merge<'a, W> {
    layout: &'a dyn Layout,
    width: W,
    ties: &'a mut TieMerger,
    /// The tournaments that are under way.
    depth: usize,
}

impl<W: Width> Merge<'_, W> {
    fn merge<T: Tournament>(&mut self, runs: &[&[u8]], out: &mut [u8], word: usize) {
        let layout = self.layout;
        let is_small = self.depth > 0 && out.len() <= FEW_PER_RUN * runs.len() * self.width.bytes();
        if runs.len() > 1 && (is_small || self.depth == MAX_DEPTH) {
            return self.ties.merge(layout, runs, out, word);
        }
        let differing = first_differing_word(layout, runs, word);
        let Some((word, Some(prefix))) = differing.map(|(word, bounds)| (word, bounds.prefix()))
        else {
            return concatenate(runs, out);
        };
        self.depth += 1;
        self.play::<T>(&EntryFormat::new(layout, runs, word, prefix), runs, out);
        self.depth -= 1;
    }

    fn play<T: Tournament>(
        &mut self,
        format: &EntryFormat<'_>,
        runs: &[&[u8]],
        mut out: &mut [u8],
    ) {
        let size = self.width.bytes();
        let run_mask = format.run_mask;
        // Two entries tie if they differ in no bit above the run. Where the prefix is all that is
        // left of the key, the run decides, and that is the stable order already.
        let tie_below = if format.tie_word < word_count(self.layout) { run_mask + 1 } else { 0 };
        let mut entrants: Vec<_> =
            runs.iter().zip(0..).map(|(records, run)| Entrant::new(format, records, run)).collect();
        let first_entries: Vec<_> = entrants.iter().map(Entrant::entry).collect();
        let (mut tournament, mut winner) = T::new(&first_entries);
        // Each step waits for the last one's winner, so its next entry is kept one load away.
        let mut upcoming: Vec<_> = entrants.iter().map(Entrant::upcoming).collect();
        let mut tie = Vec::new();

        while winner != ENDED {
            let run = (winner & run_mask) as usize;
            let entrant = &mut entrants[run];
            let records = entrant.records;
            entrant.records = &records[size..];
            entrant.next += 1;
            if entrant.next == ENTRIES {
                rarely();
                let won_all = entrant.room_at_refill == out.len() + ENTRIES * size;
                entrant.room_at_refill = out.len();
                entrant.refill(format);
                // A run that keeps winning is copied in bulk, up to the runner-up's prefix.
                let limit = if won_all { tournament.runner_up(run) & !run_mask } else { 0 };
                if winner < limit {
                    entrant.skip_below(format, limit);
                    let taken = &records[..records.len() - entrant.records.len()];
                    take(&mut out, taken.len()).copy_from_slice(taken);
                    upcoming[run] = entrant.upcoming();
                    winner = tournament.replace(run, entrant.entry());
                    continue;
                }
            }
            let entry = winner;
            winner = tournament.replace(run, upcoming[run]);
            upcoming[run] = entrant.upcoming();
            if entry ^ winner >= tie_below {
                self.width.copy(records, take(&mut out, size));
                continue;
            }

            // The next winner has the same prefix. Collect each run's records that have it.
            rarely();
            tie.clear();
            tie.push(&records[..size]);
            while entry ^ winner < tie_below {
                let tied_run = (winner & run_mask) as usize;
                let entrant = &mut entrants[tied_run];
                let mut start = entrant.records;
                if tied_run == run {
                    // Its slice starts with the record that was just taken.
                    tie.clear();
                    start = records;
                }
                entrant.skip_below(format, winner + 1);
                let tied = &start[..start.len() - entrant.records.len()];
                // Only a key that is not consistent leaves it empty.
                tie.extend((!tied.is_empty()).then_some(tied));
                upcoming[tied_run] = entrant.upcoming();
                winner = tournament.replace(tied_run, entrant.entry());
            }
            let place = take(&mut out, tie.iter().map(|records| records.len()).sum());
            self.merge::<T>(&tie, place, format.tie_word);
        }
    }
}
