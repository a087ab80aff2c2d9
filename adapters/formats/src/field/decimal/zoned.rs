//! Zoned decimals: a digit a byte, in EBCDIC or ASCII, with any sign at either end.

use super::{MINUS, PLUS, is_minus};
use crate::field::digits::{self, POWERS_OF_TEN};
use crate::limits::MAX_DIGITS;

const EBCDIC_ZERO: u8 = 0xF0;
const EBCDIC_PLUS: u8 = 0x4E;
const EBCDIC_MINUS: u8 = 0x60;

/// What the digits with a plus, and those with a minus, become when EBCDIC is translated to ASCII.
const OVERPUNCH: [&[u8; 10]; 2] = [b"{ABCDEFGHI", b"}JKLMNOPQR"];

/// The zero of GnuCOBOL's digits with a minus.
const GNU_MINUS_ZERO: u8 = b'p';

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    /// The character set, by its digit 0.
    zero: u8,
    /// Whether a number that is not negative has a sign too.
    is_signed: bool,
    sign: Option<Sign>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Sign {
    is_leading: bool,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// The sign shares a byte with a digit, as on a mainframe.
    Overpunch,
    /// A minus makes a digit one of `p` to `y`, and a plus leaves it as it is.
    Gnu,
    /// The sign is a byte of its own.
    Separate,
}

/// The byte that holds the sign.
struct Mark {
    kind: Kind,
    is_negative: bool,
    /// 0 for a separate sign.
    digit: u8,
}

impl Mark {
    #[inline]
    fn read(byte: u8, zero: u8) -> Option<Self> {
        let (kind, is_negative, digit) = match (zero, byte) {
            (EBCDIC_ZERO, EBCDIC_PLUS) | (b'0', b'+') => (Kind::Separate, false, 0),
            (EBCDIC_ZERO, EBCDIC_MINUS) | (b'0', b'-') => (Kind::Separate, true, 0),
            (EBCDIC_ZERO, _) => (Kind::Overpunch, is_minus(byte >> 4)?, byte & 15),
            (_, b'{' | b'}') => (Kind::Overpunch, byte == b'}', 0),
            (_, b'A'..=b'I') => (Kind::Overpunch, false, byte - b'A' + 1),
            (_, b'J'..=b'R') => (Kind::Overpunch, true, byte - b'J' + 1),
            _ => (Kind::Gnu, true, byte.checked_sub(GNU_MINUS_ZERO)?),
        };
        (digit < 10).then_some(Self { kind, is_negative, digit })
    }

    fn byte(&self, zero: u8) -> u8 {
        match (self.kind, zero, self.is_negative) {
            (Kind::Separate, EBCDIC_ZERO, false) => EBCDIC_PLUS,
            (Kind::Separate, EBCDIC_ZERO, true) => EBCDIC_MINUS,
            (Kind::Separate, _, false) => b'+',
            (Kind::Separate, _, true) => b'-',
            (_, EBCDIC_ZERO, false) => PLUS << 4 | self.digit,
            (_, EBCDIC_ZERO, true) => MINUS << 4 | self.digit,
            (Kind::Gnu, _, false) => zero + self.digit,
            (Kind::Gnu, _, true) => GNU_MINUS_ZERO + self.digit,
            (Kind::Overpunch, _, minus) => OVERPUNCH[usize::from(minus)][usize::from(self.digit)],
        }
    }
}

/// A field, taken apart at its sign.
struct Pieces<'a> {
    zero: u8,
    /// The end that is no plain digit, if one is not.
    mark: Option<u8>,
    is_leading: bool,
    digits: &'a [u8],
}

impl<'a> Pieces<'a> {
    #[inline]
    fn of(bytes: &'a [u8]) -> Self {
        let first = bytes[0];
        let last = bytes[bytes.len() - 1];
        // Only one end can be a separate sign, so the other shows the character set.
        let zero = if (first | last).is_ascii() { b'0' } else { EBCDIC_ZERO };
        let is_digit = |byte: u8| byte.wrapping_sub(zero) < 10;
        let unsigned = Self { zero, mark: None, is_leading: false, digits: bytes };
        if !is_digit(last) {
            Self { mark: Some(last), digits: &bytes[..bytes.len() - 1], ..unsigned }
        } else if !is_digit(first) {
            Self { mark: Some(first), is_leading: true, digits: &bytes[1..], ..unsigned }
        } else {
            unsigned
        }
    }
}

/// Whether the number is negative, and its magnitude.
pub fn read(bytes: &[u8]) -> Option<(bool, u128)> {
    let Pieces { zero, mark, is_leading, digits } = Pieces::of(bytes);
    let value = digits::read(digits, zero)?;
    let Some(mark) = mark else { return Some((false, value)) };
    let Mark { kind, is_negative, digit } = Mark::read(mark, zero)?;
    let magnitude = match kind {
        Kind::Separate if digits.is_empty() => return None,
        Kind::Separate => value,
        _ if bytes.len() > MAX_DIGITS => return None,
        _ if is_leading => u128::from(digit) * POWERS_OF_TEN[digits.len()] + value,
        _ => 10 * value + u128::from(digit),
    };
    Some((is_negative, magnitude))
}

impl Style {
    pub fn of(bytes: &[u8]) -> Self {
        let Pieces { zero, mark, is_leading, .. } = Pieces::of(bytes);
        let mark = mark.and_then(|byte| Mark::read(byte, zero));
        let sign = mark.map(|mark| Sign { is_leading, kind: mark.kind });
        Self { zero, is_signed: sign.is_some(), sign }
    }

    pub fn or(self, other: Self) -> Self {
        Self { sign: self.sign.or(other.sign), ..self }
    }

    pub fn write(self, is_negative: bool, magnitude: u128, field: &mut [u8]) -> Option<()> {
        let Some(Sign { is_leading, kind }) = self.sign.filter(|_| is_negative || self.is_signed)
        else {
            // A total is negative only if one of its terms is, and that one has shown a sign.
            debug_assert!(!is_negative);
            return digits::write(magnitude, self.zero, field);
        };
        let last = field.len() - 1;
        let places = match kind {
            Kind::Separate if is_leading => &mut field[1..],
            Kind::Separate => &mut field[..last],
            _ => &mut field[..],
        };
        digits::write(magnitude, self.zero, places)?;
        let end = &mut field[if is_leading { 0 } else { last }];
        *end = Mark { kind, is_negative, digit: *end & 15 }.byte(self.zero);
        Some(())
    }
}
