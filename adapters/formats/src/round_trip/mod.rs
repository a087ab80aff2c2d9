//! Refuses a serde value that would not come back from postcard as it went in.
//!
//! Postcard stores neither names nor types, so a field that is left out shifts all that follow, and
//! the bytes may well decode to some other value. The check is to decode them, and to compare what
//! the two values show to a serializer. That costs more than sorting the value. But what goes wrong
//! depends on a value's shape (its variants, and which fields are there), not on its numbers or
//! strings. So a shape that has come back is remembered, and not checked again.

mod fingerprint;

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use extsort_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The shapes that are remembered. Most types have a handful; these take 8 KiB.
const SHAPES: usize = 1024;

/// Checks that values of `T` survive postcard's encoding. Threads share one without a lock.
///
/// The documentation of `extsort::records::Serde` lists the attributes that work.
pub struct RoundTrip<T> {
    /// The fingerprints of shapes that came back, each at the place that its low bits choose.
    known: Box<[AtomicU64]>,
    values: PhantomData<fn(&T)>,
}

impl<T> Default for RoundTrip<T> {
    fn default() -> Self {
        // No fingerprint can match these, since their low bits choose another place.
        let known = (0..SHAPES as u64).map(|place| AtomicU64::new(!place)).collect();
        Self { known, values: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned> RoundTrip<T> {
    /// Checks that `stored` decodes to `value`. Its first `written` bytes are the value's encoding,
    /// and any others are the padding that will follow it when it is read.
    #[inline]
    pub fn check(&self, value: &T, stored: &[u8], written: usize) -> Result<()> {
        let shape = fingerprint::of_shape(value).map_err(Self::unserializable)?;
        let known = &self.known[shape as usize % SHAPES];
        if known.load(Relaxed) == shape {
            return Ok(());
        }
        // A value that takes other bytes than it wrote came back by luck, and the next of its shape
        // may not. An empty list that is skipped as the last field is read from the padding.
        if Self::decode_and_compare(value, stored, written)? == written {
            known.store(shape, Relaxed);
        }
        Ok(())
    }

    /// Returns the bytes that decoding took.
    #[inline(never)]
    fn decode_and_compare(value: &T, stored: &[u8], written: usize) -> Result<usize> {
        let (original, skipped) = fingerprint::of_value(value).map_err(Self::unserializable)?;
        let outcome = postcard::take_from_bytes::<T>(stored);
        if let Ok((copy, rest)) = &outcome {
            let read = stored.len() - rest.len();
            // A field that is read but never written is not in the fingerprint.
            let has_unseen_field = read > written && skipped.is_none();
            if !has_unseen_field && fingerprint::of_value(copy).is_ok_and(|f| f.0 == original) {
                return Ok(read);
            }
        }
        Err(Self::refusal(&match (outcome, skipped) {
            (Err(postcard::Error::WontImplement), _) => {
                "it must see names or types to be read, as with `tag` or `untagged`".into()
            }
            (_, Some(field)) => format!("`skip_serializing_if` leaves out its field {field:?}"),
            (Ok(_), None) => "it reads as another value, as when a field or a variant is skipped \
                              in one direction"
                .into(),
            (Err(error), None) => format!("it is not read as it is written ({error})"),
        }))
    }

    /// The error for a value that postcard cannot encode.
    #[cold]
    pub fn unserializable(error: postcard::Error) -> Error {
        match error {
            postcard::Error::SerializeSeqLengthUnknown => {
                Self::refusal("it has a map or a list of unknown length, as `flatten` makes")
            }
            _ => Error::other(format!("cannot serialize a value: {error}")),
        }
    }

    #[cold]
    fn refusal(cause: &str) -> Error {
        Error::other(format!(
            "a value of type {} would not come back from the sort as it is: {cause}; sort a copy \
             of the type without that",
            type_name::<T>()
        ))
    }
}
