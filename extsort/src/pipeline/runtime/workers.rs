//! The sorter's own rayon pool. The global pool is left alone.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// A pool whose threads are gone once it is dropped, which rayon alone does not wait for.
pub(super) struct Workers {
    pool: Option<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
    /// The requests for help that no thread has got to.
    unanswered: Arc<AtomicUsize>,
}

impl Workers {
    pub fn new(count: usize, record_size: usize) -> Result<Self> {
        let mut workers = Self { pool: None, threads: Vec::new(), unanswered: Arc::default() };
        let pool = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|worker| {
            workers.threads.push(thread("extsort-worker", record_size).spawn(|| worker.run())?);
            Ok(())
        });
        workers.pool = Some(pool.build().map_err(|e| Error::no_thread(std::io::Error::other(e)))?);
        Ok(workers)
    }

    pub fn threads(&self) -> usize {
        self.threads.len()
    }

    fn pool(&self) -> &ThreadPool {
        self.pool.as_ref().expect("the pool ends only on drop")
    }

    pub fn has_this_thread(&self) -> bool {
        self.pool().current_thread_index().is_some()
    }

    /// Has up to `count` threads call `help` once they are idle. Requests do not pile up while all
    /// threads are busy. `help` must not panic.
    pub fn ask_for_help(&self, count: usize, help: &Arc<dyn Fn() + Send + Sync>) {
        for _ in 0..count.min(self.threads().saturating_sub(self.unanswered.load(Relaxed))) {
            let (help, unanswered) = (help.clone(), self.unanswered.clone());
            unanswered.fetch_add(1, Relaxed);
            self.pool().spawn(move || {
                unanswered.fetch_sub(1, Relaxed);
                help();
            });
        }
    }

    /// Runs `work` in the pool, from a thread outside it. A panic in it continues on that thread. It is
    /// not generic, so that rayon's code for this is compiled once.
    pub fn run(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        let pool = self.pool();
        if rayon::current_thread_index().is_none() {
            pool.install(work);
            return Ok(());
        }
        // A thread of the caller's own pool would run that pool's other tasks while it waits: more
        // sorts, each with a budget, or one that wants a lock which this thread holds.
        std::thread::scope(|scope| {
            let waiter = thread("extsort-waiter", 0).spawn_scoped(scope, || pool.install(work));
            waiter.map_err(Error::no_thread)?.join().unwrap_or_else(|panic| resume_unwind(panic));
            Ok(())
        })
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.pool = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// A thread whose stack has room for the caller's key function to copy a record a few times.
pub(super) fn thread(name: &str, record_size: usize) -> std::thread::Builder {
    std::thread::Builder::new().name(name.into()).stack_size((2 << 20) + 8 * record_size)
}

/// Waits for a thread, and continues its panic if it had one.
pub fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
