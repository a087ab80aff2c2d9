//! The k-way merge that both merge strategies share. They differ only in how they find the winner.
//!
//! ```text
//! ticket:  |00| prefix of the key | run |
//! ```
//!
//! Each run enters the ticket of its next record. Tickets compare as integers, which orders by
//! prefix and then by run, and the clear top bits keep them below [`DONE`], so no key is reserved.
//! Records whose prefixes tie are set aside together, and merged on the next bits of their keys.

use crate::Layout;
use crate::strategy::cpu::rarely;
use crate::strategy::moves::{Width, with_width};
use crate::strategy::prefix::{Bounds, Prefix, WORTH_FETCHING, word_count};

/// The ticket of a run that has ended. Like all tickets, it is positive as a signed number too.
pub(super) const DONE: u64 = i64::MAX as u64;

/// The tickets that a run makes at once. Reading their keys also prefetches the records.
const TICKETS: usize = 64;

/// Ties this small, or nested this deep, are settled by comparing their keys.
const FEW: usize = 16;
const MAX_DEPTH: usize = 16;

/// Finds the smallest of the runs' tickets.
pub(super) trait Tournament: Sized {
    /// Starts with one ticket for each of at least two runs. Returns the winner too.
    fn new(tickets: &[u64]) -> (Self, u64);
    /// Replaces the winner, which is of `run`, and returns the new winner.
    fn replace(&mut self, run: usize, ticket: u64) -> u64;
    /// The smallest ticket but the winner, which is of `run`.
    fn runner_up(&self, run: usize) -> u64;
}

/// The memory of a merge of `runs` runs, and of the merge of one of its ties.
pub(super) fn memory(runs: usize) -> usize {
    2 * runs * (size_of::<Lane>() + size_of::<[u64; 9]>())
}

pub(super) fn merge<T: Tournament>(layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) {
    with_width!(layout.record_size(), |width| merge_from::<T>(layout, width, runs, out, 0, 0));
}

/// Merges runs whose keys agree before `word`.
fn merge_from<T: Tournament>(
    layout: &dyn Layout,
    width: impl Width,
    runs: &[&[u8]],
    out: &mut [u8],
    word: usize,
    depth: usize,
) {
    let size = width.bytes();
    let prefix_at = |word| {
        let bounds = runs.iter().map(|run| Bounds {
            min: layout.key_word(&run[..size], word),
            max: layout.key_word(&run[run.len() - size..], word),
        });
        Some((word, bounds.fold(Bounds::EMPTY, Bounds::join).prefix()?))
    };
    let words = if runs.len() > 1 { word..word_count(layout) } else { 0..0 };
    match words.into_iter().find_map(prefix_at) {
        None => concatenate(runs, out),
        Some(_) if out.len() <= FEW * size || depth == MAX_DEPTH => select(layout, runs, out),
        Some((word, prefix)) => {
            play::<T>(&Tickets::new(layout, runs, word, prefix), width, runs, out, depth);
        }
    }
}

fn play<T: Tournament>(
    tickets: &Tickets<'_>,
    width: impl Width,
    runs: &[&[u8]],
    mut out: &mut [u8],
    depth: usize,
) {
    let (size, layout, run_mask) = (width.bytes(), tickets.layout, tickets.run_mask);
    let tie_word = tickets.tie_word;
    // Two tickets tie if they differ in no bit above the run. Where the prefix is all that is left
    // of the key, the run decides, and that is the stable order already.
    let tie_below = if tie_word < word_count(layout) { run_mask + 1 } else { 0 };
    let mut lanes: Vec<_> =
        runs.iter().zip(0..).map(|(records, run)| Lane::new(tickets, records, run)).collect();
    let (mut tournament, mut winner) = T::new(&lanes.iter().map(Lane::ticket).collect::<Vec<_>>());
    // Each step waits for the last one's winner, so its next ticket is kept one load away.
    let mut upcoming: Vec<_> = lanes.iter().map(Lane::upcoming).collect();
    let mut tie = Vec::new();

    while winner != DONE {
        let run = (winner & run_mask) as usize;
        let lane = &mut lanes[run];
        let records = lane.records;
        lane.records = &records[size..];
        lane.next += 1;
        if lane.next == TICKETS {
            rarely();
            let won_all =
                std::mem::replace(&mut lane.out_left, out.len()) == out.len() + TICKETS * size;
            lane.refill(tickets);
            if won_all {
                // A run that keeps winning is copied in bulk, up to the runner-up's prefix.
                let limit = tournament.runner_up(run) & !run_mask;
                if winner < limit {
                    lane.skip_below(tickets, limit);
                    let taken = &records[..records.len() - lane.records.len()];
                    take(&mut out, taken.len()).copy_from_slice(taken);
                    upcoming[run] = lane.upcoming();
                    winner = tournament.replace(run, lane.ticket());
                    continue;
                }
            }
        }
        let entering = std::mem::replace(&mut upcoming[run], lane.upcoming());
        let ticket = std::mem::replace(&mut winner, tournament.replace(run, entering));
        if ticket ^ winner >= tie_below {
            take(&mut out, size).copy_from_slice(&records[..size]);
            continue;
        }

        rarely();
        tie.clear();
        tie.push(&records[..size]);
        while ticket ^ winner < tie_below {
            let next_run = (winner & run_mask) as usize;
            let lane = &mut lanes[next_run];
            let start = if next_run == run {
                tie.clear();
                records
            } else {
                lane.records
            };
            lane.skip_below(tickets, winner + 1);
            tie.push(&start[..start.len() - lane.records.len()]);
            upcoming[next_run] = lane.upcoming();
            winner = tournament.replace(next_run, lane.ticket());
        }
        let place = take(&mut out, tie.iter().map(|records| records.len()).sum());
        merge_from::<T>(layout, width, &tie, place, tie_word, depth + 1);
    }
}

