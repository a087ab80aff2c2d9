//! The split: takes the input in, a chunk at a time, and turns the chunks into sorted runs.

mod chunk;
mod filler;
mod gather;
mod handles;
mod pool;
mod slices;
mod sorted;
mod spill;
mod top_k;

pub(super) use self::filler::Filler;
pub(super) use self::sorted::SortedChunk;
pub(super) use self::spill::{Outcome, Purpose};
use super::runtime::{Meter, Runtime};
use super::sequence::Reducer;
use super::spec::Spec;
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
