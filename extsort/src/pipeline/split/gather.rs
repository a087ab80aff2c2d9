//! A sorted chunk, and the gather that copies its records out in order, each exactly once.

use std::borrow::Borrow;

use rayon::prelude::*;

use super::Split;
use super::chunk::Chunk;
use crate::Result;
use crate::io::Block;
use crate::pipeline::run::{self, Run};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::{BoxedStream, Stream};
use crate::strategy::{Order, gather};

pub struct SortedChunk {
    split: Split,
    chunk: Chunk,
    /// The run strategy's scratch, which has the order unless the records themselves do.
    index: Block,
    order: Order,
}

impl SortedChunk {
    /// Validates and sorts `chunk`. `index` is reused as the strategy's scratch if it is enough.
    pub(super) fn new(split: &Split, mut chunk: Chunk, mut index: Block) -> Result<Self> {
        let Split { spec, plan, runtime, .. } = split;
        let size = Self::scratch_size(split, &chunk);
        if index.len() < size.max(1) {
            drop(index);
            index = Block::new(size)?;
        }
        let order = runtime.in_pool(|| {
            chunk.validate(spec)?;
            let scratch = bytemuck::cast_slice_mut(&mut index[..size]);
            plan.strategy.sort(&*spec.layout, chunk.records_mut(), scratch)
        })?;
        Ok(Self { split: split.clone(), chunk, index, order })
    }

    pub(super) fn scratch_size(split: &Split, chunk: &Chunk) -> usize {
        split.plan.scratch_size(chunk.records().len()) as usize
    }

    pub fn amount(&self) -> Amount {
        self.split.spec.amount_in(self.chunk.records().len())
    }

    /// The threads that sorted it, and that gather it.
    pub fn runtime(&self) -> &Runtime {
        &self.split.runtime
    }

    pub fn into_stream(self) -> BoxedStream<'static> {
        Box::new(Gather { remaining: self.amount(), sorted: self })
    }

    /// Its records, reduced as far as they can be ahead of the rest.
    pub(super) fn reduced(&self) -> BoxedStream<'_> {
        let records = Box::new(Gather { remaining: self.amount(), sorted: self });
        self.split.reducer.reduce_early(records, self.runtime())
    }

    /// Whether [`into_run`](Self::into_run) needs as much memory again as the records have.
    pub(super) fn needs_copy(&self) -> bool {
        let spec = &self.split.spec;
        self.order != Order::InPlace || spec.fold.is_some() || spec.limit.is_some()
    }

    /// Makes it a run in memory. Returns the chunk too, unless that has become the run.
    pub(super) fn into_run(self) -> Result<(Run, Chunk)> {
        if self.needs_copy() {
            let run = run::hold(&mut *self.reduced(), &self.split.write)?;
            return Ok((run, self.chunk));
        }
        let amount = self.amount();
        drop(self.index);
        let (block, start) = self.chunk.into_block();
        Ok((Run::held(block, start, amount)?, Chunk::default()))
    }

    pub(super) fn into_parts(self) -> (Chunk, Block) {
        (self.chunk, self.index)
    }

    /// Fills `out` with the records from the `first`th in order.
    fn copy(&self, first: usize, out: &mut [u8]) {
        let records = self.chunk.records();
        let size = self.split.spec.record_size;
        match self.order {
            Order::InPlace => out.copy_from_slice(&records[first * size..][..out.len()]),
            Order::Indexed { mask } => {
                gather(records, size, &bytemuck::cast_slice(&self.index)[first..], mask, out);
            }
        }
    }
}

struct Gather<C> {
    sorted: C,
    remaining: Amount,
}

impl<C: Borrow<SortedChunk>> Stream for Gather<C> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let sorted = self.sorted.borrow();
        let Split { spec, runtime, meter, .. } = &sorted.split;
        let first = (sorted.amount().records - self.remaining.records) as usize;
        let room = spec.amount_in(out.len()).records.min(most);
        let filled = spec.amount(room.min(self.remaining.records));
        if filled.is_empty() {
            return Ok(filled);
        }
        let task_len = spec.task_len();
        runtime.in_pool(|| {
            let tasks = out[..filled.size()].par_chunks_mut(task_len * spec.record_size);
            tasks.enumerate().for_each(|(i, out)| sorted.copy(first + i * task_len, out));
            Ok(())
        })?;
        self.remaining -= filled;
        meter.count_ordered(filled.size())?;
        Ok(filled)
    }

    fn most(&self) -> Amount {
        self.remaining
    }
}
