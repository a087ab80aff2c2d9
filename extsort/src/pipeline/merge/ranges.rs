//! Independent ranges: the key space is cut once, and each range is then merged on its own, with
//! its own buffers and its own share of the threads. No range waits for another.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::cut::{Searchable, cut};
use super::round::Merge;
use super::{Feeds, Merger};
use crate::pipeline::run::{Probe, Run};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::BoxedStream;
use crate::{Error, Result};

/// A range may differ from its even size by this share. An exact cut would read more segments.
const UNEVEN_SHARE: u64 = 128;

/// Consecutive records of the result.
pub struct KeyRange {
    merger: Merger,
    /// Each run, and its records in the range.
    runs: Vec<(Arc<Run>, Range<Amount>)>,
}

impl Searchable for Probe<'_> {
    fn record(&mut self, position: u64) -> Result<&[u8]> {
        Probe::record(self, position)
    }
}

impl Merger {
    /// How many ranges `runs` are worth cutting into. Inputs are not cut, since only reading one
    /// from its start shows that it is sorted.
    pub fn range_count(&self, runs: &[Run]) -> usize {
        if runs.iter().any(Run::is_input) {
            return 1;
        }
        let total: Amount = runs.iter().map(|run| run.amount).sum();
        let largest = runs.iter().map(|run| run.largest_record(&self.spec)).max().unwrap_or(0);
        let sizes: Vec<_> = runs.iter().map(Run::size).collect();
        self.plan_for(runs).ranges(&sizes, total.bytes, largest)
    }

    /// Cuts `runs` into `count` ranges of about the same length, in order.
    pub fn ranges(&self, runs: Vec<Run>, count: usize) -> Result<Vec<KeyRange>> {
        let ends: Vec<u64> = runs.iter().map(|run| run.amount.records).collect();
        let len = ends.iter().sum::<u64>() / count as u64;
        let find_cut = |number: usize| {
            let mut probes: Vec<_> = runs.iter().map(|run| Probe::new(run, &self.spec)).collect();
            let windows = ends.iter().map(|&end| 0..end).collect();
            let rank = len * number as u64;
            let tolerance = len / UNEVEN_SHARE;
            let ranks = rank - tolerance..=rank + tolerance;
            let places = cut(&|a, b| self.spec.compare(a, b), &mut probes, windows, ranks)?;
            probes.iter_mut().zip(places).map(|(probe, place)| probe.amount_before(place)).collect()
        };
        let mut cuts: Vec<Vec<Amount>> =
            self.runtime.in_pool(|| (1..count).into_par_iter().map(find_cut).collect())?;
        cuts.insert(0, vec![Amount::default(); runs.len()]);
        cuts.push(runs.iter().map(|run| run.amount).collect());
        if !cuts.is_sorted_by(|a, b| a.iter().zip(b).all(|(a, b)| a.records <= b.records)) {
            return Err(Error::InconsistentKey);
        }

        let merger = Self { plan: self.plan_for(&runs).for_one_of(count), ..self.clone() };
        let runs: Vec<_> = runs.into_iter().map(Arc::new).collect();
        let range = |cuts: &[Vec<Amount>]| {
            let records = cuts[0].iter().zip(&cuts[1]).map(|(&start, &end)| start..end);
            KeyRange { merger: merger.clone(), runs: runs.iter().cloned().zip(records).collect() }
        };
        let ranges: Vec<_> = cuts.windows(2).map(range).collect();
        self.meter.count_ranges(ranges.iter().map(|range| range.amount().records));
        Ok(ranges)
    }
}

impl KeyRange {
    pub fn amount(&self) -> Amount {
        self.runs.iter().map(|(_, range)| range.end - range.start).sum()
    }

    pub fn into_stream(self) -> Result<BoxedStream<'static>> {
        Ok(Box::new(Merge::open(self.merger, self.runs, &mut Feeds::default())?))
    }
}
