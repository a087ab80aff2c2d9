//! The parallel merge, one round for each batch of output.
//!
//! All threads share one set of blocks, so every run is read once, in order and in large requests,
//! however many threads there are and wherever the output goes.

use std::sync::Arc;

use crossbeam_channel::Receiver;
use rayon::prelude::*;

use super::context::Context;
use super::cursor::Cursor;
use super::cut::{Sorted, Splitter, cut_at};
use super::ordered::{Ordered, Stream};
use super::run::Run;
use crate::io::Block;
use crate::{Error, Phase, Result};

/// A cursor's share of a parallel step is small, so tasks take several.
const RUNS_PER_TASK: usize = 16;

/// At most this share of the runs stays on disk after it has been read.
const SPENT_SHARE: u64 = 8;

pub(super) struct Merge {
    context: Arc<Context>,
    cursors: Vec<Cursor>,
    remaining: u64,
    /// The records that each range has merged, over all rounds.
    range_totals: Vec<u64>,
    max_spent: u64,
    /// The last request to free scratch.
    discarding: Option<Receiver<()>>,
}

impl Merge {
    pub fn ordered(context: &Arc<Context>, runs: Vec<Run>) -> Result<Ordered<'static>> {
        let reads = context.plan.reads(runs.len());
        let remaining = runs.iter().map(|run| run.records).sum();
        let blocks = runs.iter().map(|run| Cursor::blocks(context, run, reads));
        let mut arena = Block::new(blocks.map(|(size, count)| size * count).sum())?;
        let open = |run| Cursor::new(context, run, reads, &mut arena);
        let cursors = runs.into_iter().map(open).collect::<Result<_>>()?;
        let range_totals = vec![0; context.plan.merge_threads];
        let (max_spent, discarding) = (context.bytes(remaining) / SPENT_SHARE, None);
        let merge = Self {
            context: context.clone(),
            cursors,
            remaining,
            range_totals,
            max_spent,
            discarding,
        };
        Ok(Ordered::new(context, remaining, merge))
    }

    /// Merges as many records as are safe to and fit in `out`, and returns their number.
    fn round(&mut self, out: &mut [u8]) -> Result<usize> {
        self.top_up()?;
        let safe = self.safe_cut();
        let count = safe.iter().sum::<usize>().min(out.len() / self.context.record_size);
        let cuts = self.cut_table(&safe, count)?;
        self.merge_ranges(&cuts, out)?;
        let merged = cuts.last().expect("a cut table has a last row");
        self.cursors.iter_mut().zip(merged).for_each(|(cursor, &count)| cursor.consume(count));
        self.request()?;
        Ok(count)
    }

    /// Puts every free block to work. Each run's first read goes ahead of any run's second.
    fn request(&mut self) -> Result<()> {
        let mut started = true;
        while std::mem::take(&mut started) {
            for cursor in &mut self.cursors {
                started |= cursor.request(&self.context)?;
            }
        }
        Ok(())
    }

    fn top_up(&mut self) -> Result<()> {
        self.request()?;
        self.cursors.iter_mut().try_for_each(Cursor::top_up)?;
        self.discard()?;
        let context = &*self.context;
        let failure = self.cursors.par_iter_mut().find_map_first(|c| c.check(context).err());
        failure.map_or(Ok(()), Err)
    }

    /// Frees the scratch of finished runs, and as much more as it must. Every request stalls the reads
    /// of its file, so it makes few: it frees the runs that have the most to free.
    fn discard(&mut self) -> Result<()> {
        let context = &*self.context;
        let mut spent: u64 = self.cursors.iter().map(|cursor| cursor.spent(context)).sum();
        let mut earlier = self.discarding.take();
        let urgency = |cursor: &Cursor| (!cursor.has_more(), cursor.spent(context));
        while let Some(cursor) = (self.cursors.iter_mut())
            .filter(|cursor| {
                cursor.spent(context) > 0 && (spent > self.max_spent || !cursor.has_more())
            })
            .max_by_key(|cursor| urgency(cursor))
        {
            // Waiting for an earlier round's request bounds the disk space where freeing is slow.
            earlier.take().map(|done| context.io.waiting(|| done.recv()));
            spent -= cursor.spent(context);
            self.discarding = Some(cursor.discard(context)?);
        }
        self.discarding = self.discarding.take().or(earlier);
        Ok(())
    }

    /// The cut up to which no record that is still on disk can come: just past the smallest last
    /// record in memory of the runs that have more.
    fn safe_cut(&self) -> Vec<usize> {
        let (layout, runs) = (&*self.context.layout, &self.cursors);
        let unfinished = runs.iter().enumerate().filter(|(_, run)| run.has_more());
        let lasts = unfinished.map(|(i, run)| Splitter::new(runs, i, run.len() - 1));
        let Some(last) = lasts.min_by(|a, b| layout.compare(a.key, b.key)) else {
            return runs.iter().map(Sorted::len).collect();
        };
        let past = Splitter { position: last.position + 1, ..last };
        let each_run = (0..runs.len()).into_par_iter().with_min_len(RUNS_PER_TASK);
        each_run.map(|run| past.search(layout, runs, run, 0..runs[run].len())).collect()
    }

    /// The cuts that divide the first `count` records into even ranges, with both ends.
    fn cut_table(&self, safe: &[usize], count: usize) -> Result<Vec<Vec<usize>>> {
        let ranges = self.range_totals.len();
        let cut = |i| cut_at(&*self.context.layout, &self.cursors, safe, count * i / ranges);
        let cuts: Vec<_> = (0..ranges + 1).into_par_iter().map(cut).collect();
        let ascends = |a: &Vec<usize>, b: &Vec<usize>| a.iter().zip(b).all(|(a, b)| a <= b);
        if cuts.is_sorted_by(ascends) { Ok(cuts) } else { Err(Error::InconsistentKey) }
    }

    /// Merges each range to its own offset in `out`.
    fn merge_ranges(&mut self, cuts: &[Vec<usize>], mut out: &mut [u8]) -> Result<()> {
        let Self { context, cursors, range_totals, .. } = self;
        let mut ranges = Vec::new();
        for (ends, total) in cuts.windows(2).zip(range_totals) {
            let len = ends[1].iter().sum::<usize>() - ends[0].iter().sum::<usize>();
            let place = out.split_off_mut(..len * context.record_size);
            ranges.extend(place.filter(|_| len > 0).map(|place| (ends, place)));
            *total += len as u64;
        }
        ranges.into_par_iter().with_max_len(1).try_for_each(|(ends, place)| {
            let slices =
                cursors.iter().enumerate().flat_map(|(i, run)| run.slices(ends[0][i]..ends[1][i]));
            context.settings.means.merge_strategy.merge(
                &*context.layout,
                &slices.collect::<Vec<_>>(),
                place,
            )
        })
    }
}

