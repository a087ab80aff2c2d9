//! Writes runs: to scratch, to memory, or as an index of records that a sink writes.

use std::ops::Range;

use super::codec::Codec;
use super::index::{Entry, Index};
use super::{Place, Run, Scratch, Stored, segments};
use crate::Result;
use crate::io::{Block, File};
use crate::pipeline::runtime::{PageWriter, Runtime, Stripes};
use crate::pipeline::spec::{Amount, Spec};
use crate::pipeline::stream::Stream;
use crate::plan::WritePlan;

/// After a batch that did not shrink, this many are stored without a try.
const BATCHES_BETWEEN_TRIES: u32 = 15;

/// Builds a run out of segments.
pub struct RunWriter {
    spec: Spec,
    plan: WritePlan,
    stripes: Stripes,
    index: Index,
    amount: Amount,
}

/// What compression keeps from batch to batch, and from run to run.
#[derive(Default)]
pub(super) struct Compressor {
    /// A batch of records, and then as much for their encoded segments.
    buffers: Block,
    batches_to_skip: u32,
}

impl Compressor {
    pub fn free_memory(&mut self) {
        self.buffers = Block::default();
    }
}

impl RunWriter {
    pub(super) fn new(spec: &Spec, plan: WritePlan, stripes: Stripes, start: u64) -> Self {
        let index = Index::new(start);
        Self { spec: spec.clone(), plan, stripes, index, amount: Amount::default() }
    }

    /// A run of the bare records that somebody else writes to `file`, from `start` on.
    pub fn following(spec: &Spec, plan: WritePlan, file: &File, start: u64) -> Self {
        Self::new(spec, plan, Stripes::whole(file), start)
    }

    /// Takes note of the next `records` of a run that it is following.
    pub fn note(&mut self, records: &[u8], scratch: &mut Scratch, runtime: &Runtime) -> Result<()> {
        let segment_size = self.plan.segment_size;
        let entries =
            runtime.in_pool(|| Ok(segments::describe(&self.spec, segment_size, records)))?;
        self.add(entries, scratch, runtime)
    }

    /// Writes all of `records` to `pages`.
    pub(super) fn write(
        &mut self,
        records: &mut dyn Stream,
        pages: &mut PageWriter,
        scratch: &mut Scratch,
        runtime: &Runtime,
    ) -> Result<()> {
        let room = self.plan.batch_for(records.most().bytes);
        loop {
            let before = self.amount;
            pages.append(room, |batch| {
                let skips = &mut scratch.compressor.batches_to_skip;
                if self.plan.compresses && *skips == 0 {
                    return self.fill_compressed(records, batch, scratch, runtime);
                }
                *skips = skips.saturating_sub(1);
                let size = records.fill(batch, u64::MAX)?.size();
                self.note(&batch[..size], scratch, runtime).map(|()| size)
            })?;
            if self.amount == before {
                return Ok(());
            }
        }
    }

    /// Compresses records into `out` until it is half full, so that writes stay large however well
    /// they shrink. Returns the stored size.
    fn fill_compressed(
        &mut self,
        records: &mut dyn Stream,
        out: &mut [u8],
        scratch: &mut Scratch,
        runtime: &Runtime,
    ) -> Result<usize> {
        let mut stored = 0;
        let least_room = self.spec.largest_record().max(out.len().div_ceil(2));
        while stored == 0 || out.len() - stored >= least_room {
            let compressor = &mut scratch.compressor;
            if compressor.buffers.len() < 2 * out.len() {
                compressor.free_memory();
                compressor.buffers = Block::new(2 * out.len())?;
            }
            let (batch, staging) = compressor.buffers.split_at_mut(out.len());
            let out = &mut out[stored..];
            let (_, batch) = records.lend_or_fill(&mut batch[..out.len()])?;
            if batch.is_empty() {
                break;
            }
            let Self { spec, plan, .. } = &*self;
            let entries = runtime
                .in_pool(|| Ok(segments::compress(spec, plan.segment_size, batch, staging, out)))?;
            // The few records that end a run say nothing of the next.
            let is_telling = batch.len() >= plan.segment_size;
            if is_telling && entries.iter().all(|entry| entry.codec() == Codec::Raw) {
                compressor.batches_to_skip = BATCHES_BETWEEN_TRIES;
            }
            stored += entries.iter().map(|entry| entry.stored_size as usize).sum::<usize>();
            self.add(entries, scratch, runtime)?;
        }
        Ok(stored)
    }

    pub(super) fn add(
        &mut self,
        entries: Vec<Entry>,
        scratch: &mut Scratch,
        runtime: &Runtime,
    ) -> Result<()> {
        for entry in entries {
            if self.index.is_page_full() {
                self.index.store_page(scratch.index_file(&runtime.io)?)?;
            }
            self.index.push(entry);
            self.amount += entry.amount();
        }
        Ok(())
    }

    /// Tells it which bytes were written, if those have gaps between them or a page to end on.
    pub(super) fn lies_in(mut self, written: &[Range<u64>]) -> Self {
        self.stripes = self.stripes.joining(written, self.plan.page_size);
        self
    }

    /// The run can be read once its bytes are written.
    pub fn finish(mut self) -> Run {
        self.index.finish();
        let place = Place::Stored(Stored { stripes: self.stripes, index: self.index });
        Run { amount: self.amount, passes: 0, place }
    }
}

/// Copies `records` to a run in memory.
pub fn hold(records: &mut dyn Stream) -> Result<Run> {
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
