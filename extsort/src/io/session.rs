//! A backend as one sort uses it: with threads for its blocking calls, and with counters.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::file::{File, Queues, Role};
use super::threads::{IoThreads, lock};
use super::version::{FileVersion, FirstVersions};
use super::{IoBackend, IoDir, Opened, OpenedInput, OpenedOutput};
use crate::{CancelToken, Error, Result};

/// The most reasons for fallbacks that a report lists. Thousands of inputs may each have their own.
const MAX_FALLBACKS: usize = 16;

/// Opens the files of one sort. Clones share their threads and counters.
#[derive(Clone)]
pub struct Io(Arc<Shared>);

struct Shared {
    backend: Arc<dyn IoBackend>,
    threads: Arc<IoThreads>,
    /// Inputs and outputs share these, since there may be thousands. Each scratch file has its own.
    queues: Queues,
    inputs: Mutex<FirstVersions>,
    counters: Counters,
    scope: Scope,
}

/// What the I/O of a format has of its sort.
pub(crate) struct Scope {
    /// Where spools go.
    pub temp_dir: PathBuf,
    pub budget: u64,
    pub cancel: CancelToken,
}

/// What the report says about I/O.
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
        let scope =
            Scope { temp_dir: std::env::temp_dir(), budget: u64::MAX, cancel: CancelToken::new() };
        Self::of_sort(backend, Arc::default(), scope)
    }

    pub(crate) fn of_sort(
        backend: Arc<dyn IoBackend>,
        threads: Arc<IoThreads>,
        scope: Scope,
    ) -> Self {
        let io = Self(Arc::new(Shared {
            backend,
            threads,
            queues: Queues::new(),
            inputs: Mutex::default(),
            counters: Counters::default(),
            scope,
        }));
        io.note_fallback(io.backend().fallback());
        io
    }

    pub(crate) fn backend(&self) -> &dyn IoBackend {
        &*self.0.backend
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.0.scope
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(super) fn threads(&self) -> &IoThreads {
        &self.0.threads
    }

    /// Opens an input. No output of this sort will replace it once it has changed.
    pub fn open(&self, path: &Path) -> Result<OpenedInput<File>> {
        let opened = retry(|| self.backend().open(path));
        let inner = match opened.map_err(|error| Error::io(path, "open", error))? {
            Opened::File(inner) => inner,
            Opened::Stream(stream) => return Ok(Opened::Stream(stream)),
        };
        let file = File::new(self, inner, path, Role::Input, self.0.queues.clone());
        if let Some(version) = file.version()? {
            lock(&self.0.inputs).note(version);
        }
        Ok(Opened::File(file))
    }

    /// Creates an output.
    pub fn create(&self, path: &Path) -> Result<OpenedOutput<File>> {
        self.create_as(path, path)
    }

    /// Creates an output that errors call `name`.
    pub(crate) fn create_as(&self, path: &Path, name: &Path) -> Result<OpenedOutput<File>> {
        let created = retry(|| self.backend().create(path));
        Ok(match created.map_err(|error| Error::io(name, "create", error))? {
            Opened::File(inner) => {
                Opened::File(File::new(self, inner, name, Role::Output, self.0.queues.clone()))
            }
            Opened::Stream(stream) => Opened::Stream(stream),
        })
    }

    /// Creates a scratch file, whose requests wait for those of no other file.
    pub fn create_scratch(&self, dir: &Path) -> Result<File> {
        let created = retry(|| self.backend().create_scratch(dir));
        let inner = created.map_err(|error| Error::io(dir, "create scratch", error))?;
        Ok(File::new(self, inner, dir, Role::Scratch, Queues::new()))
    }

    pub(crate) fn create_dir(&self, path: &Path) -> Result<Box<dyn IoDir>> {
        retry(|| self.backend().create_dir(path)).map_err(|error| Error::io(path, "create", error))
    }

    /// Runs a blocking call, and counts its time as waiting for I/O.
    pub(crate) fn waiting<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = call();
        self.counters().wait_nanos.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        outcome
    }

    /// If `file` is one of the inputs, the version in which it was first opened.
    pub(super) fn input_version(&self, file: FileVersion) -> Option<FileVersion> {
        lock(&self.0.inputs).of(file)
    }

    pub(super) fn note_fallback(&self, reason: Option<String>) {
        let Some(reason) = reason else { return };
        let mut known = lock(&self.counters().fallbacks);
        if known.len() < MAX_FALLBACKS && !known.contains(&reason) {
            known.push(reason);
        }
    }
}

/// Makes a call again for as long as a signal interrupts it.
pub fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}
