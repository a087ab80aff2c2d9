//! Serde values as bytes of any length.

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
    let extended = postcard::to_extend(value, std::mem::take(out));
    *out = extended.map_err(RoundTrip::<T>::unserializable)?;
    round_trip.check(value, &out[start..], out.len() - start)
}

/// The value whose encoding `bytes` start with.
#[inline]
pub fn decode_value<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| Error::other(format!("cannot deserialize a value: {error}")))
}
