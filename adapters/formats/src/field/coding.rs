//! How the bytes that a file stores relate to the values that they stand for.

use std::fmt;

use super::{FieldType, binary};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coding {
    /// The number that marks a missing value, as FITS's TNULL does.
    pub null: Option<NullValue>,
    /// Whether the scale is negative, so that the values order against the stored numbers.
    pub is_negated: bool,
    /// Whether a constant is added to each number, so that their sum is not that of the values.
    pub has_offset: bool,
    /// Whether a byte is a logical of FITS: `F` or `T`.
    pub is_logical: bool,
    /// Whether bytes are a [padded string](super::padded).
    pub is_padded: bool,
}

/// A stored number that stands for no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NullValue {
    Signed(i64),
    Unsigned(u64),
    /// The bits of an `f64`.
    Float(u64),
}

impl NullValue {
    /// The null of a float field of `size` bytes, which holds `value` only after rounding.
    pub fn float(value: f64, size: usize) -> Self {
        let rounded = if size == size_of::<f32>() { f64::from(value as f32) } else { value };
        Self::Float(rounded.to_bits())
    }

    /// The number, unless it is a float.
    pub fn integer(self) -> Option<i128> {
        match self {
            Self::Signed(null) => Some(null.into()),
            Self::Unsigned(null) => Some(null.into()),
            Self::Float(_) => None,
        }
    }

    /// Whether these bytes of a field hold it.
    #[inline]
    pub fn is_in(self, field_type: FieldType, bytes: &[u8]) -> bool {
        match (self, field_type) {
            (_, FieldType::Unsigned(_, order)) => self
                .integer()
                .is_some_and(|null| null.try_into() == Ok(binary::unsigned(bytes, order))),
            (_, FieldType::Signed(_, order)) => {
                self.integer() == Some(binary::signed(bytes, order))
            }
            (Self::Float(bits), FieldType::Float(_, order)) => {
                let null = f64::from_bits(bits);
                let value = binary::float(bytes, order);
                value == null || value.is_nan() && null.is_nan()
            }
            _ => false,
        }
    }
}

impl fmt::Display for NullValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Signed(null) => write!(f, "{null}"),
            Self::Unsigned(null) => write!(f, "{null}"),
            Self::Float(bits) => write!(f, "{:?}", f64::from_bits(bits)),
        }
    }
}
