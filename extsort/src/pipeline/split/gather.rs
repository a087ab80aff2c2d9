//! A sorted chunk, and the gather that copies its records out in order, each exactly once.

use std::borrow::Borrow;

use super::chunk::{Chunk, Sections};
use super::slices::{PairSlice, RecordSlice};
use super::{Split, handles};
use crate::amount::Amount;
use crate::io::Block;
use crate::pairs::Form;
use crate::pairs::handles::{Handle, Heaps};
use crate::parallel;
use crate::pipeline::run::{self, Run};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::sequence::{BoxedSequence, Sequence, Slice};
use crate::pipeline::spec::PairSpec;
use crate::plan::StrategyChoice;
use crate::strategy::{Order, gather};
use crate::{Layout, Result};

pub struct SortedChunk {
    pub(super) split: Split,
    pub(super) chunk: Chunk,
    /// The run strategy's workspace, which has the order unless the records or the handles themselves
    /// do. It is empty if the chunk has room for that.
    workspace: Block,
    pub(super) order: Order,
    /// The size of its largest record.
    largest: usize,
}

impl SortedChunk {
    /// Validates and sorts `chunk`. `workspace` is used again if it is enough.
    pub(super) fn new(split: &Split, mut chunk: Chunk, mut workspace: Block) -> Result<Self> {
        let Split { spec, plan, runtime, .. } = split;
        let len = chunk.amount(spec).records as usize;
        let size = plan.strategy.scratch_words(spec.record_size, len) * size_of::<u64>();
        if spec.pairs.is_some() && chunk.sections_mut().workspace.len() >= size {
            workspace = Block::default();
        } else if workspace.len() < size.max(1) {
            drop(workspace);
            workspace = Block::new(size)?;
        }
        let (order, largest) = runtime.in_pool(|| {
            chunk.validate(spec)?;
            let Some(pairs) = &spec.pairs else {
                let words = bytemuck::cast_slice_mut(&mut workspace[..size]);
                return Ok((
                    sort(split, &*spec.layout, chunk.records_mut(), words)?,
                    spec.record_size,
                ));
            };
            let mut sections = chunk.sections_mut();
            let own = std::mem::take(&mut sections.workspace);
            sections.workspace =
                &mut if workspace.is_empty() { own } else { &mut workspace }[..size];
            Ok((Order::InPlace, sort_handles(split, pairs, sections)?))
        })?;
        Ok(Self { split: split.clone(), chunk, workspace, order, largest })
    }

    pub(super) fn workspace_size(split: &Split, chunk: &Chunk) -> usize {
        split.plan.workspace_size(chunk.records().len()) as usize
    }

    pub fn amount(&self) -> Amount {
        self.chunk.amount(&self.split.spec)
    }

    /// The threads that sorted it, and that gather it.
    pub fn runtime(&self) -> &Runtime {
        &self.split.runtime
    }

    pub fn into_sequence(self) -> BoxedSequence<'static> {
        Box::new(Gather::new(self))
    }

    pub(super) fn sequence(&self) -> BoxedSequence<'_> {
        Box::new(Gather::new(self))
    }

    /// Its records, reduced as far as they can be ahead of the rest.
    pub(super) fn reduced(&self) -> Result<BoxedSequence<'_>> {
        self.split.reducer.reduce_early(self.sequence(), self.runtime())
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
        drop(self.workspace);
        let (block, start) = self.chunk.into_block();
        Ok((Run::held(block, start, amount)?, Chunk::default()))
    }

    /// The chunk and the workspace, to be used again.
    pub(super) fn into_parts(self) -> (Chunk, Block) {
        (self.chunk, self.workspace)
    }

    /// Fills `out` with fixed-width records, from the `first`th in order.
    pub(super) fn copy(&self, first: usize, out: &mut [u8]) {
        let (records, size) = (self.chunk.records(), self.split.spec.record_size);
        match self.order {
            Order::InPlace => out.copy_from_slice(&records[first * size..][..out.len()]),
            Order::Indexed { mask } => {
                gather(records, size, &bytemuck::cast_slice(&self.workspace)[first..], mask, out);
            }
        }
    }
}

