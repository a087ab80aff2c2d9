//! Runs the library on a thread of its own, while the caller's thread attends to Python.
//!
//! Python runs signal handlers only on its main thread, and only when asked. So the caller's thread
//! waits without the GIL, keeps asking, and makes every call into Python. The worker takes the GIL
//! only within a table's stream, and no one waits for the worker with the GIL, so nothing can deadlock.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{panic, process};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};
use extsort::options::Options;
use extsort::{CancelToken, Error, Progress, Result};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::error::exception;

/// Too short for a person to notice, and too long to slow other Python threads.
const POLL: Duration = Duration::from_millis(25);

/// The least time between two calls of `progress` within a phase. Each stops the sort for a moment.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

/// Takes the name of the phase, the bytes that are done, and their total.
pub type Callback = Option<Py<PyAny>>;

/// What the worker tells its caller. It waits until the sender beside a message is used or dropped.
enum Event<M> {
    Progress(Progress, Sender<()>),
    Message(M, Sender<()>),
    Ended,
}

/// Runs `work` to its end. See [`Task::next`] for how it is cancelled.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    options: &Options,
    progress: Callback,
    work: impl FnOnce(Options) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    Task::start(options, progress, |options, _: Link<()>| work(options))?.finish(py)
}

/// Calls `function`, and holds back Python's signal handlers until it has returned.
///
/// They run only on the main thread, so it is enough to make the call on another one.
#[pyfunction]
pub fn uninterrupted(py: Python<'_>, function: Py<PyAny>) -> PyResult<Py<PyAny>> {
    let call = move || Python::attach(|py| function.call0(py));
    let caller = thread::Builder::new().name("extsort-python".into()).spawn(call)?;
    py.detach(|| caller.join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Work that sends messages of type `M`, and ends with a `T`. Dropping it cancels the work.
pub struct Task<M, T> {
    events: Receiver<Event<M>>,
    /// `None` once its outcome has been taken.
    worker: Option<JoinHandle<Result<T>>>,
    has_ended: bool,
    token: CancelToken,
    progress: Callback,
    /// The process that has the worker. One that is forked from it has none to wait for.
    process: u32,
}

impl<M: Send + 'static, T: Send + 'static> Task<M, T> {
    /// Calls `work` with `options` whose sorts report to this task, and are cancelled by it.
    pub fn start(
        options: &Options,
        progress: Callback,
        work: impl FnOnce(Options, Link<M>) -> Result<T> + Send + 'static,
    ) -> PyResult<Self> {
        let (sender, events) = unbounded();
        let token = CancelToken::new();
        let link = Link {
            events: sender.clone(),
            token: token.clone(),
            throttle: progress.as_ref().map(|_| Arc::default()),
        };
        let options = link.attach(options.clone(), |_| true);
        let worker = thread::Builder::new().name("extsort".into()).spawn(move || {
            let _end = EndOnDrop(sender);
            work(options, link)
        })?;
        let process = process::id();
        Ok(Self { events, worker: Some(worker), has_ended: false, token, progress, process })
    }

    /// Waits for the next message. There is none once the work has ended.
    ///
    /// If a signal handler or the progress callback raises, the work is stopped, and that exception
    /// is passed on.
    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<M>> {
        self.attend(py).or_else(|raised| self.stop(py).and(Err(raised)))
    }

    /// Waits for the end of the work, and returns what it did.
    pub fn finish(&mut self, py: Python<'_>) -> PyResult<T> {
        while self.next(py)?.is_some() {}
        self.outcome(py).map_err(exception)
    }

    /// Cancels the work, and waits until it has cleaned up. A signal handler that raises meanwhile
    /// ends the wait for good, which is the way out of a read that blocks for ever.
    pub fn stop(&mut self, py: Python<'_>) -> PyResult<()> {
        self.token.cancel();
        if self.process != process::id() {
            self.abandon();
        }
        while !self.has_ended {
            self.receive(py).inspect_err(|_| self.abandon())?;
        }
        Ok(())
    }

    /// What the work returned, once it has ended. Its panic is passed on.
    pub fn outcome(&mut self, py: Python<'_>) -> Result<T> {
        let worker = self.worker.take().ok_or(Error::Cancelled)?;
        py.detach(|| worker.join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// Ends a finished task without cancelling the sort that its work has returned. That sort goes on
    /// with no one to take its progress.
    pub fn let_go(mut self) {
        self.token = CancelToken::new();
    }

    /// Shows the garbage collector the callback, which may refer back to whoever holds the task.
    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.progress)
    }

    /// Lets go of the callback, which ends any cycle through it.
    pub fn clear(&mut self) {
        self.progress = None;
    }

    fn abandon(&mut self) {
        self.has_ended = true;
        self.worker = None;
    }

    fn attend(&mut self, py: Python<'_>) -> PyResult<Option<M>> {
        while !self.has_ended {
            match self.receive(py)? {
                Some(Event::Message(message, _resume)) => return Ok(Some(message)),
                Some(Event::Progress(Progress { phase, done, total, .. }, _resume)) => {
                    let Some(callback) = &self.progress else { continue };
                    // Cancelled before it resumes, the sort cannot go on to commit its output.
                    let called = callback.call1(py, (phase.to_string(), done, total));
                    called.inspect_err(|_| self.token.cancel())?;
                }
                Some(Event::Ended) | None => {}
            }
        }
        Ok(None)
    }

    /// Waits a moment for an event, and then runs the handlers of any signals.
    fn receive(&mut self, py: Python<'_>) -> PyResult<Option<Event<M>>> {
        let events = &self.events;
        let event = py.detach(|| events.recv_timeout(POLL));
        self.has_ended = matches!(event, Ok(Event::Ended) | Err(RecvTimeoutError::Disconnected));
        py.check_signals().inspect_err(|_| self.token.cancel())?;
        Ok(event.ok())
    }
}

impl<M, T> Drop for Task<M, T> {
    fn drop(&mut self) {
        self.token.cancel();
    }
}

/// Tells the caller that the work has ended, also if it ends by a panic.
struct EndOnDrop<M>(Sender<Event<M>>);

impl<M> Drop for EndOnDrop<M> {
    fn drop(&mut self) {
        // The caller may be gone.
        let _ = self.0.send(Event::Ended);
    }
}

/// The worker's end of a [`Task`].
pub struct Link<M> {
    events: Sender<Event<M>>,
    token: CancelToken,
    /// `None` if the caller wants no progress.
    throttle: Option<Arc<Mutex<Throttle>>>,
}

impl<M: Send + 'static> Link<M> {
    /// Makes the sorts of `options` stop with the task, and report the progress that `is_wanted`.
    pub fn attach(&self, mut options: Options, is_wanted: fn(&Progress) -> bool) -> Options {
        options.sorter = options.sorter.cancel_token(self.token.clone());
        let Some(throttle) = self.throttle.clone() else { return options };
        let events = self.events.clone();
        options.sorter = options.sorter.progress(move |progress| {
            if is_wanted(&progress) {
                let mut throttle = throttle.lock().unwrap_or_else(PoisonError::into_inner);
                for due in throttle.due(progress) {
                    hand_over(&events, |resume| Event::Progress(due, resume));
                }
            }
        });
        options
    }

    /// Waits until the caller takes `message`. It is an error if the task is cancelled.
    pub fn send(&self, message: M) -> Result<()> {
        hand_over(&self.events, |resume| Event::Message(message, resume));
        match self.token.is_cancelled() {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }
}

fn hand_over<M>(events: &Sender<Event<M>>, event: impl FnOnce(Sender<()>) -> Event<M>) {
    let (resume, resumed) = bounded(0);
    if events.send(event(resume)).is_ok() {
        // It returns when `resume` is dropped.
        let _ = resumed.recv();
    }
}

/// Thins out progress, but keeps the first and the last of each phase.
#[derive(Default)]
struct Throttle {
    /// The last progress that was passed on, and when.
    passed: Option<(Progress, Instant)>,
    /// The last progress since then.
    held: Option<Progress>,
}

impl Throttle {
    /// What is to be passed on, now that `progress` has come.
    fn due(&mut self, progress: Progress) -> Vec<Progress> {
        let held = self.held.take();
        let Some((passed, time)) = self.passed else { return self.pass(None, progress) };
        // Each pass of a merge is a phase of the same name.
        let previous = held.unwrap_or(passed);
        if previous.phase != progress.phase || previous.done > progress.done {
            self.pass(held, progress)
        } else if progress.total == Some(progress.done) || time.elapsed() >= PROGRESS_INTERVAL {
            self.pass(None, progress)
        } else {
            self.held = Some(progress);
            Vec::new()
        }
    }

    fn pass(&mut self, end_of_last_phase: Option<Progress>, progress: Progress) -> Vec<Progress> {
        self.passed = Some((progress, Instant::now()));
        end_of_last_phase.into_iter().chain([progress]).collect()
    }
}
