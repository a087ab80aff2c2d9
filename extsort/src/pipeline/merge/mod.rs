//! The merge: turns runs into records in order.

mod cursor;
mod discard;
mod front;
mod passes;
mod pieces;
mod ranges;
mod round;
mod table;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) use self::ranges::Boundaries;
use self::round::Merge;
pub(super) use self::table::RunTable;

use super::run::Run;
use super::runtime::{Meter, Runtime};
use super::sequence::BoxedSequence;
use super::spec::Spec;
use crate::amount::Amount;
use crate::plan::MergePlan;
use crate::{Result, Source};

/// The streams among the inputs of a merge, by their number. They stay on the caller's thread, and
/// so are kept apart from their runs.
pub(super) type Streams<'a> = HashMap<usize, Source<'a>>;

/// What merges work with.
#[derive(Clone)]
pub(super) struct Merger {
    pub spec: Spec,
    pub plan: MergePlan,
    pub runtime: Runtime,
    pub meter: Meter,
    /// Whether its merge gives the result.
    pub is_last: bool,
    /// If it merges one of several ranges, the number of those that have not ended.
    unfinished_ranges: Option<Arc<AtomicUsize>>,
}

impl Merger {
    pub fn new(spec: Spec, plan: MergePlan, runtime: Runtime, meter: Meter) -> Self {
        Self { spec, plan, runtime, meter, is_last: false, unfinished_ranges: None }
    }

    /// Lets a range have its share of the threads whose own ranges have ended.
    fn take_idle_threads(&mut self) {
        if let Some(unfinished) = &self.unfinished_ranges {
            self.plan.share_threads_among(unfinished.load(Relaxed));
        }
    }

    /// The records of `runs` in order. The plan must have room for so many. It takes those of
    /// `streams` that the runs need.
    pub fn merge<'a>(
        &self,
        runs: Vec<Run>,
        streams: &mut Streams<'a>,
    ) -> Result<BoxedSequence<'a>> {
        let merger = Self { plan: self.plan_for(&runs), ..self.clone() };
        let output_size = runs.iter().map(Run::stored_in_output).sum();
        let whole = |run: Run| {
            let records = Amount::default()..run.amount;
            (Arc::new(run), records)
        };
        Ok(Box::new(Merge::open(
            merger,
            runs.into_iter().map(whole).collect(),
            output_size,
            streams,
        )?))
    }

    /// The plan for the memory that those of `runs` which are held leave.
    fn plan_for(&self, runs: &[Run]) -> MergePlan {
        self.plan.without(runs.iter().map(Run::held_memory).sum())
    }
}
