//! A window: the next records of a run, side by side in memory.

use std::ops::Range;

use crate::Result;
use crate::io::Block;

pub struct Window {
    block: Block,
    records: Range<usize>,
}

impl Window {
    pub fn new(block: Block) -> Self {
        Self { block, records: 0..0 }
    }

    pub fn records(&self) -> &[u8] {
        &self.block[self.records.clone()]
    }

    /// Whether half of it is free, which is room for a segment at least.
    pub fn is_low(&self) -> bool {
        self.records.len() <= self.block.len() / 2
    }

    pub fn drop_front(&mut self, bytes: usize) {
        self.records.start += bytes;
    }

    /// Moves the records to the front.
    pub fn compact(&mut self) {
        self.block.copy_within(self.records.clone(), 0);
        self.records = 0..self.records.len();
    }

    /// Grows, if it is empty and could not hold a record of this `size`.
    pub fn make_room_for(&mut self, size: usize) -> Result<()> {
        if self.records.is_empty() && size > self.block.len() {
            *self = Self::new(Block::new(size)?);
        }
        Ok(())
    }

    /// The room after the records. Follow a write to it with [`extend`](Self::extend).
    pub fn spare(&mut self) -> &mut [u8] {
        &mut self.block[self.records.end..]
    }

    pub fn extend(&mut self, bytes: usize) {
        self.records.end += bytes;
    }
}
