//! Merges records whose prefixes tie, at a cost that is bounded by the bytes of their keys.
//!
//! This is a loser tree with offset-value coding. A record's code says where its key first differs
//! from a smaller one, the base, and what it has there. Two records with one base order as their
//! codes do. Only equal codes need a look at the keys, from that place on, and the loser then has
//! the winner as its base. All losers on the winner's path have the winner as their base, and so
//! does the next record of its run.

use crate::Layout;
use crate::strategy::pivot::shared_words;
use crate::strategy::prefix::word_count;

/// The bytes that a [`TieMerger`] allocates for each run.
pub(super) const MEMORY_PER_RUN: usize = 3 * size_of::<Player>();

/// Of two codes with one base, the smaller belongs to the smaller key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Code {
    /// The words of the key from the first difference on. 0 if the key equals its base.
    words_left: usize,
    /// The first of those words.
    value: u64,
}

impl Code {
    const EQUAL: Self = Self { words_left: 0, value: 0 };
    /// For a run that has ended.
    const ENDED: Self = Self { words_left: usize::MAX, value: 0 };
}

/// The next record of a run.
#[derive(Clone, Copy)]
struct Player {
    code: Code,
    run: usize,
    /// Where the record is in its run.
    offset: usize,
}

/// Keeps its tree from one tie to the next.
#[derive(Default)]
pub(super) struct TieMerger {
    /// Node `i` has the children `2i` and `2i + 1`, and run `r` is node `runs + r`.
    winners: Vec<Player>,
    losers: Vec<Player>,
}

impl TieMerger {
    /// Merges at least two runs whose keys agree before `word`.
    pub fn merge(&mut self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8], word: usize) {
        let keys = Keys { layout, runs, size: layout.record_size(), words: word_count(layout) };
        let size = keys.size;
        let first =
            |run: usize| Player { code: keys.code(&runs[run][..size], word), run, offset: 0 };
        let Self { winners, losers } = self;
        losers.clear();
        losers.extend((0..runs.len()).map(first));
        winners.clear();
        winners.extend(losers.iter().chain(losers.iter()));
        for node in (1..runs.len()).rev() {
            (winners[node], losers[node]) = keys.play(winners[2 * node], winners[2 * node + 1]);
        }

        let mut winner = winners[1];
        for place in out.chunks_exact_mut(size) {
            let record = keys.record(winner);
            place.copy_from_slice(record);
            winner.offset += size;
            winner.code = match runs[winner.run][winner.offset..].get(..size) {
                Some(next) => keys.code(next, shared_words(layout, record, next, word)),
                None => Code::ENDED,
            };
            let mut node = (runs.len() + winner.run) / 2;
            while node > 0 {
                (winner, losers[node]) = keys.play(winner, losers[node]);
                node /= 2;
            }
        }
    }
}

struct Keys<'a> {
    layout: &'a dyn Layout,
    runs: &'a [&'a [u8]],
    size: usize,
    words: usize,
}

impl<'a> Keys<'a> {
    fn record(&self, player: Player) -> &'a [u8] {
        &self.runs[player.run][player.offset..][..self.size]
    }

    /// The code of a record that first differs from its base in `word`.
    fn code(&self, record: &[u8], word: usize) -> Code {
        match self.words - word {
            0 => Code::EQUAL,
            words_left => Code { words_left, value: self.layout.key_word(record, word) },
        }
    }

    /// The winner and the loser of two records with one base. Of equal keys the earlier run's wins.
    #[inline(always)]
    fn play(&self, a: Player, b: Player) -> (Player, Player) {
        let a_wins = |of_a: Code, of_b: Code| (of_a, a.run) < (of_b, b.run);
        if a.code != b.code || a.code == Code::EQUAL || a.code == Code::ENDED {
            return if a_wins(a.code, b.code) { (a, b) } else { (b, a) };
        }
        let from = self.words - a.code.words_left + 1;
        let word = shared_words(self.layout, self.record(a), self.record(b), from);
        let of_a = self.code(self.record(a), word);
        let of_b = self.code(self.record(b), word);
        match a_wins(of_a, of_b) {
            true => (a, Player { code: of_b, ..b }),
            false => (b, Player { code: of_a, ..a }),
        }
    }
}
