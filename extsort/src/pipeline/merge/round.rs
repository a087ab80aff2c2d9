//! A merge in rounds. Its threads share one window on each run, so every run is read once, in order
//! and in large requests, however many threads there are and wherever the output goes.
//!
//! 1. Windows that run low are filled.
//! 2. Everything up to the smallest last record in a window is safe to merge.
//! 3. A cut takes as much of that as the batch has room for.
//! 4. Further cuts halve it into pieces, and each piece merges to its own offset in the batch.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cursor::{Cursor, with_layout};
use super::discard::Discarder;
use super::pieces::Round;
use super::{Merger, Streams};
use crate::amount::Amount;
use crate::cut::{Splitter, cut};
use crate::io::Block;
use crate::pairs::Form;
use crate::pairs::handles::Handle;
use crate::parallel;
use crate::pipeline::input::{Decoding, StreamReader};
use crate::pipeline::run::{Run, RunReader};
use crate::pipeline::sequence::Sequence;
use crate::{Layout, Result};

/// A cursor's share of a search is small, so tasks take several.
const RUNS_PER_TASK: usize = 64;
/// A batch is handed on once less than this share of it is free. An exact cut takes longer to find.
const FREE_SHARE: u64 = 4;

pub struct Merge<'a> {
    rounds: Rounds,
    /// The streams among the runs, each with the number of its cursor.
    streams: Vec<(usize, StreamReader<'a>)>,
    /// What is to come, unless an input must be read to tell.
    remaining: Option<Amount>,
}

/// The part of a merge that works in the pool.
struct Rounds {
    merger: Merger,
    cursors: Vec<Cursor>,
    discarder: Discarder,
    /// The records that each thread's pieces have had, over all rounds.
    totals: Vec<u64>,
    pieces_merged: usize,
    /// The bytes of the whole merge.
    size: u64,
    /// The merged handles of a round of pairs.
    handles: Vec<Handle>,
    form: Form,
}

/// What a round has merged, and its size in the output.
#[derive(Default)]
struct Merged {
    amount: Amount,
    size: usize,
}

impl<'a> Merge<'a> {
    /// A merge of some records of each of `runs`, which take at least `output_size` in an output.
    pub fn open(
        merger: Merger,
        runs: Vec<(Arc<Run>, Range<Amount>)>,
        output_size: u64,
        all_streams: &mut Streams<'a>,
    ) -> Result<Self> {
        let spec = &merger.spec;
        let remaining: Amount = runs.iter().map(|(_, records)| records.end - records.start).sum();
        let sizes: Vec<_> = runs.iter().map(|(run, _)| run.size()).collect();
        let may_linger = merger.is_last && runs.iter().all(|(run, _)| run.may_linger());
        let buffers = merger.plan.buffers(&sizes);
        let mut arena = Block::new(buffers.iter().map(|buffers| buffers.total()).sum())?;
        let mut cursors = Vec::with_capacity(runs.len());
        let mut streams = Vec::new();
        for ((run, records), buffers) in runs.into_iter().zip(buffers) {
            if let Some(source) = run.stream_number().and_then(|number| all_streams.remove(&number))
            {
                let decoding = Decoding { spec, plan: buffers.decode, runtime: &merger.runtime };
                streams.push((cursors.len(), StreamReader::open(source, decoding)?));
            } else if let Some(batches) = run.take_batches(spec)? {
                streams.push((cursors.len(), StreamReader::Batches(batches)));
            }
            let reader = RunReader::open(run, records, buffers, &mut arena, spec, &merger.runtime)?;
            cursors.push(Cursor::new(reader, spec, cursors.len(), buffers.handles));
        }
        let stored = cursors.iter().map(|cursor| cursor.reader.own_scratch()).sum();
        let discarder = Discarder::new(stored, may_linger.then_some(output_size));
        let totals = vec![0; merger.plan.threads];
        let rounds = Rounds {
            cursors,
            discarder,
            totals,
            pieces_merged: 0,
            size: remaining.bytes.saturating_mul(merger.plan.ranges as u64),
            handles: Vec::new(),
            form: Form::Whole,
            merger,
        };
        Ok(Self { rounds, streams, remaining: remaining.known() })
    }

