//! Runs the library without the GIL, and lets a signal cancel it.
//!
//! Python runs signal handlers only on its main thread, and only when asked. So the work goes to
//! a thread of its own, and the caller's thread keeps asking.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use extsort::CancelToken;
use extsort::options::Options;
use pyo3::prelude::*;

use crate::error::exception;

/// Too short for a person to notice, and too long to slow other Python threads.
const POLL: Duration = Duration::from_millis(25);

/// Calls `work` with `options` whose sorts are cancelled when a signal handler raises. That exception is
/// passed on once the work has cleaned up. A second one does not wait, which is the way out of a
/// read that blocks for ever.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    options: &Options,
    work: impl FnOnce(Options) -> extsort::Result<T> + Send + 'static,
) -> PyResult<T> {
    let token = CancelToken::new();
    let mut options = options.clone();
    options.sorter = options.sorter.cancel_token(token.clone());
    let (running, ended) = mpsc::channel::<()>();
    let worker = thread::Builder::new().name("extsort".into()).spawn(move || {
        let _running = running;
        work(options)
    })?;
    py.detach(move || {
        let mut interruption = None;
        while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if let Err(raised) = Python::attach(|py| py.check_signals()) {
                if interruption.is_some() {
                    return Err(raised);
                }
                token.cancel();
                interruption = Some(raised);
            }
        }
        let outcome = worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        interruption.map_or_else(|| outcome.map_err(exception), Err)
    })
}
