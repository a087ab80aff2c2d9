//! A sorted chunk, and the gather that copies its records out in order, each exactly once.

use std::borrow::Borrow;

use rayon::prelude::*;

use super::chunk::Chunk;
use super::slices::{PairSlice, RecordSlice};
use super::{Split, handles};
use crate::Result;
use crate::io::Block;
use crate::pipeline::handles::{HANDLE_SIZE, Handle, Heaps};
use crate::pipeline::run::{self, Run};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::{BoxedStream, Slice, Stream};
use crate::plan::Chosen;
use crate::strategy::{Order, gather};

/// The handles that are put in order at once.
const HANDLES_PER_STEP: usize = (16 << 10) / HANDLE_SIZE;

pub struct SortedChunk {
    pub(super) split: Split,
    pub(super) chunk: Chunk,
    /// The run strategy's scratch, which has the order unless the records themselves do. It is empty
    /// if the chunk has room for that.
    index: Block,
    pub(super) order: Order,
    /// The size of its largest record.
    largest: usize,
}

impl SortedChunk {
    /// Validates and sorts `chunk`. `index` is reused as the strategy's scratch if it is enough.
    pub(super) fn new(split: &Split, mut chunk: Chunk, mut index: Block) -> Result<Self> {
        let Split { spec, plan, runtime, .. } = split;
        let len = chunk.amount(spec).records as usize;
        let size = plan.strategy.scratch_words(spec.record_size, len) * size_of::<u64>();
        if spec.pairs.is_some() && chunk.scratch().len() >= size {
            index = Block::default();
        } else if index.len() < size.max(1) {
            drop(index);
            index = Block::new(size)?;
        }
        let mut largest = spec.record_size;
        let order = runtime.in_pool(|| {
            chunk.validate(spec)?;
            let Some(pairs) = &spec.pairs else {
                let scratch = bytemuck::cast_slice_mut(&mut index[..size]);
                return plan.strategy.sort(&*spec.layout, chunk.records_mut(), scratch);
            };
            let (heap, own_scratch, handles) = chunk.sections_mut();
            let scratch = if index.is_empty() { own_scratch } else { &mut index[..] };
            let scratch = bytemuck::cast_slice_mut(&mut scratch[..size]);
            let layout;
            (layout, largest) = handles::make(pairs, heap, bytemuck::cast_slice_mut(handles));
            match plan.strategy {
                Chosen::Bytewise(_) => layout.sort(handles, scratch).map(|()| Order::InPlace),
                _ => plan.strategy.sort(&layout, handles, scratch),
            }
        })?;
        Ok(Self { split: split.clone(), chunk, index, order, largest })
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

    /// The chunk and the scratch, to be used again.
    pub(super) fn into_parts(self) -> (Chunk, Block) {
        (self.chunk, self.index)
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
            self.copy(self.chunk.handles(), first + done, bytemuck::cast_slice_mut(handles));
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
    pub(super) fn copy(&self, records: &[u8], first: usize, out: &mut [u8]) {
        let size = self.split.spec.record_size;
        match self.order {
            Order::InPlace => out.copy_from_slice(&records[first * size..][..out.len()]),
            Order::Indexed { mask } => {
                let index = if self.index.is_empty() { self.chunk.scratch() } else { &self.index };
                gather(records, size, &bytemuck::cast_slice(index)[first..], mask, out);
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

    fn divide(&mut self, count: usize, largest: usize) -> Option<Vec<Slice<'_>>> {
        let sorted = self.sorted.borrow();
        let has_pairs = sorted.split.spec.pairs.is_some();
        if has_pairs && (sorted.order != Order::InPlace || sorted.largest > largest) {
            return None;
        }
        let len = std::mem::take(&mut self.remaining).records as usize;
        let first = sorted.amount().records as usize - len;
        let slice = |number: usize| -> Slice<'_> {
            let records = first + len * number / count..first + len * (number + 1) / count;
            match has_pairs {
                true => Box::new(PairSlice::new(sorted, records)),
                false => Box::new(RecordSlice { sorted, records }),
            }
        };
        Some((0..count).map(slice).collect())
    }

    fn most(&self) -> Amount {
        self.remaining
    }
}