    /// Reads on in the streams whose windows are low. Only this thread may.
    fn read_streams(&mut self) -> Result<()> {
        let Rounds { merger, cursors, .. } = &mut self.rounds;
        for (number, stream) in &mut self.streams {
            let cursor = &mut cursors[*number];
            if cursor.needs_refill() {
                cursor.release();
                if cursor.reader.is_low_stream() {
                    let read = cursor.reader.read_stream(stream, &merger.spec)?;
                    merger.meter.report().records += read.records;
                }
            }
        }
        Ok(())
    }
}

impl Rounds {
    /// Merges as many records as are safe to and fit in `out`, but no more than `most`. It gives none
    /// only at the end, or if the next is too large.
    fn round(&mut self, out: &mut [u8], most: u64) -> Result<Merged> {
        self.merger.take_idle_threads();
        let room = self.merger.plan.records_in(out.len()).min(most);
        let is_starved = |cursor: &Cursor| cursor.slice().records.is_empty() && cursor.has_more();
        if self.cursors.iter().map(|cursor| cursor.safe).sum::<u64>() < room
            || self.cursors.iter().any(is_starved)
        {
            self.refill()?;
            let safe =
                with_layout(&self.merger.spec, &self.cursors, |layout, _| self.safe_cut(layout))?;
            self.cursors.iter_mut().zip(safe).for_each(|(cursor, safe)| cursor.safe = safe);
        }
        let Self { merger, cursors, handles, size, form, .. } = self;
        let (ends, pieces) = with_layout(&merger.spec, cursors, |layout, heaps| {
            let ends = cut_to_fit(layout, cursors, room, out.len())?;
            let tasks = merger.plan.tasks(amount_up_to(cursors, &ends).bytes, *size);
            let round = Round { merger, layout, heaps, form: *form };
            let pieces = round.merge(cursors, &ends, tasks, handles, out)?;
            Ok::<_, crate::Error>((ends, pieces))
        })?;
        for piece in &pieces {
            let thread = self.pieces_merged % self.totals.len();
            self.totals[thread] += piece.records;
            self.pieces_merged += 1;
        }
        let amount = amount_up_to(&self.cursors, &ends);
        self.cursors.iter_mut().zip(ends).for_each(|(cursor, count)| cursor.consume(count));
        let size = pieces.iter().map(|piece| piece.size()).sum();
        self.discarder.count_merged(size);
        Ok(Merged { amount, size })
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
        let cursor_count = self.cursors.len().max(1);
        let mut low: Vec<_> =
            self.cursors.iter_mut().filter(|cursor| cursor.needs_refill()).collect();
        // A refill brings half a window or more, and the windows hold about two batches.
        let bytes = plan.batch_size * low.len() as u64 / cursor_count as u64;
        let tasks = plan.tasks(bytes, self.size);
        // If every thread is worth waking, the smallest tasks share the work most evenly.
        let task_len =
            if tasks > 1 && tasks == plan.threads { 1 } else { low.len().div_ceil(tasks) };
        let refill =
            |task: &mut [&mut Cursor]| task.iter_mut().try_for_each(|cursor| cursor.refill(spec));
        parallel::map(low.chunks_mut(task_len.max(1)), refill).collect::<Result<()>>()?;
        self.discarder.discard(&mut self.cursors, &runtime.io)
    }

    /// The cut that no record which is still on disk can come before: just past the smallest last
    /// record in memory of the runs that have more.
    fn safe_cut(&self, layout: &dyn Layout) -> Result<Vec<u64>> {
        let unfinished = self.cursors.iter().enumerate().filter(|(_, cursor)| cursor.has_more());
        let smallest = unfinished.min_by(|(_, a), (_, b)| layout.compare(a.last(), b.last()));
        let Some((run, cursor)) = smallest else {
            return Ok(self.cursors.iter().map(Cursor::len).collect());
        };
        let position = cursor.len();
        let splitter = Splitter {
            compare: &|a, b| layout.compare(a, b),
            record: cursor.last(),
            run,
            position,
        };
        let task_len = RUNS_PER_TASK.max(self.cursors.len() / self.merger.plan.threads);
        let search = |(task, cursors): (usize, &[Cursor])| {
            let search_one = |(run, cursor): (usize, &Cursor)| {
                splitter.search(&mut cursor.slice(), run, cursor.safe..cursor.len(), position)
            };
            (task * task_len..).zip(cursors).map(search_one).collect::<Vec<_>>()
        };
        parallel::map(self.cursors.chunks(task_len).enumerate(), search).flatten().collect()
    }
}

