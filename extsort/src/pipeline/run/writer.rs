//! Builds runs: the index of segments that are stored, or a copy in memory.

use std::ops::Range;

use super::codec::Codec;
use super::index::{Entry, Index};
use super::{Place, Run, Scratch, Stored, packer};
use crate::Result;
use crate::amount::Amount;
use crate::io::{Block, File, Io, Stripes};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::sequence::Sequence;
use crate::pipeline::spec::Spec;
use crate::plan::WritePlan;

/// Builds a run out of segments.
pub struct RunWriter {
    spec: Spec,
    plan: WritePlan,
    stored: Stored,
}

impl RunWriter {
    pub(super) fn new(spec: &Spec, plan: WritePlan, stripes: Stripes, may_linger: bool) -> Self {
        let stored = Stored { stripes, index: Index::new(0), needs_decoder: false, may_linger };
        Self { spec: spec.clone(), plan, stored }
    }

    /// A run of the records that a sink writes to its output `file`, from `start` on.
    pub fn following(spec: &Spec, plan: WritePlan, file: &File, start: u64) -> Self {
        let needs_decoder = spec.pairs.is_some();
        let stored = Stored {
            stripes: Stripes::whole(file),
            index: Index::new(start),
            needs_decoder,
            may_linger: false,
        };
        Self { spec: spec.clone(), plan, stored }
    }

    /// Takes note of the next `records` of a run that it is following.
    pub fn note(&mut self, records: &[u8], scratch: &mut Scratch, runtime: &Runtime) -> Result<()> {
        let codec = if self.stored.needs_decoder { Codec::Output } else { Codec::Raw };
        let entries =
            packer::describe(&self.spec, self.plan.segment_size, records, codec, runtime)?;
        entries.into_iter().try_for_each(|entry| self.add(entry, scratch, &runtime.io))
    }

    pub(super) fn add(&mut self, entry: Entry, scratch: &mut Scratch, io: &Io) -> Result<()> {
        let index = &mut self.stored.index;
        if index.is_page_full() {
            scratch.take_page(index, io)?;
        }
        index.push(entry);
        Ok(())
    }

    /// Tells it which bytes were written, if those have gaps between them or a page to end on.
    pub(super) fn lies_in(mut self, written: &[Range<u64>]) -> Self {
        self.stored.stripes = self.stored.stripes.joining(written, self.plan.page_size);
        self
    }

    /// The run can be read once its bytes are written.
    pub fn finish(mut self) -> Run {
        self.stored.index.finish();
        let amount = self.stored.index.end().measure().amount;
        Run { amount, passes: 0, place: Place::Stored(self.stored) }
    }
}

/// Copies `records` to a run in memory.
pub fn hold(records: &mut dyn Sequence) -> Result<Run> {
    let mut block = Block::new(records.most().size())?;
    let mut amount = Amount::default();
    while amount.size() < block.len() {
        let filled = records.fill(&mut block[amount.size()..], u64::MAX)?;
        if filled.is_empty() {
            break;
        }
        amount += filled;
    }
    Run::held(block, 0, amount)
}
