//! A sorted chunk, and the gather that copies its records out in order, each exactly once.

use std::borrow::Borrow;

use std::ops::Range;

use rayon::prelude::*;

use super::Split;
use super::chunk::Chunk;
use crate::Result;
use crate::io::Block;
use crate::pipeline::handles::{HANDLE_SIZE, Handle, Heaps};
use crate::pipeline::run::{self, Run};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::{BoxedStream, Stream};
use crate::strategy::{Order, gather};

/// The handles that are put in order at once.
const HANDLES_PER_STEP: usize = (16 << 10) / HANDLE_SIZE;

pub struct SortedChunk {
    split: Split,
    chunk: Chunk,
    /// The run strategy's scratch, which has the order unless the records themselves do.
    index: Block,
    order: Order,
    /// What was sorted in place of the records, if those are pairs.
    handles: Block,
}

impl SortedChunk {
    /// Validates and sorts `chunk`. `index` is reused as the strategy's scratch if it is enough.
    pub(super) fn new(split: &Split, mut chunk: Chunk, mut index: Block) -> Result<Self> {
        let Split { spec, plan, runtime, .. } = split;
        let len = chunk.amount(spec).records as usize;
        let size = plan.strategy.scratch_words(spec.record_size, len) * size_of::<u64>();
        if index.len() < size.max(1) {
            drop(index);
            index = Block::new(size)?;
        }
        let mut handles = Block::default();
        let order = runtime.in_pool(|| {
            chunk.validate(spec)?;
            let scratch = bytemuck::cast_slice_mut(&mut index[..size]);
            let Some(pairs) = &spec.pairs else {
                return plan.strategy.sort(&*spec.layout, chunk.records_mut(), scratch);
            };
            handles = chunk.keys.handles(pairs, chunk.records(), len)?;
            plan.strategy.sort(&chunk.keys.layout(pairs, chunk.records()), &mut handles, scratch)
        })?;
        Ok(Self { split: split.clone(), chunk, index, order, handles })
    }

    pub(super) fn scratch_size(split: &Split, chunk: &Chunk) -> usize {
        split.plan.scratch_size(chunk.records().len()) as usize
    }

    pub fn amount(&self) -> Amount {
        self.chunk.amount(&self.split.spec)
    }

    /// The threads that sorted it, and that gather it.
    pub fn runtime(&self) -> &Runtime {
        &self.split.runtime
    }

    pub fn into_stream(self) -> BoxedStream<'static> {
        Box::new(Gather::new(self))
    }

    /// Its records, reduced as far as they can be ahead of the rest.
    pub(super) fn reduced(&self) -> Result<BoxedStream<'_>> {
        let records = Box::new(Gather::new(self));
        self.split.reducer.reduce_early(records, self.runtime())
    }

    /// Whether [`into_run`](Self::into_run) needs as much memory again as the records have.
    pub(super) fn needs_copy(&self) -> bool {
        let spec = &self.split.spec;
        self.order != Order::InPlace
            || spec.pairs.is_some()
            || spec.fold.is_some()
            || spec.limit.is_some()
    }

    /// Makes it a run in memory. Returns the chunk too, unless that has become the run.
    pub(super) fn into_run(self) -> Result<(Run, Chunk)> {
        if self.needs_copy() {
            let run = run::hold(&mut *self.reduced()?)?;
            return Ok((run, self.into_parts().0));
        }
        let amount = self.amount();
        drop(self.index);
        let (block, start) = self.chunk.into_block();
        Ok((Run::held(block, start, amount)?, Chunk::default()))
    }

    /// The chunk and the scratch, to be used again. Pairs share one capacity with their handles in no
    /// fixed ratio, so their memory is given back instead.
    pub(super) fn into_parts(self) -> (Chunk, Block) {
        if self.split.spec.pairs.is_some() { Default::default() } else { (self.chunk, self.index) }
    }

    /// Fills `out` with up to `most` pairs from the `first`th in order. Runs in the pool.
    fn copy_pairs(
        &self,
        first: usize,
        most: usize,
        buffer: &mut Vec<Handle>,
        out: &mut [u8],
    ) -> Amount {
        let heap = Heaps::One(self.chunk.records());
        let mut filled = Amount::default();
        // In steps, since only the handles tell how many pairs fit.
        let mut is_full = false;
        while !is_full && (filled.records as usize) < most {
            let done = filled.records as usize;
            let handles =
                &mut Handle::at_least(buffer, most)[done..most.min(done + HANDLES_PER_STEP)];
            self.copy(&self.handles, first + done, bytemuck::cast_slice_mut(handles));
            for &handle in &*handles {
                let size = heap.pair_size(handle);
                is_full = filled.size() + size > out.len();
                if is_full {
                    break;
                }
                filled += Amount { records: 1, bytes: size as u64 };
            }
        }
        heap.gather(&buffer[..filled.records as usize], &mut out[..filled.size()]);
        filled
    }

    /// Fills `out` with `records` from the `first`th in order. They are the chunk's, or its handles.
    fn copy(&self, records: &[u8], first: usize, out: &mut [u8]) {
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
    /// The handles of one batch of pairs.
    handles: Vec<Handle>,
}

