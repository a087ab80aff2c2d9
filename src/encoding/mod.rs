//! Serde values as bytes, in postcard's encoding, and the checks that it changes none of them.
//!
//! | Check | Runs | Finds |
//! |---|---|---|
//! | `round_trip` | At the push of a value that shows something new | What derived code gets wrong |
//! | `reencode` | On every value, where it is decoded | What depends on a number or a string |

mod fingerprint;
mod reencode;
mod round_trip;

use std::any::type_name;

use extsort_core::pairs::append;
use postcard::ser_flavors::{Flavor, Size};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::round_trip::{RoundTrip, read_back};
use crate::{Error, Result};

/// The most bytes that postcard takes for a 64-bit number.
const LONGEST_VARINT: usize = 10;

const READS_AS_ANOTHER: &str = "it reads as another value, as when a field or a variant is skipped \
                                in one direction, or code of your own changes what it reads";

/// Appends `value` to `out`.
#[inline]
pub fn encode<T: Serialize>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    postcard::serialize_with_flavor(value, Append(out)).map_err(unserializable::<T>)
}

/// Writes `value` to the start of `slot`, and zeros after it. Returns the size of the value.
pub fn encode_padded<T: Serialize>(value: &T, slot: &mut [u8]) -> Result<usize> {
    let error = match postcard::to_slice(value, slot).map(|written| written.len()) {
        Ok(written) => {
            slot[written..].fill(0);
            return Ok(written);
        }
        Err(error) => error,
    };
    let size = postcard::serialize_with_flavor(value, Size::default());
    match size.map_err(unserializable::<T>)? {
        size if size <= slot.len() => Err(unserializable::<T>(error)),
        size => Err(Error::overflow(format!(
            "a value of {size} bytes does not fit its slot of {}; raise the capacity",
            slot.len()
        ))),
    }
}

/// Appends to a vector that is only borrowed, so that an error leaves its bytes there.
struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            // A varint has just been stored byte by byte, and a wider load would wait for all of them.
            [first, ..] if !first.is_ascii() && bytes.len() <= LONGEST_VARINT => {
                bytes.iter().for_each(|&byte| self.0.push(byte))
            }
            _ => append(self.0, bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// The value whose encoding `bytes` start with.
#[inline(always)]
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(undecodable)
}

/// As [`decode`], but it refuses a value that is not the one which was encoded.
#[inline(always)]
pub fn decode_unchanged<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let value = decode(bytes)?;
    if reencode::gives(&value, bytes) { Ok(value) } else { Err(refusal::<T>(READS_AS_ANOTHER)) }
}

#[cold]
fn undecodable(error: postcard::Error) -> Error {
    Error::other(format!("cannot deserialize a value: {error}"))
}

#[cold]
fn unserializable<T>(error: postcard::Error) -> Error {
    match error {
        postcard::Error::SerializeSeqLengthUnknown => {
            needs_names::<T>("it has a map or a list of unknown length, as `flatten` makes")
        }
        _ => Error::other(format!("cannot serialize a value: {error}")),
    }
}

/// Whether two values show the same to a serializer.
#[cfg(feature = "msgpack")]
pub fn look_alike<T: Serialize>(a: &T, b: &T) -> bool {
    matches!((fingerprint::of_value(a), fingerprint::of_value(b)), (Ok(a), Ok(b)) if a.0 == b.0)
}

/// The error for a value that only a self-describing encoding can hold.
#[cold]
fn needs_names<T>(cause: &str) -> Error {
    let advice = "or use `Sorter::values` with `.codec(MessagePack)`, from the feature `msgpack`";
    Error::other(format!("{}, {advice}", refusal::<T>(cause)))
}

/// The error for a value that the encoding would change.
#[cold]
pub fn refusal<T>(cause: &str) -> Error {
    Error::other(format!(
        "a value of type {} would not come back from the sort as it is: {cause}; sort a copy of the \
         type without that",
        type_name::<T>()
    ))
}
