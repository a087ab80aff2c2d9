//! Refuses, at its push, a serde value that would not come back from postcard as it went in.
//!
//! Postcard stores neither names nor types, so a field that is left out shifts all that follow, and
//! the bytes may well decode to some other value. The check is to decode them, and to compare what
//! the two values show to a serializer. That costs more than sorting the value, so it is made only
//! for a value that shows something new:
//!
//! - A new *shape*: its variants, and which fields are there.
//! - A number or a string that is not zero or empty, at a place of its shape where all so far were.
//!   A field that is never read comes back as its default, so zeros prove nothing about it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{fingerprint, needs_names, refusal, unserializable};
use crate::Result;

/// The shapes that are remembered. Most types have a handful; these take 8 KiB.
const SHAPES: usize = 1024;

/// The high half of an entry of the table is that of a shape's hash. The low half has the places of
/// that shape where something other than zero has come back.
const HASH_BITS: u64 = u64::MAX << u32::BITS;
/// It is set in every entry that is in use, so that an unused one matches no shape.
const IN_USE: u64 = 1 << (u64::BITS - 1);

/// Remembers which values of one type survive postcard's encoding. Threads share one without a lock.
pub struct RoundTrip {
    /// An entry for each shape that came back, at the index that the low bits of its hash choose.
    table: Box<[AtomicU64]>,
}

impl Default for RoundTrip {
    fn default() -> Self {
        Self { table: (0..SHAPES).map(|_| AtomicU64::new(0)).collect() }
    }
}

impl RoundTrip {
    /// As [`read_back`], unless values like this one have come back before.
    #[inline]
    pub fn check<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        stored: &[u8],
        written: usize,
    ) -> Result<()> {
        let shape = fingerprint::of_shape(value).map_err(unserializable::<T>)?;
        let entry = &self.table[shape.hash as usize % SHAPES];
        let needed = IN_USE | shape.hash & HASH_BITS | u64::from(shape.nonzero);
        let known = entry.load(Relaxed);
        let is_same_shape = known & HASH_BITS == needed & HASH_BITS;
        if is_same_shape && known | needed == known {
            return Ok(());
        }
        // A value that takes other bytes than it wrote came back by luck, and the next of its shape
        // may not. An empty list that is skipped as the last field is read from the padding.
        if read_back(value, stored, written)?.1 == written {
            entry.store(if is_same_shape { known | needed } else { needed }, Relaxed);
        }
        Ok(())
    }
}

/// Checks that `stored` decodes to `value`. Its first `written` bytes are the value's encoding, and
/// any others are the padding that will follow it when it is read.
///
/// Returns the decoded copy, and the bytes that decoding took.
#[inline(never)]
pub fn read_back<T: Serialize + DeserializeOwned>(
    value: &T,
    stored: &[u8],
    written: usize,
) -> Result<(T, usize)> {
    let (original, skipped) = fingerprint::of_value(value).map_err(unserializable::<T>)?;
    let failure = match postcard::take_from_bytes::<T>(stored) {
        Ok((copy, rest)) => {
            let read = stored.len() - rest.len();
            // A field that is read but never written is not in the fingerprint.
            let has_unseen_field = read > written && skipped.is_none();
            if !has_unseen_field && fingerprint::of_value(&copy).is_ok_and(|f| f.0 == original) {
                return Ok((copy, read));
            }
            None
        }
        Err(error) => Some(error),
    };
    Err(refusal::<T>(&match (failure, skipped) {
        (Some(postcard::Error::WontImplement), _) => {
            return Err(needs_names::<T>(
                "it must see names or types to be read, as with `tag` or `untagged`",
            ));
        }
        (_, Some(field)) => {
            return Err(needs_names::<T>(&format!(
                "`skip_serializing_if` leaves out its field {field:?}"
            )));
        }
        (None, None) => super::READS_AS_ANOTHER.into(),
        (Some(error), None) => format!("it is not read as it is written ({error})"),
    }))
}
