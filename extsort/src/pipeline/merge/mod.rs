//! The merge: turns runs into one stream of records in order.

mod cursor;
mod cut;
mod discard;
mod passes;
mod round;
mod table;

use std::sync::Arc;

use self::round::Merge;
pub(super) use self::table::RunTable;
use super::run::Run;
use super::runtime::{Meter, Runtime};
use super::spec::Spec;
use super::stream::BoxedStream;
use crate::Result;
use crate::plan::MergePlan;

/// What merges work with.
#[derive(Clone)]
pub(super) struct Merger {
    pub spec: Spec,
    pub plan: MergePlan,
    pub runtime: Runtime,
    pub meter: Meter,
}

impl Merger {
    /// The records of `runs` in order. There are no more runs than the fan-in.
    pub fn stream(&self, runs: Vec<Run>) -> Result<BoxedStream<'static>> {
        Ok(Box::new(Merge::open(self, runs.into_iter().map(Arc::new).collect())?))
    }
}
