//! The fast way to rank the usual number: up to 16 characters, with no exponent.
//!
//! The whole text is one little-endian integer, so no branch depends on where the digits lie.

use super::{HEAD_DIGITS, ZERO, head, with_sign};
use crate::field::ByteOrder::Little;
use crate::field::binary::{load_short, unsigned};
use crate::field::digits::{POWERS_OF_TEN, above_nine, join_eight, trim};

/// The first limb of the number's rank. `None` leaves the field to the general parser.
#[inline(always)]
pub fn first_limb(field: &[u8]) -> Option<u64> {
    let text = if field.len() > 16 { trim(field) } else { field };
    match text.len() {
        1..=8 => narrow(load_short(text), text.len() as u32),
        9..=16 => wide(unsigned(text, Little), text.len() as u32),
        _ => None,
    }
}

/// Defines a function of `len` characters in an integer of this type.
macro_rules! first_limb {
    ($name:ident, $type:ty) => {
        #[inline(always)]
        fn $name(text: $type, len: u32) -> Option<u64> {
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
            if digits == 0 {
                return Some(ZERO);
            }

            let zeros = first_set_byte(digits);
            let [first_eight, others] = halves(digits >> (8 * zeros));
            let more = HEAD_DIGITS - 8;
            let value = join_eight(first_eight) * POWERS_OF_TEN[more] as u64
                + join_eight(others << (8 * (8 - more)));
            Some(with_sign(is_negative, head(point as i32 - zeros as i32, value)))
        }
    };
}
first_limb!(narrow, u64);
first_limb!(wide, u128);
