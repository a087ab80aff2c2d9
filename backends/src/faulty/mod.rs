//! Fault injection around any backend.

mod file;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use extsort_core::io::{IoBackend, IoDir, IoFile, Opened, Volume};

use self::file::{FaultyFile, FaultyStream};
use crate::{OpenedInput, OpenedOutput, os};

/// What goes wrong with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// It fails with `ENOSPC`.
    NoSpace,
    /// It fails with `EIO`.
    Io,
    /// It fails with `EINTR`. The commit of a directory, which cannot be repeated, is immune.
    Interrupted,
    /// A read or a write moves half of its bytes, and says so. Other calls are immune.
    ShortCount,
    /// A scratch write stores its first byte with a bit flipped, and reports success.
    CorruptScratch,
    /// A scratch write stores at most the first half of its bytes, and reports success.
    CutScratch,
}

/// A kind of call that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Call {
    /// Opening an input.
    Open,
    /// Creating an output.
    Create,
    /// Creating a scratch file.
    CreateScratch,
    /// Staging a directory.
    CreateDir,
    /// Asking for a size.
    Size,
    /// Reading an input, be it a file or a stream.
    Read,
    /// Writing an output, be it a file or a stream.
    Write,
    /// Reading scratch.
    ReadScratch,
    /// Writing scratch.
    WriteScratch,
    /// Flushing a stream.
    Flush,
    /// Reserving room. A sort survives a failure of this.
    Allocate,
    /// Freeing scratch. A sort survives a failure of this.
    Discard,
    /// Committing an output.
    Commit,
    /// Committing a directory.
    CommitDir,
}

/// Counts the calls to another backend, and makes one of them go wrong. Clones share the counts.
///
/// Run once without a fault to learn the number of [`calls`](Self::calls), then once for each.
///
/// ```
/// use std::sync::Arc;
/// use extsort_backends::{Call, Fault, Faulty, Memory};
/// use extsort_core::io::IoBackend;
///
/// let faulty = Faulty::new(Arc::new(Memory::new())).inject(2, Fault::NoSpace);
/// let scratch = faulty.create_scratch("temp".as_ref())?;
/// assert!(scratch.write_at(b"run", 0).is_err());
/// assert_eq!((faulty.calls(), faulty.fired()), (2, Some(Call::WriteScratch)));
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Faulty {
    inner: Arc<dyn IoBackend>,
    planned: Option<(u64, Fault)>,
    seen: Arc<Seen>,
}

#[derive(Debug, Default)]
struct Seen {
    calls: AtomicU64,
    scratch_writes: AtomicU64,
    fired: OnceLock<Call>,
    file_fallback: OnceLock<String>,
}

impl Faulty {
    /// Wraps `backend`, and keeps its name. Nothing fails yet.
    pub fn new(backend: Arc<dyn IoBackend>) -> Self {
        Self { inner: backend, planned: None, seen: Arc::default() }
    }

    /// Makes the `nth` call go wrong, counting from 1. For [`Fault::CorruptScratch`] and
    /// [`Fault::CutScratch`] only scratch writes count.
    #[must_use]
    pub fn inject(self, nth: u64, fault: Fault) -> Self {
        Self { planned: Some((nth, fault)), ..self }
    }

    /// How many calls that can fail there have been.
    pub fn calls(&self) -> u64 {
        self.seen.calls.load(SeqCst)
    }

    /// How many of the calls were scratch writes.
    pub fn scratch_writes(&self) -> u64 {
        self.seen.scratch_writes.load(SeqCst)
    }

    /// The kind of call that went wrong. `None` if there were too few, or that one was immune.
    pub fn fired(&self) -> Option<Call> {
        self.seen.fired.get().copied()
    }

    /// Why the first of the closed files to fall back did so.
    pub(crate) fn file_fallback(&self) -> Option<&str> {
        self.seen.file_fallback.get().map(String::as_str)
    }

    /// Counts a call that moves `len` bytes, and returns its fault.
    fn count(&self, call: Call, len: usize) -> Option<Fault> {
        let number = self.seen.calls.fetch_add(1, SeqCst) + 1;
        let scratch_write =
            (call == Call::WriteScratch).then(|| self.seen.scratch_writes.fetch_add(1, SeqCst) + 1);
        let (nth, fault) = self.planned?;
        let fires = match fault {
            Fault::CorruptScratch | Fault::CutScratch => scratch_write == Some(nth) && len > 0,
            Fault::ShortCount => number == nth && len > 1,
            Fault::Interrupted => number == nth && call != Call::CommitDir,
            Fault::NoSpace | Fault::Io => number == nth,
        };
        fires.then(|| {
            self.seen.fired.get_or_init(|| call);
            fault
        })
    }

    /// Counts a call that moves no bytes.
    fn check(&self, call: Call) -> io::Result<()> {
        allowed(self.count(call, 0), 0).map(drop)
    }

    fn file(&self, inner: Box<dyn IoFile>, is_scratch: bool) -> Box<dyn IoFile> {
        Box::new(FaultyFile::new(self.clone(), inner, is_scratch))
    }
}

/// How many of `len` bytes a call with this fault may report.
fn allowed(fault: Option<Fault>, len: usize) -> io::Result<usize> {
    match fault {
        Some(Fault::NoSpace) => Err(io::Error::from_raw_os_error(os::DISK_FULL)),
        Some(Fault::Io) => Err(io::Error::from_raw_os_error(os::IO_FAILURE)),
        Some(Fault::Interrupted) => Err(io::ErrorKind::Interrupted.into()),
        Some(Fault::ShortCount) => Ok(len / 2),
        Some(Fault::CorruptScratch | Fault::CutScratch) | None => Ok(len),
    }
}

impl fmt::Debug for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { planned, seen, .. } = self;
        f.debug_struct("Faulty").field("planned", planned).field("seen", seen).finish()
    }
}

impl IoBackend for Faulty {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        self.check(Call::Open)?;
        Ok(match self.inner.open(path)? {
            Opened::File(file) => Opened::File(self.file(file, false)),
            Opened::Stream(stream) => Opened::Stream(Box::new(FaultyStream(self.clone(), stream))),
        })
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        self.check(Call::CreateScratch)?;
        Ok(self.file(self.inner.create_scratch(dir)?, true))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        self.check(Call::Create)?;
        Ok(match self.inner.create(path)? {
            Opened::File(file) => Opened::File(self.file(file, false)),
            Opened::Stream(stream) => Opened::Stream(Box::new(FaultyStream(self.clone(), stream))),
        })
    }

    fn create_dir(&self, path: &Path) -> io::Result<Box<dyn IoDir>> {
        self.check(Call::CreateDir)?;
        Ok(Box::new(FaultyDir(self.clone(), self.inner.create_dir(path)?)))
    }

    fn alignment(&self) -> usize {
        self.inner.alignment()
    }

    fn memory(&self, request_size: usize) -> usize {
        self.inner.memory(request_size)
    }

    fn max_open_files(&self) -> usize {
        self.inner.max_open_files()
    }

    fn volume(&self, path: &Path) -> Option<Volume> {
        self.inner.volume(path)
    }

    fn fallback(&self) -> Option<String> {
        self.inner.fallback()
    }
}

struct FaultyDir(Faulty, Box<dyn IoDir>);

impl IoDir for FaultyDir {
    fn staged_path(&self, name: &str) -> PathBuf {
        self.1.staged_path(name)
    }

    fn commit(self: Box<Self>) -> io::Result<()> {
        self.0.check(Call::CommitDir)?;
        self.1.commit()
    }
}
