//! The `extsort` program, which the wheel installs as a script.

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic;

use pyo3::prelude::*;

/// The status of a Rust program that panics. Python's own, 1, would say that a file is unsorted.
const PANIC: u8 = 101;

/// Runs a command line, and returns its exit status.
#[pyfunction]
pub fn program(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = panic::catch_unwind(|| extsort_cli::main(arguments)).unwrap_or(PANIC);
        // A Rust program does this as it ends, and has nowhere to report a failure either.
        let _ = io::stdout().flush();
        status
    })
}
