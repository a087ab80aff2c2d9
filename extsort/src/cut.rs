//! Splitters and cuts: dividing sorted runs into ranges that can be merged independently.
//!
//! A *splitter* is one record of one run. Its *cut* says, for every run, how many records come
//! before it in the order (key, run, position). No two records tie in that order, so equal keys
//! divide as evenly as any others. The *rank* of a cut is the number of records before it.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use crate::Result;

/// The most runs that are sampled for one splitter. More would hardly improve it.
const SAMPLES: u64 = 64;

/// The order of two records.
pub type Compare<'a> = &'a (dyn Fn(&[u8], &[u8]) -> Ordering + Sync);

/// A run whose records can be looked up by their position.
pub trait Searchable {
    fn record(&mut self, position: u64) -> Result<&[u8]>;

    /// Starts to fetch the record that will be asked for next, so that many runs can wait at once.
    fn announce(&mut self, position: u64) -> Result<()> {
        let _ = position;
        Ok(())
    }
}

/// Records that lie side by side in memory.
#[derive(Clone, Copy)]
pub struct InMemory<'a> {
    pub records: &'a [u8],
    pub record_size: usize,
}

impl<'a> InMemory<'a> {
    pub fn records_in(self, range: Range<u64>) -> &'a [u8] {
        &self.records
            [range.start as usize * self.record_size..range.end as usize * self.record_size]
    }
}

impl Searchable for InMemory<'_> {
    #[inline]
    fn record(&mut self, position: u64) -> Result<&[u8]> {
        Ok(&self.records[position as usize * self.record_size..][..self.record_size])
    }
}

pub struct Splitter<'a> {
    pub compare: Compare<'a>,
    pub record: &'a [u8],
    pub run: usize,
    pub position: u64,
}

impl Splitter<'_> {
    /// Where it falls in `records`, which are run number `run`. That is known to be within
    /// `window`, and likely to be near `guess`.
    pub fn search(
        &self,
        records: &mut impl Searchable,
        run: usize,
        window: Range<u64>,
        guess: u64,
    ) -> Result<u64> {
        let mut search = self.begin(run, window, guess);
        while !search.open.is_empty() {
            self.step(records, run, &mut search)?;
        }
        Ok(search.open.start)
    }

    /// The same for all `runs`, a step of each at a time.
    fn search_all(
        &self,
        runs: &mut [impl Searchable],
        windows: &[Range<u64>],
        guess: impl Fn(&Range<u64>) -> u64,
    ) -> Result<Vec<u64>> {
        let begin =
            |(run, window): (usize, &Range<u64>)| self.begin(run, window.clone(), guess(window));
        let mut searches: Vec<_> = windows.iter().enumerate().map(begin).collect();
        let mut unfinished = Vec::from_iter(0..runs.len());
        loop {
            unfinished.retain(|&run| !searches[run].open.is_empty());
            if unfinished.is_empty() {
                return Ok(searches.into_iter().map(|search| search.open.start).collect());
            }
            for &run in &unfinished {
                runs[run].announce(searches[run].probe())?;
            }
            for &run in &unfinished {
                self.step(&mut runs[run], run, &mut searches[run])?;
            }
        }
    }

    fn begin(&self, run: usize, window: Range<u64>, guess: u64) -> Search {
        let open = if run == self.run { self.position..self.position } else { window.clone() };
        Search { stride: (window.end - window.start).isqrt(), window, open, next: guess, steps: 0 }
    }

    #[inline]
    fn step(&self, records: &mut impl Searchable, run: usize, search: &mut Search) -> Result<()> {
        let probe = search.probe();
        let order = (self.compare)(records.record(probe)?, self.record);
        let is_before = order.then(run.cmp(&self.run)) == Ordering::Less;
        let Search { window, open, stride, next, steps } = search;
        match is_before {
            true => open.start = probe + 1,
            false => open.end = probe,
        }
        *steps += 1;
        let is_one_sided = open.start == window.start || open.end == window.end;
        *next = match (is_one_sided, *steps, is_before) {
            (true, 1 | 2, true) => probe + *stride,
            (true, 1 | 2, false) => probe.saturating_sub(*stride),
            // The runs are not alike, and may not overlap at all.
            (true, 3, true) => open.end,
            (true, 3, false) => open.start,
            _ => open.start.midpoint(open.end),
        };
        Ok(())
    }
}

/// The search for a splitter's place in one run.
struct Search {
    window: Range<u64>,
    /// The records that may yet be on either side of it.
    open: Range<u64>,
    /// In runs that are alike, cuts differ by about this: the square root of their length.
    stride: u64,
    next: u64,
    steps: u32,
}

impl Search {
    /// The record to look at next. Some must be open.
    #[inline]
    fn probe(&self) -> u64 {
        self.next.clamp(self.open.start, self.open.end - 1)
    }
}

