//! A cursor: one run's place in a merge.

use super::cut::Slice;
use crate::pipeline::run::RunReader;

pub struct Cursor {
    pub reader: RunReader,
    record_size: usize,
    /// How many of its records in memory come before all records that are still on disk.
    pub safe: u64,
}

impl Cursor {
    pub fn new(reader: RunReader, record_size: usize) -> Self {
        Self { reader, record_size, safe: 0 }
    }

    /// The records in memory that are not merged yet.
    pub fn slice(&self) -> Slice<'_> {
        Slice { records: self.reader.records(), record_size: self.record_size }
    }

    pub fn len(&self) -> u64 {
        (self.reader.records().len() / self.record_size) as u64
    }

    /// The last record in memory. There must be one.
    pub fn last(&self) -> &[u8] {
        self.slice().records_in(self.len() - 1..self.len())
    }

    /// Marks the first `count` records as merged.
    pub fn consume(&mut self, count: u64) {
        self.reader.consume(count as usize * self.record_size);
        self.safe = self.safe.saturating_sub(count);
    }
}
