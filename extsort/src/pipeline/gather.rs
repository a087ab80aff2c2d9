//! A sorted chunk, and the gather that copies its records out in order, each exactly once.

use std::borrow::Borrow;
use std::sync::Arc;

use rayon::prelude::*;

use super::chunk::Chunk;
use super::context::Context;
use super::ordered::{Ordered, Stream};
use crate::io::Block;
use crate::strategy::{Order, gather};
use crate::{Phase, Result};

pub(super) struct SortedChunk {
    chunk: Chunk,
    index: Block,
    order: Order,
    record_size: usize,
    threads: usize,
}

impl SortedChunk {
    /// Validates and sorts `chunk`. `index` is reused as the strategy's scratch if it is enough.
    pub fn new(
        context: &Context,
        mut chunk: Chunk,
        mut index: Block,
        threads: usize,
    ) -> Result<Self> {
        let record_size = context.record_size;
        let strategy = context.run_strategy();
        let size = 8 * strategy.scratch_words(record_size, chunk.records().len() / record_size);
        if index.len() < size.max(1) {
            index = Block::new(size)?;
        }
        let order = context.in_pool(threads, || {
            chunk.validate(context)?;
            let scratch = bytemuck::cast_slice_mut(&mut index[..size]);
            strategy.sort(&*context.layout, chunk.records_mut(), scratch)
        })?;
        Ok(Self { chunk, index, order, record_size, threads })
    }

    pub fn len(&self) -> usize {
        self.chunk.records().len() / self.record_size
    }

    pub fn into_parts(self) -> (Chunk, Block) {
        (self.chunk, self.index)
    }

    /// Fills `out` with the records from the `first`th in order.
    fn copy(&self, first: usize, out: &mut [u8]) {
        let (records, size) = (self.chunk.records(), self.record_size);
        match self.order {
            Order::InPlace => out.copy_from_slice(&records[first * size..][..out.len()]),
            Order::Indexed { mask } => {
                gather(records, size, &bytemuck::cast_slice(&self.index)[first..], mask, out);
            }
        }
    }
}

pub(super) struct Gather<C> {
    context: Arc<Context>,
    sorted: C,
    next: usize,
}

impl<C: Borrow<SortedChunk> + Send> Gather<C> {
    pub fn ordered<'a>(context: &Arc<Context>, sorted: C) -> Ordered<'a>
    where
        C: 'a,
    {
        let records = sorted.borrow().len() as u64;
        Ordered::new(context, records, Self { context: context.clone(), sorted, next: 0 })
    }
}

impl<C: Borrow<SortedChunk> + Send> Stream for Gather<C> {
    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        let (sorted, first) = (self.sorted.borrow(), self.next);
        let len = (out.len() / sorted.record_size).min(sorted.len() - first);
        let out = &mut out[..len * sorted.record_size];
        let piece_len = self.context.piece_len();
        self.context.in_pool(sorted.threads, || {
            let pieces = out.par_chunks_mut(piece_len * sorted.record_size).enumerate();
            pieces.for_each(|(i, piece)| sorted.copy(first + i * piece_len, piece));
            Ok(())
        })?;
        self.next += len;
        self.context.advance(&[Phase::Output], out.len())?;
        Ok(out.len())
    }

    fn remaining(&mut self) -> Result<u64> {
        Ok((self.sorted.borrow().len() - self.next) as u64)
    }
}
