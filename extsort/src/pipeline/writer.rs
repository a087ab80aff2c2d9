//! The decoupled writer: while the threads fill one batch, the earlier ones are being written.
//!
//! Records and headers do not line up with pages. The writer owns that seam: it writes a batch up
//! to its last page boundary, and starts the next batch with the bytes that were left.

use std::collections::VecDeque;

use super::context::Context;
use crate::Result;
use crate::io::{Block, File, Pending};

/// Writes end at multiples of this even where the backend does not care, so that no two of them
/// share a page.
const PAGE: usize = 4096;

/// Room is reserved ahead of the writes in steps of a sixteenth of what is written. Writing into
/// reserved room is much faster than extending; reserving it all would hold the data twice.
const ALLOCATION_STEP: std::ops::RangeInclusive<u64> = 64 << 20..=1 << 30;

/// What the offsets of writes, and so of runs, are multiples of.
pub(super) fn page_size(context: &Context) -> usize {
    context.io.backend().alignment().max(PAGE)
}

/// The memory of batches, which goes round between a writer and the backend.
#[derive(Default)]
pub(super) struct Batches {
    /// Oldest first: a batch's writes, and the end of its block that they do not cover.
    in_flight: VecDeque<(Vec<Pending>, Block)>,
}

impl Batches {
    /// A block of at least `size` bytes. Waits for the oldest batch if `depth` are in flight.
    fn take(&mut self, size: usize, depth: usize) -> Result<Block> {
        let is_idle = self.in_flight.back().is_some_and(|(writes, _)| writes.is_empty());
        let batch = match is_idle {
            true => self.in_flight.pop_back(),
            false if self.in_flight.len() >= depth => self.in_flight.pop_front(),
            false => None,
        };
        let reused = batch.map(Self::wait).transpose()?.filter(|block| block.len() >= size);
        reused.map_or_else(|| Block::new(size), Ok)
    }

    fn wait((writes, rest): (Vec<Pending>, Block)) -> Result<Block> {
        let mut block = Block::default();
        for write in writes {
            block.join(write.wait()?);
        }
        block.join(rest);
        Ok(block)
    }

    /// Waits until everything is written.
    pub fn drain(&mut self) -> Result<()> {
        self.in_flight.drain(..).try_for_each(|batch| Self::wait(batch).map(drop))
    }
}

/// Appends to a file.
pub(super) struct Writer<'a> {
    context: &'a Context,
    batches: &'a mut Batches,
    file: &'a File,
    /// The most bytes that one batch takes.
    batch_size: usize,
    /// Where `carry` belongs: a page boundary.
    position: u64,
    carry: Vec<u8>,
    allocated: u64,
    start: u64,
    /// Nothing is written past this.
    limit: u64,
}

impl<'a> Writer<'a> {
    /// A writer of at most `size` bytes from `start`, which is a page boundary.
    pub fn new(
        context: &'a Context,
        batches: &'a mut Batches,
        file: &'a File,
        start: u64,
        size: u64,
    ) -> Self {
        let batch_len =
            size.div_ceil(context.record_size as u64).clamp(1, context.plan.batch_len as u64);
        Self {
            context,
            batches,
            file,
            batch_size: batch_len as usize * context.record_size,
            position: start,
            carry: Vec::new(),
            allocated: start,
            start,
            limit: (start + size).next_multiple_of(file.alignment() as u64),
        }
    }

    /// Has `fill` fill batches until it returns 0, as [`Stream::fill`](super::ordered::Stream) does.
    pub fn write_all(&mut self, mut fill: impl FnMut(&mut [u8]) -> Result<usize>) -> Result<()> {
        let page = page_size(self.context);
        loop {
            let mut block = self.take_block()?;
            let start = self.carry.len();
            let end = start + fill(&mut block[start..start + self.batch_size])?;
            let whole_pages = end - end % page;
            self.carry.clear();
            self.carry.extend_from_slice(&block[whole_pages..end]);
            self.submit(block, whole_pages)?;
            if end == start {
                return Ok(());
            }
        }
    }

    pub fn write_bytes(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.write_all(|out| {
            let (now, later) = bytes.split_at(bytes.len().min(out.len()));
            out[..now.len()].copy_from_slice(now);
            bytes = later;
            Ok(now.len())
        })
    }

    /// Submits the last bytes, padded to the alignment, and returns where they end.
    pub fn finish(mut self) -> Result<u64> {
        let end = self.position + self.carry.len() as u64;
        let padded = self.carry.len().next_multiple_of(self.file.alignment());
        let mut block = self.take_block()?;
        block[self.carry.len()..padded].fill(0);
        self.submit(block, padded)?;
        Ok(end)
    }

    /// A block that starts with the carry.
    fn take_block(&mut self) -> Result<Block> {
        let size = page_size(self.context) + self.batch_size;
        let mut block = self.batches.take(size, self.context.plan.writer_depth)?;
        block[..self.carry.len()].copy_from_slice(&self.carry);
        Ok(block)
    }

    fn submit(&mut self, mut block: Block, size: usize) -> Result<()> {
        let end = self.position + size as u64;
        if end > self.allocated {
            let step =
                ((end - self.start) / 16).clamp(*ALLOCATION_STEP.start(), *ALLOCATION_STEP.end());
            let ahead = self.limit.min(self.allocated + step).max(end);
            self.file.allocate(self.allocated..ahead)?;
            self.allocated = ahead;
        }
        let request_size = self.context.plan.write_size.next_multiple_of(page_size(self.context));
        let mut writes = Vec::new();
        while self.position < end {
            let size = request_size.min((end - self.position) as usize);
            writes.push(self.file.write(block.split_to(size), self.position)?);
            self.position += size as u64;
        }
        self.batches.in_flight.push_back((writes, block));
        Ok(())
    }
}
