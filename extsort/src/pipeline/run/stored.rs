//! Reads the segments of a stored run, and frees the scratch behind them.

use std::ops::Range;

use crossbeam_channel::Receiver;

use super::Stored;
use super::codec::Codec;
use super::index::{Entry, IndexCursor};
use super::window::Window;
use crate::amount::Amount;
use crate::io::{Block, ReadAhead};
use crate::pipeline::spec::Spec;
use crate::{Error, Result};

/// No file system frees room in larger units.
const LARGEST_BLOCK: u64 = 4 << 20;

impl Stored {
    /// Verifies the `bytes` of a segment that starts at `offset`, and then decodes them.
    pub(super) fn decode(
        &self,
        spec: &Spec,
        entry: &Entry,
        offset: u64,
        bytes: &[u8],
        records: &mut [u8],
    ) -> Result<()> {
        self.verify(entry, offset, bytes)?;
        let decoded = entry.codec().decode(spec, bytes, records);
        if entry.codec() == Codec::Output && !(decoded.is_ok() && entry.matches_pairs(records)) {
            return Err(Error::InconsistentKey);
        }
        decoded.map_err(|_| self.damaged(offset))
    }

    fn verify(&self, entry: &Entry, offset: u64, bytes: &[u8]) -> Result<()> {
        if entry.matches(bytes) { Ok(()) } else { Err(self.damaged(offset)) }
    }

    fn damaged(&self, offset: u64) -> Error {
        Error::DamagedScratch { path: self.stripes.locate(offset).file.path().into() }
    }
}

/// Reads some consecutive records of a stored run.
pub struct SegmentReader {
    pub bytes: ReadAhead,
    next: IndexCursor,
    /// The records that have not been in the window.
    unread: Range<Amount>,
    /// The bytes that no other reader needs.
    pub own: Range<u64>,
    /// How far into them scratch has been freed.
    discarded: u64,
}

impl SegmentReader {
    pub fn open(run: &Stored, unread: Range<Amount>, blocks: Vec<Block>) -> Result<Self> {
        let records = unread.start.records..unread.end.records;
        let mut first = IndexCursor::at(&run.index, records.start)?;
        let mut last = IndexCursor::at(&run.index, records.end)?;
        // A segment that an end of `records` cuts is read by a neighbour too.
        let first_segment = first.segment_around(&run.index, records.start)?;
        let last_segment = last.segment_around(&run.index, records.end)?;
        let own_start = first_segment.end;
        let own_end = last_segment.start;
        let end = if records.is_empty() { first_segment.start } else { last_segment.end };
        Ok(Self {
            bytes: ReadAhead::new(run.stripes.clone(), first_segment.start..end, blocks),
            next: first,
            unread,
            own: own_start..own_end.max(own_start),
            discarded: own_start,
        })
    }

    pub fn has_more(&self) -> bool {
        self.unread.start != self.unread.end
    }

    /// Adds segments to `window` while they fit.
    pub fn fill(&mut self, run: &Stored, spec: &Spec, window: &mut Window) -> Result<()> {
        // For a segment that two reads share.
        let mut joined = Vec::new();
        while self.has_more()
            && let Some(entry) = self.next.entry(&run.index)?
            && let Some(records) = window.spare().get_mut(..entry.size as usize)
        {
            let start = self.next.position();
            if entry.codec() == Codec::Raw {
                self.bytes.copy_to(records)?;
                run.verify(&entry, start.offset, records)?;
            } else {
                let bytes = self.bytes.take(entry.stored_size as usize, &mut joined)?;
                run.decode(spec, &entry, start.offset, bytes, records)?;
            }
            self.next.pass(&entry);

            let end = self.next.position().measure().amount;
            let before = (self.unread.start - start.measure().amount).size();
            let after = end.bytes.saturating_sub(self.unread.end.bytes) as usize;
            window.extend(entry.size as usize - after);
            window.drop_front(before);
            self.unread.start = if after > 0 { self.unread.end } else { end };
        }
        Ok(())
    }

    /// The bytes that have been read, and not yet freed.
    pub fn freeable(&self) -> u64 {
        self.bytes.arrived().clamp(self.own.start, self.own.end) - self.discarded
    }

    /// Starts to free what has been read. Each channel closes when its request is done.
    pub fn discard(&mut self) -> Result<Vec<Receiver<()>>> {
        // A file system keeps a block that two requests share, so this one overlaps the last.
        let start = self.discarded.saturating_sub(LARGEST_BLOCK).max(self.own.start);
        self.discarded += self.freeable();
        let parts = self.bytes.stripes().parts(start..self.discarded);
        let parts = parts.filter(|(_, bytes)| !bytes.is_empty());
        parts.map(|(file, bytes)| file.discard(bytes)).collect()
    }
}
