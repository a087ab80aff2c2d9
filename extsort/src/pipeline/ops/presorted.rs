//! Input that is in order, or nearly, goes straight to its output file.
//!
//! Chunks are sorted and held, as the end of any input is. When memory runs short, their smallest
//! records are written to the output rather than to scratch. That is right as long as no later
//! record is smaller. If one is, the file so far becomes the first run, and the sort goes on as usual.

use std::cmp::Ordering;

use super::open::Operation;
use super::space;
use crate::Result;
use crate::io::File;
use crate::pipeline::merge::RunTable;
use crate::pipeline::run::codec::can_read_back;
use crate::pipeline::run::{HeldRuns, Run, RunSink, RunWriter};
use crate::pipeline::sequence::{Observed, Reducer, Sequence};
use crate::pipeline::sink::{FileSink, Output};

/// A table of runs, with a short cut past it for as long as the input is in order.
pub struct Presorted {
    pub table: RunTable,
    output: Output,
    reducer: Reducer,
    /// Whether this sort can take the short cut at all.
    is_possible: bool,
    /// Runs that are this far apart must not overlap.
    distance: usize,
    /// The records in the input, if that is known.
    records: Option<u64>,
    state: State,
}

enum State {
    /// Nothing is known of the order, and no record has been written to the output.
    Watching(File),
    /// The input has been in order so far.
    Ordered(File),
    Writing(Box<Written>),
    Unordered(Option<File>),
}

struct Written {
    sink: FileSink,
    /// What the file needs to become a run.
    run: RunWriter,
    /// No record that was written has a larger key.
    last: Vec<u8>,
}

/// What has become of the output file.
pub enum Target {
    /// It is as it was given, if one was.
    Untouched(Option<File>),
    /// It has the first records of the result, and the table has the rest.
    Begun(Box<FileSink>),
}

impl Presorted {
    pub fn new(operation: &Operation, table: RunTable, file: Option<File>) -> Self {
        let Operation { spec, plan, .. } = operation;
        // What was written must be valid as a run. A limit has a better short cut.
        let is_readable =
            spec.pairs.is_none() || spec.decoder().is_some() && spec.encoder().is_none();
        let is_safe = |file: &File| space::may_abandon(operation, file.path());
        let mut presorted = Self {
            table,
            output: operation.output(),
            reducer: operation.reducer(),
            is_possible: plan.split.holds()
                && spec.folds_early()
                && spec.limit.is_none()
                && is_readable
                && spec.container.is_none()
                && file.as_ref().is_none_or(is_safe),
            distance: plan.split.order_distance,
            records: plan.split.input_size.map(|size| size / spec.record_size as u64),
            state: State::Unordered(None),
        };
        presorted.offer(file);
        presorted
    }

    /// Names the output file, which is of use only if no run has been made yet.
    pub fn offer(&mut self, file: Option<File>) {
        let is_in_time = self.is_possible && self.table.runs.is_empty();
        self.state = match file {
            Some(file) if is_in_time && file.is_readable() => State::Watching(file),
            file => State::Unordered(file),
        };
    }

    /// A file that has become a run is gone, and the result needs a new one.
    pub fn finish(mut self) -> Result<(RunTable, Target)> {
        while matches!(self.state, State::Ordered(_) | State::Writing(_))
            && self.table.held_memory() > 0
            && !self.table.leaves_room_to_merge()
        {
            self.write_oldest()?;
        }
        let target = match self.state {
            State::Watching(file) | State::Ordered(file) => Target::Untouched(Some(file)),
            State::Unordered(file) => Target::Untouched(file),
            State::Writing(mut written) => {
                // The table may yet write runs, and the budget has batches for one writer.
                written.sink.flush()?;
                Target::Begun(Box::new(written.sink))
            }
        };
        Ok((self.table, target))
    }

