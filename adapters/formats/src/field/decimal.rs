//! Reads and writes decimal numbers: as text, packed and zoned.

use super::FieldType;
use crate::limits::MAX_DIGITS;

const POWERS_OF_TEN: [u128; MAX_DIGITS + 1] = {
    let mut powers = [1; MAX_DIGITS + 1];
    let mut digits = 1;
    while digits <= MAX_DIGITS {
        powers[digits] = 10 * powers[digits - 1];
        digits += 1;
    }
    powers
};

/// The digits that are gathered in 64 bits before a 128-bit multiplication is needed.
const NARROW_DIGITS: usize = 18;

const EBCDIC_ZERO: u8 = 0xF0;
const PLUS: u8 = 0xC;
const MINUS: u8 = 0xD;
const NO_SIGN: u8 = 0xF;

/// What a signed last digit of a zoned decimal becomes when EBCDIC is translated to ASCII.
const OVERPUNCH: &[u8; 20] = b"{ABCDEFGHI}JKLMNOPQR";

/// The largest magnitude of this many digits. Adding it makes every value non-negative.
pub fn largest(digits: usize) -> u128 {
    POWERS_OF_TEN[digits] - 1
}

/// The number in a field of a decimal type, if it holds one.
#[inline]
pub fn read(field_type: FieldType, bytes: &[u8]) -> Option<i128> {
    let (negative, magnitude) = match field_type {
        FieldType::Packed(_) => read_packed(bytes),
        FieldType::Zoned(_) => read_zoned(bytes),
        _ => read_text(bytes),
    }?;
    Some(if negative { -magnitude.cast_signed() } else { magnitude.cast_signed() })
}

fn read_text(bytes: &[u8]) -> Option<(bool, u128)> {
    let (sign, digits) = split_sign(bytes);
    if digits.is_empty() {
        return None;
    }
    Some((sign == Some(b'-'), read_digits(digits, b'0')?))
}

fn split_sign(bytes: &[u8]) -> (Option<u8>, &[u8]) {
    match trim(bytes) {
        [sign @ (b'+' | b'-'), digits @ ..] | [digits @ .., sign @ (b'+' | b'-')] => {
            (Some(*sign), trim(digits))
        }
        digits => (None, digits),
    }
}

fn trim(mut bytes: &[u8]) -> &[u8] {
    while let [b' ', rest @ ..] | [rest @ .., b' '] = bytes {
        bytes = rest;
    }
    bytes
}

fn read_digits(bytes: &[u8], zero: u8) -> Option<u128> {
    bytes.chunks(NARROW_DIGITS).try_fold(0, |high, chunk| {
        let low = chunk.iter().try_fold(0, |low, byte| {
            let digit = byte.wrapping_sub(zero);
            (digit < 10).then(|| 10 * low + u64::from(digit))
        })?;
        Some(high * POWERS_OF_TEN[chunk.len()] + u128::from(low))
    })
}

fn read_packed(bytes: &[u8]) -> Option<(bool, u128)> {
    let (last, pairs) = bytes.split_last()?;
    let leading = pairs.chunks(NARROW_DIGITS / 2).try_fold(0, |high, chunk| {
        let low = chunk.iter().try_fold(0, |low, pair| {
            let (tens, ones) = (pair >> 4, pair & 15);
            (tens < 10 && ones < 10).then(|| 100 * low + u64::from(10 * tens + ones))
        })?;
        Some(high * POWERS_OF_TEN[2 * chunk.len()] + u128::from(low))
    })?;
    finish(leading, last >> 4, last & 15)
}

fn read_zoned(bytes: &[u8]) -> Option<(bool, u128)> {
    let (&last, leading) = bytes.split_last()?;
    let (zero, sign, digit) = split_zone(last)?;
    finish(read_digits(leading, zero)?, digit, sign)
}

/// The character set's zero, the sign code and the digit in the last byte of a zoned decimal.
fn split_zone(last: u8) -> Option<(u8, u8, u8)> {
    Some(match last {
        0x80.. => (EBCDIC_ZERO, last >> 4, last & 15),
        b'0'..=b'9' => (b'0', NO_SIGN, last & 15),
        _ => {
            let place = OVERPUNCH.iter().position(|&letter| letter == last)? as u8;
            (b'0', PLUS + place / 10, place % 10)
        }
    })
}

/// Sign codes run from A to F, and B and D are the negative ones.
fn finish(leading: u128, digit: u8, sign: u8) -> Option<(bool, u128)> {
    (digit < 10 && sign >= 0xA)
        .then(|| (matches!(sign, 0xB | MINUS), 10 * leading + u128::from(digit)))
}

/// Replaces the number in a field of a decimal type, in the old number's style. `None` means that
/// the new one does not fit.
pub fn write(
    field_type: FieldType,
    negative: bool,
    magnitude: u128,
    field: &mut [u8],
) -> Option<()> {
    let places = field_type.digits().filter(|&places| magnitude <= largest(places))?;
    let digits = POWERS_OF_TEN[..places].iter().rev().map(|power| (magnitude / power % 10) as u8);
    let sign = |old| match old {
        _ if negative => MINUS,
        NO_SIGN => NO_SIGN,
        _ => PLUS,
    };
    let last = field.len() - 1;
    match field_type {
        FieldType::Packed(_) => {
            let mut nibbles = digits.chain([sign(field[last] & 15)]);
            for byte in field {
                *byte = nibbles.next()? << 4 | nibbles.next()?;
            }
        }
        FieldType::Zoned(_) => {
            let (zero, old, _) = split_zone(field[last])?;
            field.iter_mut().zip(digits).for_each(|(byte, digit)| *byte = zero + digit);
            let digit = field[last] - zero;
            field[last] = match (zero, sign(old)) {
                (_, NO_SIGN) => zero + digit,
                (EBCDIC_ZERO, sign) => sign << 4 | digit,
                (_, sign) => OVERPUNCH[usize::from(10 * (sign - PLUS) + digit)],
            };
        }
        _ => write_text(negative, magnitude, field)?,
    }
    Some(())
}

/// Keeps the old text's zeros in front, its alignment, its plus and the side of its sign.
fn write_text(negative: bool, magnitude: u128, field: &mut [u8]) -> Option<()> {
    let width = field.len();
    let (old_sign, old_digits) = split_sign(field);
    let sign = match old_sign {
        _ if negative => "-",
        Some(b'+') if magnitude <= largest(width - 1) => "+",
        _ => "",
    };
    let places = if matches!(old_digits, [b'0', _, ..]) { width - sign.len() } else { 0 };
    let number = match trim(field) {
        [.., b'+' | b'-'] => format!("{magnitude:0places$}{sign}"),
        _ => format!("{sign}{magnitude:0places$}"),
    };
    let blanks = width.checked_sub(number.len())?;
    let start = if field[0] != b' ' && field[width - 1] == b' ' { 0 } else { blanks };
    field.fill(b' ');
    field[start..][..number.len()].copy_from_slice(number.as_bytes());
    Some(())
}
