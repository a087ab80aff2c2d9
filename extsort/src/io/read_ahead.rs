//! Reads bytes in order, with the next requests always on their way. Inputs and runs are all read so.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Block, Pending, Stripes};
use crate::Result;

pub(crate) struct ReadAhead {
    stripes: Stripes,
    /// The bytes that have not been requested, in their order. No range is empty.
    unrequested: VecDeque<Range<u64>>,
    /// What a format adds after the bytes of the file.
    tail: Vec<u8>,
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
    /// Where in the file they end.
    end: u64,
}

impl ReadAhead {
    /// `blocks` are aligned, and each takes one request at a time.
    pub fn new(stripes: Stripes, bytes: Range<u64>, blocks: Vec<Block>) -> Self {
        let mut reads = Self {
            stripes,
            arrived: bytes.start,
            unrequested: VecDeque::new(),
            tail: Vec::new(),
            in_flight: VecDeque::new(),
            current: Block::default(),
            untaken: 0..0,
            free: blocks,
        };
        reads.then(bytes);
        reads
    }

    /// Reads these bytes too, after those that it was given so far.
    pub fn then(&mut self, bytes: Range<u64>) {
        if !bytes.is_empty() {
            self.unrequested.push_back(bytes);
        }
    }

    /// Ends with `tail`, as if the file had it.
    pub fn followed_by(self, tail: Vec<u8>) -> Self {
        Self { tail, ..self }
    }

    pub fn stripes(&self) -> &Stripes {
        &self.stripes
    }

    /// No byte before this offset is needed again.
    pub fn arrived(&self) -> u64 {
        self.arrived
    }

    /// Whether it could use another block, if it may have `depth` requests in flight.
    pub fn wants_block(&self, depth: usize) -> bool {
        !self.unrequested.is_empty() && self.in_flight.len() < depth
    }

    /// The block from which bytes were taken last.
    pub fn into_last_block(self) -> Block {
        self.current
    }

    /// Takes a block for a later request.
    pub fn give(&mut self, block: Block) {
        if !block.is_empty() {
            self.free.push(block);
        }
    }

    /// Starts one more request, and returns whether there was one to start.
    pub fn request(&mut self) -> Result<bool> {
        if self.untaken.is_empty() {
            let used = std::mem::take(&mut self.current);
            self.give(used);
        }
        let Some(bytes) = self.unrequested.front_mut() else { return Ok(false) };
        let Some(mut block) = self.free.pop() else { return Ok(false) };
        let location = self.stripes.locate(bytes.start);
        let alignment = location.file.alignment();
        let skew = location.offset % alignment as u64;
        let size = skew + location.room.min(bytes.end - bytes.start);
        let size = size.min(block.len() as u64) as usize;
        let rest = block.split_off(size.next_multiple_of(alignment));
        let pending = location.file.read(block, location.offset - skew, size)?;
        let wanted = skew as usize..size;
        bytes.start += wanted.len() as u64;
        self.in_flight.push_back(InFlight { pending, rest, wanted, end: bytes.start });
        if bytes.is_empty() {
            self.unrequested.pop_front();
        }
        Ok(true)
    }

    /// The next block that arrives, and where the bytes are in it. There is none at the end.
    /// The caller [gives](Self::give) it back, or gives another.
    pub fn next_block(&mut self) -> Result<Option<(Block, Range<usize>)>> {
        while self.request()? {}
        let Some(request) = self.in_flight.pop_front() else { return self.tail_block() };
        let mut block = request.pending.wait()?;
        block.join(request.rest);
        self.arrived = request.end;
        if self.in_flight.is_empty() && self.unrequested.is_empty() {
            self.stripes.locate(request.end - 1).file.check_unchanged()?;
        }
        Ok(Some((block, request.wanted)))
    }

    fn tail_block(&mut self) -> Result<Option<(Block, Range<usize>)>> {
        assert!(self.unrequested.is_empty(), "there is a block to read into");
        let tail = std::mem::take(&mut self.tail);
        if tail.is_empty() {
            return Ok(None);
        }
        let mut block = Block::new(tail.len())?;
        block.copy_from_slice(&tail);
        Ok(Some((block, 0..tail.len())))
    }

    /// Waits until a byte is there to take. There must be one left.
    fn wait(&mut self) -> Result<()> {
        if self.untaken.is_empty() {
            let next = self.next_block()?.expect("nothing is taken past the end");
            (self.current, self.untaken) = next;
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
        if size == 0 {
            return Ok(&[]);
        }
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
