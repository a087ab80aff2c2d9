//! The traits that a backend implements.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{FileVersion, Request};

/// Opens the inputs, the scratch and the outputs of a sort.
///
/// The required methods, with the blocking ones of [`IoFile`], make a working backend: the engine
/// calls them from threads of its own, so several requests are in flight. It retries short
/// counts and [`Interrupted`](io::ErrorKind::Interrupted), and adds the path to every error.
pub trait IoBackend: Send + Sync {
    /// The name that the report shows.
    fn name(&self) -> &str;

    /// Opens an input for reading. One sort may open a regular file several times.
    fn open(&self, path: &Path) -> io::Result<OpenedInput>;

    /// Creates an empty file to read and write in `dir`, of which nothing is left once it is
    /// dropped or the process dies.
    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>>;

    /// Creates an output. What is at `path` stays as it is until [`IoFile::commit`], and for good
    /// if the file is dropped first.
    fn create(&self, path: &Path) -> io::Result<OpenedOutput>;

    /// Stages a directory of outputs, for parts and run files. `path` must be absent or empty.
    fn create_dir(&self, path: &Path) -> io::Result<Box<dyn IoDir>> {
        let _ = path;
        Err(io::Error::new(io::ErrorKind::Unsupported, "this backend has no directories"))
    }

    /// A power of two that divides the offset and the length of every request. Buffers are aligned
    /// to it too, or to a page if that is less.
    fn alignment(&self) -> usize {
        1
    }

    /// The memory that the backend itself uses while it serves requests of this size. It is
    /// taken out of the budget.
    fn memory(&self, request_size: usize) -> usize {
        let _ = request_size;
        0
    }

    /// How many more inputs may be open at once, leaving room for the scratch and one output. A
    /// merge of more files takes several passes.
    fn max_open_files(&self) -> usize {
        8
    }

    /// The file system that holds, or would hold, `path`. `None` skips the check of free space.
    fn volume(&self, path: &Path) -> Option<Volume> {
        let _ = path;
        None
    }

    /// Why this backend runs in place of the one that was preferred, for the report.
    fn fallback(&self) -> Option<String> {
        None
    }
}

/// What a path turned out to be.
#[derive(Debug)]
pub enum Opened<F, S> {
    /// A regular file, with a size and positional I/O.
    File(F),
    /// A pipe, a terminal or a device, used from start to end.
    Stream(S),
}

/// What [`IoBackend::open`] returns.
pub type OpenedInput<F = Box<dyn IoFile>> = Opened<F, Box<dyn Read + Send>>;

/// What [`IoBackend::create`] returns.
pub type OpenedOutput<F = Box<dyn IoFile>> = Opened<F, Box<dyn Write + Send>>;

/// An open file of an [`IoBackend`]. Calls come from several threads at once, and never overlap
/// a write that is in flight.
pub trait IoFile: Send + Sync {
    /// The size of an input, in bytes.
    fn size(&self) -> io::Result<u64>;

    /// Reads like `pread`. The buffer may reach past the end of the file.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Writes like `pwrite`. The last write of an output is padded to the alignment.
    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize>;

    /// Cuts an output to `size` bytes, makes it durable, and puts it at its path in one step.
    fn commit(&self, size: u64) -> io::Result<()>;

    /// The version of an input as it is now; for an output, that of the file which was at its path
    /// when it was created. With `None`, only a change in an input's size is noticed.
    fn version(&self) -> io::Result<Option<FileVersion>> {
        Ok(None)
    }

    /// Commits an output that replaces an input, whose [`version`](Self::version) was `expected`
    /// when the sort first opened it. If the path now holds anything else, it must fail and leave
    /// that alone. Look as late as possible: after the sync, just before the rename.
    fn commit_if_unchanged(&self, size: u64, expected: FileVersion) -> io::Result<()> {
        let _ = expected;
        self.commit(size)
    }

    /// Takes a request to complete later, for a backend with a queue of its own. A request that is
    /// handed back, as by default, goes to [`read_at`](Self::read_at) or
    /// [`write_at`](Self::write_at).
    fn submit(&self, request: Request) -> Option<Request> {
        Some(request)
    }

    /// Whether what has been written to this output can be read back before its commit. If so, input
    /// that is in order goes straight to it, without scratch.
    fn is_readable(&self) -> bool {
        false
    }

    /// Reserves room for bytes that may soon be written. Doing nothing is correct, and a failure
    /// does not fail the sort.
    fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        let _ = bytes;
        Ok(())
    }

    /// Frees scratch that will not be read again, and no byte outside it. Doing nothing is
    /// correct, and a failure does not fail the sort.
    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        let _ = bytes;
        Ok(())
    }

    /// Why this file is not served in the backend's usual way, for the report.
    fn fallback(&self) -> Option<String> {
        None
    }
}

/// A directory of outputs that appears whole or not at all. Dropping it removes what is staged.
pub trait IoDir: Send {
    /// Where to [`create`](IoBackend::create) the file that will be called `name`.
    fn staged_path(&self, name: &str) -> PathBuf;

    /// Makes the directory durable and puts it at its path in one step.
    fn commit(self: Box<Self>) -> io::Result<()>;
}

/// A file system, as far as planning needs to know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Volume {
    /// Equal for paths that share their free space.
    pub id: u64,
    /// The bytes that can still be written.
    pub free: u64,
    /// Whether its files live in RAM.
    pub is_ram: bool,
}

impl Volume {
    /// A volume with these fields.
    pub fn new(id: u64, free: u64, is_ram: bool) -> Self {
        Self { id, free, is_ram }
    }
}
