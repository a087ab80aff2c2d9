//! Reads a range of bytes in order, with the next requests always on their way.

use std::collections::VecDeque;
use std::ops::Range;

use crate::Result;
use crate::io::{Block, Pending};
use crate::pipeline::runtime::Stripes;

pub struct ReadAhead {
    stripes: Stripes,
    /// The bytes that have not been requested.
    unrequested: Range<u64>,
    in_flight: VecDeque<InFlight>,
    /// The block that arrived last.
    current: Block,
    /// The bytes in it that have not been taken.
    untaken: Range<usize>,
    /// Where in the file the bytes that have arrived end.
    arrived: u64,
    free: Vec<Block>,
}

struct InFlight {
    pending: Pending,
    /// The end of the block, which the request does not cover.
    rest: Block,
    /// Where in the block the wanted bytes land.
    wanted: Range<usize>,
}

impl ReadAhead {
    /// `blocks` are aligned, and each takes one request at a time.
    pub fn new(stripes: Stripes, bytes: Range<u64>, blocks: Vec<Block>) -> Self {
        Self {
            stripes,
            arrived: bytes.start,
            unrequested: bytes,
            in_flight: VecDeque::new(),
            current: Block::default(),
            untaken: 0..0,
            free: blocks,
        }
    }

    pub fn stripes(&self) -> &Stripes {
        &self.stripes
    }

    /// No byte before this offset is needed again.
    pub fn arrived(&self) -> u64 {
        self.arrived
    }

    /// Starts one more request, and returns whether there was one to start.
    pub fn request(&mut self) -> Result<bool> {
        if self.untaken.is_empty() && !self.current.is_empty() {
            self.free.push(std::mem::take(&mut self.current));
        }
        let Range { start, end } = self.unrequested;
        let Some(mut block) = self.free.pop_if(|_| start < end) else { return Ok(false) };
        let location = self.stripes.locate(start);
        let alignment = location.file.alignment();
        let skew = location.offset % alignment as u64;
        let size = (skew + location.room.min(end - start)).min(block.len() as u64) as usize;
        let rest = block.split_off(size.next_multiple_of(alignment));
        let pending = location.file.read(block, location.offset - skew, size)?;
        let wanted = skew as usize..size;
        self.unrequested.start += wanted.len() as u64;
        self.in_flight.push_back(InFlight { pending, rest, wanted });
        Ok(true)
    }

    /// Waits until a byte is there to take. There must be one left.
    fn wait(&mut self) -> Result<()> {
        if self.untaken.is_empty() {
            while self.request()? {}
            let request = self.in_flight.pop_front().expect("nothing is taken past the end");
            self.current = request.pending.wait()?;
            self.current.join(request.rest);
            self.arrived += request.wanted.len() as u64;
            self.untaken = request.wanted;
        }
        Ok(())
    }

    /// Takes up to `size` bytes, as many as lie together.
    fn take_piece(&mut self, size: usize) -> Result<&[u8]> {
        self.wait()?;
        let start = self.untaken.start;
        self.untaken.start += size.min(self.untaken.len());
        Ok(&self.current[start..self.untaken.start])
    }

    /// Takes the next `size` bytes. If they arrive in several blocks, they are copied to `joined`.
    pub fn take<'a>(&'a mut self, size: usize, joined: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.wait()?;
        if size <= self.untaken.len() {
            return self.take_piece(size);
        }
        joined.clear();
        joined.reserve_exact(size);
        while joined.len() < size {
            joined.extend_from_slice(self.take_piece(size - joined.len())?);
        }
        Ok(joined)
    }

    /// Fills `out` with the next bytes.
    pub fn copy_to(&mut self, out: &mut [u8]) -> Result<()> {
        let mut filled = 0;
        while filled < out.len() {
            let piece = self.take_piece(out.len() - filled)?;
            out[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        }
        Ok(())
    }
}
