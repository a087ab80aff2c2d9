//! Readers that find the end of a stream's records as its bytes pass.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use super::{Body, Source};
use crate::io::Io;
use crate::{MAX_HEADER_SIZE, Result};

/// The most bytes that a stream is read ahead by: what a pipe holds.
const READ_AHEAD: usize = 64 << 10;

pub fn cut_off(stated: u64, found: u64) -> String {
    format!("it is cut off: its header states {stated} bytes of records, but {found} follow")
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

type Inspect<'a> = Box<dyn FnOnce(&mut Source<'a>) -> Result<()> + 'a>;

/// The first `size` bytes of a stream.
pub struct Truncated<'a> {
    io: Io,
    name: PathBuf,
    reader: Box<dyn Read + 'a>,
    size: u64,
    passed: u64,
    inspect: Option<Inspect<'a>>,
}

impl<'a> Truncated<'a> {
    pub fn new(
        name: PathBuf,
        io: Io,
        reader: Box<dyn Read + 'a>,
        size: u64,
        inspect: Inspect<'a>,
    ) -> Self {
        Self { io, name, reader, size, passed: 0, inspect: Some(inspect) }
    }
}

impl Read for Truncated<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.passed < self.size {
            let count = self.reader.by_ref().take(self.size - self.passed).read(out)?;
            if count == 0 && !out.is_empty() {
                return Err(invalid(cut_off(self.size, self.passed)));
            }
            self.passed += count as u64;
            return Ok(count);
        }
        if let Some(inspect) = self.inspect.take() {
            let reader = std::mem::replace(&mut self.reader, Box::new(io::empty()));
            let body = Body::Stream { peeked: Cursor::default(), reader };
            let mut rest = Source {
                name: self.name.clone(),
                io: self.io.clone(),
                body,
                batches: None,
                skipped_records: 0,
            };
            inspect(&mut rest).map_err(io::Error::other)?;
            // A writer whose pipe is closed early would fail.
            rest.skip_up_to(u64::MAX).map_err(io::Error::other)?;
        }
        Ok(0)
    }
}

/// What tells the records of a stream from its end, which is known only when it comes.
pub trait Ending {
    /// How many of the `held` bytes are records, whatever follows them.
    fn release(&mut self, held: &mut Vec<u8>) -> io::Result<usize>;

    /// Turns the last `held` bytes of the input into the last bytes of its records.
    fn finish(self, held: &mut Vec<u8>) -> io::Result<()>;
}

pub struct Trailer<F, I> {
    pub description: String,
    pub find: F,
    pub inspect: I,
}

impl<F: Fn(&[u8]) -> Option<usize>, I: FnOnce(Vec<u8>) -> Result<()>> Ending for Trailer<F, I> {
    fn release(&mut self, held: &mut Vec<u8>) -> io::Result<usize> {
        // One byte more than the limit is held, to show a trailer that exceeds it.
        let surplus = held.len().saturating_sub(MAX_HEADER_SIZE as usize + 1);
        Ok((self.find)(held).unwrap_or(0).max(surplus))
    }

    fn finish(self, held: &mut Vec<u8>) -> io::Result<()> {
        let description = &self.description;
        let start = (self.find)(held);
        if (held.len() - start.unwrap_or(0)) as u64 > MAX_HEADER_SIZE {
            let cause = format!("its {description} is larger than {MAX_HEADER_SIZE} bytes");
            return Err(invalid(cause));
        }
        let start =
            start.ok_or_else(|| invalid(format!("it is too short to hold its {description}")))?;
        (self.inspect)(held.split_off(start)).map_err(io::Error::other)
    }
}

pub struct Padding<F, T> {
    reach: usize,
    trim: F,
    terminator: T,
    has_records: bool,
    cut: Cut,
}

/// Whether part of a long stretch of padding has been dropped, to bound what is held.
#[derive(PartialEq)]
enum Cut {
    No,
    Yes,
    /// A record follows, so it was no padding. What is left of it is passed on, so that the format
    /// can name the place, and the next read fails.
    ByMistake,
}

impl<F, T> Padding<F, T> {
    pub fn new(reach: usize, trim: F, terminator: T) -> Self {
        Self { reach, trim, terminator, has_records: false, cut: Cut::No }
    }