impl<C: Borrow<SortedChunk>> Gather<C> {
    fn new(sorted: C) -> Self {
        Self { remaining: sorted.borrow().amount(), sorted, handles: Vec::new() }
    }
}

impl<C: Borrow<SortedChunk>> Stream for Gather<C> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let sorted = self.sorted.borrow();
        let Split { spec, write, runtime, meter, .. } = &sorted.split;
        let first = (sorted.amount().records - self.remaining.records) as usize;
        // The handles of pairs have memory for one batch.
        let size = if spec.pairs.is_some() { out.len().min(write.batch_size) } else { out.len() };
        let len = write.records_in(size).min(most).min(self.remaining.records);
        if len == 0 {
            return Ok(Amount::default());
        }
        let handles = &mut self.handles;
        let filled = runtime.in_pool(|| {
            if spec.pairs.is_some() {
                return Ok(sorted.copy_pairs(first, len as usize, handles, out));
            }
            let task_len = spec.task_len();
            let tasks = out[..spec.amount(len).size()].par_chunks_mut(task_len * spec.record_size);
            let records = sorted.chunk.records();
            tasks.enumerate().for_each(|(i, out)| sorted.copy(records, first + i * task_len, out));
            Ok(spec.amount(len))
        })?;
        self.remaining -= filled;
        meter.count_ordered(filled.size())?;
        Ok(filled)
    }

    fn divide(&mut self, count: usize) -> Option<Vec<Box<dyn Stream + Send + '_>>> {
        let sorted = self.sorted.borrow();
        if sorted.split.spec.pairs.is_some() {
            return None;
        }
        let len = std::mem::take(&mut self.remaining).records as usize;
        let first = sorted.amount().records as usize - len;
        let slice = |number: usize| -> Box<dyn Stream + Send> {
            Box::new(Slice {
                sorted,
                records: first + len * number / count..first + len * (number + 1) / count,
            })
        };
        Some((0..count).map(slice).collect())
    }

    fn most(&self) -> Amount {
        self.remaining
    }
}

/// Consecutive records in the order of a chunk, which one thread gathers.
struct Slice<'a> {
    sorted: &'a SortedChunk,
    records: Range<usize>,
}

impl Slice<'_> {
    /// Takes as many records as fit in `size` bytes, up to `most`. Returns the first, and all.
    fn take(&mut self, size: usize, most: u64) -> Result<(usize, Amount)> {
        let Split { spec, meter, .. } = &self.sorted.split;
        let first = self.records.start;
        let taken =
            spec.amount(spec.amount_in(size).records.min(most).min(self.records.len() as u64));
        self.records.start += taken.records as usize;
        if !taken.is_empty() {
            meter.count_ordered(taken.size())?;
        }
        Ok((first, taken))
    }
}

impl Stream for Slice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let (first, taken) = self.take(out.len(), most)?;
        self.sorted.copy(self.sorted.chunk.records(), first, &mut out[..taken.size()]);
        Ok(taken)
    }

    fn lend_or_fill<'a>(&'a mut self, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
        let (first, taken) = self.take(buffer.len(), u64::MAX)?;
        let records = self.sorted.chunk.records();
        if self.sorted.order == Order::InPlace {
            return Ok(&records[first * self.sorted.split.spec.record_size..][..taken.size()]);
        }
        self.sorted.copy(records, first, &mut buffer[..taken.size()]);
        Ok(&buffer[..taken.size()])
    }

    fn most(&self) -> Amount {
        self.sorted.split.spec.amount(self.records.len() as u64)
    }
}
