//! Excerpts: bytes of an input that are no records, and are copied to the output.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use super::{Body, Source, SourceFile};
use crate::io::{Block, slack};
use crate::{Error, MAX_HEADER_SIZE, Result};

/// The bytes that are copied at a time. They are outside the budget, as a header is.
const PIECE_SIZE: u64 = 256 << 10;

/// The reads that are in flight at once.
const READ_AHEAD: usize = 8;

/// Bytes in memory, or a range of a file that is read only when it is needed.
#[derive(Clone)]
pub struct Excerpt(Place);

#[derive(Clone)]
enum Place {
    Memory(Arc<[u8]>),
    File(SourceFile),
}

impl Default for Excerpt {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Excerpt {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Place::Memory(bytes.into()))
    }
}

impl Excerpt {
    /// The bytes in it.
    pub fn size(&self) -> u64 {
        match &self.0 {
            Place::Memory(bytes) => bytes.len() as u64,
            Place::File(file) => file.size(),
        }
    }

    /// These of its bytes, as far as it has them.
    pub fn slice(&self, bytes: Range<u64>) -> Self {
        let end = bytes.end.min(self.size());
        let start = bytes.start.min(end);
        match &self.0 {
            Place::Memory(held) => held[start as usize..end as usize].to_vec().into(),
            Place::File(file) => {
                let mut file = file.clone();
                file.narrow(start..end);
                Self(Place::File(file))
            }
        }
    }

    /// Hands all its bytes to `take`, a piece at a time.
    pub fn read(&self, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let size = self.size();
        let starts = (0..size).step_by(PIECE_SIZE as usize);
        self.read_ranges(starts.map(|start| start..size.min(start + PIECE_SIZE)), take)
    }

    /// Hands these ranges of its bytes to `take`, in turn. Several are in memory at once.
    pub fn read_ranges(
        &self,
        mut ranges: impl Iterator<Item = Range<u64>>,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let extent = match &self.0 {
            Place::File(file) if file.size() > 0 => file.open()?,
            Place::File(_) => return Ok(()),
            Place::Memory(bytes) => {
                return ranges
                    .try_for_each(|range| take(&bytes[range.start as usize..range.end as usize]));
            }
        };
        let mut in_flight = VecDeque::new();
        let mut spare = Block::default();
        loop {
            for range in ranges.by_ref().take(READ_AHEAD - in_flight.len()) {
                let size = (range.end - range.start) as usize + slack(extent.file.alignment());
                let block = std::mem::take(&mut spare);
                let block = if block.len() >= size { block } else { Block::new(size)? };
                in_flight.push_back(extent.start(range, block)?);
            }
            let Some(reading) = in_flight.pop_front() else { return Ok(()) };
            let (block, place) = extent.finish(reading)?;
            take(&block[place])?;
            spare = block;
        }
    }
}

impl<'a> Source<'a> {
    /// Makes the source a stream of what `reader` gives.
    #[doc(hidden)]
    pub fn replace_with(&mut self, reader: impl Read + 'a) {
        self.body = Body::Stream { peeked: Cursor::default(), reader: Box::new(reader) };
    }

    /// The first `size` bytes that are left, or all if there are fewer. A stream cannot be read
    /// again, so it gives at most [`MAX_HEADER_SIZE`]; `what` names them in the error.
    #[doc(hidden)]
    pub fn excerpt(&mut self, size: u64, what: &str) -> Result<Excerpt> {
        if let Body::File(file) = &self.body {
            return Ok(Excerpt(Place::File(file.clone())).slice(0..size));
        }
        let bytes = self.peek(0..size.min(MAX_HEADER_SIZE + 1))?;
        if bytes.len() as u64 > MAX_HEADER_SIZE {
            let cause = format!(
                "{what} more than the {MAX_HEADER_SIZE} bytes that are kept of a pipe; save it as \
                 a file, and name that"
            );
            return Err(Error::invalid_input(&self.name, cause));
        }
        Ok(bytes.into())
    }
}