    fn check(&self) -> io::Result<()> {
        match self.cut {
            Cut::ByMistake => {
                Err(invalid("it has a long stretch of padding between its records".into()))
            }
            Cut::No | Cut::Yes => Ok(()),
        }
    }
}

impl<F: Fn(&[u8]) -> usize, T: FnOnce(&[u8]) -> Vec<u8>> Ending for Padding<F, T> {
    fn release(&mut self, held: &mut Vec<u8>) -> io::Result<usize> {
        self.check()?;
        let most = self.reach + READ_AHEAD;
        let records = (self.trim)(held);
        if records > 0 {
            self.has_records = true;
            if self.cut == Cut::Yes {
                self.cut = Cut::ByMistake;
            }
        } else if held.len() > most {
            held.truncate(most);
            self.cut = Cut::Yes;
        }
        Ok(records)
    }

    fn finish(self, held: &mut Vec<u8>) -> io::Result<()> {
        self.check()?;
        *held = if self.has_records { (self.terminator)(held) } else { Vec::new() };
        Ok(())
    }
}

/// Passes on what an [`Ending`] releases.
pub struct HoldBack<R, E> {
    reader: R,
    /// `None` once the stream has ended.
    ending: Option<E>,
    buffer: Vec<u8>,
    /// `buffer[sent..released]` is ready to be passed on, and what follows it is held.
    sent: usize,
    released: usize,
}

impl<R, E> HoldBack<R, E> {
    pub fn new(reader: R, ending: E) -> Self {
        Self { reader, ending: Some(ending), buffer: Vec::new(), sent: 0, released: 0 }
    }
}

impl<R: Read, E: Ending> Read for HoldBack<R, E> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(ending) = self.ending.as_mut().filter(|_| self.released == 0) {
            // Reading as much as is held keeps the searches linear in the input.
            let wanted = out.len().max(self.buffer.len()).clamp(1, READ_AHEAD);
            self.buffer.reserve_exact(wanted);
            if self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? > 0 {
                self.released = ending.release(&mut self.buffer)?;
            } else if let Some(ending) = self.ending.take() {
                ending.finish(&mut self.buffer)?;
                self.released = self.buffer.len();
            }
        }
        let count = (&self.buffer[self.sent..self.released]).read(out)?;
        self.sent += count;
        if self.sent == self.released {
            // A merge has many streams open, so none keeps a buffer between reads.
            self.buffer = self.buffer[self.released..].to_vec();
            self.sent = 0;
            self.released = 0;
        }
        Ok(count)
    }
}

/// Shows `check` the records of a stream as they pass.
pub struct Checked<R, F> {
    reader: R,
    record_size: usize,
    check: F,
    /// The start of a record whose end is yet to be read.
    begun: Vec<u8>,
    /// The records that have been checked.
    done: u64,
}

impl<R: Read, F: Fn(&[u8], u64) -> Result<(), String>> Checked<R, F> {
    pub fn new(reader: R, record_size: usize, check: F) -> Self {
        Self { reader, record_size, check, begun: Vec::new(), done: 0 }
    }

    /// Checks whole `records`. The bytes `after` them have been read too.
    fn check(&mut self, records: &[u8], after: &[u8]) -> io::Result<()> {
        if let Err(cause) = (self.check)(records, self.done) {
            // The message is better with the whole of a long record in view.
            let mut bytes = [records, after].concat();
            // A failure to read on is the lesser news.
            let _ = self.reader.by_ref().take(2 * self.record_size as u64).read_to_end(&mut bytes);
            return Err(invalid((self.check)(&bytes, self.done).err().unwrap_or(cause)));
        }
        self.done += (records.len() / self.record_size) as u64;
        Ok(())
    }
}

impl<R: Read, F: Fn(&[u8], u64) -> Result<(), String>> Read for Checked<R, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(out)?;
        let has_ended = count == 0 && !out.is_empty();
        let mut fresh = &out[..count];
        if !self.begun.is_empty() {
            let missing = self.record_size - self.begun.len();
            let (end, later) = fresh.split_at(missing.min(count));
            self.begun.extend_from_slice(end);
            fresh = later;
            if end.len() == missing || has_ended {
                let record = std::mem::take(&mut self.begun);
                self.check(&record, later)?;
            }
        }
        let (records, begun) = fresh.split_at(fresh.len() - fresh.len() % self.record_size);
        self.check(records, begun)?;
        self.begun.extend_from_slice(begun);
        Ok(count)
    }
}
