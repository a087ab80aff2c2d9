//! What a pusher or an iterator remembers of its failure.

use crate::Error;

pub(crate) struct Failure {
    /// The error itself, until it has been returned to the caller.
    pub unreported: Option<Error>,
    cause: String,
}

impl Failure {
    pub fn unreported(error: Error) -> Self {
        Self { cause: error.to_string(), unreported: Some(error) }
    }

    pub fn reported(error: &Error) -> Self {
        Self { cause: error.to_string(), unreported: None }
    }

    pub fn panic() -> Self {
        Self { cause: "a thread panicked".into(), unreported: None }
    }

    /// The error the first time, and its message ever after.
    pub fn report(&mut self) -> Error {
        self.unreported.take().unwrap_or_else(|| Error::already_failed(&self.cause))
    }
}
