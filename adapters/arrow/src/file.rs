//! An input as arrow-rs wants it: bytes that can be read in any order.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use extsort_core::{Error, LazyBytes, Result, Source, Spool};
use parquet::file::reader::{ChunkReader, Length};

use crate::failure::{Failure, Fallible, lock};

/// The most bytes that are copied at a time.
const PIECE_SIZE: u64 = 1 << 20;

/// Enough for the usual header of a page.
const HEADER_READ: usize = 512;

/// It holds no descriptor between reads, so there may be thousands.
#[derive(Clone)]
pub struct InputFile {
    pub name: Arc<Path>,
    /// What messages call its format.
    format: &'static str,
    /// The sort's memory budget.
    pub budget: u64,
    contents: Contents,
    failure: Failure,
    /// Where the bytes after the last page are, and those bytes. They are likely the next page's header.
    after_page: Arc<Mutex<(u64, Vec<u8>)>>,
    /// Where [`Read`] goes on.
    position: u64,
}

#[derive(Clone)]
enum Contents {
    File(LazyBytes),
    /// A copy of a stream.
    Spooled(Arc<Spool>),
}

impl InputFile {
    pub fn open(source: &mut Source<'_>, format: &'static str) -> Result<Self> {
        let contents = match source.size() {
            Some(size) => Contents::File(source.lazy_bytes(size, "")?),
            None => Contents::Spooled(Arc::new(source.spool()?)),
        };
        let name = source.name().into();
        Ok(Self {
            name,
            format,
            budget: source.budget(),
            contents,
            failure: Failure::default(),
            after_page: Arc::default(),
            position: 0,
        })
    }

    pub fn size(&self) -> u64 {
        match &self.contents {
            Contents::File(file) => file.size(),
            Contents::Spooled(spool) => spool.size(),
        }
    }

    /// What it keeps allocated.
    pub fn memory(&self) -> usize {
        match &self.contents {
            Contents::File(_) => 0,
            Contents::Spooled(spool) => Spool::MEMORY.min(spool.size() as usize),
        }
    }

    /// Copies `size` bytes from `start`. It is an error if the file ends before them.
    pub fn bytes(&self, start: u64, size: usize) -> io::Result<Vec<u8>> {
        let end = start.checked_add(size as u64).filter(|&end| end <= self.size());
        self.copy(start..end.ok_or(io::ErrorKind::UnexpectedEof)?)
    }

    fn copy(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let bytes = match &self.contents {
            Contents::File(file) => file.slice(range).to_vec(),
            Contents::Spooled(spool) => spool.read(range),
        };
        bytes.map_err(|error| self.failure.keep(error))
    }

    /// The same file, for reading the pages of one column.
    pub fn for_pages(&self) -> Arc<Self> {
        Arc::new(Self { after_page: Arc::default(), ..self.clone() })
    }

    /// A reader for a few bytes from `position` on.
    pub fn reader_at(&self, position: u64) -> BufReader<Self> {
        BufReader::with_capacity(HEADER_READ, Self { position, ..self.clone() })
    }

    /// Runs `read`, which reads this file, and blames the file for whatever is not our error.
    pub fn guard<T>(&self, read: impl FnOnce() -> Fallible<T>) -> Result<T> {
        let format = self.format;
        self.failure.catch(read, |cause| {
            self.invalid(format!(
                "it is damaged or cut off, or no {format} that we can read: {cause}"
            ))
        })
    }

    pub fn invalid(&self, cause: impl Into<String>) -> Error {
        Error::invalid_input(&*self.name, cause)
    }
}

impl Read for InputFile {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (start, known) = &*lock(&self.after_page);
        if *start == self.position && !known.is_empty() {
            let size = known.as_slice().read(out)?;
            self.position += size as u64;
            return Ok(size);
        }
        let left = self.size().saturating_sub(self.position);
        let size = left.min(PIECE_SIZE).min(out.len() as u64);
        if size > 0 {
            out[..size as usize].copy_from_slice(&self.copy(self.position..self.position + size)?);
        }
        self.position += size;
        Ok(size as usize)
    }
}

impl Seek for InputFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.position)
    }
}

impl Length for InputFile {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for InputFile {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(self.reader_at(start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let end = start.saturating_add(length as u64);
        let more = self.size().saturating_sub(end).min(HEADER_READ as u64) as usize;
        let mut bytes = self.bytes(start, length.saturating_add(more))?;
        *lock(&self.after_page) = (end, bytes.split_off(length));
        Ok(bytes.into())
    }
}
