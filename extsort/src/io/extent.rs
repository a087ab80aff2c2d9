//! Reads of any byte range through a backend that wants aligned requests.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Block, File, ReadAhead, Stripes};
use crate::Result;

/// Requests that one long read keeps in flight.
const DEPTH: usize = 8;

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

impl Extent {
    /// Reads all of it in order, into `blocks`.
    pub fn read_ahead(self, blocks: Vec<Block>) -> ReadAhead {
        ReadAhead::new(Stripes::whole(&self.file), self.stored, blocks).followed_by(self.tail)
    }

    /// Reads `bytes` straight into `block` in requests of `request_size`, and tells `arrived` the size
    /// of each. Returns the whole block, and where the bytes are in it.
    pub fn read(
        &self,
        bytes: Range<u64>,
        mut block: Block,
        request_size: usize,
        mut arrived: impl FnMut(usize) -> Result<()>,
    ) -> Result<(Block, Range<usize>)> {
        let request_size = request_size.next_multiple_of(self.file.alignment());
        let mut reads = ReadAhead::new(Stripes::whole(&self.file), self.in_file(&bytes), vec![]);
        let mut filled = Block::default();
        loop {
            while reads.wants_block(DEPTH) {
                reads.give(block.split_to(request_size.min(block.len())));
                reads.request()?;
            }
            let Some((piece, wanted)) = reads.next_block()? else { break };
            filled.join(piece);
            arrived(wanted.len())?;
        }
        if let size @ 1.. = self.in_tail(&bytes).len() {
            arrived(size)?;
        }
        filled.join(block);
        let place = self.add_tail(&bytes, &mut filled);
        Ok((filled, place))
    }

    /// Hands these `ranges` to `take` in turn, and reads several ahead in requests of `request_size`.
    pub fn read_ranges(
        &self,
        mut ranges: impl Iterator<Item = Range<u64>>,
        request_size: usize,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let alignment = self.file.alignment();
        let block_size = (request_size + slack(alignment)).next_multiple_of(alignment);
        let blocks = Block::several(DEPTH, block_size)?;
        let mut reads = ReadAhead::new(Stripes::whole(&self.file), 0..0, blocks);
        let mut requested = VecDeque::new();
        let mut joined = Vec::new();
        loop {
            for range in ranges.by_ref().take(DEPTH - requested.len()) {
                reads.then(self.in_file(&range));
                requested.push_back(range);
            }
            let Some(range) = requested.pop_front() else { return Ok(()) };
            let tail = self.in_tail(&range);
            let bytes = reads.take((range.end - range.start) as usize - tail.len(), &mut joined)?;
            if tail.is_empty() { take(bytes)? } else { take(&[bytes, tail].concat())? }
        }
    }

    /// Reads a few bytes, and waits for them.
    pub fn read_to_vec(&self, bytes: Range<u64>) -> Result<Vec<u8>> {
        let alignment = self.file.alignment();
        let mut block = Block::new((bytes.end - bytes.start) as usize + slack(alignment))?;
        let offset = self.stored.start + bytes.start - self.skew(bytes.start) as u64;
        let needed = self.in_file(&bytes).end.saturating_sub(offset) as usize;
        let rest = block.split_off(needed.next_multiple_of(alignment));
        let mut block = self.file.read_now(block, offset, needed)?;
        self.file.check_unchanged()?;
        block.join(rest);
        let place = self.add_tail(&bytes, &mut block);
        Ok(block[place].to_vec())
    }

    /// Where in its block a read that starts at byte `start` puts that byte.
    fn skew(&self, start: u64) -> usize {
        ((self.stored.start + start) % self.file.alignment() as u64) as usize
    }

    /// Where the file has those of `bytes` that are not in the tail.
    fn in_file(&self, bytes: &Range<u64>) -> Range<u64> {
        let offset = |at: u64| self.stored.end.min(self.stored.start + at);
        offset(bytes.start)..offset(bytes.end)
    }

    /// Those of `bytes` that are in the tail.
    fn in_tail(&self, bytes: &Range<u64>) -> &[u8] {
        let offset = |at: u64| at.saturating_sub(self.stored.end - self.stored.start) as usize;
        &self.tail[offset(bytes.start)..offset(bytes.end)]
    }

    fn add_tail(&self, bytes: &Range<u64>, block: &mut [u8]) -> Range<usize> {
        let start = self.skew(bytes.start);
        let end = start + (bytes.end - bytes.start) as usize;
        let tail = self.in_tail(bytes);
        block[end - tail.len()..end].copy_from_slice(tail);
        start..end
    }
}
