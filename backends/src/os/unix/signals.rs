//! Removes what has been staged under a hidden name before a signal ends the process.
//!
//! A handler may do next to nothing. So it only stops outputs from appearing, and wakes a thread
//! that removes the names and then dies of the signal. That works whatever the other threads are
//! waiting for.

// Neither std nor signal-hook can safely read or reset the action of any signal.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use signal_hook::low_level::register;

use crate::staged;

/// The signal that was caught, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Catches the signals that would end the process. One that is ignored, as under `nohup`, stays so.
pub fn install() -> io::Result<()> {
    // A write beyond `ulimit -f` then fails with an error, like any other.
    set_action(libc::SIGXFSZ, libc::SIG_IGN);

    let (mut woken, waker) = io::pipe()?;
    let waker = Arc::new(waker);
    let wait = move || {
        let _ = woken.read_exact(&mut [0]);
        die_if_caught();
    };
    if std::thread::Builder::new().name("extsort-signals".into()).spawn(wait).is_err() {
        // Signals keep their default action. Work that needs a thread will say that there is none.
        return Ok(());
    }
    for signal in fatal_signals().filter(|&signal| action(signal) != Some(libc::SIG_IGN)) {
        let waker = waker.clone();
        let handler = move || {
            if CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
                // At once, because Ctrl-C also ends the pipe that feeds the sort, which could
                // commit a short output before the thread wakes.
                staged::abandon();
                let _ = rustix::io::write(&waker, &[0]);
            }
        };
        // It fails only for a signal that a tool such as valgrind keeps for itself.
        // SAFETY: the handler only uses atomics and `write`, so it is async-signal-safe, and it
        // cannot panic.
        let _ = unsafe { register(signal, handler) };
    }
    Ok(())
}

/// Ends the process by the signal that was caught, so that its parent sees the true cause.
pub fn die_if_caught() {
    let signal = CAUGHT.load(SeqCst);
    if signal != 0 {
        staged::remove_all();
        set_action(signal, libc::SIG_DFL);
        let _ = signal_hook::low_level::raise(signal);
        // The first process of a container is immune to default actions. This is what a shell
        // would have shown.
        signal_hook::low_level::exit(128 + signal);
    }
}

/// The signals whose default action ends the process. SIGPIPE is ignored in any Rust program, and
/// after a fault such as SIGSEGV the program cannot go on.
fn fatal_signals() -> impl Iterator<Item = c_int> {
    use libc::*;
    let signals =
        [SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU];
    // A profiler that was loaded into the process has a handler, and sends it all the time.
    let profiling = (action(SIGPROF) == Some(SIG_DFL)).then_some(SIGPROF);
    let signals = signals.into_iter().chain(profiling);
    #[cfg(target_os = "linux")]
    let signals = signals.chain([SIGIO, SIGPWR, SIGSTKFLT]).chain(SIGRTMIN()..=SIGRTMAX());
    signals
}

fn action(signal: c_int) -> Option<libc::sighandler_t> {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        let is_known = libc::sigaction(signal, std::ptr::null(), &mut current) == 0;
        is_known.then_some(current.sa_sigaction)
    }
}

/// `action` is `SIG_DFL` or `SIG_IGN`.
fn set_action(signal: c_int, action: libc::sighandler_t) {
    assert!([libc::SIG_DFL, libc::SIG_IGN].contains(&action));
    // SAFETY: neither action runs any code.
    unsafe { libc::signal(signal, action) };
}
