//! The fastest way to rank a number: for one that ends where its field does, as in most tables.
//!
//! The 16 characters up to that end are one little-endian integer, and each digit has its weight
//! where it lies. So only the point has to be moved out of the way.

use super::{HEAD_DIGITS, ZERO, head, with_sign};
use crate::field::digits::{POWERS_OF_TEN, above_nine, join_eight, repeated};

const WINDOW: usize = size_of::<u128>();

/// Characters, once the bits of `'0'` have been flipped to make digits their values.
const BLANK: u8 = b' ' ^ b'0';
const POINT: u8 = b'.' ^ b'0';
const MINUS: u8 = b'-' ^ b'0';
const PLUS: u8 = b'+' ^ b'0';

/// Masks of the first bytes, by their number. A table is faster than shifting 128 bits.
const FIRST_BYTES: [u128; WINDOW + 1] = {
    let mut masks = [0; WINDOW + 1];
    let mut count = 1;
    while count <= WINDOW {
        masks[count] = masks[count - 1] << 8 | 0xFF;
        count += 1;
    }
    masks
};

/// The first limb of the rank of `text` times ten to the `exponent`. `None` leaves it to a slower way.
#[inline(always)]
pub fn first_limb(text: &[u8], exponent: i32) -> Option<u64> {
    let missing = WINDOW.checked_sub(text.len())?;
    let first = u64::from_le_bytes(*text.first_chunk()?) ^ repeated(b' ');
    let last = u64::from_le_bytes(*text.last_chunk()?) ^ repeated(b'0');
    if last >> 56 > 9 || (first | last) & repeated(0x80) != 0 {
        return None;
    }
    // Blanks fill the front of the window.
    let first = first.unbounded_shl(8 * missing as u32) ^ repeated(BLANK);
    let mut values = join(first, last);

    let mut start = start_of_last_digits(values);
    let mut fraction = 0;
    if byte_before(values, start) == POINT {
        fraction = WINDOW - start;
        let whole = FIRST_BYTES[start];
        values = values & !whole | (values << 8 | u128::from(BLANK)) & whole;
        start = start_of_last_digits(values);
    }
    let sign = byte_before(values, start);
    let blanks = join(repeated(BLANK), repeated(BLANK));
    let has_only_blanks = (values ^ blanks) & FIRST_BYTES[start.saturating_sub(1)] == 0;
    // `|` in place of `||`, since a branch on the sign would often be mispredicted.
    if !has_only_blanks || !((sign == BLANK) | (sign == MINUS) | (sign == PLUS)) {
        return None;
    }

    let digits = values & !FIRST_BYTES[start];
    if digits == 0 {
        return Some(ZERO);
    }
    let count = WINDOW - digits.trailing_zeros() as usize / 8;
    let value =
        join_eight(digits as u64) * POWERS_OF_TEN[8] as u64 + join_eight((digits >> 64) as u64);
    let scaled = value * POWERS_OF_TEN[HEAD_DIGITS.checked_sub(count)?] as u64;
    Some(with_sign(sign == MINUS, head(exponent + count as i32 - fraction as i32, scaled)))
}

#[inline(always)]
fn join(first: u64, last: u64) -> u128 {
    u128::from(first) | u128::from(last) << 64
}

/// Where the digits start that end the window. No byte may have its top bit set.
#[inline(always)]
fn start_of_last_digits(values: u128) -> usize {
    let strays = join(above_nine(values as u64), above_nine((values >> 64) as u64));
    WINDOW - strays.leading_zeros() as usize / 8
}

/// The byte before `place`, or a blank before the first.
#[inline(always)]
fn byte_before(values: u128, place: usize) -> u8 {
    place.checked_sub(1).map_or(BLANK, |before| values.to_le_bytes()[before % WINDOW])
}
