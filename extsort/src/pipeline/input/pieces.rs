//! Reads text a piece at a time. The next pieces of a file are on their way meanwhile.

use std::collections::VecDeque;
use std::ops::Range;

use super::reader::InputReader;
use crate::Result;
use crate::io::{Block, Reading, slack};

/// The pieces that share the memory: one that is used, and the others on their way.
const FEWEST_PIECES: usize = 2;
const MOST_PIECES: usize = 4;
/// There are only more than the fewest if each has this size.
const GOOD_PIECE: usize = 64 << 10;

pub struct Pieces<'a> {
    pub input: InputReader<'a>,
    size: usize,
    current: Block,
    /// The bytes of `current` that have not been consumed.
    text: Range<usize>,
    in_flight: VecDeque<Reading>,
    free: Vec<Block>,
    /// The bytes of all pieces up to the current one.
    position: u64,
    /// A terminal would wait for more if it were read again after its end.
    has_stream_ended: bool,
}

impl<'a> Pieces<'a> {
    /// Reads `input` with about `memory` bytes, in pieces of at most `largest`.
    pub fn new(input: InputReader<'a>, memory: usize, largest: usize) -> Result<Self> {
        let count = (memory / GOOD_PIECE).clamp(FEWEST_PIECES, MOST_PIECES);
        let size = memory.div_ceil(count).min(largest);
        let alignment = input.alignment();
        let block_size = (size + slack(alignment)).next_multiple_of(alignment);
        let mut arena = Block::new(count * block_size)?;
        Ok(Self {
            input,
            size,
            current: arena.split_to(block_size),
            text: 0..0,
            in_flight: VecDeque::new(),
            free: (1..count).map(|_| arena.split_to(block_size)).collect(),
            position: 0,
            has_stream_ended: false,
        })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// What is left of the current piece.
    pub fn text(&self) -> &[u8] {
        &self.current[self.text.clone()]
    }

    pub fn consume(&mut self, size: usize) {
        self.text.start += size;
    }

    /// Whether there is a piece after the current one.
    pub fn has_more(&mut self) -> Result<bool> {
        Ok(!self.in_flight.is_empty() || !self.has_stream_ended && self.input.has_more()?)
    }

    /// Moves to the next piece, which is empty at the end.
    pub fn advance(&mut self) -> Result<()> {
        self.text = 0..0;
        if self.input.is_stream() && !self.has_stream_ended {
            self.text.end = self.input.read_stream(&mut self.current[..self.size])?;
            self.has_stream_ended = self.text.end < self.size;
        } else if self.has_more()? {
            self.free.push(std::mem::take(&mut self.current));
            while self.input.has_more()?
                && let Some(block) = self.free.pop()
            {
                self.in_flight.push_back(self.input.start_read(block, self.size)?);
            }
            let next = self.in_flight.pop_front().expect("the file has more");
            (self.current, self.text) = self.input.finish_read(next)?;
        }
        self.position += self.text.len() as u64;
        Ok(())
    }
}
