//! What a pusher or an iterator remembers of its failure.

use crate::Error;

pub(crate) struct Failure {
    /// The error itself, until somebody has been told.
    pub untold: Option<Error>,
    cause: String,
}

impl Failure {
    pub fn untold(error: Error) -> Self {
        Self { cause: error.to_string(), untold: Some(error) }
    }

    pub fn told(error: &Error) -> Self {
        Self { cause: error.to_string(), untold: None }
    }

    pub fn panic() -> Self {
        Self { cause: "a thread panicked".into(), untold: None }
    }

    /// The error the first time, and its message ever after.
    pub fn tell(&mut self) -> Error {
        self.untold.take().unwrap_or_else(|| Error::already_failed(&self.cause))
    }
}
