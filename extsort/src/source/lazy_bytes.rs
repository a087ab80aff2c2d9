//! Bytes of an input that are no records, such as a header, and are read only when they are needed.

use std::io::{self, BufRead, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use super::{Body, Source, SourceFile};
use crate::{Error, MAX_HEADER_SIZE, Result};

/// The bytes that are copied at a time. They are outside the budget, as a header is.
pub(super) const PIECE_SIZE: u64 = 256 << 10;
const FIRST_PIECE_SIZE: u64 = 512;

/// A copy of all the bytes takes a buffer of at most this size besides.
const LARGEST_READ: u64 = 1536 << 10;

/// Bytes in memory, or a range of a file that is read only when it is needed.
#[derive(Clone)]
pub struct LazyBytes(Place);

#[derive(Clone)]
enum Place {
    Memory(Arc<[u8]>),
    File(SourceFile),
}

impl Default for LazyBytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for LazyBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Place::Memory(bytes.into()))
    }
}

impl LazyBytes {
    pub(super) fn of_file(file: &SourceFile) -> Self {
        Self(Place::File(file.clone()))
    }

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

    /// Copies all its bytes.
    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let file = match &self.0 {
            Place::Memory(bytes) => return Ok(bytes.to_vec()),
            Place::File(file) => file,
        };
        let (extent, size) = (file.open()?, file.size());
        file.io.scope().cancel.check()?;
        let mut bytes = extent.read_to_vec(0..size.min(LARGEST_READ))?;
        bytes.reserve_exact(size as usize - bytes.len());
        for start in (LARGEST_READ..size).step_by(LARGEST_READ as usize) {
            bytes.extend(extent.read_to_vec(start..size.min(start + LARGEST_READ))?);
        }
        Ok(bytes)
    }

    /// A reader of its bytes. It holds a piece of at most 256 KiB, and no descriptor.
    pub fn reader(&self) -> impl Read + Send + use<> {
        PieceReader { bytes: self.clone(), position: 0, piece: Cursor::default() }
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

struct PieceReader {
    bytes: LazyBytes,
    /// Where the piece ends.
    position: u64,
    piece: Cursor<Vec<u8>>,
}

impl Read for PieceReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            // The pieces start small, since a format may only glance at thousands of inputs.
            let size = self.position.clamp(FIRST_PIECE_SIZE, PIECE_SIZE);
            let range = self.position..self.bytes.size().min(self.position + size);
            let mut piece = Vec::new();
            let take = |bytes: &[u8]| {
                piece.extend_from_slice(bytes);
                Ok(())
            };
            self.bytes.slice(range.clone()).read(take).map_err(io::Error::other)?;
            self.position = range.end;
            self.piece = Cursor::new(piece);
        }
        self.piece.read(out)
    }
}

impl Source<'_> {
    /// The first `size` bytes that are left, or all if there are fewer. A stream cannot be read
    /// again, so it gives at most [`MAX_HEADER_SIZE`]; `what` names them in the error.
    pub fn lazy_bytes(&mut self, size: u64, what: &str) -> Result<LazyBytes> {
        if let Body::File(file) = &self.body {
            return Ok(LazyBytes::of_file(file).slice(0..size));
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
