//! Measures serial work: the processor time of a thread that drives a sort, less its share of
//! parallel loops. All else that it does counts, in the pool or outside.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

thread_local! {
    /// The time that this thread has spent in parallel loops, from when it first read its clock.
    static PARALLEL_TIME: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// A clock that runs while this thread works outside of [`shared`].
pub(crate) fn serial_time() -> Duration {
    let parallel = PARALLEL_TIME.get().unwrap_or_default();
    PARALLEL_TIME.set(Some(parallel));
    thread_time().saturating_sub(parallel)
}

/// Runs `work`, which all threads share.
pub(crate) fn shared<T>(work: impl FnOnce() -> T) -> T {
    let Some(before) = PARALLEL_TIME.get() else { return work() };
    let start = thread_time();
    let outcome = work();
    PARALLEL_TIME.set(Some(before + (thread_time() - start)));
    outcome
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
