//! Finds the characters of a number among 16, with one vector.
//!
//! `wide` has vectors for every processor, but takes long to compile. So it serves only those
//! without SSE2.

/// Where each kind of character is. A mask has a bit for each place, the first in the lowest.
#[derive(Debug, PartialEq)]
pub struct Characters {
    pub blanks: u32,
    pub point: u32,
    pub minus: u32,
    pub plus: u32,
    pub digits: u32,
    /// A byte for each place, the first in the lowest: the value of its digit, or else 0.
    pub values: u128,
}

impl Characters {
    #[cfg(target_feature = "sse2")]
    #[inline(always)]
    pub fn of(window: [u8; 16]) -> Self {
        use safe_arch::{
            cmp_eq_mask_i8_m128i as equal, m128i, min_u8_m128i, move_mask_i8_m128i, sub_i8_m128i,
        };
        let splat = |byte: u8| m128i::from([byte; 16]);
        let mask = |vector| move_mask_i8_m128i(vector).cast_unsigned();
        let window = m128i::from(window);
        let values = sub_i8_m128i(window, splat(b'0'));
        let are_digits = equal(min_u8_m128i(values, splat(9)), values);
        let places_of = |character| mask(equal(window, splat(character)));
        Self {
            blanks: places_of(b' '),
            point: places_of(b'.'),
            minus: places_of(b'-'),
            plus: places_of(b'+'),
            digits: mask(are_digits),
            values: (values & are_digits).into(),
        }
    }

    #[cfg(not(target_feature = "sse2"))]
    #[inline(always)]
    pub fn of(window: [u8; 16]) -> Self {
        use wide::u8x16;
        let window = u8x16::from(window);
        let values = window - u8x16::splat(b'0');
        let are_digits = values.min(u8x16::splat(9)).simd_eq(values);
        let places_of = |character| window.simd_eq(u8x16::splat(character)).to_bitmask();
        Self {
            blanks: places_of(b' '),
            point: places_of(b'.'),
            minus: places_of(b'-'),
            plus: places_of(b'+'),
            digits: are_digits.to_bitmask(),
            values: u128::from_le_bytes((values & are_digits).to_array()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_told_in_every_place() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..16).map(move |place| (byte, place)))
        {
            let mut window = [b'x'; 16];
            window[place] = byte;
            let mask = |is_there: bool| u32::from(is_there) << place;
            let value = char::from(byte).to_digit(10).unwrap_or(0);
            let expected = Characters {
                blanks: mask(byte == b' '),
                point: mask(byte == b'.'),
                minus: mask(byte == b'-'),
                plus: mask(byte == b'+'),
                digits: mask(byte.is_ascii_digit()),
                values: u128::from(value) << (8 * place),
            };
            assert_eq!(Characters::of(window), expected);
        }
    }
}
