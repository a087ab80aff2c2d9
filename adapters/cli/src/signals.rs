//! Puts off death by a signal until the sort has removed what it staged.

// Neither std nor signal-hook can tell safely whether a signal is ignored, and a thread that waited
// for the signal could cancel too late: after Ctrl-C has also ended the pipe that feeds the sort.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use extsort::{CancelToken, Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level::{emulate_default_handler, register};

/// The signal that was caught, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Makes SIGINT, SIGTERM and SIGHUP cancel the sort. One that is ignored, as under `nohup`, stays so.
pub fn catch(cancel: &CancelToken) -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)) {
        let cancel = cancel.clone();
        let handler = move || {
            CAUGHT.store(signal, SeqCst);
            cancel.cancel();
        };
        // SAFETY: the handler only stores to two atomics, so it is async-signal-safe and cannot panic.
        unsafe { register(signal, handler) }.map_err(Error::other)?;
    }
    Ok(())
}

/// Ends the process by the signal that was caught, so that its parent sees the true cause.
pub fn die_if_caught() {
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        // It fails only for a signal that it does not know.
        let _ = emulate_default_handler(signal);
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
