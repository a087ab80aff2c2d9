//! The library's errors as the usual Python exceptions.

use std::io::{self, ErrorKind};
use std::path::Path;

use extsort::{Error, printable};
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyOverflowError, PyRuntimeError, PyValueError};

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match &error {
        Error::Io { path, cause, .. } => os_error(errno(cause), &message, path),
        Error::NoSpace { path, .. } => os_error(libc::ENOSPC, &message, path),
        Error::DamagedScratch { path, .. } => os_error(libc::EIO, &message, path),
        Error::BackendUnavailable { .. } => PyOSError::new_err((libc::ENOTSUP, message)),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Overflow { .. } => PyOverflowError::new_err(message),
        Error::PartialRecord { .. }
        | Error::InvalidInput { .. }
        | Error::Unsorted { .. }
        | Error::InvalidOption { .. }
        | Error::BudgetTooSmall { .. } => PyValueError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// `OSError` picks its subclass by the number, and prints the number and the file itself.
fn os_error(errno: i32, message: &str, path: &Path) -> PyErr {
    let cause =
        message.strip_prefix(&format!("{}: ", printable(path.display()))).unwrap_or(message);
    let cause = cause.strip_suffix(&format!(" (os error {errno})")).unwrap_or(cause);
    PyOSError::new_err((errno, cause.to_owned(), path.as_os_str().to_owned()))
}

/// An error that a backend has put in its own words keeps only its kind.
fn errno(error: &io::Error) -> i32 {
    // The numbers of Windows are no values of `errno`.
    error.raw_os_error().filter(|_| cfg!(unix)).unwrap_or(match error.kind() {
        ErrorKind::NotFound => libc::ENOENT,
        ErrorKind::PermissionDenied => libc::EACCES,
        ErrorKind::AlreadyExists => libc::EEXIST,
        ErrorKind::IsADirectory => libc::EISDIR,
        ErrorKind::NotADirectory => libc::ENOTDIR,
        ErrorKind::DirectoryNotEmpty => libc::ENOTEMPTY,
        ErrorKind::StorageFull => libc::ENOSPC,
        ErrorKind::ResourceBusy => libc::EBUSY,
        ErrorKind::FileTooLarge => libc::EFBIG,
        ErrorKind::NotSeekable => libc::ESPIPE,
        ErrorKind::InvalidInput => libc::EINVAL,
        ErrorKind::Unsupported => libc::ENOTSUP,
        _ => libc::EIO,
    })
}
