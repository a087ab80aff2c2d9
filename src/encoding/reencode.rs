//! Finds a value that decoding has changed, by encoding it again.
//!
//! It needs only the stored bytes, so it can run long after the push. It allocates nothing.

use postcard::ser_flavors::Flavor;
use serde::Serialize;

use super::LONGEST_VARINT;
use super::fingerprint::scramble;

/// Whether `value` encodes to `stored`, but for the zeros that may pad a slot.
///
/// The bytes may have another order, as those of a `HashMap` that is read back do.
#[inline(always)]
pub fn gives(value: &impl Serialize, stored: &[u8]) -> bool {
    match postcard::serialize_with_flavor(value, Expect(stored)) {
        Ok(padding) => padding.iter().fold(0, |bits, byte| bits | byte) == 0,
        Err(_) => gives_in_any_order(value, stored),
    }
}

#[inline(never)]
fn gives_in_any_order(value: &impl Serialize, stored: &[u8]) -> bool {
    postcard::serialize_with_flavor(value, UnorderedHash(0)) == Ok(unordered_hash(stored))
}

/// A hash to which neither the order of the bytes nor any zero matters.
fn unordered_hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(scramble(scramble(byte.into()))))
}

/// Fails at the first byte that is not the next of these. Its output is those that are left.
struct Expect<'a>(&'a [u8]);

impl<'a> Flavor for Expect<'a> {
    type Output = &'a [u8];

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        let differs = postcard::Error::SerializeBufferFull;
        let Some((expected, rest)) = self.0.split_at_checked(bytes.len()) else {
            return Err(differs);
        };
        self.0 = rest;
        // For a few bytes, a call of `memcmp` costs more than the comparison.
        let is_equal = match bytes.len() {
            ..=LONGEST_VARINT => bytes.iter().zip(expected).all(|(a, b)| a == b),
            _ => bytes == expected,
        };
        if is_equal { Ok(()) } else { Err(differs) }
    }

    #[inline(always)]
    fn finalize(self) -> postcard::Result<&'a [u8]> {
        Ok(self.0)
    }
}

/// Works out the [`unordered_hash`] of an encoding.
struct UnorderedHash(u64);

impl Flavor for UnorderedHash {
    type Output = u64;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0 = self.0.wrapping_add(unordered_hash(bytes));
        Ok(())
    }

    fn finalize(self) -> postcard::Result<u64> {
        Ok(self.0)
    }
}
