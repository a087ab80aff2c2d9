//! What can go wrong. Every error names its cause, and its file if it has one.

use std::io;
use std::path::PathBuf;

use crate::printable::printable;

/// The result of anything in this library that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a sort failed. The message is one line, fit to show to a user as it is. It includes the
/// system's error, which [`source`](std::error::Error::source) therefore does not repeat.
///
/// Messages count records from 1; the fields that hold a record's number count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The backend, a reader or a writer failed.
    #[error("{}: cannot {action}: {cause}", printable(path.display()))]
    #[non_exhaustive]
    Io {
        /// The file; for scratch, its directory.
        path: PathBuf,
        /// What was being done, such as `"open"` or `"write scratch"`.
        action: &'static str,
        /// The system's error.
        cause: io::Error,
    },

    /// An input ends in the middle of a record.
    #[error(
        "{}: {size} bytes are not a whole number of {record_size}-byte records: {left_over} left \
         over; check the record size and the header, and whether the file was cut off or has \
         variable-length records",
        printable(path.display())
    )]
    #[non_exhaustive]
    PartialRecord {
        /// The input.
        path: PathBuf,
        /// Its size, without its header.
        size: u64,
        /// The size of one record.
        record_size: usize,
        /// The bytes after the last whole record.
        left_over: usize,
    },

    /// An input is not what its format or layout says.
    #[error("{}: {}", printable(path.display()), printable(reason))]
    #[non_exhaustive]
    InvalidInput {
        /// The input.
        path: PathBuf,
        /// What is wrong, and where.
        reason: String,
    },

    /// An input of a merge is not sorted.
    #[error(
        "{}: not sorted: record {} belongs before the one ahead of it; sort the file first",
        printable(path.display()), record + 1
    )]
    #[non_exhaustive]
    Unsorted {
        /// The input.
        path: PathBuf,
        /// The first record that is smaller than its predecessor.
        record: u64,
    },

    /// A setting, key or layout is invalid, or beyond a limit.
    #[error("{}", printable(reason))]
    #[non_exhaustive]
    InvalidOption {
        /// Which, and what would be valid.
        reason: String,
    },

    /// The memory budget cannot hold the smallest possible plan.
    #[error("a memory budget of {budget} bytes is too small: the minimum is {minimum} bytes")]
    #[non_exhaustive]
    BudgetTooSmall {
        /// The budget that was asked for.
        budget: u64,
        /// The smallest budget that works with these records and settings.
        minimum: u64,
    },

    /// The system refused memory or a thread that the budget allows.
    #[error("cannot allocate {what}: {cause}; lower the memory budget or the threads")]
    #[non_exhaustive]
    OutOfMemory {
        /// What was asked for.
        what: String,
        /// The system's error.
        cause: io::Error,
    },

    /// A file system has too little room for the scratch or the output.
    #[error("{}: not enough free space: need {need} bytes, have {have}", printable(path.display()))]
    #[non_exhaustive]
    NoSpace {
        /// The output or the temp directory.
        path: PathBuf,
        /// The bytes that the sort would put on that file system.
        need: u64,
        /// The bytes that are free.
        have: u64,
    },

    /// Scratch data read back differently from how it was written.
    #[error("{}: scratch data changed on disk; check the device", printable(path.display()))]
    #[non_exhaustive]
    DamagedScratch {
        /// The temp directory.
        path: PathBuf,
    },

    /// A backend that was asked for by name cannot run here.
    #[error("the {backend} backend cannot run here: {reason}")]
    #[non_exhaustive]
    BackendUnavailable {
        /// The backend's name.
        backend: String,
        /// What is missing.
        reason: String,
    },

    /// A value does not fit its slot, or a total its field. Nothing was truncated.
    #[error("{}", printable(reason))]
    #[non_exhaustive]
    Overflow {
        /// What does not fit, and the room that there is.
        reason: String,
    },

    /// The key of one record changed between two looks at it.
    #[error("the key function gave different keys for one record")]
    InconsistentKey,

    /// The sort is used again after it has returned an error, or after a panic.
    #[error("the sort has already failed: {cause}")]
    #[non_exhaustive]
    AlreadyFailed {
        /// The message of the first error.
        cause: String,
    },

    /// The sort was cancelled.
    #[error("the sort was cancelled")]
    Cancelled,

    /// The caller's own iterator, callback or serde implementation failed.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// An [`Error::Io`]. The message reads "`path`: cannot `action`: `cause`".
    pub fn io(path: impl Into<PathBuf>, action: &'static str, cause: io::Error) -> Self {
        Self::Io { path: path.into(), action, cause }
    }

    /// An [`Error::InvalidInput`].
    pub fn invalid_input(path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self::InvalidInput { path: path.into(), reason: reason.into() }
    }

    /// An [`Error::InvalidOption`].
    pub fn invalid_option(reason: impl Into<String>) -> Self {
        Self::InvalidOption { reason: reason.into() }
    }

    /// An [`Error::Overflow`].
    pub fn overflow(reason: impl Into<String>) -> Self {
        Self::Overflow { reason: reason.into() }
    }

    /// An [`Error::BackendUnavailable`].
    pub fn backend_unavailable(backend: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::BackendUnavailable { backend: backend.into(), reason: reason.into() }
    }

    /// An [`Error::Other`].
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }

    /// An [`Error::Unsorted`]: the `record` with this number, from 0, is out of order.
    pub fn unsorted(path: impl Into<PathBuf>, record: u64) -> Self {
        Self::Unsorted { path: path.into(), record }
    }

    #[doc(hidden)]
    pub fn already_failed(cause: &str) -> Self {
        Self::AlreadyFailed { cause: cause.into() }
    }

    pub(crate) fn no_thread(cause: io::Error) -> Self {
        Self::OutOfMemory { what: "a thread".into(), cause }
    }
}

/// The kind is that of the system's error, or the nearest. The [`Error`] itself is the inner one.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        use io::ErrorKind;
        let kind = match &error {
            Error::Io { cause, .. } => cause.kind(),
            Error::PartialRecord { .. }
            | Error::InvalidInput { .. }
            | Error::Unsorted { .. }
            | Error::DamagedScratch { .. }
            | Error::Overflow { .. } => ErrorKind::InvalidData,
            Error::InvalidOption { .. } | Error::BudgetTooSmall { .. } | Error::InconsistentKey => {
                ErrorKind::InvalidInput
            }
            Error::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            Error::NoSpace { .. } => ErrorKind::StorageFull,
            Error::BackendUnavailable { .. } => ErrorKind::Unsupported,
            Error::Other(own) => own.downcast_ref().map_or(ErrorKind::Other, Self::kind),
            // Callers retry what is `Interrupted`.
            Error::AlreadyFailed { .. } | Error::Cancelled => ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}
