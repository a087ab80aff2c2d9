//! Numbers in digits, of any length, as parts of a key. Nothing is rounded.
//!
//! A positive number is `0.d1d2d3... * 10^magnitude`, where `d1` is not 0:
//!
//! ```text
//! | magnitude | d1 d2 | d3 d4 | ...
//! ```
//!
//! A byte of digits is twice their value, and one more unless it is the last. A negative number is the
//! inverse of its opposite. No first byte is 0 or 255, which are left for nulls.

use std::ops::RangeInclusive;

use super::invert;

const ZERO: u8 = 0x80;
/// A magnitude below the usual ones follows in eight bytes.
const TINY: u8 = ZERO + 1;
/// These magnitudes take one byte, from [`TINY`] upwards.
const USUAL: RangeInclusive<i64> = -40..=60;
/// A magnitude above the usual ones follows in eight bytes.
const HUGE: u8 = 0xF0;
const INFINITY: u8 = HUGE + 1;
const NOT_A_NUMBER: u8 = INFINITY + 1;

/// An exponent of more digits is taken to have just so many nines.
const EXPONENT_DIGITS: u32 = 18;

/// A number as text has it. NaN is above all others.
#[derive(Clone, Copy, Debug)]
pub enum Number<'a> {
    Finite(Decimal<'a>),
    Infinite {
        is_negative: bool,
    },
    #[cfg_attr(not(feature = "tables"), allow(dead_code))]
    Nan,
}

/// A finite number. Its digits are ASCII, and may start or end with zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decimal<'a> {
    pub is_negative: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i64,
}

impl<'a> Number<'a> {
    /// Reads all of `text`: a sign, and then digits with any decimal `mark` and exponent, or `inf`,
    /// `infinity` or `nan` in any letter case.
    #[inline]
    #[cfg_attr(not(feature = "tables"), allow(dead_code))]
    pub fn parse(text: &'a [u8], mark: u8) -> Option<Self> {
        let (is_negative, text) = sign(text);
        let (mut decimal, rest) = Decimal::at_start(text, mark);
        if !decimal.has_digits() {
            let is = |word: &str| text.eq_ignore_ascii_case(word.as_bytes());
            let infinite = (is("inf") || is("infinity")).then_some(Self::Infinite { is_negative });
            return infinite.or(is("nan").then_some(Self::Nan));
        }
        decimal.is_negative = is_negative;
        if !rest.is_empty() {
            decimal.exponent = exponent(rest, b'e').filter(|(_, rest)| rest.is_empty())?.0;
        }
        Some(Self::Finite(decimal))
    }

    #[inline]
    pub fn write(self, key: &mut Vec<u8>) {
        match self {
            Self::Finite(decimal) => decimal.write(key),
            Self::Infinite { is_negative: true } => key.push(!INFINITY),
            Self::Infinite { is_negative: false } => key.push(INFINITY),
            Self::Nan => key.push(NOT_A_NUMBER),
        }
    }
}

impl<'a> Decimal<'a> {
    /// The digits that `text` starts with, any more after a decimal `mark`, and what is left.
    #[inline(always)]
    pub fn at_start(text: &'a [u8], mark: u8) -> (Self, &'a [u8]) {
        let (whole, rest) = digits(text);
        let (fraction, rest) = match rest {
            [first, after @ ..] if *first == mark => digits(after),
            _ => (&[][..], rest),
        };
        (Self { whole, fraction, ..Self::default() }, rest)
    }

    pub fn has_digits(&self) -> bool {
        !self.whole.is_empty() || !self.fraction.is_empty()
    }

    /// The power of ten just above it. Zero has none.
    pub fn magnitude(&self) -> Option<i64> {
        self.significant().map(|(magnitude, ..)| magnitude)
    }

