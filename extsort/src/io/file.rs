//! The engine's side of a backend: submit, then wait, with counters and with paths in errors.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crossbeam_channel::Receiver;

use super::request::Transfer;
use super::threads::IoThreads;
use super::{Block, IoBackend, IoDir, IoFile, Opened, OpenedInput, OpenedOutput, Request};
use crate::{Error, Result};

/// Blocking requests in flight in each direction. One stream leaves a third of an SSD idle.
const STREAMS: usize = 4;

/// A backend as one sort uses it.
#[derive(Clone)]
pub struct Io(Arc<Shared>);

struct Shared {
    backend: Arc<dyn IoBackend>,
    /// Reads and writes queue apart, so that a burst of one kind does not stall the other.
    readers: IoThreads,
    writers: IoThreads,
    discarder: IoThreads,
    counters: Counters,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub bytes_read: AtomicU64,
    pub bytes_written: AtomicU64,
    pub wait_nanos: AtomicU64,
    pub fallbacks: Mutex<Vec<String>>,
}

impl Io {
    /// Starts no thread until a request needs one.
    pub fn new(backend: Arc<dyn IoBackend>) -> Self {
        let io = Self(Arc::new(Shared {
            backend,
            readers: IoThreads::new(STREAMS),
            writers: IoThreads::new(STREAMS),
            discarder: IoThreads::new(1),
            counters: Counters::default(),
        }));
        io.note_fallback(io.backend().fallback());
        io
    }

    pub(crate) fn backend(&self) -> &dyn IoBackend {
        &*self.0.backend
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    /// Opens an input.
    pub fn open(&self, path: &Path) -> Result<OpenedInput<File>> {
        let opened = retry(|| self.backend().open(path));
        Ok(self.adopt(opened.map_err(|e| Error::io(path, "open", e))?, path))
    }

    /// Creates an output.
    pub fn create(&self, path: &Path) -> Result<OpenedOutput<File>> {
        self.create_as(path, path)
    }

    /// Creates an output that errors call `name`.
    pub(crate) fn create_as(&self, path: &Path, name: &Path) -> Result<OpenedOutput<File>> {
        let created = retry(|| self.backend().create(path));
        Ok(self.adopt(created.map_err(|e| Error::io(name, "create", e))?, name))
    }

    /// Creates a scratch file.
    pub fn create_scratch(&self, dir: &Path) -> Result<File> {
        let created = retry(|| self.backend().create_scratch(dir));
        Ok(self.file(created.map_err(|e| Error::io(dir, "create scratch", e))?, dir, true))
    }

    pub(crate) fn create_dir(&self, path: &Path) -> Result<Box<dyn IoDir>> {
        retry(|| self.backend().create_dir(path)).map_err(|e| Error::io(path, "create", e))
    }

    /// Runs a blocking call, and counts its time as waiting for I/O.
    pub(crate) fn waiting<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = call();
        self.counters().wait_nanos.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        outcome
    }

    fn adopt<S>(&self, opened: Opened<Box<dyn IoFile>, S>, path: &Path) -> Opened<File, S> {
        match opened {
            Opened::File(file) => Opened::File(self.file(file, path, false)),
            Opened::Stream(stream) => Opened::Stream(stream),
        }
    }

    fn file(&self, inner: Box<dyn IoFile>, path: &Path, is_scratch: bool) -> File {
        File(Arc::new(OpenFile {
            io: self.clone(),
            inner: inner.into(),
            path: path.into(),
            is_scratch,
        }))
    }

    fn note_fallback(&self, reason: Option<String>) {
        /// Thousands of inputs may each have their own.
        const MAX_REASONS: usize = 16;
        if let (Some(reason), Ok(mut known)) = (reason, self.counters().fallbacks.lock())
            && known.len() < MAX_REASONS
            && !known.contains(&reason)
        {
            known.push(reason);
        }
    }
}

