//! Packed decimals: two digits a byte, and a sign code in the last half byte.

use super::{NO_SIGN, is_minus};
use crate::field::digits::{self, POWERS_OF_TEN};
use crate::limits::MAX_DIGITS;

/// The bytes whose digits are gathered in 64 bits before a 128-bit multiplication is needed.
const NARROW_BYTES: usize = 9;

/// Whether the number is negative, and its magnitude.
pub fn read(bytes: &[u8]) -> Option<(bool, u128)> {
    let (last, pairs) = bytes.split_last()?;
    // The widest field has room for one digit too many, which COBOL leaves zero.
    if 2 * pairs.len() >= MAX_DIGITS && pairs[0] >> 4 != 0 {
        return None;
    }
    let leading = pairs.chunks(NARROW_BYTES).try_fold(0, |high, chunk| {
        let low = chunk.iter().try_fold(0, |low, pair| {
            let tens = pair >> 4;
            let ones = pair & 15;
            (tens < 10 && ones < 10).then(|| 100 * low + u64::from(10 * tens + ones))
        })?;
        Some(high * POWERS_OF_TEN[2 * chunk.len()] + u128::from(low))
    })?;
    let digit = Some(last >> 4).filter(|&digit| digit < 10)?;
    Some((is_minus(last & 15)?, 10 * leading + u128::from(digit)))
}

pub fn is_signed(bytes: &[u8]) -> bool {
    bytes.last().is_some_and(|last| last & 15 != NO_SIGN)
}

pub fn write(sign_code: u8, magnitude: u128, field: &mut [u8]) -> Option<()> {
    let mut halves = [sign_code; MAX_DIGITS + 2];
    digits::write(magnitude, 0, &mut halves[..2 * field.len() - 1])?;
    for (byte, [high, low]) in field.iter_mut().zip(halves.as_chunks().0) {
        *byte = high << 4 | low;
    }
    Some(())
}
