//! The threads that make a backend's blocking calls, so that I/O overlaps with sorting.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};

use crate::{Error, Result};

type Task = Box<dyn FnOnce() + Send>;

/// A queue and the threads that serve it. Threads start as tasks arrive, and are joined on drop.
pub(super) struct IoThreads {
    sender: Option<Sender<Task>>,
    receiver: Receiver<Task>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    limit: usize,
}

impl IoThreads {
    pub fn new(limit: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self { sender: Some(sender), receiver, threads: Mutex::default(), limit }
    }

    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut threads = self.threads.lock().expect("starting a thread does not panic");
        if threads.len() < self.limit {
            let tasks = self.receiver.clone();
            // A task that panics drops its request, which fails the sort; the queue goes on.
            let serve = move || tasks.iter().for_each(|t| drop(catch_unwind(AssertUnwindSafe(t))));
            let thread = std::thread::Builder::new().name("extsort-io".into()).spawn(serve);
            threads.push(thread.map_err(Error::no_thread)?);
        }
        let sender = self.sender.as_ref().expect("the queue closes only on drop");
        sender.send(Box::new(task)).expect("`self` holds a receiver");
        Ok(())
    }
}

impl Drop for IoThreads {
    fn drop(&mut self) {
        self.sender = None;
        // Whatever is still queued belongs to a sort that has ended.
        self.receiver.try_iter().for_each(drop);
        for thread in self.threads.get_mut().into_iter().flat_map(std::mem::take) {
            let _ = thread.join();
        }
    }
}
