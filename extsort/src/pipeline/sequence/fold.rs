//! Folds the equal keys of a sequence, across the seams of pieces and of batches.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::{BoxedSequence, Reducer, Sequence};
use crate::amount::Amount;
use crate::io::Block;
use crate::parallel;
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Spec;
use crate::{Accumulator, Fold, Layout, Result};

pub struct Folding<'a> {
    inner: BoxedSequence<'a>,
    runtime: Runtime,
    batch_size: usize,
    folder: Folder,
}

/// The part of a [`Folding`] that works in the pool.
struct Folder {
    spec: Spec,
    fold: Arc<dyn Fold>,
    /// The last group of a batch may go on in the next, so it stays open.
    group: Group,
    /// Where in `buffer` the first record of that group is.
    open: Option<usize>,
    /// One record's room for the open group, and then a batch.
    buffer: Block,
    /// The folded records in `buffer` that have not been handed on.
    ready: VecDeque<Range<usize>>,
    records_in: u64,
    records_out: u64,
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
        let enough = wanted.saturating_mul(size as u64);
        let mut first = 0;
        for at in (size..records.len()).step_by(size) {
            let (kept, rest) = records.split_at_mut(at);
            let open = &mut kept[first..first + size];
            let next = &rest[..size];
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
        reducer: &Reducer,
        fold: Arc<dyn Fold>,
        inner: BoxedSequence<'a>,
        runtime: &Runtime,
    ) -> Self {
        let spec = reducer.spec.clone();
        let batch_size = inner.most().bytes.min(reducer.batch_size as u64) as usize;
        let batch_size = batch_size.max(spec.record_size);
        let folder = Folder {
            spec,
            group: Group::new(&*fold),
            fold,
            open: None,
            buffer: Block::default(),
            ready: VecDeque::new(),
            records_in: 0,
            records_out: 0,
        };
        Self { inner, runtime: runtime.clone(), batch_size, folder }
    }

    /// Folds batches until a record is ready or the sequence has ended.
    fn refill(&mut self) -> Result<()> {
        let folder = &mut self.folder;
        let size = folder.spec.record_size;
        if folder.buffer.is_empty() {
            folder.buffer = Block::new(size + self.batch_size)?;
        }
        while folder.ready.is_empty() {
            let open = folder.open.take();
            if let Some(at) = open {
                folder.buffer.copy_within(at..at + size, 0);
            }
            let filled = self.inner.fill(&mut folder.buffer[size..], u64::MAX)?;
            if filled.is_empty() {
                folder.ready.extend(open.map(|_| 0..size));
                return folder.group.close(&mut folder.buffer[..size]);
            }
            let start = if open.is_some() { 0 } else { size };
            self.runtime.in_pool(|| folder.fold_batch(start..size + filled.size()))?;
            folder.records_in += filled.records;
        }
        Ok(())
    }
}

impl Folder {
    fn ready_records(&self) -> u64 {
        (self.ready.iter().map(Range::len).sum::<usize>() / self.spec.record_size) as u64
    }

    /// The records that have been taken in and folded, but not handed on.
    fn waiting(&self) -> u64 {
        self.ready_records() + u64::from(self.open.is_some())
    }

    fn fold_batch(&mut self, batch: Range<usize>) -> Result<()> {
        match self.fold.is_associative() {
            true => self.fold_in_parallel(batch)?,
            false => self.fold_serially(batch)?,
        }
        let last = self.ready.back_mut().expect("a batch folds to at least one record");
        last.end -= self.spec.record_size;
        self.open = Some(last.end);
        self.ready.retain(|piece| !piece.is_empty());
        self.records_out += self.ready_records();
        Ok(())
    }

    /// A group beyond the limit is not folded, or its error would depend on the size of a batch.
    fn fold_serially(&mut self, batch: Range<usize>) -> Result<()> {
        let wanted = self.spec.limit.unwrap_or(u64::MAX) - self.records_out;
        let kept = self.group.fold(&*self.spec.layout, &mut self.buffer[batch.clone()], wanted)?;
        self.ready.push_back(batch.start..batch.start + kept);
        Ok(())
    }

    /// Each thread folds a piece. Then the groups that span two pieces are joined.
    fn fold_in_parallel(&mut self, batch: Range<usize>) -> Result<()> {
        let layout = &*self.spec.layout;
        let size = self.spec.record_size;
        let piece_size = (batch.len() / size).div_ceil(parallel::threads()) * size;
        let fold = &*self.fold;
        let fold_piece = |piece: &mut [u8]| {
            let mut group = Group::new(fold);
            let kept = group.fold(layout, piece, u64::MAX)?;
            group.close(&mut piece[kept - size..kept]).map(|()| kept)
        };
        let pieces = self.buffer[batch.clone()].chunks_mut(piece_size);
        let kept: Vec<usize> = parallel::map(pieces, fold_piece).collect::<Result<_>>()?;

        for (start, kept) in batch.step_by(piece_size).zip(kept) {
            let mut piece = start..start + kept;
            if let Some(previous) = self.ready.back() {
                let (before, after) = self.buffer.split_at_mut(start);
                let last = &mut before[previous.end - size..previous.end];
                let next = &after[..size];
                if layout.compare(last, next).is_eq() {
                    self.group.add(last, next)?;
                    self.group.close(last)?;
                    piece.start += size;
                }
            }
            if !piece.is_empty() {
                self.ready.push_back(piece);
            }
        }
        Ok(())
    }
}

impl Sequence for Folding<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        self.refill()?;
        let Folder { spec, buffer, ready, .. } = &mut self.folder;
        let room = spec.amount(spec.amount_in(out.len()).records.min(most)).size();
        let mut filled = 0;
        while let Some(piece) = ready.front_mut().filter(|_| filled < room) {
            let size = piece.len().min(room - filled);
            out[filled..][..size].copy_from_slice(&buffer[piece.start..][..size]);
            filled += size;
            piece.start += size;
            if piece.start == piece.end {
                ready.pop_front();
            }
        }
        Ok(spec.amount_in(filled))
    }

    fn most(&self) -> Amount {
        let mut most = self.inner.most();
        most += self.folder.spec.amount(self.folder.waiting());
        most
    }

    /// Expects the records to come to fold as those so far did.
    fn estimate(&mut self) -> Result<u64> {
        self.refill()?;
        let share = self.folder.records_out as f64 / self.folder.records_in.max(1) as f64;
        let unseen = (self.inner.estimate()? as f64 * share) as u64;
        Ok(self.folder.waiting() + unseen)
    }

    fn skip_rest(&mut self) -> Result<()> {
        self.inner.skip_rest()
    }
}
