//! The split: takes the input in, a chunk at a time, and turns the chunks into sorted runs.

mod chunk;
mod gather;
mod handles;
mod intake;
mod slices;
mod spill;
mod top_k;

pub(super) use self::gather::SortedChunk;
pub(super) use self::intake::Intake;
pub(super) use self::spill::Outcome;
use super::runtime::{Meter, Runtime};
use super::spec::Spec;
use super::stream::Reducer;
use crate::plan::{SplitPlan, WritePlan};

/// What the split works with.
#[derive(Clone)]
pub(super) struct Split {
    pub spec: Spec,
    pub plan: SplitPlan,
    pub write: WritePlan,
    pub reducer: Reducer,
    pub runtime: Runtime,
    pub meter: Meter,
}
