//! Excerpts: bytes of an input that are no records, and are copied to the output.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use super::{Body, Source, SourceFile};
use crate::{Error, MAX_HEADER_SIZE, Result};

/// The bytes that are copied at a time. They are outside the budget, as a header is.
const PIECE_SIZE: u64 = 256 << 10;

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
        match &self.0 {
            Place::File(file) if file.size() > 0 => {
                file.open()?.read_ranges(ranges, PIECE_SIZE.min(file.size()) as usize, take)
            }
            Place::File(_) => Ok(()),
            Place::Memory(bytes) => {
                ranges.try_for_each(|range| take(&bytes[range.start as usize..range.end as usize]))
            }
        }
    }
}

impl<'a> Source<'a> {
    /// Makes the source a stream of what `reader` gives.
    pub fn replace_with(&mut self, reader: impl Read + 'a) {
        self.body = Body::Stream { peeked: Cursor::default(), reader: Box::new(reader) };
    }

    /// The first `size` bytes that are left, or all if there are fewer. A stream cannot be read
    /// again, so it gives at most [`MAX_HEADER_SIZE`]; `what` names them in the error.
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
