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

use super::cursor::Cursor;
use super::cut::{Splitter, cut};
use super::discard::Discarder;
use super::{Feeds, Merger, pieces};
use crate::Result;
use crate::io::Block;
use crate::pipeline::input::InputReader;
use crate::pipeline::run::{Run, RunReader};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;

/// A cursor's share of a search is small, so tasks take several.
const RUNS_PER_TASK: usize = 64;
/// A batch is handed on once less than this share of it is free. An exact cut takes longer to find.
const FREE_SHARE: u64 = 4;

pub struct Merge<'a> {
    rounds: Rounds,
    /// The streams among the runs, each with the number of its cursor.
    feeds: Vec<(usize, InputReader<'a>)>,
    /// What is to come, unless there is a stream.
    remaining: Amount,
}

/// The part of a merge that works in the pool.
struct Rounds {
    merger: Merger,
    cursors: Vec<Cursor>,
    discarder: Discarder,
    /// The records that each thread's pieces have had, over all rounds.
    totals: Vec<u64>,
    pieces_merged: usize,
}

impl<'a> Merge<'a> {
    /// A merge of some records of each of `runs`.
    pub fn open(
        merger: Merger,
        runs: Vec<(Arc<Run>, Range<u64>)>,
        all_feeds: &mut Feeds<'a>,
    ) -> Result<Self> {
        let spec = &merger.spec;
        let amount = |(_, records): &(_, Range<u64>)| spec.amount(records.end - records.start);
        let remaining: Amount = runs.iter().map(amount).sum();
        let sizes: Vec<_> = runs.iter().map(|(run, _)| run.size()).collect();
        let stored = sizes.iter().map(|size| size.stored).sum::<u64>() / merger.plan.ranges as u64;
        let buffers = merger.plan.buffers(&sizes);
        let mut arena = Block::new(buffers.iter().map(|buffers| buffers.total()).sum())?;
        let mut cursors = Vec::with_capacity(runs.len());
        let mut feeds = Vec::new();
        for ((run, records), buffers) in runs.into_iter().zip(buffers) {
            let feed = run.stream_number().and_then(|number| all_feeds.remove(&number));
            feeds.extend(feed.map(|feed| (cursors.len(), feed)));
            let reader = RunReader::open(run, records, spec, buffers, &mut arena)?;
            cursors.push(Cursor::new(reader, spec.record_size));
        }
        let totals = vec![0; merger.plan.threads];
        let discarder = Discarder::new(stored);
        let rounds = Rounds { merger, cursors, discarder, totals, pieces_merged: 0 };
        Ok(Self { rounds, feeds, remaining })
    }

    /// Reads on in the streams whose windows are low. Only this thread may.
    fn feed(&mut self) -> Result<()> {
        let Rounds { merger, cursors, .. } = &mut self.rounds;
        for (number, input) in &mut self.feeds {
            let before = input.next_record();
            cursors[*number].reader.feed(input, &merger.spec)?;
            merger.meter.report().records += input.next_record() - before;
        }
        Ok(())
    }
}

impl Rounds {
    /// Merges as many records as are safe to, up to about `room`. None means the end.
    fn round(&mut self, out: &mut [u8], room: u64) -> Result<Amount> {
        if self.cursors.iter().map(|cursor| cursor.safe).sum::<u64>() < room {
            self.refill()?;
            self.find_safe()?;
        }
        let merger = &self.merger;
        let mut runs: Vec<_> = self.cursors.iter().map(Cursor::slice).collect();
        let safe = self.cursors.iter().map(|cursor| 0..cursor.safe).collect();
        let ranks = room - room / FREE_SHARE..=room;
        let serial = (merger.plan.ranges == 1).then(|| merger.meter.serial_work());
        let ends = cut(&*merger.spec.layout, &mut runs, safe, ranks)?;
        drop(serial);
        let merged = merger.spec.amount(ends.iter().sum());
        if merged.is_empty() {
            return Ok(merged);
        }
        for length in pieces::merge(merger, &runs, &ends, &mut out[..merged.size()])? {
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
        let Merger { spec, plan, runtime, .. } = &self.merger;
        let readers = self.cursors.iter_mut().map(|cursor| &mut cursor.reader);
        let low: Vec<_> = readers.filter(|reader| reader.needs_refill()).collect();
        // A range with one thread keeps its windows in that core's cache.
        let tasks =
            low.into_par_iter().with_min_len(if plan.threads == 1 { usize::MAX } else { 1 });
        if let Some(error) = tasks.find_map_first(|reader| reader.refill(spec).err()) {
            return Err(error);
        }
        self.discarder.discard(&mut self.cursors, &runtime.io)
    }

    /// Finds the cut that no record which is still on disk can come before: just past the smallest
    /// last record in memory of the runs that have more.
    fn find_safe(&mut self) -> Result<()> {
        let layout = &*self.merger.spec.layout;
        let cursors = self.cursors.iter().enumerate();
        let unfinished = cursors.filter(|(_, cursor)| cursor.reader.has_more());
        let smallest = unfinished.min_by(|(_, a), (_, b)| layout.compare(a.last(), b.last()));
        let Some((run, cursor)) = smallest else {
            self.cursors.iter_mut().for_each(|cursor| cursor.safe = cursor.len());
            return Ok(());
        };
        let position = cursor.len();
        let record = cursor.last().to_vec();
        let splitter = Splitter { layout, record: &record, run, position };
        let task_len = RUNS_PER_TASK.max(self.cursors.len() / self.merger.plan.threads);
        let cursors = self.cursors.par_iter_mut().enumerate().with_min_len(task_len);
        cursors.try_for_each(|(run, cursor)| {
            let window = cursor.safe..cursor.len();
            cursor.safe = splitter.search(&mut cursor.slice(), run, window, position)?;
            Ok(())
        })
    }
}

impl Stream for Merge<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let Merger { spec, runtime, .. } = &self.rounds.merger;
        let room = spec.amount_in(out.len()).records.min(most);
        let runtime = runtime.clone();
        let mut filled = Amount::default();
        while filled.records < room - room / FREE_SHARE {
            self.feed()?;
            let rest = &mut out[filled.size()..];
            let merged = runtime.in_pool(|| self.rounds.round(rest, room - filled.records))?;
            if merged.is_empty() {
                break;
            }
            filled += merged;
        }
        if !filled.is_empty() {
            self.remaining -= filled;
            self.rounds.merger.meter.count_ordered(filled.size())?;
        }
        Ok(filled)
    }

    fn most(&self) -> Amount {
        if self.feeds.is_empty() { self.remaining } else { Amount::UNKNOWN }
    }

    /// A record that is out of order anywhere in an input might belong within the limit.
    fn skip_rest(&mut self) -> Result<()> {
        let is_unchecked = |cursor: &Cursor| {
            cursor.reader.run().is_input() && (cursor.reader.has_more() || cursor.len() > 0)
        };
        while self.rounds.cursors.iter().any(is_unchecked) {
            let Rounds { merger, cursors, .. } = &mut self.rounds;
            for cursor in cursors.iter_mut().filter(|cursor| is_unchecked(cursor)) {
                merger.meter.count_ordered(cursor.reader.records().len())?;
                cursor.consume(cursor.len());
                merger.runtime.in_pool(|| cursor.reader.refill(&merger.spec))?;
            }
            self.feed()?;
        }
        Ok(())
    }
}

impl Drop for Rounds {
    /// The last merge of a sort is dropped last, so its figures stand.
    fn drop(&mut self) {
        if self.merger.plan.ranges == 1 {
            self.merger.meter.count_ranges(self.totals.iter().copied());
        }
    }
}
