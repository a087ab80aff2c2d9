//! Reads and writes decimal integers: as text, packed and zoned.

mod packed;
pub mod text;
mod zoned;

use super::FieldType;

/// The sign codes of packed and zoned decimals that are written. Those that are read run from A to
/// F, and B is negative too.
const PLUS: u8 = 0xC;
const MINUS: u8 = 0xD;
const NO_SIGN: u8 = 0xF;

/// Whether a sign code is negative, if it is a sign code.
fn is_minus(code: u8) -> Option<bool> {
    (code >= 0xA).then_some(matches!(code, 0xB | MINUS))
}

/// The number in a field of a decimal type, if it holds one.
#[inline(always)]
pub fn read(field_type: FieldType, bytes: &[u8]) -> Option<i128> {
    let (is_negative, magnitude) = match field_type {
        FieldType::Packed(_) => packed::read(bytes),
        FieldType::Zoned(_) => zoned::read(bytes),
        _ => text::read(bytes),
    }?;
    Some(if is_negative { -magnitude.cast_signed() } else { magnitude.cast_signed() })
}

/// How a decimal is written, apart from its value. A style and a value settle every byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Text(text::Style),
    Packed { is_signed: bool },
    Zoned(zoned::Style),
}

impl Style {
    /// The style of a field that holds a number.
    pub fn of(field_type: FieldType, bytes: &[u8]) -> Self {
        match field_type {
            FieldType::Packed(_) => Self::Packed { is_signed: packed::is_signed(bytes) },
            FieldType::Zoned(_) => Self::Zoned(zoned::Style::of(bytes)),
            _ => Self::Text(text::Style::of(bytes)),
        }
    }

    /// This style, with `other`'s way to write a minus if it shows none itself. Only zoned decimals
    /// need that: programs that read one of their ways misread the others.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Zoned(own), Self::Zoned(other)) => Self::Zoned(own.or(other)),
            _ => self,
        }
    }

    /// Fills `field` with a number. `None` means that it does not fit.
    pub fn write(self, is_negative: bool, magnitude: u128, field: &mut [u8]) -> Option<()> {
        match self {
            Self::Text(style) => style.write(is_negative, magnitude, field),
            Self::Zoned(style) => style.write(is_negative, magnitude, field),
            Self::Packed { .. } if is_negative => packed::write(MINUS, magnitude, field),
            Self::Packed { is_signed: true } => packed::write(PLUS, magnitude, field),
            Self::Packed { is_signed: false } => packed::write(NO_SIGN, magnitude, field),
        }
    }
}