#[inline(always)]
fn take<'a>(out: &mut &'a mut [u8], size: usize) -> &'a mut [u8] {
    out.split_off_mut(..size).expect("the output is as long as the runs")
}

/// How one merge makes tickets.
struct Tickets<'a> {
    layout: &'a dyn Layout,
    size: usize,
    word: usize,
    prefix: Prefix,
    /// Whether the next word fills the bits that the prefix leaves.
    has_second: bool,
    /// The first word in which keys may differ where their tickets tie.
    tie_word: usize,
    run_mask: u64,
}

impl<'a> Tickets<'a> {
    fn new(layout: &'a dyn Layout, runs: &[&[u8]], word: usize, prefix: Prefix) -> Self {
        let (size, run_mask) = (layout.record_size(), runs.len().next_power_of_two() as u64 - 1);
        let bits = run_mask.leading_zeros() - 2;
        // Two runs that start on the same word are a sign that ties are common.
        let is_smallest = |run: &&&[u8]| prefix.of(layout.key_word(&run[..size], word)) == 0;
        let has_second = word + 1 < word_count(layout)
            && prefix.width() + WORTH_FETCHING <= bits
            && runs.iter().filter(is_smallest).nth(1).is_some();
        let tie_word = match has_second {
            true => Prefix::WHOLE.next_word(layout, word + 1, bits - prefix.width()),
            false => prefix.next_word(layout, word, bits),
        };
        Self { layout, size, word, prefix, has_second, tie_word, run_mask }
    }
}

/// One run in a merge.
struct Lane<'a> {
    /// Those not taken yet.
    records: &'a [u8],
    /// Where the ticket of the first of them is.
    next: usize,
    run: u64,
    /// The room in the output when its tickets last ran out.
    out_left: usize,
    /// The last is made again as the first of the next lot.
    tickets: [u64; TICKETS + 1],
}

impl<'a> Lane<'a> {
    fn new(tickets: &Tickets<'_>, records: &'a [u8], run: u64) -> Self {
        let mut lane = Self { records, next: 0, run, out_left: 0, tickets: [0; TICKETS + 1] };
        lane.refill(tickets);
        lane
    }

    #[inline(always)]
    fn ticket(&self) -> u64 {
        self.tickets[self.next % TICKETS]
    }

    #[inline(always)]
    fn upcoming(&self) -> u64 {
        self.tickets[self.next % TICKETS + 1]
    }

    #[inline(never)]
    fn refill(&mut self, tickets: &Tickets<'_>) {
        let &Tickets { layout, size, word, prefix, has_second, run_mask, .. } = tickets;
        let len = (self.records.len() / size).min(TICKETS + 1);
        let (made, past_end) = self.tickets.split_at_mut(len);
        layout.key_words(&self.records[..len * size], word, made);
        let run = self.run;
        let ticket = |prefix: u64| prefix >> 2 & !run_mask | run;
        if has_second {
            let mut seconds = [0; TICKETS + 1];
            layout.key_words(&self.records[..len * size], word + 1, &mut seconds[..len]);
            for (word, second) in made.iter_mut().zip(seconds) {
                *word = ticket(prefix.of(*word) | second >> prefix.width());
            }
        } else {
            made.iter_mut().for_each(|word| *word = ticket(prefix.of(*word)));
        }
        past_end.fill(DONE);
        self.next = 0;
    }

    /// Takes the records whose tickets are below `limit`.
    fn skip_below(&mut self, tickets: &Tickets<'_>, limit: u64) {
        loop {
            let count = self.tickets[self.next..TICKETS]
                .iter()
                .take_while(|&&ticket| ticket < limit)
                .count();
            self.records = &self.records[count * tickets.size..];
            self.next += count;
            if self.next < TICKETS {
                return;
            }
            self.refill(tickets);
        }
    }
}

fn concatenate(runs: &[&[u8]], mut out: &mut [u8]) {
    runs.iter().for_each(|run| take(&mut out, run.len()).copy_from_slice(run));
}

/// Merges by comparing the first records of all runs, for every record.
fn select(layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) {
    let size = layout.record_size();
    let mut runs = runs.to_vec();
    for place in out.chunks_exact_mut(size) {
        let unfinished = runs.iter_mut().filter(|run| !run.is_empty());
        let first = unfinished.min_by(|a, b| layout.compare(&a[..size], &b[..size]));
        let first = first.expect("the output is as long as the runs");
        place.copy_from_slice(&first[..size]);
        *first = &first[size..];
    }
}
