//! Independent ranges: the key space is cut once, and each range is then merged on its own, with
//! its own buffers and its own share of the threads. No range waits for another.

use std::ops::Range;
use std::sync::Arc;

use super::round::Merge;
use super::{Merger, Streams};
use crate::amount::Amount;
use crate::cut::{Searchable, Splitter, cut};
use crate::pairs::Measure;
use crate::parallel;
use crate::pipeline::run::{Run, RunProbe};
use crate::pipeline::sequence::BoxedSequence;
use crate::{Error, Result};

/// A range may differ from its even size by this share. An exact cut would read more segments.
const UNEVEN_SHARE: u64 = 128;

/// Where ranges meet.
pub enum Boundaries {
    /// Wherever so many are about equally long.
    Even(usize),
    /// The same, but never among equal keys.
    BetweenKeys(usize),
    /// In front of the keys of these records.
    Before(Vec<Vec<u8>>),
}

impl Boundaries {
    pub fn ranges(&self) -> usize {
        match self {
            Self::Even(count) | Self::BetweenKeys(count) => *count,
            Self::Before(records) => records.len() + 1,
        }
    }
}

/// Consecutive records of the result.
pub struct KeyRange {
    merger: Merger,
    /// Each run, and its records in the range.
    runs: Vec<(Arc<Run>, Range<Amount>)>,
    /// What an output has of them.
    pub in_output: Amount,
}

impl Searchable for RunProbe<'_> {
    fn record(&mut self, position: u64) -> Result<&[u8]> {
        RunProbe::record(self, position)
    }

    fn announce(&mut self, position: u64) -> Result<()> {
        RunProbe::announce(self, position)
    }
}

impl Merger {
    /// How many ranges `runs` are worth cutting into. Inputs are not cut, since only reading one
    /// from its start shows that it is sorted.
    pub fn range_count(&self, runs: &[Run]) -> Result<usize> {
        if runs.iter().any(Run::is_input) {
            return Ok(1);
        }
        let total: Amount = runs.iter().map(|run| run.amount).sum();
        // It takes a walk through the pairs that are held.
        let largest = || parallel::map(runs, |run| run.largest_record(&self.spec)).max();
        let largest = self.runtime.in_pool(|| Ok(largest().unwrap_or(0)))?;
        let sizes: Vec<_> = runs.iter().map(Run::size).collect();
        Ok(self.plan_for(runs).ranges(&sizes, total.bytes, largest))
    }

    /// Cuts `runs` into ranges, in order.
    pub fn ranges(&self, runs: Vec<Run>, boundaries: &Boundaries) -> Result<Vec<KeyRange>> {
        let count = boundaries.ranges();
        let ends: Vec<u64> = runs.iter().map(|run| run.amount.records).collect();
        let find_cut = |number: usize| {
            let mut probes: Vec<_> =
                runs.iter().map(|run| RunProbe::new(run, &self.spec)).collect();
            let places = match number < count {
                true => self.find_cut(&mut probes, &ends, boundaries, number)?,
                false => ends.clone(),
            };
            if self.spec.pairs.is_some() {
                // Only its segment tells how many bytes come before a pair.
                let mut inner = probes.iter_mut().zip(&places).filter(|(_, at)| **at > 0);
                inner.try_for_each(|(probe, &at)| probe.announce(at))?;
            }
            probes.iter_mut().zip(places).map(|(probe, at)| probe.measure_before(at)).collect()
        };
        let mut cuts: Vec<Vec<Measure>> =
            self.runtime.in_pool(|| parallel::map(1..count + 1, find_cut).collect())?;
        cuts.insert(0, vec![Measure::default(); runs.len()]);
        let is_before = |(a, b): (&Measure, &Measure)| a.amount.records <= b.amount.records;
        if !cuts.is_sorted_by(|a, b| a.iter().zip(b).all(is_before)) {
            return Err(Error::InconsistentKey);
        }

        let merger = Self {
            plan: self.plan_for(&runs).for_one_of(count),
            unfinished_ranges: Some(Arc::new(count.into())),
            ..self.clone()
        };
        let runs: Vec<_> = runs.into_iter().map(Arc::new).collect();
        let range = |cuts: &[Vec<Measure>]| {
            let bounds = || cuts[0].iter().zip(&cuts[1]);
            let records = bounds().map(|(start, end)| start.amount..end.amount);
            KeyRange {
                merger: merger.clone(),
                runs: runs.iter().cloned().zip(records).collect(),
                in_output: bounds().map(|(&start, &end)| (end - start).in_output()).sum(),
            }
        };
        let ranges: Vec<_> = cuts.windows(2).map(range).collect();
        self.meter.count_ranges(ranges.iter().map(|range| range.in_output.records));
        Ok(ranges)
    }

    /// Where range `number` starts in each of `runs`, which have these lengths.
    fn find_cut(
        &self,
        runs: &mut [RunProbe<'_>],
        ends: &[u64],
        boundaries: &Boundaries,
        number: usize,
    ) -> Result<Vec<u64>> {
        let compare = |a: &[u8], b: &[u8]| self.spec.compare(a, b);
        let near = |runs: &mut [RunProbe<'_>], count: usize| {
            let total: u64 = ends.iter().sum();
            let rank = (u128::from(total) * number as u128 / count as u128) as u64;
            let tolerance = total / count as u64 / UNEVEN_SHARE;
            let windows = ends.iter().map(|&end| 0..end).collect();
            cut(&compare, runs, windows, rank - tolerance..=rank + tolerance)
        };
        let mut next = Vec::new();
        let record = match boundaries {
            Boundaries::Even(count) => return near(runs, *count),
            Boundaries::Before(records) => &records[number - 1],
            Boundaries::BetweenKeys(count) => {
                let places = near(runs, *count)?;
                for ((run, &at), _) in
                    runs.iter_mut().zip(&places).zip(ends).filter(|((_, at), end)| at < end)
                {
                    let record = run.record(at)?;
                    if next.is_empty() || compare(record, &next).is_lt() {
                        record.clone_into(&mut next);
                    }
                }
                if next.is_empty() {
                    return Ok(places);
                }
                &next
            }
        };
        // A splitter from a run before all others goes in front of the records that it ties with.
        let splitter = Splitter { compare: &compare, record, run: 0, position: 0 };
        let search = |(run, &end)| splitter.search(run, 1, 0..end, end / 2);
        runs.iter_mut().zip(ends).map(search).collect()
    }
}

impl KeyRange {
    pub fn into_sequence(self) -> Result<BoxedSequence<'static>> {
        Ok(Box::new(Merge::open(
            self.merger,
            self.runs,
            self.in_output.bytes,
            &mut Streams::default(),
        )?))
    }
}
