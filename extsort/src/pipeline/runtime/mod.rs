//! The means that every stage works with: I/O, threads, and the meter.

mod meter;
mod page_writer;
mod share;
mod shared;
mod stalls;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) use meter::Meter;
pub(super) use page_writer::{Batches, PageWriter};
pub use shared::SharedThreads;
use workers::Workers;
pub(super) use workers::join;

use crate::io::Io;
use crate::parallel;
use crate::{CancelToken, Result};

/// A few copies of a record of this size fit the stack of any thread.
const SMALL_RECORD: usize = 16 << 10;

/// The two ways in which a sort is told to stop.
#[derive(Clone)]
pub(super) struct Stop {
    /// The caller's.
    cancelled: CancelToken,
    /// Ends the background threads of a sort that has been dropped, or has failed.
    abandoned: CancelToken,
}

impl Stop {
    pub fn new(cancelled: CancelToken) -> Self {
        Self { cancelled, abandoned: CancelToken::new() }
    }

    pub fn abandon(&self) {
        self.abandoned.cancel();
    }

    /// A guard that abandons the sort when it is dropped, as it is by a panic.
    pub fn abandon_on_drop(&self) -> Abandon<'_> {
        Abandon(Some(self))
    }

    pub fn check(&self) -> Result<()> {
        self.cancelled.check().and(self.abandoned.check())
    }
}

pub(super) struct Abandon<'a>(Option<&'a Stop>);

impl Abandon<'_> {
    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        if let Some(stop) = self.0 {
            stop.abandon();
        }
    }
}

/// The backend, and a number of worker threads. Clones share one pool.
#[derive(Clone)]
pub(super) struct Runtime {
    pub io: Io,
    pub stop: Stop,
    meter: Meter,
    threads: usize,
    record_size: usize,
    /// Started on first use, and started again when a stage wants another number of threads.
    pool: Arc<Mutex<Option<Arc<Workers>>>>,
    /// The threads that it shares with other sorts, and uses instead.
    shared: Option<Arc<SharedThreads>>,
    /// Whether the calling thread does all the work instead.
    is_alone: bool,
}

impl Runtime {
    pub fn new(
        io: Io,
        stop: Stop,
        meter: Meter,
        record_size: usize,
        shared: Option<Arc<SharedThreads>>,
    ) -> Self {
        Self {
            io,
            stop,
            meter,
            threads: 1,
            record_size,
            pool: Arc::default(),
            shared,
            is_alone: false,
        }
    }

    pub fn with_threads(&self, threads: usize) -> Self {
        Self { threads, ..self.clone() }
    }

    /// The runtime for work that is not worth a thread, unless its records need a large stack.
    pub fn alone(&self) -> Self {
        Self { is_alone: self.record_size <= SMALL_RECORD, ..self.with_threads(1) }
    }

    /// Whether the result is best made on the thread that takes it, rather than ahead on another.
    pub fn spares_threads(&self) -> bool {
        self.is_alone || self.shared.is_some() && self.record_size <= SMALL_RECORD
    }

    /// The runtime with the threads that are running, for work that goes on beside another stage's.
    pub fn as_started(&self) -> Self {
        let running = lock(&self.pool).as_ref().map(|workers| workers.threads());
        self.with_threads(running.unwrap_or(self.threads))
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `work` in the pool, where parallel loops use the sort's own threads. All
    /// calls of the caller's key and fold are made there, or on a [`thread`](Self::thread).
    ///
    /// It counts as serial, but for its [`parallel`] loops. A call from within the pool costs
    /// nothing, so a loop of many calls is best run in the pool as a whole.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.stop.check()?;
        if self.is_alone {
            return parallel::alone(work);
        }
        let workers = self.workers()?;
        if workers.has_this_thread() {
            return work();
        }
        let mut work = Some(work);
        let mut outcome = None;
        workers.run(&mut || {
            let _serial = self.meter.serial_work();
            outcome = work.take().map(|work| work());
        })?;
        outcome.expect("the pool has run the work")
    }

    /// Runs `work` once on each thread of the pool, with the thread's number. A thread that is done
    /// helps the others.
    pub fn on_every_thread<T: Send>(&self, work: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
        self.in_pool(|| Ok(parallel::shared(|| rayon::broadcast(|thread| work(thread.index())))))
    }

    fn workers(&self) -> Result<Arc<Workers>> {
        if let Some(shared) = self.shared.as_ref().filter(|_| self.record_size <= SMALL_RECORD) {
            return shared.workers();
        }
        let mut pool = lock(&self.pool);
        let workers = match pool.take().filter(|workers| workers.threads() == self.threads) {
            Some(workers) => workers,
            None => Arc::new(Workers::new(self.threads, self.record_size)?),
        };
        Ok(pool.insert(workers).clone())
    }

    /// A thread that drives a stage in the background.
    pub fn thread(&self, name: &str) -> std::thread::Builder {
        workers::thread(name, self.record_size)
    }
}

/// A panic under one of these locks is on its way to the caller, and has left no value half made.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