pub(crate) fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// An open input, scratch file or output.
#[derive(Clone)]
pub struct File(Arc<OpenFile>);

struct OpenFile {
    inner: Arc<dyn IoFile>,
    io: Io,
    path: Box<Path>,
    is_scratch: bool,
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // Asked last, because a file may fall back at any request.
        self.io.note_fallback(self.inner.fallback());
    }
}

impl File {
    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    pub(crate) fn alignment(&self) -> usize {
        self.0.io.backend().alignment()
    }

    /// The size of an input.
    pub fn size(&self) -> Result<u64> {
        retry(|| self.0.inner.size()).map_err(|e| Error::io(self.path(), "read", e))
    }

    /// Starts to fill `block` from `offset`. The file must hold the first `needed` bytes.
    pub fn read(&self, block: Block, offset: u64, needed: usize) -> Result<Pending> {
        self.0.io.counters().bytes_read.fetch_add(needed as u64, Relaxed);
        self.submit(
            Transfer { is_write: false, offset, needed, alignment: self.alignment() },
            block,
        )
    }

    /// Starts to write all of `block` at `offset`.
    pub fn write(&self, block: Block, offset: u64) -> Result<Pending> {
        let needed = block.len();
        self.0.io.counters().bytes_written.fetch_add(needed as u64, Relaxed);
        self.submit(Transfer { is_write: true, offset, needed, alignment: self.alignment() }, block)
    }

    fn submit(&self, transfer: Transfer, block: Block) -> Result<Pending> {
        let (request, reply) = Request::new(transfer, block);
        let unserved = match transfer.needed {
            0 => request.advance(Ok(0)),
            _ => self.0.inner.submit(request),
        };
        if let Some(request) = unserved {
            let shared = &self.0.io.0;
            let threads = if transfer.is_write { &shared.writers } else { &shared.readers };
            let file = self.0.inner.clone();
            threads.spawn(move || request.run(&*file))?;
        }
        Ok(Pending { file: self.clone(), is_write: transfer.is_write, reply })
    }

    /// Reserves room ahead of the writes.
    pub fn allocate(&self, bytes: Range<u64>) -> Result<()> {
        let allocated = self.0.io.waiting(|| retry(|| self.0.inner.allocate(bytes.clone())));
        allocated.map_err(|e| self.error(true, e))
    }

    /// Frees consumed scratch in the background. The channel closes when that is done.
    pub(crate) fn discard(&self, bytes: Range<u64>) -> Result<Receiver<()>> {
        let (done, receiver) = crossbeam_channel::bounded(0);
        let file = self.0.inner.clone();
        self.0.io.0.discarder.spawn(move || drop((retry(|| file.discard(bytes.clone())), done)))?;
        Ok(receiver)
    }

    /// Publishes an output. A failed sync is final: a second one can succeed with the data lost.
    pub fn commit(&self, size: u64) -> Result<()> {
        let committed = self.0.io.waiting(|| retry(|| self.0.inner.commit(size)));
        committed.map_err(|e| Error::io(self.path(), "commit", e))
    }

    fn error(&self, is_write: bool, source: io::Error) -> Error {
        let action = match (is_write, self.0.is_scratch) {
            (false, false) => "read",
            (true, false) => "write",
            (false, true) => "read scratch",
            (true, true) => "write scratch",
        };
        Error::io(self.path(), action, source)
    }
}

/// A request in flight.
#[must_use = "the block and the outcome come back through `wait`"]
pub struct Pending {
    file: File,
    is_write: bool,
    reply: Receiver<io::Result<Block>>,
}

impl Pending {
    /// Waits for the request, and returns its block.
    pub fn wait(self) -> Result<Block> {
        let reply = self.file.0.io.waiting(|| self.reply.recv());
        reply
            .unwrap_or_else(|_| Err(io::Error::other("the backend dropped a request")))
            .map_err(|source| self.file.error(self.is_write, source))
    }
}
