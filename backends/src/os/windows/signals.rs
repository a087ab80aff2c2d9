//! Removes what has been staged under a hidden name before Ctrl-C ends the process.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use windows_sys::Win32::Foundation::{FALSE, STATUS_CONTROL_C_EXIT, TRUE};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT, SetConsoleCtrlHandler,
};
use windows_sys::core::BOOL;

use super::check;
use crate::staged;

static IS_CAUGHT: AtomicBool = AtomicBool::new(false);

/// Catches Ctrl-C, Ctrl-Break, the closing of the console and a shutdown. A Ctrl-C that is ignored stays so.
pub fn install() -> io::Result<()> {
    // SAFETY: `handle` has the signature of a handler, and lives as long as the process.
    check(unsafe { SetConsoleCtrlHandler(Some(handle), TRUE) })
}

/// Windows starts a thread for it, so it may take locks.
extern "system" fn handle(event: u32) -> BOOL {
    // A service goes on when a user logs off.
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT | CTRL_CLOSE_EVENT | CTRL_SHUTDOWN_EVENT) {
        IS_CAUGHT.store(true, SeqCst);
        die_if_caught();
    }
    FALSE
}

/// Ends the process as the default handler would, so that its parent sees the true cause.
pub fn die_if_caught() {
    if IS_CAUGHT.load(SeqCst) {
        staged::remove_all();
        std::process::exit(STATUS_CONTROL_C_EXIT);
    }
}