    /// Whether `run` may go to the output after the last record of `earlier`.
    fn follows(&self, run: &Run, earlier: &[u8]) -> Result<bool> {
        let spec = &self.output.spec;
        let records = run.held_records().expect("the run is held");
        let first = &records[..spec.first_size(records)];
        let order =
            self.output.runtime.in_pool(|| Ok(spec.compare(spec.last_record(earlier), first)))?;
        // A group that has been folded and written cannot take another record.
        let may_tie = !spec.folds() || !matches!(self.state, State::Writing(_));
        let is_in_order = order == Ordering::Less || order == Ordering::Equal && may_tie;
        Ok(is_in_order && can_read_back(spec, records))
    }

    /// Writes the oldest run to the output, with all records that belong among its own.
    fn write_oldest(&mut self) -> Result<()> {
        let Self { table, output, reducer, .. } = self;
        if let State::Ordered(file) = &self.state {
            let sink = FileSink::begin(output, file.clone(), self.records)?;
            let run = RunWriter::following(&output.spec, output.plan, file, sink.end());
            self.state = State::Writing(Box::new(Written { sink, run, last: Vec::new() }));
        }
        let State::Writing(written) = &mut self.state else { return Ok(()) };
        let Written { sink, run, last } = &mut **written;
        let RunTable { merger, scratch, runs, .. } = table;
        let oldest = runs[0].held_records().expect("the runs are held");
        output.spec.last_record(oldest).clone_into(last);
        merger.take_up_to(runs, last, |records| {
            let mut records = reducer.reduce(records, &merger.runtime)?;
            let mut observe = |batch: &[u8]| run.note(batch, scratch, &merger.runtime);
            sink.append(&mut Observed { inner: &mut *records, observe: &mut observe }, u64::MAX)
        })
    }

    fn give_up(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.state, State::Unordered(None)) {
            State::Watching(file) | State::Ordered(file) => {
                self.state = State::Unordered(Some(file))
            }
            State::Unordered(file) => self.state = State::Unordered(file),
            State::Writing(written) => {
                written.sink.abandon()?;
                self.table.runs.insert(0, written.run.finish());
                self.output.meter.report().runs += 1;
            }
        }
        Ok(())
    }
}

impl RunSink for Presorted {
    fn write(&mut self, records: &mut dyn Sequence) -> Result<()> {
        self.give_up()?;
        self.table.write(records)
    }

    fn held_runs(&mut self) -> Option<&mut dyn HeldRuns> {
        Some(self)
    }

    fn is_nearly_full(&self) -> bool {
        self.table.is_nearly_full()
    }

    fn compact(&mut self) -> Result<()> {
        self.give_up()?;
        self.table.compact()
    }
}

impl HeldRuns for Presorted {
    fn hold(&mut self, run: Run) -> Result<()> {
        let earlier = match &self.state {
            State::Unordered(_) => None,
            State::Writing(written) => Some(&written.last[..]),
            State::Watching(_) | State::Ordered(_) => {
                self.table.runs.iter().nth_back(self.distance - 1).and_then(Run::held_records)
            }
        };
        match (earlier.map(|earlier| self.follows(&run, earlier)).transpose()?, &self.state) {
            (Some(false), _) => self.give_up()?,
            (Some(true), State::Watching(file)) => self.state = State::Ordered(file.clone()),
            _ => {}
        }
        self.table.hold(run)
    }

    fn held_memory(&self) -> u64 {
        self.table.held_memory()
    }

    fn shrink_to(&mut self, bytes: u64) -> Result<()> {
        while self.held_memory() > bytes {
            match self.state {
                State::Ordered(_) | State::Writing(_) => self.write_oldest()?,
                State::Watching(_) => self.give_up()?,
                State::Unordered(_) => self.table.shrink_to(bytes)?,
            }
        }
        Ok(())
    }

    fn wants_runs(&self) -> bool {
        !matches!(self.state, State::Unordered(_))
    }
}
