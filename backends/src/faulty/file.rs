//! The files and streams of a [`Faulty`] backend.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use extsort_core::io::{Block, FileVersion, IoBackend, IoFile, Request};

use super::{Call, Fault, Faulty, allowed};

pub struct FaultyFile {
    backend: Faulty,
    inner: Box<dyn IoFile>,
    is_scratch: bool,
    /// Requests that `submit` counted and handed back. They return as blocking calls.
    counted: AtomicU64,
}

impl FaultyFile {
    pub fn new(backend: Faulty, inner: Box<dyn IoFile>, is_scratch: bool) -> Self {
        Self { backend, inner, is_scratch, counted: AtomicU64::new(0) }
    }

    fn count(&self, is_write: bool, len: usize) -> Option<Fault> {
        let call = match (is_write, self.is_scratch) {
            (false, false) => Call::Read,
            (true, false) => Call::Write,
            (false, true) => Call::ReadScratch,
            (true, true) => Call::WriteScratch,
        };
        self.backend.count(call, len)
    }

    fn count_blocking(&self, is_write: bool, len: usize) -> Option<Fault> {
        let is_counted = self.counted.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1)).is_ok();
        if is_counted { None } else { self.count(is_write, len) }
    }

    /// How much the inner file must be asked for to move `count` of `len` bytes.
    fn covering(&self, count: usize, len: usize) -> usize {
        count.next_multiple_of(self.backend.alignment()).min(len)
    }

    fn read(&self, fault: Option<Fault>, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = allowed(fault, buffer.len())?;
        let asked = self.covering(count, buffer.len());
        Ok(self.inner.read_at(&mut buffer[..asked], offset)?.min(count))
    }

    fn write(&self, fault: Option<Fault>, buffer: &[u8], offset: u64) -> io::Result<usize> {
        let len = buffer.len();
        let count = allowed(fault, len)?;
        match fault {
            Some(Fault::CorruptScratch) => {
                let mut damaged = Block::new(len).map_err(io::Error::other)?;
                damaged.copy_from_slice(buffer);
                damaged[0] ^= 1;
                self.inner.write_at(&damaged, offset)
            }
            Some(Fault::CutScratch) => {
                let kept = len / 2 - len / 2 % self.backend.alignment();
                self.inner.write_at(&buffer[..kept], offset).map(|_| len)
            }
            _ => Ok(self.inner.write_at(&buffer[..self.covering(count, len)], offset)?.min(count)),
        }
    }
}

impl IoFile for FaultyFile {
    /// Sound requests go to the inner file's queue, if it has one, as they would without us.
    fn submit(&self, mut request: Request) -> Option<Request> {
        let offset = request.offset();
        if let fault @ Some(_) = self.count(request.is_write(), request.buffer().len()) {
            let moved = match request.is_write() {
                true => self.write(fault, request.buffer(), offset),
                false => self.read(fault, request.buffer(), offset),
            };
            return self.submit(request.advance(moved)?);
        }
        let request = self.inner.submit(request)?;
        self.counted.fetch_add(1, SeqCst);
        Some(request)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read(self.count_blocking(false, buffer.len()), buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.write(self.count_blocking(true, buffer.len()), buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.backend.check(Call::Size)?;
        self.inner.size()
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.backend.check(Call::Commit)?;
        self.inner.commit(size)
    }

    fn version(&self) -> io::Result<Option<FileVersion>> {
        self.inner.version()
    }

    fn commit_if_unchanged(&self, size: u64, expected: FileVersion) -> io::Result<()> {
        self.backend.check(Call::Commit)?;
        self.inner.commit_if_unchanged(size, expected)
    }

    fn is_readable(&self) -> bool {
        self.inner.is_readable()
    }

    fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        self.backend.check(Call::Allocate)?;
        self.inner.allocate(bytes)
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        self.backend.check(Call::Discard)?;
        self.inner.discard(bytes)
    }

    fn fallback(&self) -> Option<String> {
        self.inner.fallback()
    }
}

impl Drop for FaultyFile {
    fn drop(&mut self) {
        if let Some(reason) = self.inner.fallback() {
            self.backend.seen.file_fallback.get_or_init(|| reason);
        }
    }
}

pub struct FaultyStream<S>(pub Faulty, pub S);

impl<S: Read> Read for FaultyStream<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = allowed(self.0.count(Call::Read, buffer.len()), buffer.len())?;
        self.1.read(&mut buffer[..count])
    }
}

impl<S: Write> Write for FaultyStream<S> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let count = allowed(self.0.count(Call::Write, buffer.len()), buffer.len())?;
        self.1.write(&buffer[..count])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.check(Call::Flush)?;
        self.1.flush()
    }
}
