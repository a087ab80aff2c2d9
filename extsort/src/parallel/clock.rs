//! Measures serial work: the processor time of a thread that drives a sort, less its share of
//! parallel loops. All else that it does counts, in the pool or outside.

use std::cell::Cell;
use std::time::Duration;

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

#[cfg(unix)]
fn thread_time() -> Duration {
    use rustix::time::{ClockId, clock_gettime};
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

#[cfg(windows)]
#[allow(unsafe_code)]
fn thread_time() -> Duration {
    use windows_sys::Win32::Foundation::FILETIME;
    use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};
    const NANOS_PER_TICK: u64 = 100;
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle of the current thread is always valid, and the call fills in the four times.
    unsafe { GetThreadTimes(GetCurrentThread(), &mut start, &mut end, &mut kernel, &mut user) };
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos((ticks(kernel) + ticks(user)) * NANOS_PER_TICK)
}
