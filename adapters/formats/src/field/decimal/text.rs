//! Integers as ASCII text, and the blanks and signs around any number that is text.

use std::cmp::Ordering;

use crate::field::digits::{self, trim};
use crate::limits::MAX_DIGITS;

/// Whether the integer is negative, and its magnitude.
#[inline(always)]
pub fn read(bytes: &[u8]) -> Option<(bool, u128)> {
    let (sign, digits) = split_sign(bytes);
    if digits.is_empty() {
        return None;
    }
    Some((sign == Some(b'-'), digits::read(digits, b'0')?))
}

/// The order of two integers that are alike up to `place`, if both have digits there and at their
/// ends. Then they have one sign and equally many digits to go, so those at `place` decide.
#[inline]
pub fn compare_aligned(a: &[u8], b: &[u8], place: usize) -> Option<Ordering> {
    let is_aligned = [a[place], b[place], *a.last()?, *b.last()?].iter().all(u8::is_ascii_digit);
    let order = a[place].cmp(&b[place]);
    is_aligned.then(|| if digits::skip(a, b' ')[0] == b'-' { order.reverse() } else { order })
}

/// The sign at either end of a number, and the rest, without blanks.
#[inline(always)]
pub fn split_sign(bytes: &[u8]) -> (Option<u8>, &[u8]) {
    let text = trim(bytes);
    let (Some(&first), Some(&last)) = (text.first(), text.last()) else { return (None, text) };
    // Signs come at random, so the usual one, in front, is taken off without a branch.
    let has_sign = matches!(first, b'+' | b'-');
    let (sign, rest) = match last {
        b'+' | b'-' if !has_sign => (Some(last), &text[..text.len() - 1]),
        _ => (has_sign.then_some(first), &text[usize::from(has_sign)..]),
    };
    match rest {
        [b' ', ..] | [.., b' '] => (sign, trim(rest)),
        _ => (sign, rest),
    }
}

/// Where a number's text lies in its field, and how it shows its sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    has_plus: bool,
    has_trailing_sign: bool,
    has_leading_zeros: bool,
    is_left_aligned: bool,
}

impl Style {
    pub fn of(field: &[u8]) -> Self {
        let (sign, unsigned) = split_sign(field);
        Self {
            has_plus: sign == Some(b'+'),
            has_trailing_sign: matches!(trim(field), [.., b'+' | b'-']),
            has_leading_zeros: matches!(unsigned, [b'0', b'0'..=b'9', ..]),
            is_left_aligned: !field.starts_with(b" ") && field.ends_with(b" "),
        }
    }

    /// Fills `field` with an integer. `None` means that it does not fit.
    pub fn write(self, is_negative: bool, magnitude: u128, field: &mut [u8]) -> Option<()> {
        let mut buffer = [0; MAX_DIGITS];
        let text = buffer.get_mut(..magnitude.max(1).ilog10() as usize + 1)?;
        digits::write(magnitude, b'0', text)?;
        self.place(is_negative, text, field)
    }

    /// Fills `field` with the text of a magnitude, and its sign. A plus gives way to a digit.
    pub fn place(self, is_negative: bool, magnitude: &[u8], field: &mut [u8]) -> Option<()> {
        let sign: &[u8] = match is_negative {
            true => b"-",
            false if self.has_plus && magnitude.len() < field.len() => b"+",
            false => b"",
        };
        let len = sign.len() + magnitude.len();
        let spare = field.len().checked_sub(len)?;
        field.fill(if self.has_leading_zeros { b'0' } else { b' ' });
        let number = match self {
            Self { has_leading_zeros: true, .. } => field,
            Self { is_left_aligned: true, .. } => &mut field[..len],
            _ => &mut field[spare..],
        };
        let mut end = number.len();
        if self.has_trailing_sign {
            end -= sign.len();
            number[end..].copy_from_slice(sign);
        } else {
            number[..sign.len()].copy_from_slice(sign);
        }
        number[end - magnitude.len()..end].copy_from_slice(magnitude);
        Some(())
    }
}
