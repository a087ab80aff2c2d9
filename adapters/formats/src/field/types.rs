//! The types that a field can have, and their names.

use std::fmt;
use std::str::FromStr;

use extsort_core::{Error, Result};

use super::number;
use crate::limits::{MAX_DIGITS, MAX_RECORD_SIZE};

const CHOICES: &str = "bytesN, u8, i8, u16, i16, u24, i24, u32, i32 and so on to u128, i128, f16, \
                       f32, f64, time64, morton64 (from 16 bits up with le or be, as in u32be), \
                       bits0-2 and the like, numN, decN, packedN, zonedN";

/// The widest binary integer, in bytes.
const MAX_INTEGER_SIZE: usize = 16;

/// Which end of a binary number comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The least significant byte is first.
    Little,
    /// The most significant byte is first.
    Big,
}

/// How the bytes of a field are read. Every size counts bytes.
///
/// It parses from its name in any letter case, and displays as it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldType {
    /// `bytesN`: unsigned bytes, the first one most significant.
    Bytes(usize),
    /// `u8` to `u128be`: an unsigned integer of 1 to 16 bytes.
    Unsigned(usize, ByteOrder),
    /// `i8` to `i128be`: a two's complement integer of 1 to 16 bytes.
    Signed(usize, ByteOrder),
    /// `f16le` to `f64be`: an IEEE 754 float of 2, 4 or 8 bytes. Both zeros are equal, and all
    /// NaNs are equal and last.
    Float(usize, ByteOrder),
    /// `time64le`, `time64be`: NumPy's `datetime64` or `timedelta64`, with NaT last.
    Time(ByteOrder),
    /// `decN`: an integer as ASCII text, with blanks around it and a sign before or after it.
    Decimal(usize),
    /// `packedN`: a packed decimal (COBOL's `COMP-3`): two digits a byte, then a sign.
    Packed(usize),
    /// `zonedN`: a zoned decimal (COBOL's `DISPLAY`) in EBCDIC or ASCII: a digit a byte. A sign is
    /// at either end, in a digit's byte or in one of its own.
    Zoned(usize),
    /// `numN`: a number as ASCII text, which may have a point and an exponent. It is ordered
    /// exactly, whatever its number of digits.
    Number(usize),
    /// `bits0-2`: the unsigned integer in one byte's bits from the first number to the second.
    /// Bit 0 is the least significant.
    Bits(u8, u8),
    /// `morton64le`, `morton64be`: two `i32`, x and then y, in the order of the Z curve. That is of
    /// their bits in turn, with x in the low bit, after their sign bits are flipped.
    Morton(ByteOrder),
}

impl FieldType {
    /// The bytes that a field of this type takes in a record.
    pub fn size(self) -> usize {
        match self {
            Self::Unsigned(size, _) | Self::Signed(size, _) | Self::Float(size, _) => size,
            Self::Bytes(size) | Self::Decimal(size) | Self::Packed(size) | Self::Zoned(size) => {
                size
            }
            Self::Number(size) => size,
            Self::Time(_) | Self::Morton(_) => 8,
            Self::Bits(..) => 1,
        }
    }

    /// The most digits that a decimal type holds.
    pub(crate) fn digits(self) -> Option<usize> {
        match self {
            Self::Decimal(size) | Self::Zoned(size) => Some(size.min(MAX_DIGITS)),
            Self::Packed(size) => Some((2 * size - 1).min(MAX_DIGITS)),
            _ => None,
        }
    }

    /// Whether it is a decimal or a number as text, which not all bytes are.
    pub(crate) fn is_written_in_digits(self) -> bool {
        matches!(self, Self::Decimal(_) | Self::Packed(_) | Self::Zoned(_) | Self::Number(_))
    }

    pub(super) fn can_be_summed(self) -> bool {
        self.is_written_in_digits()
            || matches!(self, Self::Unsigned(..) | Self::Signed(..) | Self::Float(..))
    }

    /// Refuses a size that the type does not come in.
    pub(crate) fn check(self) -> Result<Self> {
        let size = self.size();
        let up_to = |most: usize| ((1..=most).contains(&size), format!("1 to {most}"));
        let (valid, sizes) = match self {
            Self::Bytes(_) => up_to(MAX_RECORD_SIZE),
            Self::Decimal(_) => up_to(MAX_DIGITS),
            // Each has room for the most digits and a sign.
            Self::Zoned(_) => up_to(MAX_DIGITS + 1),
            Self::Packed(_) => up_to((MAX_DIGITS + 1).div_ceil(2)),
            Self::Number(_) => up_to(number::MAX_SIZE),
            Self::Bits(low, high) if low > high || high > 7 => {
                refuse!("{self} is not a type: a byte's bits are 0 to 7, and the lower comes first")
            }
            Self::Float(..) => (matches!(size, 2 | 4 | 8), "2, 4 or 8".into()),
            _ => up_to(MAX_INTEGER_SIZE),
        };
        if !valid {
            refuse!("{self} is not a type: one of its kind has {sizes} bytes");
        }
        Ok(self)
    }
}

impl FromStr for FieldType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        let rest = name.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let suffix = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let kind = &name[..name.len() - rest.len()];
        let number = &rest[..rest.len() - suffix.len()];
        if kind == "bits"
            && let Some((low, high)) = rest.split_once('-')
            && let (Ok(low), Ok(high)) = (low.parse(), high.parse())
        {
            return Self::Bits(low, high).check();
        }
        let order = if suffix == "be" { ByteOrder::Big } else { ByteOrder::Little };
        match (kind, number.parse(), suffix) {
            ("bytes", Ok(size), "") => Self::Bytes(size),
            ("dec", Ok(size), "") => Self::Decimal(size),
            ("packed", Ok(size), "") => Self::Packed(size),
            ("zoned", Ok(size), "") => Self::Zoned(size),
            ("num", Ok(size), "") => Self::Number(size),
            ("u", Ok(8), "" | "le" | "be") => Self::Unsigned(1, ByteOrder::Little),
            ("i", Ok(8), "" | "le" | "be") => Self::Signed(1, ByteOrder::Little),
            ("u", Ok(n), "" | "le" | "be") if n % 8 == 0 => Self::Unsigned(n / 8, order),
            ("i", Ok(n), "" | "le" | "be") if n % 8 == 0 => Self::Signed(n / 8, order),
            ("f", Ok(n @ (16 | 32 | 64)), "" | "le" | "be") => Self::Float(n / 8, order),
            ("time", Ok(64), "" | "le" | "be") => Self::Time(order),
            ("morton", Ok(64), "" | "le" | "be") => Self::Morton(order),
            _ => refuse!("{text:?} is not a type; the types are {CHOICES}, where N counts bytes"),
        }
        .check()
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, order) = match *self {
            Self::Bytes(size) => return write!(f, "bytes{size}"),
            Self::Decimal(size) => return write!(f, "dec{size}"),
            Self::Packed(size) => return write!(f, "packed{size}"),
            Self::Zoned(size) => return write!(f, "zoned{size}"),
            Self::Number(size) => return write!(f, "num{size}"),
            Self::Bits(low, high) => return write!(f, "bits{low}-{high}"),
            Self::Morton(order) => ("morton", order),
            Self::Unsigned(_, order) => ("u", order),
            Self::Signed(_, order) => ("i", order),
            Self::Float(_, order) => ("f", order),
            Self::Time(order) => ("time", order),
        };
        let suffix = match order {
            _ if self.size() == 1 => "",
            ByteOrder::Little => "le",
            ByteOrder::Big => "be",
        };
        write!(f, "{kind}{}{suffix}", self.size().saturating_mul(8))
    }
}
