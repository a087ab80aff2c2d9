//! Numbers as text, with a point or an exponent, and their exact order.
//!
//! A magnitude is written as 0.DDD... times a power of ten, with a first digit that is not zero.
//! Then magnitudes order by that power, and next by their digits. So a number's rank is these
//! 64-bit limbs, all inverted if it is negative:
//!
//! ```text
//! limb 0:  1 | the power, in 15 bits | the first 14 digits, in 48 bits
//! limb 1:  the next 19 digits
//! ...
//! ```

mod aligned;
mod characters;
mod short;

use super::decimal::text::split_sign;
use super::digits::{self, POWERS_OF_TEN, skip, split_digits, trim};

/// The widest field. It holds a 128-bit float with all its digits, and blanks to spare.
pub const MAX_SIZE: usize = 64;

/// The largest exponent that may be written. No binary float of up to 128 bits needs more.
pub const MAX_EXPONENT: u32 = 9999;

const HEAD_DIGITS: usize = 14;
const HEAD_DIGIT_BITS: u32 = 48;
const LIMB_DIGITS: usize = 19;

/// Added to the power, which lies within `MAX_EXPONENT + MAX_SIZE` of zero.
const POWER_BIAS: i32 = 1 << 14;

/// The first limb of zero, whatever its sign.
const ZERO: u64 = 1 << 63;

/// The first limb of infinity. It leaves the two ends of the range to nulls.
const INFINITY: u64 = 0xFFFE << HEAD_DIGIT_BITS;

/// The pieces of a finite number's text.
pub struct Number<'a> {
    pub is_negative: bool,
    /// The digits before the point.
    pub whole: &'a [u8],
    /// The digits after it.
    pub fraction: &'a [u8],
    pub has_point: bool,
    pub exponent: i32,
    /// The exponent as it is written, with its letter.
    pub exponent_text: &'a [u8],
}

impl<'a> Number<'a> {
    #[inline(always)]
    pub fn parse(field: &'a [u8]) -> Option<Self> {
        let (sign, text) = split_sign(field);
        let (whole, rest) = split_digits(text);
        let after_point = rest.strip_prefix(b".");
        let has_point = after_point.is_some();
        let (fraction, exponent_text) = after_point.map_or((&[][..], rest), split_digits);
        let exponent = match exponent_text {
            _ if whole.is_empty() && fraction.is_empty() => return None,
            [] => 0,
            [b'E' | b'e' | b'D' | b'd', exponent @ ..] => read_exponent(exponent)?,
            // Fortran leaves the letter out when the exponent has three digits.
            [b'+' | b'-', _, _, _] if has_point => read_exponent(exponent_text)?,
            _ => return None,
        };
        let is_negative = sign == Some(b'-');
        Some(Self { is_negative, whole, fraction, has_point, exponent, exponent_text })
    }

