//! Sources: inputs that have been opened.

mod ends;
mod filters;
mod input;
mod lazy_bytes;
mod replace;

use std::fmt;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use self::ends::AtEnd;
pub use self::input::Input;
pub use self::lazy_bytes::LazyBytes;
use crate::io::{Extent, FileVersion, Io, Opened};
use crate::{BatchSource, Error, Layout, Result};

/// An open input, which a [`Format`](crate::Format) inspects and narrows to its records.
///
/// A file holds no descriptor between calls, so there may be thousands.
pub struct Source<'a> {
    name: PathBuf,
    io: Io,
    pub(crate) body: Body<'a>,
    /// If it has these, its body is empty.
    pub(crate) batches: Option<Box<dyn BatchSource>>,
    /// What [`count_skipped`](Self::count_skipped) has added up.
    pub(crate) skipped_records: u64,
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

pub(crate) enum Body<'a> {
    File(SourceFile),
    Stream { peeked: Cursor<Vec<u8>>, reader: Box<dyn Read + 'a> },
}

/// The part of a regular file that is left of a source.
#[derive(Clone)]
pub(crate) struct SourceFile {
    io: Io,
    pub path: PathBuf,
    /// The size of the whole file when it was first opened.
    file_size: u64,
    /// Its version then.
    version: Option<FileVersion>,
    stored: Range<u64>,
    tail: Vec<u8>,
    /// The number in the file of the first record that is left.
    pub first_record: u64,
    /// That of its source.
    pub skipped_records: u64,
}

impl SourceFile {
    pub fn size(&self) -> u64 {
        self.stored.end - self.stored.start + self.tail.len() as u64
    }

    pub fn open(&self) -> Result<Extent> {
        let file = match self.io.open(&self.path)? {
            Opened::File(file) if file.size()? == self.file_size => file,
            _ => return Err(Error::invalid_input(&self.path, "its size changed during the sort")),
        };
        if file.version()? != self.version {
            let reason = "it was changed or replaced during the sort";
            return Err(Error::invalid_input(&self.path, reason));
        }
        Ok(Extent { file, stored: self.stored.clone(), tail: self.tail.clone() })
    }

    /// Keeps only `bytes`, which lie within `0..self.size()`.
    pub fn narrow(&mut self, bytes: Range<u64>) {
        let Range { start, end } = self.stored;
        let in_tail = |at: u64| at.saturating_sub(end - start) as usize;
        self.tail = self.tail[in_tail(bytes.start)..in_tail(bytes.end)].to_vec();
        self.stored = end.min(start + bytes.start)..end.min(start + bytes.end);
    }
}

impl<'a> Source<'a> {
    /// Opens an input. The engine does this; it is public for the tests of formats.
    #[doc(hidden)]
    pub fn open(io: &Io, input: Input<'a>) -> Result<Self> {
        let stream = |reader| Body::Stream { peeked: Cursor::default(), reader };
        let body = match input.reader {
            Some(reader) => stream(reader),
            None => match io.open(&input.name)? {
                Opened::Stream(reader) => stream(reader),
                Opened::File(file) => {
                    let file_size = file.size()?;
                    Body::File(SourceFile {
                        io: io.clone(),
                        path: input.name.clone(),
                        file_size,
                        version: file.version()?,
                        stored: 0..file_size,
                        tail: Vec::new(),
                        first_record: 0,
                        skipped_records: 0,
                    })
                }
            },
        };
        Ok(Self {
            name: input.name,
            io: io.clone(),
            body,
            batches: input.batches,
            skipped_records: 0,
        })
    }

    /// The path, or the name that a reader was given.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The memory budget of its sort. A format that must hold something of unknown size to open its inputs
    /// stops there.
    pub fn budget(&self) -> u64 {
        self.io.scope().budget
    }

    /// The bytes that are left, or `None` for a stream.
    pub fn size(&self) -> Option<u64> {
        match &self.body {
            Body::File(file) => Some(file.size()),
            Body::Stream { .. } => None,
        }
    }

    /// Whether no byte is left. Only a stream has to be read to tell.
    pub(crate) fn is_empty(&mut self) -> Result<bool> {
        match self.size() {
            Some(size) => Ok(size == 0),
            None => Ok(self.peek(0..1)?.is_empty()),
        }
    }

    /// Copies these of the bytes that are left; fewer where the input ends. A stream keeps all
    /// bytes up to `bytes.end` in memory, so look only at its start.
    pub fn peek(&mut self, bytes: Range<u64>) -> Result<Vec<u8>> {
        match &mut self.body {
            Body::File(file) => {
                let end = bytes.end.min(file.size());
                if bytes.start >= end {
                    return Ok(Vec::new());
                }
                file.open()?.read_to_vec(bytes.start..end)
            }
            Body::Stream { peeked, reader } => {
                let start = peeked.position();
                let peeked = peeked.get_mut();
                let missing = start.saturating_add(bytes.end).saturating_sub(peeked.len() as u64);
                reader.take(missing).read_to_end(peeked).map_err(|e| read_error(&self.name, e))?;
                let end = start.saturating_add(bytes.end).min(peeked.len() as u64);
                Ok(peeked[start.saturating_add(bytes.start).min(end) as usize..end as usize]
                    .to_vec())
            }
        }
    }

