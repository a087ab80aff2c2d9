//! The table of runs: all runs of a sort, in the order of the input.

use std::ops::Range;

use super::{Merger, Streams, passes};
use crate::pipeline::run::{HeldRuns, Run, RunSink, Scratch};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::sequence::{Reducer, Sequence};
use crate::{Error, Phase, Result};

/// A table may always have this many runs, so that merging some of them gains room.
const FEWEST_RUNS: usize = 4;

pub struct RunTable {
    pub merger: Merger,
    pub scratch: Scratch,
    pub runs: Vec<Run>,
    reducer: Reducer,
    /// The split's threads, which also write its runs.
    split_runtime: Runtime,
}

impl RunTable {
    pub fn new(merger: Merger, reducer: Reducer, split_runtime: Runtime, scratch: Scratch) -> Self {
        Self { merger, reducer, split_runtime, scratch, runs: Vec::new() }
    }

    /// Appends a copy of `records` in scratch.
    pub fn copy(&mut self, records: &mut dyn Sequence) -> Result<()> {
        let run = self.scratch.write(records, &self.split_runtime)?;
        self.runs.push(run);
        Ok(())
    }

    /// Returns runs that can be merged at once. For that it writes held runs until there is room to
    /// read the others, and then merges the surplus.
    pub fn reduce(mut self, streams: &mut Streams<'_>) -> Result<Vec<Run>> {
        self.merge_surplus(streams)?;
        Ok(self.runs)
    }

    /// Leaves runs of the sort's own, of which `count` ranges can be merged at once, each in batches
    /// of at least `batch_size`. Returns at least the size of the largest record.
    pub fn reduce_for_ranges(
        &mut self,
        count: usize,
        batch_size: usize,
        streams: &mut Streams<'_>,
    ) -> Result<usize> {
        self.merge_surplus(streams)?;
        loop {
            let is_own = !self.runs.iter().any(Run::is_input);
            let sizes = self.runs.iter().map(|run| run.largest_record(&self.merger.spec));
            let largest = sizes.max().unwrap_or(0) as usize;
            let plan = self.merger.plan_for(&self.runs);
            let plan =
                plan.without(plan.beyond_batches(count, largest.max(batch_size))).for_one_of(count);
            if is_own && plan.fits(&self.runs.iter().map(Run::size).collect::<Vec<_>>()) {
                return Ok(largest);
            } else if self.spill_oldest()? {
                self.merge_surplus(streams)?;
            } else if self.runs.len() > 1 || !is_own {
                self.merge(0..self.runs.len(), streams)?;
            } else {
                let cause = format!(
                    "{count} parts cannot be read at once in this memory budget; raise it, or ask for fewer"
                );
                return Err(Error::invalid_option(cause));
            }
        }
    }

    fn merge_surplus(&mut self, streams: &mut Streams<'_>) -> Result<()> {
        while !self.leaves_room_to_merge() && self.spill_oldest()? {}
        self.scratch.flush()?;
        let meter = self.merger.meter.clone();
        let sizes: Vec<_> = self.runs.iter().map(Run::size).collect();
        let fan_in = self.open_limit(if self.fits() { sizes.len() } else { self.fan_in() });
        let (groups, work) =
            passes::schedule(sizes.iter().map(|size| size.bytes).collect(), fan_in);
        let is_known = self.runs.iter().all(|run| run.amount.known().is_some());
        meter.begin(Phase::Merge, is_known.then_some(work));
        groups.into_iter().try_for_each(|group| self.merge(group, streams))?;
        if self.runs.iter().any(|run| run.held_records().is_none()) {
            meter.report().passes = passes_of_merge(&self.runs);
        }
        Ok(())
    }

    /// Whether the held runs leave the memory to merge all runs at once.
    pub fn leaves_room_to_merge(&self) -> bool {
        let sizes: Vec<_> = self.runs.iter().map(Run::size).collect();
        self.merger.plan.leaves_room(&sizes, self.held_memory())
    }

    /// Moves the oldest held run to scratch, and returns whether there was one. If it is small, the next
    /// ones go with it, or reading them would take more memory than they free.
    fn spill_oldest(&mut self) -> Result<bool> {
        let Some(at) = self.runs.iter().position(|run| run.held_records().is_some()) else {
            return Ok(false);
        };
        let merger = &self.merger;
        let mut group = vec![self.runs.remove(at)];
        while group.iter().map(Run::held_memory).sum::<u64>() < merger.plan.smallest_spill()
            && self.runs.get(at).is_some_and(|run| run.held_records().is_some())
        {
            group.push(self.runs.remove(at));
        }
        let mut records = merger.merge(group, &mut Streams::default())?;
        self.runs.insert(at, self.scratch.write(&mut *records, &merger.runtime)?);
        merger.meter.report().runs += 1;
        Ok(true)
    }

    /// Whether all runs can be merged at once.
    pub fn fits(&self) -> bool {
        self.merger.plan_for(&self.runs).fits(&self.runs.iter().map(Run::size).collect::<Vec<_>>())
    }

    /// How many of its runs can be merged at once, whichever they are.
    pub fn fan_in(&self) -> usize {
        self.merger.plan.fan_in_for(&self.runs.iter().map(Run::size).collect::<Vec<_>>())
    }

    /// `fan_in`, or less if the process cannot open so many inputs.
    fn open_limit(&self, fan_in: usize) -> usize {
        if !self.runs.iter().any(Run::needs_descriptor) {
            return fan_in;
        }
        // The backend has left room for one scratch file.
        let descriptors = self.merger.runtime.io.backend().max_open_files();
        fan_in.min(descriptors.saturating_sub(self.scratch.descriptors() - 1).max(2))
    }

    /// Replaces the runs of `group` by their merge.
    fn merge(&mut self, group: Range<usize>, streams: &mut Streams<'_>) -> Result<()> {
        let runtime = &self.merger.runtime;
        let runs: Vec<_> = self.runs.drain(group.clone()).collect();
        let passes = passes_of_merge(&runs);
        let mut records = self.reducer.reduce_early(self.merger.merge(runs, streams)?, runtime)?;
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
    fn write(&mut self, records: &mut dyn Sequence) -> Result<()> {
        self.merger.meter.report().runs += 1;
        self.copy(records)
    }

    fn held_runs(&mut self) -> Option<&mut dyn HeldRuns> {
        Some(self)
    }

    fn is_nearly_full(&self) -> bool {
        let memory: usize = self.runs.iter().map(Run::table_memory).sum();
        self.runs.len() + 1 >= FEWEST_RUNS && memory >= self.merger.plan.table_size
    }

    fn compact(&mut self) -> Result<()> {
        self.shrink_to(0)?;
        self.scratch.flush()?;
        let passes: Vec<_> = self.runs.iter().map(|run| run.passes).collect();
        self.merge(passes::early_group(&passes, self.fan_in()), &mut Streams::default())
    }
}

impl HeldRuns for RunTable {
    fn hold(&mut self, run: Run) -> Result<()> {
        self.runs.push(run);
        Ok(())
    }

    fn held_memory(&self) -> u64 {
        self.runs.iter().map(Run::held_memory).sum()
    }

    fn shrink_to(&mut self, bytes: u64) -> Result<()> {
        while self.held_memory() > bytes && self.spill_oldest()? {}
        Ok(())
    }
}
