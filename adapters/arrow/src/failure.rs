//! Brings failures out of arrow-rs, which turns our errors into text, and panics on some damaged files.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use extsort_core::{Error, Result};

/// The outcome of calls into arrow-rs. An [`Error`] in it comes out as it is.
pub type Fallible<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

thread_local! {
    /// Whether a panic of this thread is about to become an error.
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps an error of ours while a stand-in for it passes through arrow-rs. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Failure(Arc<Mutex<Option<Error>>>);

impl Failure {
    /// Keeps `error`, and returns the stand-in.
    pub fn keep(&self, error: Error) -> io::Error {
        let stand_in = io::Error::other(error.to_string());
        lock(&self.0).get_or_insert(error);
        stand_in
    }

    /// Runs `work`. Where its error or its panic is not ours, `explain` makes an error of its text.
    pub fn catch<T>(
        &self,
        work: impl FnOnce() -> Fallible<T>,
        explain: impl FnOnce(String) -> Error,
    ) -> Result<T> {
        let error = match catch_panic(work) {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        Err(match (lock(&self.0).take(), error.downcast::<Error>()) {
            (Some(kept), _) => kept,
            (None, Ok(own)) => *own,
            (None, Err(foreign)) => explain(foreign.to_string()),
        })
    }
}

fn catch_panic<T>(work: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                usual(panic);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(text.or(payload.downcast_ref().copied()).unwrap_or("a check has failed").into())
    })
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
