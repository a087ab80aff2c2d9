//! A merge in rounds. Its threads share one window on each run, so every run is read once, in order
//! and in large requests, however many threads there are and wherever the output goes.
//!
//! 1. Windows that run low are filled.
//! 2. Everything up to the smallest last record in a window is safe to merge.
//! 3. A cut takes as much of that as the batch has room for.
//! 4. Further cuts halve it into pieces, and each piece merges to its own offset in the batch.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::Merger;
use super::cursor::Cursor;
use super::cut::{Searchable, Slice, Splitter, cut};
use super::discard::Discarder;
use crate::Result;
use crate::io::Block;
use crate::pipeline::run::{Run, RunReader};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;

/// A cursor's share of a search is small, so tasks take several.
const RUNS_PER_TASK: usize = 64;
/// A piece has this many records of each run on average, or its cut would cost more than its merge.
const RECORDS_PER_RUN: u64 = 32;
/// A batch is handed on once less than this share of it is free. An exact cut takes longer to find.
const FREE_SHARE: u64 = 4;
/// The pieces of a round may differ from their even size by this share.
const UNEVEN_SHARE: u64 = 128;

pub struct Merge {
    merger: Merger,
    cursors: Vec<Cursor>,
    discarder: Discarder,
    remaining: Amount,
    /// The records that each thread's pieces have had, over all rounds.
    totals: Vec<u64>,
    pieces_merged: usize,
}

impl Merge {
    pub fn open(merger: &Merger, runs: Vec<Arc<Run>>) -> Result<Self> {
        let remaining: Amount = runs.iter().map(|run| run.amount).sum();
        let buffers = merger.plan.buffers(&runs.iter().map(|run| run.size()).collect::<Vec<_>>());
        let mut arena = Block::new(buffers.iter().map(|buffers| buffers.total()).sum())?;
        let mut cursors = Vec::with_capacity(runs.len());
        for (run, buffers) in runs.into_iter().zip(buffers) {
            let reader = RunReader::open(run, buffers, &mut arena)?;
            cursors.push(Cursor::new(reader, merger.spec.record_size));
        }
        Ok(Self {
            merger: merger.clone(),
            cursors,
            discarder: Discarder::new(remaining.bytes, merger.plan.page_size),
            remaining,
            totals: vec![0; merger.runtime.threads()],
            pieces_merged: 0,
        })
    }

    /// Merges as many records as are safe to, up to about `room`. Runs in the pool.
    fn round(&mut self, out: &mut [u8], room: u64) -> Result<Amount> {
        if self.cursors.iter().map(|cursor| cursor.safe).sum::<u64>() < room {
            self.refill()?;
            self.find_safe()?;
        }
        let layout = &*self.merger.spec.layout;
        let mut runs: Vec<_> = self.cursors.iter().map(Cursor::slice).collect();
        let safe = self.cursors.iter().map(|cursor| 0..cursor.safe).collect();
        let ends = cut(layout, &mut runs, safe, room - room / FREE_SHARE..=room)?;
        let merged = self.merger.spec.amount(ends.iter().sum());
        assert!(!merged.is_empty(), "the run that limits what is safe gives all of its window");

        let worthwhile = merged.records / (RECORDS_PER_RUN * runs.len() as u64);
        let pieces = self.merger.plan.pieces(runs.len()).min(worthwhile.max(1) as usize);
        let mut lengths = vec![0; pieces];
        let windows = ends.iter().map(|&end| 0..end).collect();
        merge_pieces(&self.merger, &runs, windows, &mut out[..merged.size()], &mut lengths)?;
        for length in lengths {
            let thread = self.pieces_merged % self.totals.len();
            self.totals[thread] += length;
            self.pieces_merged += 1;
        }
        self.cursors.iter_mut().zip(ends).for_each(|(cursor, count)| cursor.consume(count));
        Ok(merged)
    }

    fn refill(&mut self) -> Result<()> {
        // Each run's first read goes ahead of any run's second.
        let mut has_started = true;
        while std::mem::take(&mut has_started) {
            for cursor in &mut self.cursors {
                has_started |= cursor.reader.request()?;
            }
        }
        let readers = self.cursors.iter_mut().map(|cursor| &mut cursor.reader);
        let low: Vec<_> = readers.filter(|reader| reader.needs_refill()).collect();
        let spec = &self.merger.spec;
        if let Some(error) = low.into_par_iter().find_map_first(|reader| reader.refill(spec).err())
        {
            return Err(error);
        }
        self.discarder.discard(&mut self.cursors, &self.merger.runtime.io)
    }