    /// The digits from the first that is not zero, in two pieces, and their power of ten.
    #[inline(always)]
    pub fn significant(&self) -> ([&'a [u8]; 2], i32) {
        if !matches!(self.whole, [] | [b'0', ..]) {
            return ([self.whole, self.fraction], self.exponent + self.whole.len() as i32);
        }
        let whole = skip(self.whole, b'0');
        let fraction = if whole.is_empty() { skip(self.fraction, b'0') } else { self.fraction };
        let zeros_after_point = self.fraction.len() - fraction.len();
        ([whole, fraction], self.exponent + whole.len() as i32 - zeros_after_point as i32)
    }

    #[inline(always)]
    fn limb(&self, index: usize) -> u64 {
        let (pieces, power) = self.significant();
        if pieces.iter().all(|piece| piece.is_empty()) {
            return if index == 0 { ZERO } else { 0 };
        }
        let limb = match index {
            0 => head(power, read_group(pieces, 0, HEAD_DIGITS)),
            _ => read_group(pieces, HEAD_DIGITS + (index - 1) * LIMB_DIGITS, LIMB_DIGITS),
        };
        with_sign(self.is_negative, limb)
    }
}

#[inline(always)]
fn read_exponent(text: &[u8]) -> Option<i32> {
    let first = *text.first()?;
    let digits = &text[usize::from(matches!(first, b'+' | b'-'))..];
    let magnitude = digits.iter().try_fold(0, |high: u32, byte| {
        let digit = u32::from(byte.wrapping_sub(b'0'));
        Some(10 * high + digit).filter(|&value| digit < 10 && value <= MAX_EXPONENT)
    })? as i32;
    (!digits.is_empty()).then_some(if first == b'-' { -magnitude } else { magnitude })
}

/// `count` digits from the one at `start`, as a number. Zeros follow the last piece.
#[inline(always)]
fn read_group(pieces: [&[u8]; 2], mut start: usize, count: usize) -> u64 {
    let mut value = 0;
    let mut missing = count;
    for piece in pieces {
        let skipped = start.min(piece.len());
        let taken = missing.min(piece.len() - skipped);
        start -= skipped;
        missing -= taken;
        let digits = digits::read(&piece[skipped..][..taken], b'0').unwrap_or(0);
        value += digits as u64 * POWERS_OF_TEN[missing] as u64;
    }
    value
}

/// The first limb of a positive number.
#[inline(always)]
fn head(power: i32, digits: u64) -> u64 {
    ZERO | ((POWER_BIAS + power) as u64) << HEAD_DIGIT_BITS | digits
}

#[inline(always)]
fn with_sign(is_negative: bool, limb: u64) -> u64 {
    limb ^ u64::from(is_negative).wrapping_neg()
}

/// Limb `index` of the rank of the number in a field, if it holds a number.
#[inline(always)]
pub fn limb(field: &[u8], index: usize) -> Option<u64> {
    if index == 0
        && let Some(limb) = short::first_limb(field)
    {
        return Some(limb);
    }
    any_limb(field, index)
}

#[inline(never)]
fn any_limb(field: &[u8], index: usize) -> Option<u64> {
    match Number::parse(field) {
        Some(number) => Some(number.limb(index)),
        None => {
            let is_negative = read_infinity(field)?;
            Some(if index == 0 { with_sign(is_negative, INFINITY) } else { 0 })
        }
    }
}

/// Whether a field holds a finite number.
#[inline(always)]
pub fn is_finite(field: &[u8]) -> bool {
    short::first_limb(field).is_some() || Number::parse(field).is_some()
}

/// Whether an infinity is negative, if the field holds one.
pub fn read_infinity(field: &[u8]) -> Option<bool> {
    let (sign, word) = split_sign(field);
    let is_infinite = word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"infinity");
    is_infinite.then_some(sign == Some(b'-'))
}

/// Whether a field holds NaN, as C, Fortran or Python prints it.
pub fn is_nan(field: &[u8]) -> bool {
    matches!(trim(field), [b'+' | b'-', word @ ..] | word if word.eq_ignore_ascii_case(b"nan"))
}

/// The bytes of the limbs that tell all numbers of `size` characters apart.
pub fn encoded_size(size: usize) -> usize {
    let later_limbs = size.saturating_sub(HEAD_DIGITS).div_ceil(LIMB_DIGITS);
    // The last limb ends in this many zeros, so its values lie a power of ten apart.
    let padding = HEAD_DIGITS + later_limbs * LIMB_DIGITS - size;
    8 * (1 + later_limbs) - POWERS_OF_TEN[padding].ilog2() as usize / 8
}

#[cfg(test)]
mod tests {
    use quickcheck::Gen;

    use super::*;

    #[test]
    fn the_fast_way_agrees_with_the_general_one() {
        let pieces =
            [" ", "   ", "-", "+", ".", "0", "7", "000", "1234567", "9081726", "e+05", "D-12", ":"];
        let random = &mut Gen::from_size_and_seed(10, 1);
        let mut ranked = 0;
        for round in 0..100_000 {
            let text: String = (0..=round % 7).map(|_| *random.choose(&pieces).unwrap()).collect();
            if let Some(limb) = short::first_limb(text.as_bytes()) {
                assert_eq!(Some(limb), any_limb(text.as_bytes(), 0), "{text:?}");
                ranked += 1;
            }
        }
        assert!(ranked > 10_000, "{ranked}");
    }
}
