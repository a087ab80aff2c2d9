//! Watching a sort, and stopping it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What a sort is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Reading the input and sorting its chunks into runs.
    Split,
    /// Merging runs into fewer runs, because the budget cannot hold them all at once.
    Merge,
    /// Producing the result: the last merge, or the gather of an input that fit in memory.
    Output,
    /// Reading an input to check its order.
    Check,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Split => "split",
            Self::Merge => "merge",
            Self::Output => "output",
            Self::Check => "check",
        })
    }
}

/// How far a phase has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The current phase.
    pub phase: Phase,
    /// The bytes of records that the phase has taken in. It never falls within a phase.
    pub done: u64,
    /// The bytes that it will take in, if that is known. A limit or a fold may end it sooner.
    pub total: Option<u64>,
}

/// Cancels sorts from another thread. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// Fails once it has been cancelled.
    pub(crate) fn check(&self) -> crate::Result<()> {
        if self.is_cancelled() { Err(crate::Error::Cancelled) } else { Ok(()) }
    }

    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every sort that has this token end with [`Error::Cancelled`](crate::Error::Cancelled),
    /// once it has finished the chunk or the block in hand.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
