//! The engine's side of an open file: submit, then wait, with the path in every error.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crossbeam_channel::Receiver;

use super::request::{Transfer, shrunk};
use super::threads::Queue;
use super::{Block, FileVersion, Io, IoFile, Request, retry};
use crate::{Error, Result};

/// Blocking requests in flight on one disk in each direction. A single one leaves a third of an
/// SSD idle, and more of a disk that is behind a network.
const QUEUE_DEPTH: usize = 8;

const CHANGED_INPUT: &str =
    "it was changed during the sort; if it keeps growing, pipe it in to sort what it has so far";

/// Where blocking calls wait. Each kind queues apart, so that a burst of one stalls no other.
#[derive(Clone)]
pub(super) struct Queues {
    reads: Arc<Queue>,
    writes: Arc<Queue>,
    discards: Arc<Queue>,
}

impl Queues {
    pub fn new() -> Self {
        Self {
            reads: Queue::new(QUEUE_DEPTH),
            writes: Queue::new(QUEUE_DEPTH),
            // A file system frees one range of a file at a time.
            discards: Queue::new(1),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    Scratch,
    Output,
}

/// An open input, scratch file or output.
#[derive(Clone)]
pub struct File(Arc<OpenFile>);

struct OpenFile {
    inner: Arc<dyn IoFile>,
    queues: Queues,
    io: Io,
    path: Box<Path>,
    role: Role,
    /// The size that an input had when it was first asked.
    first_size: OnceLock<u64>,
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // Asked last, because a file may fall back at any request.
        self.io.note_fallback(self.inner.fallback());
    }
}

impl File {
    pub(super) fn new(
        io: &Io,
        inner: Box<dyn IoFile>,
        path: &Path,
        role: Role,
        queues: Queues,
    ) -> Self {
        let inner = inner.into();
        let (io, path) = (io.clone(), path.into());
        Self(Arc::new(OpenFile { inner, queues, io, path, role, first_size: OnceLock::new() }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    pub(crate) fn alignment(&self) -> usize {
        self.0.io.backend().alignment()
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.0.inner.is_readable()
    }

    /// The size of an input.
    pub fn size(&self) -> Result<u64> {
        let size = retry(|| self.0.inner.size()).map_err(|cause| self.error(false, cause))?;
        self.0.first_size.get_or_init(|| size);
        Ok(size)
    }

    /// The version of an input, if the backend can tell.
    pub(crate) fn version(&self) -> Result<Option<FileVersion>> {
        retry(|| self.0.inner.version()).map_err(|cause| self.error(false, cause))
    }

    /// Refuses an input that has changed since the sort first opened it. What was read of it so far
    /// could be a mixture of old and new.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        if self.0.role != Role::Input {
            return Ok(());
        }
        let has_changed = |version| self.0.io.input_version(version) != Some(version);
        if !self.version()?.is_some_and(has_changed) {
            Ok(())
        } else if Some(&self.size()?) < self.0.first_size.get() {
            Err(self.error(false, shrunk()))
        } else {
            Err(Error::invalid_input(self.path(), CHANGED_INPUT))
        }
    }

    /// Starts to fill `block` from `offset`. The file must hold the first `needed` bytes.
    pub fn read(&self, block: Block, offset: u64, needed: usize) -> Result<Pending> {
        self.0.io.counters().bytes_read.fetch_add(needed as u64, Relaxed);
        let transfer = Transfer { is_write: false, offset, needed, alignment: self.alignment() };
        self.submit(transfer, block, &self.0.queues.reads)
    }

    /// As [`read`](Self::read) and a wait, but on this thread, which spares waking another.
    pub(crate) fn read_now(&self, block: Block, offset: u64, needed: usize) -> Result<Block> {
        self.0.io.counters().bytes_read.fetch_add(needed as u64, Relaxed);
        let transfer = Transfer { is_write: false, offset, needed, alignment: self.alignment() };
        let (request, reply) = Request::new(transfer, block);
        let unfinished =
            if needed == 0 { request.advance(Ok(0)) } else { self.0.inner.submit(request) };
        if let Some(request) = unfinished {
            self.0.io.waiting(|| request.run(&*self.0.inner));
        }
        Pending { file: self.clone(), is_write: false, reply }.wait()
    }

    /// Starts to write all of `block` at `offset`.
    pub fn write(&self, block: Block, offset: u64) -> Result<Pending> {
        let needed = block.len();
        self.0.io.counters().bytes_written.fetch_add(needed as u64, Relaxed);
        let transfer = Transfer { is_write: true, offset, needed, alignment: self.alignment() };
        self.submit(transfer, block, &self.0.queues.writes)
    }

    fn submit(&self, transfer: Transfer, block: Block, queue: &Arc<Queue>) -> Result<Pending> {
        let (request, reply) = Request::new(transfer, block);
        let unserved = match transfer.needed {
            0 => request.advance(Ok(0)),
            _ => self.0.inner.submit(request),
        };
        if let Some(request) = unserved {
            let file = self.0.inner.clone();
            self.0.io.threads().run(queue, move || request.run(&*file))?;
        }
        Ok(Pending { file: self.clone(), is_write: transfer.is_write, reply })
    }

    /// Reserves room ahead of the writes, which makes them faster. It never fails: the range is
    /// an upper bound, so only a write can tell that the disk is full.
    pub fn allocate(&self, bytes: Range<u64>) -> Result<()> {
        let _ = self.0.io.waiting(|| retry(|| self.0.inner.allocate(bytes.clone())));
        Ok(())
    }

    /// Frees consumed scratch in the background. The channel closes when that is done, and with it
    /// every earlier discard of this file.
    pub(crate) fn discard(&self, bytes: Range<u64>) -> Result<Receiver<()>> {
        let (done, receiver) = crossbeam_channel::bounded(0);
        let file = self.0.inner.clone();
        self.0.io.threads().run(&self.0.queues.discards, move || {
            // If this fails, the room is freed when the file closes.
            let _ = retry(|| file.discard(bytes.clone()));
            drop(done);
        })?;
        Ok(receiver)
    }

    /// Publishes an output, unless it would replace an input that has changed. A failed sync is
    /// final: a second one can succeed with the data lost.
    pub fn commit(&self, size: u64) -> Result<()> {
        let OpenFile { inner, io, .. } = &*self.0;
        let commit = || match inner.version()?.and_then(|replaced| io.input_version(replaced)) {
            Some(input) => inner.commit_if_unchanged(size, input),
            None => inner.commit(size),
        };
        let committed = io.waiting(|| retry(commit));
        committed.map_err(|cause| Error::io(self.path(), "commit", self.explain(cause)))
    }

    fn error(&self, is_write: bool, cause: io::Error) -> Error {
        let action = match (is_write, self.0.role) {
            (false, Role::Scratch) => "read scratch",
            (true, Role::Scratch) => "write scratch",
            (false, _) => "read",
            (true, _) => "write",
        };
        Error::io(self.path(), action, self.explain(cause))
    }

    /// Replaces "Illegal seek", which mounts of object stores answer to a request out of order.
    fn explain(&self, cause: io::Error) -> io::Error {
        if cause.kind() != io::ErrorKind::NotSeekable {
            return cause;
        }
        let advice = match self.0.role {
            Role::Input => "read it as a stream, as by redirecting standard input with <",
            Role::Scratch => "choose another temp directory",
            Role::Output => "write it as a stream, as by redirecting standard output with >",
        };
        let reason = format!("its file system allows only sequential access; {advice}");
        io::Error::new(cause.kind(), reason)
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
    /// Whether the request has ended.
    pub(crate) fn is_done(&self) -> bool {
        !self.reply.is_empty()
    }

    /// Waits for the request, and returns its block.
    pub fn wait(self) -> Result<Block> {
        let reply = self.file.0.io.waiting(|| self.reply.recv());
        reply
            .unwrap_or_else(|_| Err(io::Error::other("the backend dropped a request")))
            .map_err(|cause| self.file.error(self.is_write, cause))
    }
}
