//! A cursor: reads one run ahead of the merge, checks what arrives, and frees what is behind.

use std::collections::VecDeque;
use std::ops::Range;

use crossbeam_channel::Receiver;

use super::check::InputCheck;
use super::checksums::Checksums;
use super::context::Context;
use super::cut::Sorted;
use super::run::{Place, Run};
use super::writer::page_size;
use crate::Result;
use crate::io::{Block, Extent, Reading, slack};
use crate::plan::Reads;

pub(super) struct Cursor {
    extent: Extent,
    check: Check,
    records: u64,
    record_size: usize,
    reads: Reads,
    /// Records of the run, from its start: those before `arrived` have been in `loaded`, and those
    /// from there to `requested` are in flight.
    arrived: u64,
    requested: u64,
    /// Each has `reads.len` records, but for the run's last.
    loaded: VecDeque<(Block, Range<usize>)>,
    /// How many of the last of `loaded` have not been checked.
    unchecked: usize,
    /// The records in `loaded` that are not merged yet, counted from the start of its first block.
    unmerged: Range<usize>,
    in_flight: VecDeque<Reading>,
    free: Vec<Block>,
    /// How far into the file scratch has been discarded.
    discarded: u64,
}

enum Check {
    Scratch(Checksums),
    Input(InputCheck),
}

impl Cursor {
    /// The size of a block of `run`, and how many it gets.
    pub fn blocks(context: &Context, run: &Run, reads: Reads) -> (usize, usize) {
        let alignment = context.io.backend().alignment();
        let len = run.records.min(reads.len as u64) as usize;
        let count = run.records.div_ceil(reads.len as u64).min(reads.depth as u64) as usize;
        ((len * context.record_size + slack(alignment)).next_multiple_of(alignment), count)
    }

    /// Opens `run`, with its blocks from the front of `arena`.
    pub fn new(context: &Context, run: Run, reads: Reads, arena: &mut Block) -> Result<Self> {
        let (size, count) = Self::blocks(context, &run, reads);
        let (extent, check) = match run.place {
            Place::Scratch { file, start, checksums } => {
                let stored = start..start + context.bytes(run.records);
                (Extent { file, stored, tail: Vec::new() }, Check::Scratch(checksums))
            }
            Place::Input(file) => {
                (file.open()?, Check::Input(InputCheck::new(&file.path, file.first_record)))
            }
        };
        Ok(Self {
            discarded: extent.stored.start,
            extent,
            check,
            records: run.records,
            record_size: context.record_size,
            reads,
            arrived: 0,
            requested: 0,
            loaded: VecDeque::new(),
            unchecked: 0,
            unmerged: 0..0,
            in_flight: VecDeque::new(),
            free: (0..count).map(|_| arena.split_to(size)).collect(),
        })
    }

    /// Whether the run has records beyond those in memory.
    pub fn has_more(&self) -> bool {
        self.arrived < self.records
    }

    /// Whether the run is the caller's, and so not known to be sorted.
    pub fn is_input(&self) -> bool {
        matches!(self.check, Check::Input(_))
    }

    /// Starts one more read, and returns whether there was one to start.
    pub fn request(&mut self, context: &Context) -> Result<bool> {
        let end = self.records.min(self.requested + self.reads.len as u64);
        let Some(block) = self.free.pop_if(|_| end > self.requested) else { return Ok(false) };
        let bytes = context.bytes(self.requested)..context.bytes(end);
        self.in_flight.push_back(self.extent.start(bytes, block)?);
        self.requested = end;
        Ok(true)
    }

    /// Waits until about half of the run's blocks are there to merge. The other half stays
    /// in flight while those are merged.
    pub fn top_up(&mut self) -> Result<()> {
        while self.unmerged.len() < self.reads.depth / 2 * self.reads.len
            && let Some(reading) = self.in_flight.pop_front()
        {
            let (block, place) = self.extent.finish(reading)?;
            self.arrived += (place.len() / self.record_size) as u64;
            self.unmerged.end += place.len() / self.record_size;
            self.loaded.push_back((block, place));
            self.unchecked += 1;
        }
        Ok(())
    }

    /// Checks the blocks that have arrived. Runs in the pool.
    pub fn check(&mut self, context: &Context) -> Result<()> {
        let new = self.loaded.range(self.loaded.len() - std::mem::take(&mut self.unchecked)..);
        let size: usize = new.clone().map(|(_, place)| place.len()).sum();
        let mut first = self.arrived - (size / self.record_size) as u64;
        for (block, place) in new {
            let records = &block[place.clone()];
            match &mut self.check {
                Check::Scratch(sums) => sums.verify(context, &self.extent.file, first, records)?,
                Check::Input(input) => input.verify(context, records)?,
            }
            first += self.reads.len as u64;
        }
        Ok(())
    }

    /// The bytes of scratch that have been read, and not yet discarded.
    pub fn spent(&self, context: &Context) -> u64 {
        let page = page_size(context) as u64;
        let read = self.extent.stored.start + context.bytes(self.arrived);
        match self.check {
            Check::Input(_) => 0,
            // The page in which the next read starts is still needed.
            Check::Scratch(_) if self.has_more() => read / page * page - self.discarded,
            Check::Scratch(_) => read.next_multiple_of(page) - self.discarded,
        }
    }

    /// Starts to free what is spent. The channel closes when that is done.
    pub fn discard(&mut self, context: &Context) -> Result<Receiver<()>> {
        self.discarded += self.spent(context);
        // From the run's start, since a file system keeps a block that two requests share.
        self.extent.file.discard(self.extent.stored.start..self.discarded)
    }

    /// The unmerged records `range`, in as many pieces as they touch blocks.
    pub fn slices(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let (start, end) = (self.unmerged.start + range.start, self.unmerged.start + range.end);
        let (len, size) = (self.reads.len, self.record_size);
        let blocks = if range.is_empty() { 0..0 } else { start / len..end.div_ceil(len) };
        blocks.map(move |i| {
            let (block, place) = &self.loaded[i];
            let within = start.saturating_sub(i * len)..len.min(end - i * len);
            &block[place.start + within.start * size..place.start + within.end * size]
        })
    }

    /// Marks the first `count` unmerged records as merged, and frees the blocks that they empty.
    pub fn consume(&mut self, count: usize) {
        self.unmerged.start += count;
        let len = self.reads.len;
        while self.unmerged.start >= len {
            self.free.extend(self.loaded.pop_front().map(|(block, _)| block));
            self.unmerged = self.unmerged.start - len..self.unmerged.end - len;
        }
    }
}

impl Sorted for Cursor {
    fn len(&self) -> usize {
        self.unmerged.len()
    }

    fn record(&self, index: usize) -> &[u8] {
        let at = self.unmerged.start + index;
        let (block, place) = &self.loaded[at / self.reads.len];
        &block[place.start + at % self.reads.len * self.record_size..][..self.record_size]
    }
}
