//! A file of the caller's own bytes, committed as the output of a sort is.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort_core::io::{Block, File, Io, IoBackend, Opened, Pending};

use crate::{CancelToken, Error, Result};

/// Direct I/O needs large requests. The page cache takes small ones faster, while they are in the core's cache.
const DIRECT_BUFFER_SIZE: usize = 1 << 20;
const CACHED_BUFFER_SIZE: usize = 128 << 10;

/// A file that appears whole and synced, or not at all. [`Sorter::create_output`] makes one.
///
/// Use it for what you derive from sorted records. If it is dropped without a
/// [`commit`](Self::commit), what is at its path stays as it was. A FIFO or a device is written as
/// a stream. A file has two buffers of up to 1 MiB, which no budget covers.
///
/// ```
/// use std::io::Write;
///
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("numbers.txt");
/// let sorter = extsort::Sorter::new();
/// let mut text = sorter.create_output(&path)?;
/// for number in sorter.records::<u32>().sort_iter([3, 1, 2]) {
///     writeln!(text, "{}", number?)?;
/// }
/// text.commit()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "1\n2\n3\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// [`Sorter::create_output`]: crate::Sorter::create_output
#[must_use = "the file appears only at `commit`"]
pub struct OutputFile {
    path: PathBuf,
    target: Opened<Appender, Box<dyn Write + Send>>,
    cancel: CancelToken,
}

impl OutputFile {
    pub(crate) fn create(
        backend: Arc<dyn IoBackend>,
        cancel: CancelToken,
        path: &Path,
    ) -> Result<Self> {
        let alignment = backend.alignment();
        let target = match Io::new(backend).create(path)? {
            Opened::File(file) => Opened::File(Appender::new(file, alignment)?),
            Opened::Stream(stream) => Opened::Stream(stream),
        };
        Ok(Self { path: path.into(), target, cancel })
    }

    pub(crate) fn is_regular(&self) -> bool {
        matches!(self.target, Opened::File(_))
    }

    /// Syncs the file and gives it its name. It is an error if a write has failed, or if the
    /// sorter has been cancelled.
    pub fn commit(self) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        match self.target {
            Opened::File(appender) => appender.commit(),
            Opened::Stream(mut stream) => {
                stream.flush().map_err(|cause| Error::io(self.path, "write", cause))
            }
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.target {
            Opened::File(appender) => appender.append(bytes).map_err(|error| match error {
                Error::Io { cause, .. } => cause,
                other => io::Error::other(other),
            }),
            Opened::Stream(stream) => stream.write(bytes),
        }
    }

    /// It does nothing for a file, which nobody can read before the commit.
    fn flush(&mut self) -> io::Result<()> {
        match &mut self.target {
            Opened::File(_) => Ok(()),
            Opened::Stream(stream) => stream.flush(),
        }
    }
}

/// Turns writes of any size into the aligned ones that a backend takes.
struct Appender {
    file: File,
    alignment: usize,
    /// A write that fails does not give it back.
    buffer: Option<Block>,
    /// The write of the other buffer, which goes on while this one fills.
    writing: Option<Pending>,
    /// The bytes in the buffer, which come after those that are written.
    buffered: usize,
    written: u64,
}

impl Appender {
    fn new(file: File, alignment: usize) -> Result<Self> {
        let size = if alignment > 1 { DIRECT_BUFFER_SIZE } else { CACHED_BUFFER_SIZE };
        let buffer = Some(Block::new(size.next_multiple_of(alignment))?);
        Ok(Self { file, alignment, buffer, writing: None, buffered: 0, written: 0 })
    }

    /// Takes as many of `bytes` as the buffer has room for, and returns their number.
    fn append(&mut self, bytes: &[u8]) -> Result<usize> {
        let mut buffer = self.take_buffer()?;
        if self.buffered == buffer.len() {
            let other =
                self.writing.take().map_or_else(|| Block::new(buffer.len()), Pending::wait)?;
            self.writing =
                Some(self.file.write(std::mem::replace(&mut buffer, other), self.written)?);
            self.written += self.buffered as u64;
            self.buffered = 0;
        }
        let count = bytes.len().min(buffer.len() - self.buffered);
        buffer[self.buffered..][..count].copy_from_slice(&bytes[..count]);
        self.buffered += count;
        self.buffer = Some(buffer);
        Ok(count)
    }

    fn commit(mut self) -> Result<()> {
        // The commit cuts the padding off again.
        let padded = self.take_buffer()?.split_to(self.buffered.next_multiple_of(self.alignment));
        self.writing.take().map(Pending::wait).transpose()?;
        self.file.write(padded, self.written)?.wait()?;
        self.file.commit(self.written + self.buffered as u64)
    }

    fn take_buffer(&mut self) -> Result<Block> {
        self.buffer.take().ok_or_else(|| Error::other("an earlier write to the output failed"))
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        // A write in flight would keep the unfinished file open.
        drop(self.writing.take().map(Pending::wait));
    }
}