/// Has the run strategy order `records`.
fn sort(
    split: &Split,
    layout: &dyn Layout,
    records: &mut [u8],
    words: &mut [u64],
) -> Result<Order> {
    match &split.plan.strategy {
        // The engine cannot tell which of its work is serial.
        StrategyChoice::Named(strategy) => {
            parallel::shared(|| strategy.sort(layout, records, words))
        }
        strategy => strategy.sort(layout, records, words),
    }
}

/// Makes the handles of a chunk, and puts them in order. Returns the size of the largest pair.
fn sort_handles(split: &Split, pairs: &PairSpec, sections: Sections<'_>) -> Result<usize> {
    let Sections { heap, pieces, workspace, handles } = sections;
    let words = bytemuck::cast_slice_mut(workspace);
    let (layout, largest) =
        handles::make(&pairs.order, heap, pieces, bytemuck::cast_slice_mut(handles));
    match &split.plan.strategy {
        StrategyChoice::Bytewise(_) => layout.sort(handles, words)?,
        _ => match sort(split, &layout, handles, words)? {
            Order::InPlace => {}
            Order::Indexed { mask } => {
                Handle::permute(bytemuck::cast_slice_mut(handles), words, mask)
            }
        },
    }
    Ok(largest)
}

struct Gather<C> {
    sorted: C,
    remaining: Amount,
    form: Form,
}

impl<C: Borrow<SortedChunk>> Gather<C> {
    fn new(sorted: C) -> Self {
        Self { remaining: sorted.borrow().amount(), sorted, form: Form::Whole }
    }

    /// The number in order of the next record.
    fn next(&self) -> usize {
        (self.sorted.borrow().amount().records - self.remaining.records) as usize
    }
}

impl<C: Borrow<SortedChunk>> Sequence for Gather<C> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let (sorted, first, form) = (self.sorted.borrow(), self.next(), self.form);
        let Split { spec, runtime, meter, .. } = &sorted.split;
        let len = most.min(self.remaining.records);
        if len == 0 {
            return Ok(Amount::default());
        }
        let (taken, filled) = runtime.in_pool(|| {
            if spec.pairs.is_some() {
                let handles = &sorted.chunk.handles()[first..][..len as usize];
                let taken = Heaps::One(sorted.chunk.records()).gather(handles, form, out);
                return Ok((taken.amount, taken.in_output()));
            }
            let taken = spec.amount(len.min(spec.amount_in(out.len()).records));
            let task_len = spec.task_len();
            let tasks = out[..taken.size()].chunks_mut(task_len * spec.record_size);
            parallel::for_each(tasks.enumerate(), |(i, out)| {
                sorted.copy(first + i * task_len, out)
            });
            Ok((taken, taken))
        })?;
        self.remaining -= taken;
        meter.count_ordered(taken.size())?;
        Ok(filled)
    }

    fn divide(&mut self, count: usize, largest: usize) -> Result<Option<Vec<Slice<'_>>>> {
        let first = self.next();
        let sorted = self.sorted.borrow();
        let has_pairs = sorted.split.spec.pairs.is_some();
        if has_pairs && sorted.largest > largest {
            return Ok(None);
        }
        let len = std::mem::take(&mut self.remaining).records as usize;
        let slice = |number: usize| -> Slice<'_> {
            let records = first + len * number / count..first + len * (number + 1) / count;
            match has_pairs {
                true => Box::new(PairSlice::new(sorted, records)),
                false => Box::new(RecordSlice { sorted, records }),
            }
        };
        sorted.runtime().in_pool(|| Ok(Some(parallel::map(0..count, slice).collect())))
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.form = form;
        true
    }

    fn most(&self) -> Amount {
        self.remaining
    }
}