    /// The magnitude, and the digits from the first to the last that is not 0, in two pieces.
    #[inline(always)]
    fn significant(&self) -> Option<(i64, &'a [u8], &'a [u8])> {
        let whole = without_leading_zeros(self.whole);
        let fraction = without_trailing_zeros(self.fraction);
        match (whole, fraction) {
            ([], []) => None,
            (_, []) => {
                Some((self.exponent + whole.len() as i64, without_trailing_zeros(whole), &[]))
            }
            ([], _) => {
                let digits = without_leading_zeros(fraction);
                Some((self.exponent - (fraction.len() - digits.len()) as i64, digits, &[]))
            }
            _ => Some((self.exponent + whole.len() as i64, whole, fraction)),
        }
    }

    #[inline(always)]
    pub fn write(&self, key: &mut Vec<u8>) {
        let Some((magnitude, first, second)) = self.significant() else { return key.push(ZERO) };
        let start = key.len();
        if USUAL.contains(&magnitude) {
            key.push(TINY + 1 + (magnitude - USUAL.start()) as u8);
        } else {
            key.push(if magnitude < 0 { TINY } else { HUGE });
            key.extend_from_slice(&magnitude.to_be_bytes());
        }
        let (pairs, odd) = first.as_chunks();
        key.extend(pairs.iter().map(|&[high, low]| two_digits(high, low)));
        let mut second = second;
        if let [high] = *odd {
            key.push(two_digits(high, second.split_off_first().copied().unwrap_or(b'0')));
        }
        for pair in second.chunks(2) {
            key.push(two_digits(pair[0], pair.get(1).copied().unwrap_or(b'0')));
        }
        *key.last_mut().expect("there is a digit") -= 1;
        if self.is_negative {
            invert(&mut key[start..]);
        }
    }
}

/// The byte of two digits that are not the last.
#[inline(always)]
fn two_digits(high: u8, low: u8) -> u8 {
    2 * (10 * (high - b'0') + (low - b'0')) + 1
}

/// The digits that `text` starts with, and what is left.
#[inline(always)]
pub fn digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// The exponent that `text` starts with, after this small `letter` or its capital, and what is left.
pub fn exponent(text: &[u8], letter: u8) -> Option<(i64, &[u8])> {
    let (_, text) = text.split_first().filter(|(first, _)| first.to_ascii_lowercase() == letter)?;
    let (is_negative, text) = sign(text);
    let (digits, rest) = digits(text);
    let largest = 10_u64.pow(EXPONENT_DIGITS) - 1;
    let add = |value: u64, digit: &u8| (10 * value + u64::from(digit - b'0')).min(largest);
    let value = digits.iter().fold(0, add) as i64;
    (!digits.is_empty()).then_some((if is_negative { -value } else { value }, rest))
}

/// Whether `text` starts with a minus, and what follows any sign.
#[inline(always)]
fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

#[inline(always)]
fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().position(|&digit| digit != b'0').unwrap_or(digits.len())..]
}

#[inline(always)]
fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> Vec<u8> {
        let mut key = Vec::new();
        Number::parse(text.as_bytes(), b'.').unwrap().write(&mut key);
        key
    }

    #[test]
    fn numbers_order_exactly_and_no_key_starts_another() {
        let ascending = "-inf -1e99 -1e60 -1e59 -100.5 -100 -9.99 -1e-41 -1e-42 0 1e-999 1e-42 1e-41 \
                         0.001 0.1 0.1000000000000000000001 1 1.01 1.1 9 10 10.5 99 100 101 \
                         9007199254740992 9007199254740993 1e59 1e60 1e61 1e400 inf nan";
        let keys: Vec<_> = ascending.split_whitespace().map(key).collect();
        for pair in keys.windows(2) {
            assert!(pair[0] < pair[1] && !pair[1].starts_with(&pair[0]), "{pair:?}");
            assert!(![0, u8::MAX].contains(&pair[0][0]));
        }
    }

    #[test]
    fn spellings_of_one_number_tie() {
        for group in ["0 -0 0.00 0e9", "120 +120. 1.2e2 0120.0 1200E-1", "-.05 -0.050 -5e-2"] {
            let keys: Vec<_> = group.split(' ').map(key).collect();
            assert!(keys.iter().all(|key| *key == keys[0]), "{group}");
        }
    }
}
