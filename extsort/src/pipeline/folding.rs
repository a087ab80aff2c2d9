//! Folds the equal keys of a stream, across the seams of pieces and of batches.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::context::Context;
use super::ordered::Stream;
use crate::io::Block;
use crate::{Accumulator, Fold, Layout, Result};

pub(super) struct Folding<'a> {
    inner: Box<dyn Stream + 'a>,
    context: Arc<Context>,
    fold: Arc<dyn Fold>,
    /// The last group of a batch may go on in the next. It stays open here...
    group: Group,
    /// ...and its first record stays at this place in `buffer`.
    held: Option<usize>,
    /// One record's room for `held`, and then a batch.
    buffer: Block,
    batch_len: usize,
    /// The folded records in `buffer` that have not been handed on.
    ready: VecDeque<Range<usize>>,
    bytes_in: u64,
    bytes_out: u64,
}

struct Group {
    accumulator: Box<dyn Accumulator>,
    has_several: bool,
}

impl Group {
    fn new(fold: &dyn Fold) -> Self {
        Self { accumulator: fold.accumulator(), has_several: false }
    }

    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        self.has_several = true;
        self.accumulator.add(first, next)
    }

    fn close(&mut self, first: &mut [u8]) -> Result<()> {
        match std::mem::take(&mut self.has_several) {
            true => self.accumulator.finish(first),
            false => Ok(()),
        }
    }

    /// Folds `records`, of which the first is this group's, and moves what is left to the front.
    /// Returns its size. The last group stays open. It stops once `wanted` groups are closed.
    fn fold(&mut self, layout: &dyn Layout, records: &mut [u8], wanted: u64) -> Result<usize> {
        let size = layout.record_size();
        let (mut first, enough) = (0, wanted.saturating_mul(size as u64));
        for at in (size..records.len()).step_by(size) {
            let (kept, rest) = records.split_at_mut(at);
            let (open, next) = (&mut kept[first..first + size], &rest[..size]);
            if layout.compare(open, next).is_eq() {
                self.add(open, next)?;
                continue;
            }
            self.close(open)?;
            first += size;
            if first != at {
                records.copy_within(at..at + size, first);
            }
            if first as u64 == enough {
                break;
            }
        }
        Ok(first + size)
    }
}

impl<'a> Folding<'a> {
    pub fn new(
        context: &Arc<Context>,
        fold: Arc<dyn Fold>,
        inner: Box<dyn Stream + 'a>,
        most: u64,
    ) -> Self {
        Self {
            inner,
            context: context.clone(),
            group: Group::new(&*fold),
            fold,
            held: None,
            buffer: Block::default(),
            batch_len: most.clamp(1, context.plan.batch_len as u64) as usize,
            ready: VecDeque::new(),
            bytes_in: 0,
            bytes_out: 0,
        }
    }

    /// Folds batches until a record is ready or the stream has ended.
    fn refill(&mut self) -> Result<()> {
        let size = self.context.record_size;
        if self.buffer.is_empty() {
            self.buffer = Block::new((1 + self.batch_len) * size)?;
        }
        while self.ready.is_empty() {
            let held = self.held.take();
            held.inspect(|&at| self.buffer.copy_within(at..at + size, 0));
            let filled = self.inner.fill(&mut self.buffer[size..])?;
            if filled == 0 {
                self.ready.extend(held.map(|_| 0..size));
                return self.group.close(&mut self.buffer[..size]);
            }
            let batch = if held.is_some() { 0 } else { size }..size + filled;
            let context = self.context.clone();
            context.in_current_pool(|| match self.fold.is_associative() {
                true => self.fold_in_parallel(batch),
                false => self.fold_serially(batch),
            })?;
            let last = self.ready.back_mut().expect("a batch folds to at least one record");
            last.end -= size;
            self.held = Some(last.end);
            self.ready.retain(|piece| !piece.is_empty());
            self.bytes_in += filled as u64;
            self.bytes_out += self.ready.iter().map(|piece| piece.len() as u64).sum::<u64>();
        }
        Ok(())
    }

    /// A group beyond the limit is not folded, or its error would depend on the size of a batch.
    fn fold_serially(&mut self, batch: Range<usize>) -> Result<()> {
        let Context { settings, layout, record_size, .. } = &*self.context;
        let wanted = settings.limit.unwrap_or(u64::MAX) - self.bytes_out / *record_size as u64;
        let kept = self.group.fold(&**layout, &mut self.buffer[batch.clone()], wanted)?;
        self.ready.push_back(batch.start..batch.start + kept);
        Ok(())
    }

    fn fold_in_parallel(&mut self, batch: Range<usize>) -> Result<()> {
        let (layout, fold, size) = (&*self.context.layout, &*self.fold, self.context.record_size);
        let piece_size = (batch.len() / size).div_ceil(rayon::current_num_threads()) * size;
        let fold_piece = |piece: &mut [u8]| {
            let mut group = Group::new(fold);
            let kept = group.fold(layout, piece, u64::MAX)?;
            group.close(&mut piece[kept - size..kept]).map(|()| kept)
        };
        let pieces = self.buffer[batch.clone()].par_chunks_mut(piece_size);
        let kept: Vec<usize> = pieces.map(fold_piece).collect::<Result<_>>()?;

        for (start, kept) in batch.step_by(piece_size).zip(kept) {
            let mut piece = start..start + kept;
            if let Some(previous) = self.ready.back() {
                let (before, after) = self.buffer.split_at_mut(start);
                let (last, next) = (&mut before[previous.end - size..previous.end], &after[..size]);
                if layout.compare(last, next).is_eq() {
                    self.group.add(last, next)?;
                    self.group.close(last)?;
                    piece.start += size;
                }
            }
            self.ready.extend((!piece.is_empty()).then_some(piece));
        }
        Ok(())
    }
}

impl Stream for Folding<'_> {
    fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        self.refill()?;
        let mut filled = 0;
        while let Some(piece) = self.ready.front_mut().filter(|_| filled < out.len()) {
            let size = piece.len().min(out.len() - filled);
            out[filled..][..size].copy_from_slice(&self.buffer[piece.start..][..size]);
            filled += size;
            piece.start += size;
            if piece.start == piece.end {
                self.ready.pop_front();
            }
        }
        Ok(filled)
    }

    fn skip_rest(&mut self) -> Result<()> {
        self.inner.skip_rest()
    }

    /// Expects the records to come to fold as those so far did.
    fn remaining(&mut self) -> Result<u64> {
        self.refill()?;
        let ready = self.ready.iter().map(Range::len).sum::<usize>() / self.context.record_size;
        let share = self.bytes_out as f64 / self.bytes_in.max(1) as f64;
        let unseen = (self.inner.remaining()? as f64 * share) as u64;
        Ok(ready as u64 + u64::from(self.held.is_some()) + unseen)
    }
}
