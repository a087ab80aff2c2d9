//! Lets what is `Send` hold a reader or an iterator of the caller's that is not.

use send_wrapper::SendWrapper;

use crate::{Error, Result};

/// A value that only the thread which wrapped it can get at. Another thread that drops it leaks it.
pub struct ThreadBound<T>(Option<SendWrapper<T>>);

impl<T> ThreadBound<T> {
    /// Binds `value` to this thread.
    pub fn new(value: T) -> Self {
        Self(Some(SendWrapper::new(value)))
    }

    /// It is an error on any other thread.
    pub fn get_mut(&mut self) -> Result<&mut T> {
        self.0.as_mut().filter(|value| value.valid()).map(|value| &mut **value).ok_or_else(moved)
    }

    /// The same, by value.
    pub fn into_inner(mut self) -> Result<T> {
        self.0.take_if(|value| value.valid()).map(SendWrapper::take).ok_or_else(moved)
    }
}

fn moved() -> Error {
    Error::invalid_option(
        "the sort has yet to read your iterator or reader, and was moved to another thread; call \
         `into_iter` before the move, or push the records and move what `finish` returns",
    )
}

impl<T> Drop for ThreadBound<T> {
    fn drop(&mut self) {
        std::mem::forget(self.0.take_if(|value| !value.valid()));
    }
}