pub fn amount_up_to(cursors: &[Cursor], ends: &[u64]) -> Amount {
    let amount = |(cursor, &end): (&Cursor, _)| Amount { records: end, bytes: cursor.size_of(end) };
    cursors.iter().zip(ends).map(amount).sum()
}

/// A cut within what is safe, with at most `room` records and `size` bytes before it.
fn cut_to_fit(
    layout: &dyn Layout,
    cursors: &[Cursor],
    mut room: u64,
    size: usize,
) -> Result<Vec<u64>> {
    let mut runs: Vec<_> = cursors.iter().map(Cursor::slice).collect();
    let mut ends: Vec<_> = cursors.iter().map(|cursor| cursor.safe).collect();
    loop {
        let amount = amount_up_to(cursors, &ends);
        if amount.records <= room && amount.size() <= size {
            return Ok(ends);
        }
        // Pairs differ in size, so a cut that goes by their average may have to be made again.
        let fitting = (amount.records as u128 * size as u128 / u128::from(amount.bytes)) as u64;
        room = room.min(fitting.max(1)).min(amount.records - 1);
        let windows = ends.iter().map(|&end| 0..end).collect();
        ends =
            cut(&|a, b| layout.compare(a, b), &mut runs, windows, room - room / FREE_SHARE..=room)?;
    }
}

impl Sequence for Merge<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let runtime = self.rounds.merger.runtime.clone();
        let enough = out.len() - out.len() / FREE_SHARE as usize;
        let mut filled = Merged::default();
        while filled.size < enough && filled.amount.records < most {
            self.read_streams()?;
            let rest = &mut out[filled.size..];
            let merged =
                runtime.in_pool(|| self.rounds.round(rest, most - filled.amount.records))?;
            if merged.amount.is_empty() {
                break;
            }
            filled.amount += merged.amount;
            filled.size += merged.size;
        }
        if !filled.amount.is_empty() {
            self.remaining = self.remaining.map(|remaining| remaining - filled.amount);
            self.rounds.merger.meter.count_ordered(filled.amount.size())?;
        }
        Ok(Amount { bytes: filled.size as u64, ..filled.amount })
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.rounds.form = form;
        true
    }

    fn most(&self) -> Amount {
        self.remaining.unwrap_or(Amount::UNKNOWN)
    }

    /// A record that is out of order anywhere in an input might belong within the limit.
    fn skip_rest(&mut self) -> Result<()> {
        let is_unchecked = |cursor: &Cursor| {
            cursor.reader.run().is_input() && (cursor.has_more() || cursor.len() > 0)
        };
        while self.rounds.cursors.iter().any(is_unchecked) {
            let Rounds { merger, cursors, .. } = &mut self.rounds;
            for cursor in cursors.iter_mut().filter(|cursor| is_unchecked(cursor)) {
                merger.meter.count_ordered(cursor.size_of(cursor.len()) as usize)?;
                cursor.consume(cursor.len());
                merger.runtime.in_pool(|| cursor.refill(&merger.spec))?;
            }
            self.read_streams()?;
        }
        Ok(())
    }
}

impl Drop for Rounds {
    /// The last merge of a sort is dropped last, so its figures stand.
    fn drop(&mut self) {
        let decoded: u64 = self.cursors.iter().map(|cursor| cursor.reader.decoded()).sum();
        self.merger.meter.report().records += decoded;
        match &self.merger.unfinished_ranges {
            Some(unfinished) => _ = unfinished.fetch_sub(1, Relaxed),
            None => self.merger.meter.count_ranges(self.totals.iter().copied()),
        }
    }
}