    /// Drops a prefix, such as a header. An input that is shorter is an error.
    pub fn skip(&mut self, bytes: u64) -> Result<()> {
        let skipped = self.skip_up_to(bytes)?;
        if skipped < bytes {
            let reason = format!("it has {skipped} bytes, fewer than its {bytes}-byte header");
            return Err(Error::invalid_input(&self.name, reason));
        }
        Ok(())
    }

    /// Drops a prefix, or all if there are fewer bytes, and returns how many it dropped.
    pub fn skip_up_to(&mut self, bytes: u64) -> Result<u64> {
        match &mut self.body {
            Body::File(file) => {
                let skipped = bytes.min(file.size());
                file.narrow(skipped..file.size());
                Ok(skipped)
            }
            Body::Stream { peeked, reader } => {
                let skipped = io::copy(&mut peeked.chain(reader).take(bytes), &mut io::sink());
                free_what_was_read(peeked);
                skipped.map_err(|error| read_error(&self.name, error))
            }
        }
    }

    /// Says that what has been skipped counts as so many `records`, such as the lines of a header. The
    /// numbers that [`Decoder::name_record`](crate::Decoder::name_record) gets start after them.
    pub fn count_skipped(&mut self, records: u64) {
        self.skipped_records += records;
        if let Body::File(file) = &mut self.body {
            file.skipped_records = self.skipped_records;
        }
    }

    /// What [`count_skipped`](Self::count_skipped) has added up.
    pub fn skipped_records(&self) -> u64 {
        self.skipped_records
    }

    /// Keeps the first `size` bytes of a file and puts `tail` after them, to drop a trailer or
    /// complete the last record. A stream is left alone: use [`filter`](Self::filter), or
    /// [`truncate`](Self::truncate) for both.
    pub fn set_end(&mut self, size: u64, tail: &[u8]) {
        if let Body::File(file) = &mut self.body {
            file.narrow(0..size.min(file.size()));
            file.tail.extend_from_slice(tail);
        }
    }

    /// Passes the rest of a stream through another reader, whose errors of kind
    /// [`InvalidData`](io::ErrorKind::InvalidData) become [`Error::InvalidInput`]. A file is left
    /// alone: use [`set_end`](Self::set_end).
    pub fn filter<R: Read + 'a>(&mut self, filter: impl FnOnce(Box<dyn Read + 'a>) -> R) {
        if let Body::Stream { peeked, reader } = &mut self.body {
            let unread = std::mem::replace(reader, Box::new(io::empty()));
            let rest = std::mem::take(peeked).chain(unread);
            *reader = Box::new(filter(Box::new(rest)));
        }
    }

    /// Checks that a file holds whole records, and narrows it to `selection`.
    pub(crate) fn select(
        &mut self,
        layout: &dyn Layout,
        selection: Option<Range<u64>>,
    ) -> Result<()> {
        let record_size = layout.record_size() as u64;
        if let Some(size) = self.size().filter(|size| size % record_size != 0) {
            let start = self.peek(0..record_size.max(64 << 10))?;
            return Err(self.partial_record(layout, size, &start, 0));
        }
        let Some(Range { start, end }) = selection else { return Ok(()) };
        let Body::File(file) = &mut self.body else {
            return Err(Error::invalid_input(
                &self.name,
                "a range of records needs a regular file that stores each record in one piece",
            ));
        };
        let records = file.size() / record_size;
        if start > end || end > records {
            let reason = format!("it has {records} records, so no range {start}..{end}");
            return Err(Error::invalid_input(&self.name, reason));
        }
        file.narrow(start * record_size..end * record_size);
        file.first_record = start;
        Ok(())
    }

    /// The error for `size` bytes that end within a record. The layout sees a `sample` that starts
    /// at record `first`, because it may know the cause.
    pub(crate) fn partial_record(
        &self,
        layout: &dyn Layout,
        size: u64,
        sample: &[u8],
        first: u64,
    ) -> Error {
        let record_size = layout.record_size();
        match layout.validate(&sample[..sample.len() - sample.len() % record_size], first) {
            Err(reason) => Error::invalid_input(&self.name, reason),
            Ok(()) => {
                let left_over = (size % record_size as u64) as usize;
                Error::PartialRecord { path: self.name.clone(), size, record_size, left_over }
            }
        }
    }

    /// Reads on in a stream until `out` is full or the stream ends, and returns the count.
    pub(crate) fn read_stream(&mut self, out: &mut [u8]) -> Result<usize> {
        let Body::Stream { peeked, reader } = &mut self.body else { return Ok(0) };
        let mut stream = peeked.chain(reader);
        let mut filled = 0;
        while filled < out.len() {
            match stream.read(&mut out[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(read_error(&self.name, error)),
            }
        }
        free_what_was_read(peeked);
        Ok(filled)
    }
}

/// Many streams may be open at once, so none keeps more than it has yet to deliver.
fn free_what_was_read(peeked: &mut Cursor<Vec<u8>>) {
    let read = peeked.position() as usize;
    // Copying only when it halves the buffer keeps the copies linear.
    if 2 * read >= peeked.get_ref().len() {
        *peeked = Cursor::new(peeked.get_ref()[read..].to_vec());
    }
}

fn read_error(name: &Path, error: io::Error) -> Error {
    match error.downcast::<Error>() {
        // A filter has worded it already.
        Ok(error @ (Error::InvalidInput { .. } | Error::Io { .. })) => error,
        Ok(error) => Error::io(name, "read", io::Error::other(error)),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Error::invalid_input(name, error.to_string())
        }
        Err(error) => Error::io(name, "read", error),
    }
}