    /// Finds the cut that no record which is still on disk can come before: just past the smallest
    /// last record in memory of the runs that have more.
    fn find_safe(&mut self) -> Result<()> {
        let layout = &*self.merger.spec.layout;
        let size = self.merger.spec.record_size;
        let cursors = self.cursors.iter().enumerate();
        let unfinished = cursors.filter(|(_, cursor)| cursor.reader.has_more());
        let past_last = |(run, cursor): (usize, &'_ Cursor)| (run, cursor.len());
        let last = |&(run, len): &(usize, u64)| {
            &self.cursors[run].slice().records[(len as usize - 1) * size..]
        };
        let smallest = unfinished.map(past_last).min_by(|a, b| layout.compare(last(a), last(b)));
        let Some((run, position)) = smallest else {
            self.cursors.iter_mut().for_each(|cursor| cursor.safe = cursor.len());
            return Ok(());
        };
        let record = self.cursors[run].slice().record(position - 1)?.to_vec();
        let splitter = Splitter { layout, record: &record, run, position };
        let cursors = self.cursors.par_iter_mut().enumerate().with_min_len(RUNS_PER_TASK);
        cursors.try_for_each(|(run, cursor)| {
            let window = cursor.safe..cursor.len();
            cursor.safe = splitter.search(&mut cursor.slice(), run, window, position)?;
            Ok(())
        })
    }
}

/// Merges the `windows` of `runs` into `out`, as even pieces in parallel. There is one piece for
/// each of `lengths`, which gets its number of records.
fn merge_pieces(
    merger: &Merger,
    runs: &[Slice<'_>],
    windows: Vec<Range<u64>>,
    out: &mut [u8],
    lengths: &mut [u64],
) -> Result<()> {
    let layout = &*merger.spec.layout;
    let size = merger.spec.record_size;
    let len = (out.len() / size) as u64;
    if let [length] = lengths {
        *length = len;
        let slices = runs.iter().zip(windows).filter(|(_, window)| !window.is_empty());
        let slices: Vec<_> = slices
            .map(|(run, window)| {
                &run.records[window.start as usize * size..window.end as usize * size]
            })
            .collect();
        return merger.plan.strategy.merge(layout, &slices, out);
    }
    let piece_len = len / lengths.len() as u64;
    let (left_lengths, right_lengths) = lengths.split_at_mut(lengths.len() / 2);
    let rank = piece_len * left_lengths.len() as u64;
    let tolerance = piece_len / UNEVEN_SHARE + runs.len() as u64 / 2;
    let middle =
        cut(layout, &mut runs.to_vec(), windows.clone(), rank - tolerance..=rank + tolerance)?;

    let left: Vec<_> = windows.iter().zip(&middle).map(|(window, &at)| window.start..at).collect();
    let right = windows.iter().zip(&middle).map(|(window, &at)| at..window.end).collect();
    let left_len: u64 = left.iter().map(|window| window.end - window.start).sum();
    let (left_out, right_out) = out.split_at_mut(left_len as usize * size);
    let (left, right) = rayon::join(
        || merge_pieces(merger, runs, left, left_out, left_lengths),
        || merge_pieces(merger, runs, right, right_out, right_lengths),
    );
    left.and(right)
}

impl Stream for Merge {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let room = self.merger.spec.amount_in(out.len()).records.min(most);
        let mut filled = Amount::default();
        let runtime = self.merger.runtime.clone();
        while !self.remaining.is_empty() && filled.records < room - room / FREE_SHARE {
            let rest = &mut out[filled.size()..];
            let merged = runtime.in_pool(|| self.round(rest, room - filled.records))?;
            self.remaining -= merged;
            filled += merged;
        }
        if !filled.is_empty() {
            self.merger.meter.count_ordered(filled.size())?;
        }
        Ok(filled)
    }

    fn most(&self) -> Amount {
        self.remaining
    }

    /// A record that is out of order anywhere in an input might belong within the limit.
    fn skip_rest(&mut self) -> Result<()> {
        let Merger { spec, runtime, meter, .. } = &self.merger;
        for cursor in self.cursors.iter_mut().filter(|cursor| cursor.reader.is_input()) {
            while cursor.reader.has_more() || cursor.len() > 0 {
                meter.count_ordered(cursor.reader.records().len())?;
                cursor.consume(cursor.len());
                runtime.in_pool(|| cursor.reader.refill(spec))?;
            }
        }
        Ok(())
    }
}

impl Drop for Merge {
    /// The last merge of a sort is dropped last, so its figures stand.
    fn drop(&mut self) {
        let mut report = self.merger.meter.report();
        report.ranges = self.totals.len();
        report.smallest_range = self.totals.iter().copied().min().unwrap_or(0);
        report.largest_range = self.totals.iter().copied().max().unwrap_or(0);
    }
}
