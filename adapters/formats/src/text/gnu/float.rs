//! The ordering `-g`: the number that C's `strtold` finds at the start of a text.
//!
//! Decimal digits are compared exactly, where C would round them to its widest float.

use std::ops::RangeInclusive;

use crate::text::key::{Decimal, Number, exponent};

/// The kinds of text, in their order.
#[repr(u8)]
enum Kind {
    NoNumber,
    Nan,
    NegativeNan,
    Number,
}

/// The powers of ten that a `long double` reaches. Beyond them a number is 0 or infinite.
const MAGNITUDES: RangeInclusive<i64> = -4950..=4933;
/// The same in powers of two, with room for the digits.
const LARGEST_SHIFT: i64 = 16_600;

pub fn write_float(text: &[u8], key: &mut Vec<u8>) {
    let is_space = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'\x0B';
    let text = &text[text.iter().position(|byte| !is_space(byte)).unwrap_or(text.len())..];
    let (is_negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let starts_with =
        |word: &[u8]| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let hexadecimal = starts_with(b"0x").then(|| from_hexadecimal(&text[2..])).flatten();
    let decimal = match &hexadecimal {
        Some((whole, exponent)) => Decimal { whole, exponent: *exponent, ..Decimal::default() },
        None => {
            let (decimal, rest) = Decimal::at_start(text, b'.');
            Decimal { exponent: exponent(rest, b'e').map_or(0, |(power, _)| power), ..decimal }
        }
    };
    let number = match decimal.magnitude() {
        _ if starts_with(b"inf") => Number::Infinite { is_negative },
        _ if starts_with(b"nan") => {
            return key.push(if is_negative { Kind::NegativeNan } else { Kind::Nan } as u8);
        }
        _ if !decimal.has_digits() => return key.push(Kind::NoNumber as u8),
        Some(magnitude) if magnitude > *MAGNITUDES.end() => Number::Infinite { is_negative },
        Some(magnitude) if magnitude < *MAGNITUDES.start() => Number::Finite(Decimal::default()),
        _ => Number::Finite(Decimal { is_negative, ..decimal }),
    };
    key.push(Kind::Number as u8);
    number.write(key);
}

/// The decimal digits and the power of ten of what follows `0x`. The first 124 bits count.
fn from_hexadecimal(text: &[u8]) -> Option<(Vec<u8>, i64)> {
    const DIGIT_BITS: u32 = 4;
    let (mut bits, mut shift) = (0_u128, 0_i64);
    let (mut has_point, mut has_digit) = (false, false);
    let mut rest = text;
    while let [byte, after @ ..] = rest {
        match char::from(*byte).to_digit(16) {
            Some(digit) if bits.leading_zeros() >= DIGIT_BITS => {
                bits = bits << DIGIT_BITS | u128::from(digit);
                shift -= i64::from(has_point) * i64::from(DIGIT_BITS);
                has_digit = true;
            }
            Some(_) => shift += i64::from(!has_point) * i64::from(DIGIT_BITS),
            None if *byte == b'.' && !has_point => has_point = true,
            None => break,
        }
        rest = after;
    }
    let shift = shift + exponent(rest, b'p').map_or(0, |(power, _)| power);
    let shift = shift.clamp(-LARGEST_SHIFT, LARGEST_SHIFT);
    // Halving is multiplying by five, and moving the point.
    let factor = if shift < 0 { 5 } else { 2 };
    has_digit.then(|| (times_power(bits, factor, shift.unsigned_abs()), shift.min(0)))
}

/// The decimal digits of `value * factor^power`, for a factor of at most 5.
fn times_power(mut value: u128, factor: u64, mut power: u64) -> Vec<u8> {
    const LIMB_DIGITS: usize = 9;
    const LIMB: u64 = 10_u64.pow(LIMB_DIGITS as u32);
    /// So many fives are still less than a limb.
    const STEP: u64 = 12;
    let mut limbs = Vec::new();
    while value > 0 {
        limbs.push((value % u128::from(LIMB)) as u64);
        value /= u128::from(LIMB);
    }
    while power > 0 {
        let multiplier = factor.pow(power.min(STEP) as u32);
        power = power.saturating_sub(STEP);
        let mut carry = 0;
        for limb in &mut limbs {
            let product = *limb * multiplier + carry;
            (carry, *limb) = (product / LIMB, product % LIMB);
        }
        limbs.extend((carry > 0).then_some(carry));
    }
    limbs.push(0);
    limbs.iter().rev().flat_map(|limb| format!("{limb:0LIMB_DIGITS$}").into_bytes()).collect()
}
