//! Serde values as bytes of any length.

use extsort_core::pairs::append;
use extsort_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::RoundTrip;

/// Appends `value` to `out` in postcard's encoding, unless it would not come back equal.
#[inline]
pub fn encode_value<T: Serialize + DeserializeOwned>(
    value: &T,
    round_trip: &RoundTrip<T>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let start = out.len();
    postcard::serialize_with_flavor(value, Append(out)).map_err(RoundTrip::<T>::unserializable)?;
    round_trip.check(value, &out[start..], out.len() - start)
}

/// Appends to a vector that is only borrowed, so that an error leaves its bytes there.
struct Append<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        const LONGEST_VARINT: usize = 10;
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
pub fn decode_value<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(undecodable)
}

#[cold]
fn undecodable(error: postcard::Error) -> Error {
    Error::other(format!("cannot deserialize a value: {error}"))
}
