//! The codec for pairs: a key is stored without the start that it shares with the key before.
//!
//! ```text
//! | size of the sizes: u32 | sizes | suffixes of keys, and values |
//! sizes, for each pair, as varints:  shared, suffix, value
//! ```
//!
//! The sizes lie apart from the bytes, because LZ4 finds more in either alone.

use unsigned_varint::{decode, encode};

use super::Malformed;
use crate::pairs::{HEADER_SIZE, Pair, pairs};
use crate::pipeline::spec::shared_size;

const START_SIZE: usize = size_of::<u32>();

/// The stored form of `records`, which are whole pairs.
pub fn encode(records: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(records.len() + START_SIZE);
    out.resize(START_SIZE, 0);
    let mut bytes = Vec::with_capacity(records.len());
    let mut previous: &[u8] = &[];
    for Pair { key, value } in pairs(records) {
        let shared = shared_size(previous, key);
        for size in [shared, key.len() - shared, value.len()] {
            match u8::try_from(size) {
                Ok(small) if decode::is_last(small) => out.push(small),
                _ => out.extend_from_slice(encode::usize(size, &mut encode::usize_buffer())),
            }
        }
        bytes.extend_from_slice(&key[shared..]);
        bytes.extend_from_slice(value);
        previous = key;
    }
    let sizes_size = (out.len() - START_SIZE) as u32;
    out[..START_SIZE].copy_from_slice(&sizes_size.to_le_bytes());
    out.extend_from_slice(&bytes);
    out
}

/// Fills `records` from `stored`. Any bytes are safe, and give whole pairs or an error.
pub fn decode(stored: &[u8], records: &mut [u8]) -> Result<(), Malformed> {
    let (start, rest) = stored.split_first_chunk::<START_SIZE>().ok_or(Malformed)?;
    let sizes_size = u32::from_le_bytes(*start) as usize;
    let (mut sizes, mut bytes) = rest.split_at_checked(sizes_size).ok_or(Malformed)?;
    let mut previous_key = 0..0;
    let mut filled = 0;
    while !sizes.is_empty() {
        let mut next_size = || {
            let size;
            (size, sizes) = decode::u32(sizes).map_err(|_| Malformed)?;
            Ok(size as usize)
        };
        let shared = next_size()?;
        let suffix = next_size()?;
        let value = next_size()?;
        let key = filled + HEADER_SIZE..filled + HEADER_SIZE + shared + suffix;
        let end = key.end + value;
        let own = bytes.split_off(..suffix + value).ok_or(Malformed)?;
        if shared > previous_key.len() || end > records.len() {
            return Err(Malformed);
        }
        records[filled..key.start].copy_from_slice(&Pair::header(key.len(), value));
        records.copy_within(previous_key.start..previous_key.start + shared, key.start);
        records[key.start + shared..end].copy_from_slice(own);
        previous_key = key;
        filled = end;
    }
    if filled == records.len() && bytes.is_empty() { Ok(()) } else { Err(Malformed) }
}