impl Stream for Merge {
    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        if self.remaining == 0 {
            return Ok(0);
        }
        let context = self.context.clone();
        let count = context.in_pool(context.plan.merge_threads, || self.round(out))?;
        assert!(count > 0, "the run that sets the safe cut gives all that it has in memory");
        self.remaining -= count as u64;
        context.advance(&[Phase::Merge, Phase::Output], count * context.record_size)?;
        Ok(count * context.record_size)
    }

    fn remaining(&mut self) -> Result<u64> {
        Ok(self.remaining)
    }

    /// A record that is out of order anywhere in an input might belong within the limit.
    fn skip_rest(&mut self) -> Result<()> {
        let context = &*self.context;
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.is_input()) {
            while cursor.has_more() || cursor.len() > 0 {
                context
                    .advance(&[Phase::Merge, Phase::Output], cursor.len() * context.record_size)?;
                cursor.consume(cursor.len());
                while cursor.request(context)? {}
                cursor.top_up()?;
                context.in_current_pool(|| cursor.check(context))?;
            }
        }
        Ok(())
    }
}

impl Drop for Merge {
    /// The last merge of a sort is dropped last, so its figures stand.
    fn drop(&mut self) {
        let mut report = self.context.report();
        report.ranges = self.range_totals.len();
        report.smallest_range = self.range_totals.iter().copied().min().unwrap_or(0);
        report.largest_range = self.range_totals.iter().copied().max().unwrap_or(0);
    }
}
