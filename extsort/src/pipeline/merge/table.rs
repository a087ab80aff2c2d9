//! The table of runs: all runs of a sort, in the order of the input.

use std::ops::Range;

use super::{Merger, passes};
use crate::pipeline::run::{Run, RunSink, Scratch};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::stream::{Reducer, Stream};
use crate::{Phase, Result};

/// A table may always have this many runs, so that merging some of them gains room.
const FEWEST_RUNS: usize = 4;

pub struct RunTable {
    merger: Merger,
    reducer: Reducer,
    /// The split's threads, which also write its runs.
    split_runtime: Runtime,
    scratch: Scratch,
    runs: Vec<Run>,
}

impl RunTable {
    pub fn new(merger: Merger, reducer: Reducer, split_runtime: Runtime, scratch: Scratch) -> Self {
        Self { merger, reducer, split_runtime, scratch, runs: Vec::new() }
    }

    /// Appends a run that exists already.
    pub fn push(&mut self, run: Run) {
        self.runs.push(run);
    }

    /// Appends a copy of `records` in scratch.
    pub fn copy(&mut self, records: &mut dyn Stream) -> Result<()> {
        let run = self.scratch.write(records, &self.split_runtime)?;
        self.runs.push(run);
        Ok(())
    }

    /// Merges the surplus, and returns runs that are few enough to merge at once.
    pub fn reduce(mut self) -> Result<Vec<Run>> {
        self.scratch.flush()?;
        let sizes = self.runs.iter().map(|run| run.amount.bytes).collect();
        let (groups, work) = passes::schedule(sizes, self.fan_in());
        self.merger.meter.begin(Phase::Merge, Some(work));
        groups.into_iter().try_for_each(|group| self.merge(group))?;
        self.merger.meter.report().passes = passes_of_merge(&self.runs);
        Ok(self.runs)
    }

    fn fan_in(&self) -> usize {
        let fan_in = self.merger.plan.fan_in;
        if !self.runs.iter().any(Run::needs_descriptor) {
            return fan_in;
        }
        // The backend has left room for one scratch file.
        let descriptors = self.merger.runtime.io.backend().max_open_files();
        fan_in.min(descriptors.saturating_sub(self.scratch.descriptors() - 1).max(2))
    }

    /// Replaces the runs of `group` by their merge.
    fn merge(&mut self, group: Range<usize>) -> Result<()> {
        let runtime = &self.merger.runtime;
        let runs: Vec<_> = self.runs.drain(group.clone()).collect();
        let passes = passes_of_merge(&runs);
        let mut records = self.reducer.reduce_early(self.merger.stream(runs)?, runtime);
        let mut run = self.scratch.write(&mut *records, runtime)?;
        run.passes = passes;
        self.runs.insert(group.start, run);
        self.scratch.flush()
    }
}

/// The most merges that a record of `runs` has been through, once they are merged.
fn passes_of_merge(runs: &[Run]) -> u32 {
    runs.iter().map(|run| run.passes + 1).max().unwrap_or(0)
}

impl RunSink for RunTable {
    fn add(&mut self, records: &mut dyn Stream) -> Result<()> {
        self.merger.meter.report().runs += 1;
        self.copy(records)
    }

    fn is_nearly_full(&self) -> bool {
        let memory: usize = self.runs.iter().map(Run::table_memory).sum();
        self.runs.len() + 1 >= FEWEST_RUNS && memory >= self.merger.plan.table_size
    }

    fn compact(&mut self) -> Result<()> {
        self.scratch.flush()?;
        let passes: Vec<_> = self.runs.iter().map(|run| run.passes).collect();
        self.merge(passes::early_group(&passes, self.fan_in()))
    }
}