/// A cut whose rank is within `ranks`, or else the end of `windows`. Each run has a window, and
/// both their starts and their ends are cuts. Ranks count from the starts.
///
/// A step samples the windows where the cut would be if the runs were alike, takes the median as
/// the splitter, and searches every window for it; one end of all windows moves there. Runs that
/// are alike need a step or two. A step that gains little is followed by one that samples the
/// middles, which removes about a quarter, so no input needs more than a logarithmic number.
pub fn cut(
    compare: Compare<'_>,
    runs: &mut [impl Searchable],
    mut windows: Vec<Range<u64>>,
    ranks: RangeInclusive<u64>,
) -> Result<Vec<u64>> {
    let starts = |windows: &[Range<u64>]| windows.iter().map(|window| window.start).sum::<u64>();
    let origin = starts(&windows);
    let mut record = Vec::new();
    let mut was_open = u64::MAX;
    loop {
        let rank = starts(&windows) - origin;
        if rank >= *ranks.start() {
            return Ok(windows.iter().map(|window| window.start).collect());
        }
        let least = ranks.start() - rank;
        let most = ranks.end() - rank;
        windows.iter_mut().for_each(|window| window.end = window.end.min(window.start + most));
        let open: u64 = windows.iter().map(|window| window.end - window.start).sum();
        if open <= most {
            return Ok(windows.iter().map(|window| window.end).collect());
        }
        let has_gained = open <= was_open / 4 * 3;
        let share = if has_gained { least.midpoint(most) as f64 / open as f64 } else { 0.5 };
        was_open = open;
        let guess = |window: &Range<u64>| {
            let len = window.end - window.start;
            window.start + ((len as f64 * share) as u64).min(len.saturating_sub(1))
        };

        let run = median(compare, runs, &windows, open, guess)?;
        let position = guess(&windows[run]);
        runs[run].record(position)?.clone_into(&mut record);
        let splitter = Splitter { compare, record: &record, run, position };
        let found = splitter.search_all(runs, &windows, guess)?;

        let found_rank = found.iter().sum::<u64>() - origin;
        if ranks.contains(&found_rank) {
            return Ok(found);
        } else if found_rank < *ranks.start() {
            windows.iter_mut().zip(found).for_each(|(window, at)| window.start = at);
            windows[run].start += 1;
        } else {
            windows.iter_mut().zip(found).for_each(|(window, at)| window.end = at);
        }
    }
}

/// The run whose record at `guess` is the median of those of all runs, each weighted by its window.
/// `open` is the length of all windows together.
fn median(
    compare: Compare<'_>,
    runs: &mut [impl Searchable],
    windows: &[Range<u64>],
    open: u64,
    guess: impl Fn(&Range<u64>) -> u64,
) -> Result<usize> {
    struct Sample<'a> {
        record: &'a [u8],
        run: usize,
        weight: u64,
    }
    // With the windows laid end to end, a mark at every `spacing` records gives its run a vote.
    let spacing = open.div_ceil(SAMPLES);
    let mut voters = Vec::new();
    let mut passed = 0_u64;
    for (run, (records, window)) in runs.iter_mut().zip(windows).enumerate() {
        let marks_before = passed.div_ceil(spacing);
        passed += window.end - window.start;
        let weight = passed.div_ceil(spacing) - marks_before;
        if weight > 0 {
            records.announce(guess(window))?;
            voters.push((records, run, weight));
        }
    }
    // The sorts of the standard library may panic if `compare` is no total order.
    let mut samples: Vec<Sample<'_>> = Vec::new();
    for (records, run, weight) in voters {
        let record = records.record(guess(&windows[run]))?;
        let place = samples.partition_point(|earlier| compare(earlier.record, record).is_le());
        samples.insert(place, Sample { record, run, weight });
    }
    let mut votes = 0;
    let median = samples.iter().find(|sample| {
        votes += sample.weight;
        2 * votes >= open.div_ceil(spacing)
    });
    Ok(median.expect("the weights add up to the marks").run)
}

#[cfg(test)]
mod tests {
    use quickcheck::{Gen, QuickCheck};

    use super::*;

    #[test]
    fn a_cut_is_a_prefix_of_the_stable_order() {
        fn holds(mut runs: Vec<Vec<u8>>, keys: u8, rank: usize, tolerance: u8) -> bool {
            for run in &mut runs {
                run.iter_mut().for_each(|key| *key &= keys);
                run.sort();
            }
            let tagged =
                |(i, run): (usize, &Vec<u8>)| run.iter().map(|&key| (key, i)).collect::<Vec<_>>();
            let mut all: Vec<_> = runs.iter().enumerate().flat_map(tagged).collect();
            all.sort();
            let rank = (rank % (all.len() + 1)) as u64;
            let ranks = rank..=rank + u64::from(tolerance % 3) * 7;

            let windows = runs.iter().map(|run| 0..run.len() as u64).collect();
            let mut slices: Vec<_> =
                runs.iter().map(|records| InMemory { records, record_size: 1 }).collect();
            let found = cut(&|a, b| a.cmp(b), &mut slices, windows, ranks.clone()).unwrap();
            let found_rank = found.iter().sum::<u64>();
            let mut expected = vec![0; runs.len()];
            all[..found_rank as usize].iter().for_each(|&(_, run)| expected[run] += 1);
            ranks.contains(&found_rank) && found == expected
        }
        QuickCheck::new()
            .rng(Gen::from_size_and_seed(90, 2))
            .tests(2000)
            .quickcheck(holds as fn(Vec<Vec<u8>>, u8, usize, u8) -> bool);
    }
}
