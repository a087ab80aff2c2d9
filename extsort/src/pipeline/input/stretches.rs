//! Cuts the bytes of an input into stretches of whole records, which any thread can then decode.
//!
//! A stretch mostly stays in the block that it was read into. Only a record that lies in several
//! blocks is copied, to be joined.

use std::ops::Range;
use std::sync::Arc;

use crate::io::{Block, ReadAhead};
use crate::{Decoder, MAX_RECORD_SIZE, Result};

/// The bytes that are joined first. Most records are shorter, and longer ones double it.
const FIRST_JOIN: usize = 1 << 10;

/// The bytes of an input, a block at a time.
pub trait ByteSupply {
    /// Takes back the last block, and returns the next with the place of its bytes, of which there are
    /// some. It is not asked again after the end.
    fn exchange(&mut self, last: Block) -> Result<Option<(Block, Range<usize>)>>;
}

impl ByteSupply for ReadAhead {
    fn exchange(&mut self, last: Block) -> Result<Option<(Block, Range<usize>)>> {
        self.give(last);
        self.next_block()
    }
}

impl ByteSupply for Box<dyn ByteSupply + '_> {
    fn exchange(&mut self, last: Block) -> Result<Option<(Block, Range<usize>)>> {
        (**self).exchange(last)
    }
}

/// Some bytes of a block that several threads may read.
#[derive(Clone, Default)]
pub struct Stretch {
    block: Arc<Block>,
    range: Range<usize>,
}

impl Stretch {
    pub fn bytes(&self) -> &[u8] {
        &self.block[self.range.clone()]
    }

    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    pub fn drop_front(&mut self, size: usize) {
        assert!(size <= self.range.len(), "a decoder takes only the bytes that it was given");
        self.range.start += size;
    }

    /// Takes off its first `size` bytes.
    fn split_to(&mut self, size: usize) -> Self {
        self.drop_front(size);
        Self { block: self.block.clone(), range: self.range.start - size..self.range.start }
    }

    fn block_mut(&mut self) -> &mut Block {
        Arc::get_mut(&mut self.block).expect("no stretch of the block is in use")
    }
}

/// What follows the records so far.
pub enum Next {
    Records(Stretch),
    End,
    /// A record beyond the limit, and its size if the format can tell.
    TooLong(Option<usize>),
    /// The input ends after so many bytes of a record.
    CutOff(usize),
}

pub struct RecordCutter<B> {
    supply: B,
    decoder: Arc<dyn Decoder>,
    /// The size of the largest record.
    limit: usize,
    /// What is left of the block that arrived last.
    uncut: Stretch,
    /// Where the bytes of that block started.
    block_start: usize,
    /// Bytes of earlier blocks, which come before `uncut`. They start with a record.
    joined: Stretch,
    has_ended: bool,
}

impl<B: ByteSupply> RecordCutter<B> {
    pub fn new(supply: B, decoder: Arc<dyn Decoder>, limit: usize) -> Self {
        let (uncut, joined) = Default::default();
        Self { supply, decoder, limit, uncut, block_start: 0, joined, has_ended: false }
    }

    pub fn supply_mut(&mut self) -> &mut B {
        &mut self.supply
    }

    /// The start of the record that was [too long](Next::TooLong).
    pub fn long_record(&self) -> &[u8] {
        self.joined.bytes()
    }

    /// The bytes of the block in hand that have not been cut off.
    pub fn left_in_block(&self) -> usize {
        self.uncut.bytes().len()
    }

    /// About `size` bytes of records, or one that is longer, if the block in hand has any.
    pub fn next_in_block(&mut self, mut size: usize) -> Option<Stretch> {
        if !self.joined.is_empty() || self.uncut.is_empty() {
            return None;
        }
        let reach = self.uncut.bytes().len().min(self.limit);
        loop {
            match self.decoder.whole_records(&self.uncut.bytes()[..size.min(reach)], false) {
                0 if size >= reach => return None,
                0 => size *= 2,
                whole => return Some(self.uncut.split_to(whole)),
            }
        }
    }

    /// Reads on to the end of the next record. No earlier stretch may still be in use.
    pub fn next_across_blocks(&mut self) -> Result<Next> {
        loop {
            let wanted = (2 * self.joined.bytes().len()).max(FIRST_JOIN).min(self.limit);
            self.join_up_to(wanted)?;
            let size = self.joined.bytes().len();
            let is_last = (size < wanted || size == self.limit) && !self.has_more()?;
            if size == 0 {
                return Ok(Next::End);
            }
            match self.decoder.whole_records(self.joined.bytes(), is_last) {
                0 if is_last => return Ok(Next::CutOff(size)),
                0 if size == self.limit => return self.measure_long_record().map(Next::TooLong),
                0 => {}
                whole => {
                    let records = self.joined.split_to(whole);
                    self.give_back();
                    return Ok(Next::Records(records));
                }
            }
        }
    }

    /// Moves bytes to `joined` until it has `size`, or the input ends.
    fn join_up_to(&mut self, size: usize) -> Result<()> {
        let old = self.joined.range.clone();
        let block = self.joined.block_mut();
        if block.len() < size {
            let mut larger = Block::new(size)?;
            larger[..old.len()].copy_from_slice(&block[old.clone()]);
            *block = larger;
        } else {
            block.copy_within(old.clone(), 0);
        }
        self.joined.range = 0..old.len();
        while self.joined.range.end < size && self.has_more()? {
            let end = self.joined.range.end;
            let more = self.uncut.split_to(self.uncut.bytes().len().min(size - end));
            self.joined.range.end += more.bytes().len();
            self.joined.block_mut()[end..][..more.bytes().len()].copy_from_slice(more.bytes());
        }
        Ok(())
    }

    /// Goes on in the block in hand, if that still has all that was joined in vain.
    fn give_back(&mut self) {
        let surplus = self.joined.bytes().len();
        if surplus <= self.uncut.range.start - self.block_start {
            self.uncut.range.start -= surplus;
            self.joined.range = 0..0;
        }
    }

    /// Whether any byte is uncut. It takes the next block to tell.
    fn has_more(&mut self) -> Result<bool> {
        if self.uncut.is_empty() && !self.has_ended {
            let last = std::mem::take(self.uncut.block_mut());
            let next = self.supply.exchange(last)?;
            self.has_ended = next.is_none();
            let (block, range) = next.unwrap_or_default();
            *self.uncut.block_mut() = block;
            self.block_start = range.start;
            self.uncut.range = range;
        }
        Ok(!self.uncut.is_empty())
    }

    /// Reads on in a record that has filled `joined`, only to learn its size.
    fn measure_long_record(&mut self) -> Result<Option<usize>> {
        let Some(terminator) = self.decoder.terminator() else { return Ok(None) };
        let mut size = self.limit;
        while size <= 2 * MAX_RECORD_SIZE && self.has_more()? {
            let bytes = self.uncut.bytes();
            if let Some(at) = bytes.iter().position(|&byte| byte == terminator) {
                return Ok(Some(size + at + 1));
            }
            size += bytes.len();
            self.uncut.range.start = self.uncut.range.end;
        }
        Ok(Some(size))
    }
}
