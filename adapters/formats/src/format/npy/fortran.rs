//! Reads the rows of an array in Fortran order, which stores one column after another.

use std::io::{self, Read};

use extsort_core::{LazyBytes, Result};

/// The bytes of rows that all inputs together put together at a time. They are outside the budget,
/// within what the process may add to it.
const ALL_BUFFERS: usize = 4 << 20;

/// The least that one input gets of that, however many there are.
const MIN_BUFFER: usize = 16 << 10;

/// The longest read. Several are in flight, and a longer one is no faster.
const MAX_READ: usize = 256 << 10;

/// Columns that are no longer than this are read several at once, with the rows in between that
/// are not wanted. That costs less than a request for each.
const SHORT_COLUMN: u64 = 32 << 10;

/// The rows of an array, in C order.
pub struct Rows {
    data: LazyBytes,
    rows: u64,
    /// The lengths of the axes after the first. A column is one place on all of them.
    axes: Vec<usize>,
    row_size: usize,
    buffer_size: usize,
    /// The first row that is not yet in the buffer.
    next_row: u64,
    buffer: Vec<u8>,
    sent: usize,
}

impl Rows {
    /// `inputs` is the number of arrays that may be read at once.
    pub fn new(data: LazyBytes, axes: Vec<usize>, row_size: usize, inputs: usize) -> Self {
        Self {
            rows: data.size() / row_size as u64,
            data,
            axes,
            row_size,
            buffer_size: (ALL_BUFFERS / inputs).max(MIN_BUFFER),
            next_row: 0,
            buffer: Vec::new(),
            sent: 0,
        }
    }

    /// Where a column goes in a row. In the file the first axis varies fastest; in a row, the last.
    fn place_in_row(axes: &[usize], mut column: usize) -> usize {
        let mut place = 0;
        for length in axes {
            place = place * length + column % length;
            column /= length;
        }
        place
    }

    fn refill(&mut self) -> Result<()> {
        let columns: usize = self.axes.iter().product();
        let item_size = self.row_size / columns;
        let column_size = self.rows * item_size as u64;
        let fitting = (self.buffer_size / self.row_size).min(MAX_READ / item_size).max(1);
        let count = (self.rows - self.next_row).min(fitting as u64) as usize;
        let columns_a_read =
            if column_size <= SHORT_COLUMN { MAX_READ / column_size as usize } else { 1 };

        let skipped = self.next_row * item_size as u64;
        let reads = (0..columns).step_by(columns_a_read).map(|first| {
            let last = (first + columns_a_read).min(columns) - 1;
            let start_of = |column: usize| column as u64 * column_size + skipped;
            start_of(first)..start_of(last) + (count * item_size) as u64
        });
        self.buffer.resize(count * self.row_size, 0);
        let mut column = 0;
        self.data.read_ranges(reads, |bytes| {
            for items in bytes.chunks(column_size as usize) {
                let place = Self::place_in_row(&self.axes, column) * item_size;
                scatter(items, item_size, &mut self.buffer[place..], self.row_size);
                column += 1;
            }
            Ok(())
        })?;
        self.next_row += count as u64;
        self.sent = 0;
        Ok(())
    }
}

/// Copies one of the `items` to the start of each of the `rows`.
fn scatter(items: &[u8], item_size: usize, rows: &mut [u8], row_size: usize) {
    #[inline(always)]
    fn copy(items: &[u8], item_size: usize, rows: &mut [u8], row_size: usize) {
        for (row, item) in rows.chunks_mut(row_size).zip(items.chunks_exact(item_size)) {
            row[..item_size].copy_from_slice(item);
        }
    }
    // With a constant size, a copy is one move rather than a call.
    match item_size {
        4 => copy(items, 4, rows, row_size),
        8 => copy(items, 8, rows, row_size),
        _ => copy(items, item_size, rows, row_size),
    }
}

impl Read for Rows {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.sent == self.buffer.len() {
            if self.next_row == self.rows {
                self.buffer = Vec::new();
                self.sent = 0;
                return Ok(0);
            }
            self.refill().map_err(io::Error::other)?;
        }
        let count = (&self.buffer[self.sent..]).read(out)?;
        self.sent += count;
        Ok(count)
    }
}
