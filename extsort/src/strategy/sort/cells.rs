//! Divides words among buckets of about equal size, however unevenly they are spread.
//!
//! The range of a sample is cut into many cells of equal width. A table then gives neighbouring
//! cells to one bucket, until they hold its share of the sample.

use crate::strategy::cpu::vectorised;
use crate::strategy::prefix::{Bounds, Prefix};

/// Enough to balance the most buckets on text, and few enough for the table to stay in L1.
const CELLS: usize = 4096;

/// With these a bucket seldom gets twice its share.
pub(super) const SAMPLES_PER_BUCKET: usize = 8;

/// The bucket of each cell.
pub(super) struct Table([u16; CELLS]);

impl Table {
    /// Every cell is a bucket.
    pub fn identity() -> Self {
        Self(std::array::from_fn(|cell| cell as u16))
    }

    #[inline(always)]
    pub fn bucket(&self, cell: u16) -> usize {
        self.0[usize::from(cell) % CELLS].into()
    }
}

/// The cells of some words, and their buckets.
pub(super) struct Cells {
    prefix: Prefix,
    pub table: Table,
}

impl Cells {
    /// The smallest and the largest of `sample` get different buckets. If they are equal, their
    /// bucket gets no other word.
    pub fn new(sample: &[u64], buckets: usize) -> Self {
        let prefix = Prefix::around(Bounds::of(sample), 0);
        let mut cells = Self { prefix, table: Table([0; CELLS]) };
        for &word in sample {
            cells.table.0[usize::from(cells.cell(word))] += 1;
        }
        // A cell goes where the middle of its words falls. In 32.32 fixed point, that is this much
        // further for every half of a word.
        let step = ((buckets as u64) << 32) / (2 * sample.len() as u64 + 1);
        let mut before = 0;
        for slot in &mut cells.table.0 {
            let count = u64::from(*slot);
            *slot = (((2 * before + count) * step) >> 32) as u16;
            before += count;
        }
        cells
    }

    pub fn of_each(&self, words: &[u64], cells: &mut [u16]) {
        vectorised!(|| {
            for (&word, cell) in words.iter().zip(cells) {
                *cell = self.cell(word);
            }
        });
    }

    #[inline(always)]
    pub fn cell(&self, word: u64) -> u16 {
        (self.prefix.of_any(word) >> (64 - CELLS.ilog2())) as u16
    }
}
