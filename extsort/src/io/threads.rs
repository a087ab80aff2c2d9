//! The threads that make a backend's blocking calls, so that I/O overlaps with sorting.
//!
//! One pool serves all the queues of a sort. A queue may occupy only a few threads at once, and
//! the pool starts a thread whenever a task would wait for one. So a slow disk delays only the
//! tasks of its own queue.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use crate::{Error, Result};

/// A thread keeps about 20 KiB resident, outside the budget. This many take a third of the 16 MiB
/// that a sort may add to it, and keep 30 disks busy. More queues than that take turns.
const MAX_THREADS: usize = 256;

type Task = Box<dyn FnOnce() + Send>;

/// Starts a named thread. A refusal is [`Error::OutOfMemory`].
pub fn spawn_thread(name: &str, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).spawn(run).map_err(Error::no_thread)
}

/// Tasks that start in order, a limited number at a time.
pub(super) struct Queue {
    depth: usize,
    state: Mutex<QueueState>,
}

#[derive(Default)]
struct QueueState {
    /// The tasks that the pool has been given, and has not finished.
    admitted: usize,
    backlog: VecDeque<Task>,
}

impl Queue {
    /// A queue that runs up to `depth` tasks at once.
    pub fn new(depth: usize) -> Arc<Self> {
        Arc::new(Self { depth, state: Mutex::default() })
    }

    /// Returns the task if it may start now, and otherwise keeps it.
    fn admit(&self, task: Task) -> Option<Task> {
        let mut state = lock(&self.state);
        if state.admitted == self.depth {
            state.backlog.push_back(task);
            return None;
        }
        state.admitted += 1;
        Some(task)
    }

    /// Notes that a task has finished, and returns the one that takes its place.
    fn finish_one(&self) -> Option<Task> {
        let mut state = lock(&self.state);
        let next = state.backlog.pop_front();
        if next.is_none() {
            state.admitted -= 1;
        }
        next
    }
}

/// The pool. Threads start as tasks need them, and are joined on drop.
pub(crate) struct IoThreads(Arc<Pool>, usize);

impl Default for IoThreads {
    fn default() -> Self {
        Self::at_most(MAX_THREADS)
    }
}

#[derive(Default)]
struct Pool {
    state: Mutex<PoolState>,
    has_work: Condvar,
}

#[derive(Default)]
struct PoolState {
    ready: VecDeque<(Arc<Queue>, Task)>,
    running: usize,
    threads: Vec<JoinHandle<()>>,
    is_closed: bool,
}

impl IoThreads {
    pub fn at_most(threads: usize) -> Self {
        Self(Arc::default(), threads)
    }

    /// Runs `task` when its turn in `queue` comes.
    pub(super) fn run(
        &self,
        queue: &Arc<Queue>,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        let Some(task) = queue.admit(Box::new(task)) else { return Ok(()) };
        let mut state = lock(&self.0.state);
        let all_are_taken = state.running + state.ready.len() >= state.threads.len();
        if all_are_taken && state.threads.len() < self.1 {
            let pool = self.0.clone();
            match spawn_thread("extsort-io", move || pool.serve()) {
                Ok(thread) => state.threads.push(thread),
                // Fewer threads are only slower.
                Err(_) if !state.threads.is_empty() => {}
                Err(error) => {
                    // Nothing will run the backlog. Dropping a request fails it.
                    while queue.finish_one().is_some() {}
                    return Err(error);
                }
            }
        }
        state.ready.push_back((queue.clone(), task));
        drop(state);
        self.0.has_work.notify_one();
        Ok(())
    }
}

impl Pool {
    fn serve(&self) {
        let mut state = lock(&self.state);
        // What is still queued when the pool closes belongs to a sort that has ended.
        while !state.is_closed {
            let Some((queue, task)) = state.ready.pop_front() else {
                state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            state.running += 1;
            drop(state);
            // A task that panics drops its request, which fails the sort. The thread goes on.
            let _ = catch_unwind(AssertUnwindSafe(task));
            state = lock(&self.state);
            state.running -= 1;
            if let Some(next) = queue.finish_one() {
                state.ready.push_back((queue, next));
            }
        }
    }
}

impl Drop for IoThreads {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.is_closed = true;
        let threads = std::mem::take(&mut state.threads);
        drop(state);
        self.0.has_work.notify_all();
        for thread in threads {
            let _ = thread.join();
        }
    }
}

/// No task runs under these locks, so a panic cannot leave their data half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crossbeam_channel::{Receiver, Sender, unbounded};

    use super::*;

    /// It only turns a hang into a failure.
    const DEADLINE: Duration = Duration::from_secs(60);

    /// A task that sends its number, and then blocks until `gate` closes.
    fn blocked(
        number: usize,
        started: &Sender<usize>,
        gate: &Receiver<()>,
    ) -> impl FnOnce() + use<> {
        let started = started.clone();
        let gate = gate.clone();
        move || {
            started.send(number).unwrap();
            let _ = gate.recv_timeout(DEADLINE);
        }
    }

    fn take(count: usize, starts: &Receiver<usize>) -> Vec<usize> {
        let next = |_| starts.recv_timeout(DEADLINE).unwrap();
        let mut numbers: Vec<_> = (0..count).map(next).collect();
        numbers.sort();
        numbers
    }

    #[test]
    fn a_stalled_queue_takes_only_its_depth_and_holds_up_no_other() {
        let pool = IoThreads::default();
        let (started, starts) = unbounded();
        let (opener, gate) = unbounded();
        let stalled = Queue::new(3);
        for number in 0..10 {
            pool.run(&stalled, blocked(number, &started, &gate)).unwrap();
        }
        pool.run(&Queue::new(1), blocked(99, &started, &gate)).unwrap();
        assert_eq!(take(4, &starts), [0, 1, 2, 99]);
        assert_eq!(lock(&pool.0.state).threads.len(), 4);
        drop(opener);
        assert_eq!(take(7, &starts), Vec::from_iter(3..10));
    }

    #[test]
    fn more_queues_than_threads_take_turns() {
        let pool = IoThreads::default();
        let (started, starts) = unbounded();
        let (opener, gate) = unbounded();
        for number in 0..2 * MAX_THREADS {
            pool.run(&Queue::new(8), blocked(number, &started, &gate)).unwrap();
        }
        assert_eq!(lock(&pool.0.state).threads.len(), MAX_THREADS);
        drop(opener);
        assert_eq!(take(2 * MAX_THREADS, &starts), Vec::from_iter(0..2 * MAX_THREADS));
    }
}
