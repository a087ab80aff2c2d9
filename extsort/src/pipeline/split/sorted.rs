//! A sorted chunk. If it goes straight to a disk, its buckets are sorted only as they are written.

use super::chunk::{Chunk, Sections};
use super::gather::Gather;
use super::{Split, handles};
use crate::amount::Amount;
use crate::io::Block;
use crate::pairs::handles::{Handle, Keys, comparing};
use crate::parallel;
use crate::pipeline::run::{self, Run};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::sequence::BoxedSequence;
use crate::pipeline::spec::{PairSpec, Spec};
use crate::plan::{StrategyChoice, WritePlan};
use crate::strategy::{
    Bucket, BucketSort, Direct, Order, SharedSort, gather, is_direct_by_default,
};
use crate::{Layout, Result};

pub struct SortedChunk {
    pub(super) split: Split,
    pub(super) chunk: Chunk,
    /// The run strategy's workspace, which has the order unless the records or the handles themselves
    /// do. It is empty if the chunk has room for that.
    workspace: Block,
    pub(super) order: Order,
    /// The buckets of records or handles that are yet to be sorted, in order.
    pub(super) buckets: Vec<Bucket>,
    /// The first bytes that all keys of pairs have in common.
    pub(super) shared: usize,
    /// The size of its largest record.
    pub(super) largest: usize,
}

impl SortedChunk {
    /// Validates and sorts `chunk`. `workspace` is used again if it is enough. If it is to be written
    /// as regions under the plan `write`, its buckets are left to those.
    pub(super) fn new(
        split: &Split,
        mut chunk: Chunk,
        mut workspace: Block,
        write: Option<WritePlan>,
    ) -> Result<Self> {
        let Split { spec, plan, runtime, .. } = split;
        let amount = chunk.amount(spec);
        let size = plan.strategy.scratch_words(spec.record_size, amount.records as usize)
            * size_of::<u64>();
        if spec.pairs.is_some() && chunk.sections_mut().workspace.len() >= size {
            workspace = Block::default();
        } else if workspace.len() < size.max(1) {
            drop(workspace);
            workspace = Block::new(size)?;
        }
        let has_regions =
            write.is_some_and(|write| write.regions(amount.bytes, runtime.threads()) > 1);
        // Under most folds, and under a limit, the threads share each batch instead.
        let is_lazy = has_regions && !spec.folds() && spec.limit.is_none();
        let mut sorted = Self {
            split: split.clone(),
            chunk,
            workspace,
            order: Order::InPlace,
            buckets: Vec::new(),
            shared: 0,
            largest: spec.record_size,
        };
        runtime.in_pool(|| {
            sorted.chunk.validate(spec)?;
            match &spec.pairs {
                None => sorted.sort_records(size, is_lazy),
                Some(pairs) => sorted.sort_handles(pairs, size, is_lazy),
            }
        })?;
        Ok(sorted)
    }

    fn sort_records(&mut self, workspace_size: usize, is_lazy: bool) -> Result<()> {
        let layout = &*self.split.spec.layout;
        let records = self.chunk.records_mut();
        let words = bytemuck::cast_slice_mut(&mut self.workspace[..workspace_size]);
        let is_default = matches!(self.split.plan.strategy, StrategyChoice::Default(_));
        if is_default && is_direct_by_default(layout.record_size(), layout.has_costly_words()) {
            let new_sort = || Direct::bucket_sort(layout);
            let sort = SharedSort::new(&new_sort);
            self.buckets = Direct::distribute(layout, records, words, &sort, is_lazy)?;
        } else {
            self.order = run_strategy(&self.split, layout, records, words)?;
        }
        Ok(())
    }

    /// Makes the handles of the pairs, and puts them in order.
    fn sort_handles(
        &mut self,
        pairs: &PairSpec,
        workspace_size: usize,
        is_lazy: bool,
    ) -> Result<()> {
        let Sections { heap, pieces, workspace, handles } = self.chunk.sections_mut();
        let workspace = if self.workspace.is_empty() { workspace } else { &mut self.workspace };
        let words = bytemuck::cast_slice_mut(&mut workspace[..workspace_size]);
        let layout;
        (layout, self.largest) =
            handles::make(&pairs.order, heap, pieces, bytemuck::cast_slice_mut(handles));
        self.shared = layout.shared();
        if pairs.order.comparator.is_some() {
            comparing::sort(&pairs.order, heap, bytemuck::cast_slice_mut(handles), words)?;
        } else if let StrategyChoice::OfPairs(_) = self.split.plan.strategy {
            let new_sort = || bucket_sort(&self.split.spec, heap, self.shared);
            let sort = SharedSort::new(&new_sort);
            self.buckets = Direct::distribute(&layout, handles, words, &sort, is_lazy)?;
        } else if let Order::Indexed { mask } = run_strategy(&self.split, &layout, handles, words)?
        {
            Handle::permute(bytemuck::cast_slice_mut(handles), words, mask);
        }
        Ok(())
    }

    /// Sorts the buckets that are `wanted`, on all threads.
    pub(super) fn sort_buckets(&mut self, wanted: impl Fn(&Bucket) -> bool) -> Result<()> {
        let buckets: Vec<_> = self.buckets.extract_if(.., |bucket| wanted(bucket)).collect();
        if buckets.is_empty() {
            return Ok(());
        }
        let Split { spec, runtime, .. } = &self.split;
        let (heap, items) = self.chunk.heap_and_items(spec);
        let new_sort = || bucket_sort(spec, heap, self.shared);
        runtime.in_pool(|| {
            SharedSort::new(&new_sort).finish(items, &buckets);
            Ok(())
        })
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

    pub(super) fn sequence(&mut self) -> BoxedSequence<'_> {
        Box::new(Gather::new(self))
    }

    /// Its records, reduced as far as they can be ahead of the rest.
    pub(super) fn reduced(&mut self) -> Result<BoxedSequence<'_>> {
        let (reducer, runtime) = (self.split.reducer.clone(), self.runtime().clone());
        reducer.reduce_early(self.sequence(), &runtime)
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
    pub(super) fn into_run(mut self) -> Result<(Run, Chunk)> {
        if self.needs_copy() {
            let run = run::hold(&mut *self.reduced()?)?;
            return Ok((run, self.chunk));
        }
        assert!(self.buckets.is_empty(), "only a chunk that is written has buckets left");
        let amount = self.amount();
        drop(self.workspace);
        let (block, start) = self.chunk.into_block();
        Ok((Run::held(block, start, amount)?, Chunk::default()))
    }

    /// The chunk and the workspace, to be used again.
    pub(super) fn into_parts(self) -> (Chunk, Block) {
        (self.chunk, self.workspace)
    }

    /// Fills `out` with fixed-width records, from the `first`th in order. No bucket may be left there.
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

/// The sort of a chunk's buckets. If those are handles, their keys are in `heap` and have `shared`
/// bytes in common.
pub fn bucket_sort<'a>(spec: &'a Spec, heap: &'a [u8], shared: usize) -> BucketSort<'a> {
    match &spec.pairs {
        Some(pairs) => Keys::new(heap, shared, pairs.order.is_reversed).bucket_sort(),
        None => Direct::bucket_sort(&*spec.layout),
    }
}

/// Has the run strategy order `records`.
fn run_strategy(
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
