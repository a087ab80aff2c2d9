//! The fast way to rank the numbers that `printf` and Fortran write.
//!
//! Up to 16 characters are one little-endian integer, so no branch depends on where the digits lie.

use super::{HEAD_DIGITS, ZERO, aligned, head, with_sign};
use crate::field::ByteOrder::Little;
use crate::field::binary::{load_short, unsigned};
use crate::field::digits::{POWERS_OF_TEN, above_nine, join_eight, split_digits, trim};

const WINDOW: usize = size_of::<u128>();

/// The first limb of the number's rank. `None` leaves the field to the general parser.
#[inline(always)]
pub fn first_limb(field: &[u8]) -> Option<u64> {
    let text = if field.len() > WINDOW { trim(field) } else { field };
    let (text, exponent) = split_exponent(text).unwrap_or((text, 0));
    if let Some(limb) = aligned::first_limb(text, exponent) {
        return Some(limb);
    }
    let len = text.len().min(WINDOW);
    // Digits past the window do not count, if it has a point and all those of the first limb.
    let is_cut = text.len() > WINDOW;
    if is_cut && !split_digits(&text[WINDOW - 1..]).1.is_empty() {
        return None;
    }
    match len {
        0 => None,
        1..=8 => narrow(load_short(text), len as u32, exponent, false),
        _ => wide(unsigned(&text[..len], Little), len as u32, exponent, is_cut),
    }
}

/// Splits off an exponent such as `e+05`.
#[inline(always)]
fn split_exponent(text: &[u8]) -> Option<(&[u8], i32)> {
    let (mantissa, &[letter, sign, tens, ones]) = text.split_last_chunk()?;
    if !matches!(letter.to_ascii_lowercase(), b'e' | b'd') {
        return None;
    }
    // `&` in place of `&&`, since a branch on the sign would often be mispredicted.
    let is_exponent = ((sign == b'+') | (sign == b'-'))
        & tens.is_ascii_digit()
        & ones.is_ascii_digit()
        & mantissa.last()?.is_ascii_digit();
    let magnitude = i32::from(10 * (tens & 15) + (ones & 15));
    is_exponent.then_some((mantissa, if sign == b'-' { -magnitude } else { magnitude }))
}

/// Defines a function of `len` characters in an integer of this type.
macro_rules! first_limb {
    ($name:ident, $type:ty) => {
        #[inline(always)]
        fn $name(text: $type, len: u32, exponent: i32, is_cut: bool) -> Option<u64> {
            const ONES: $type = <$type>::MAX / 0xFF;
            let first_bytes = |count: u32| <$type>::MAX >> (<$type>::BITS - 8 * count);
            let first_set_byte = |bits: $type| bits.trailing_zeros() / 8;
            let halves = |bits: $type| [bits as u64, bits.unbounded_shr(64) as u64];
            let strays = |bits: $type| {
                let [low, high] = halves(bits).map(above_nine);
                low as $type | (high as $type).unbounded_shl(64)
            };

            // Blanks become zero bytes, and those in front are dropped.
            let text = (text ^ (ONES * b' ' as $type)) & first_bytes(len);
            let text = text.checked_shr(8 * first_set_byte(text))?;
            let is_negative = text as u8 == b'-' ^ b' ';
            let has_sign = is_negative | (text as u8 == b'+' ^ b' ');
            let text = text >> (8 * u32::from(has_sign));
            if text == 0 {
                return None;
            }

            // Digits become their values, and the point is cut out.
            let len = text.ilog2() / 8 + 1;
            let mut digits = text ^ (ONES * (b'0' ^ b' ') as $type & first_bytes(len));
            let mut point = len;
            if strays(digits) != 0 {
                point = first_set_byte(strays(digits));
                let is_point = (digits >> (8 * point)) as u8 == b'.' ^ b'0';
                let whole = ((1 as $type) << (8 * point)) - 1;
                digits = digits & whole | digits >> 8 & !whole;
                if !is_point || strays(digits) != 0 || len == 1 {
                    return None;
                }
            }
            let zeros = first_set_byte(digits);
            if is_cut && (point == len || zeros + HEAD_DIGITS as u32 >= len) {
                return None;
            } else if digits == 0 {
                return Some(ZERO);
            }

            let [first_eight, others] = halves(digits >> (8 * zeros));
            let more = HEAD_DIGITS - 8;
            let value = join_eight(first_eight) * POWERS_OF_TEN[more] as u64
                + join_eight(others << (8 * (8 - more)));
            Some(with_sign(is_negative, head(exponent + point as i32 - zeros as i32, value)))
        }
    };
}
first_limb!(narrow, u64);
first_limb!(wide, u128);
