//! Reads of any byte range through a backend that wants aligned requests.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Block, File, Pending};
use crate::Result;

/// Requests that one long read keeps in flight.
const READ_AHEAD: usize = 8;

/// Consecutive bytes: a range of an open file, then a tail that a format supplied.
///
/// A read covers the aligned range around the bytes that are wanted, so they land in their block
/// after a [`skew`](Self::skew), and the block needs [`slack`] bytes beyond them.
pub(crate) struct Extent {
    pub file: File,
    pub stored: Range<u64>,
    pub tail: Vec<u8>,
}

/// The room that alignment may add on both sides of a read.
pub(crate) fn slack(alignment: usize) -> usize {
    2 * alignment
}

/// A read in flight, with the part of its block that no request needs.
pub(crate) struct Reading {
    bytes: Range<u64>,
    pending: Pending,
    rest: Block,
}

impl Extent {
    /// Where in its block a read that starts at byte `start` puts that byte.
    pub fn skew(&self, start: u64) -> usize {
        ((self.stored.start + start) % self.file.alignment() as u64) as usize
    }

    /// The aligned file offset of a read of `bytes`, and how much the file holds from there.
    fn span(&self, bytes: &Range<u64>) -> (u64, usize) {
        let offset = self.stored.start + bytes.start - self.skew(bytes.start) as u64;
        let end = self.stored.end.min(self.stored.start + bytes.end);
        (offset, end.saturating_sub(offset) as usize)
    }

    /// Starts to read `bytes` in one request.
    pub fn start(&self, bytes: Range<u64>, mut block: Block) -> Result<Reading> {
        let (offset, needed) = self.span(&bytes);
        let rest = block.split_off(needed.next_multiple_of(self.file.alignment()));
        Ok(Reading { bytes, pending: self.file.read(block, offset, needed)?, rest })
    }

    /// Waits for a read. Returns the whole block, and where the bytes are in it.
    pub fn finish(&self, reading: Reading) -> Result<(Block, Range<usize>)> {
        let mut block = reading.pending.wait()?;
        block.join(reading.rest);
        let place = self.add_tail(&reading.bytes, &mut block);
        Ok((block, place))
    }

    /// Reads `bytes` in requests of `request_size`, telling `arrived` the size of each. Returns
    /// the whole block, and where the bytes are in it.
    pub fn read(
        &self,
        bytes: Range<u64>,
        mut block: Block,
        request_size: usize,
        mut arrived: impl FnMut(usize) -> Result<()>,
    ) -> Result<(Block, Range<usize>)> {
        let alignment = self.file.alignment();
        let request_size = request_size.next_multiple_of(alignment);
        let (offset, needed) = self.span(&bytes);
        let mut starts = (0..needed).step_by(request_size);
        let mut in_flight = VecDeque::new();
        let mut filled = Block::default();
        let mut skew = self.skew(bytes.start);
        let mut unreported = (bytes.end - bytes.start) as usize;
        loop {
            for start in starts.by_ref().take(READ_AHEAD - in_flight.len()) {
                let size = request_size.min(needed - start);
                let piece = block.split_to(size.next_multiple_of(alignment));
                in_flight.push_back((self.file.read(piece, offset + start as u64, size)?, size));
            }
            let Some((pending, size)) = in_flight.pop_front() else { break };
            filled.join(pending.wait()?);
            // Only the first request holds bytes from before the range.
            let wanted = size.saturating_sub(std::mem::take(&mut skew));
            unreported -= wanted;
            arrived(wanted)?;
        }
        // What is left comes from the tail.
        if unreported > 0 {
            arrived(unreported)?;
        }
        filled.join(block);
        let place = self.add_tail(&bytes, &mut filled);
        Ok((filled, place))
    }

    /// Reads a few bytes, and waits for them.
    pub fn read_to_vec(&self, bytes: Range<u64>) -> Result<Vec<u8>> {
        let mut block =
            Block::new((bytes.end - bytes.start) as usize + slack(self.file.alignment()))?;
        let (offset, needed) = self.span(&bytes);
        let rest = block.split_off(needed.next_multiple_of(self.file.alignment()));
        let mut block = self.file.read_now(block, offset, needed)?;
        block.join(rest);
        let place = self.add_tail(&bytes, &mut block);
        Ok(block[place].to_vec())
    }

    fn add_tail(&self, bytes: &Range<u64>, block: &mut [u8]) -> Range<usize> {
        let start = self.skew(bytes.start);
        let end = start + (bytes.end - bytes.start) as usize;
        let in_tail = |at: u64| at.saturating_sub(self.stored.end - self.stored.start) as usize;
        let tail = &self.tail[in_tail(bytes.start)..in_tail(bytes.end)];
        block[end - tail.len()..end].copy_from_slice(tail);
        start..end
    }
}
