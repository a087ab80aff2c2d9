//! Finds the fields that hold no number, and says why.

use super::{Field, FieldType, decimal, digits, number};
use crate::limits::MAX_DIGITS;

/// What a field is read for. A key may hold a null if it says where nulls go; a sum never may.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Key,
    Sum,
}

/// A field that not all bytes are right for.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    field: Field,
    purpose: Purpose,
}

impl Check {
    /// `None` if any bytes will do.
    pub fn new(field: Field, purpose: Purpose) -> Option<Self> {
        let has_null_value = purpose == Purpose::Sum && field.coding.null.is_some();
        (field.field_type.is_written_in_digits() || has_null_value)
            .then_some(Self { field, purpose })
    }

    /// The index of the first record that fails.
    pub fn first_failure(&self, records: &[u8], record_size: usize) -> Option<usize> {
        let range = self.field.range();
        for (index, record) in records.chunks_exact(record_size).enumerate() {
            if !self.accepts(&record[range.clone()]) {
                return Some(index);
            }
        }
        None
    }

    /// Whether the field may hold these bytes.
    #[inline(always)]
    pub fn accepts(&self, bytes: &[u8]) -> bool {
        let is_number = match self.field.field_type {
            FieldType::Number(_) => number::is_finite(bytes),
            FieldType::Unsigned(..) | FieldType::Signed(..) | FieldType::Float(..) => {
                !self.field.is_null(bytes)
            }
            other if other.digits().is_some() => decimal::read(other, bytes).is_some(),
            _ => true,
        };
        is_number || self.accepts_without_number(bytes)
    }

    #[inline(never)]
    fn accepts_without_number(&self, bytes: &[u8]) -> bool {
        self.purpose == Purpose::Key
            && (self.field.nulls.is_some() && self.field.is_null(bytes) || self.is_infinity(bytes))
    }

    fn is_infinity(&self, bytes: &[u8]) -> bool {
        matches!(self.field.field_type, FieldType::Number(_))
            && number::read_infinity(bytes).is_some()
    }

    pub fn field(&self) -> Field {
        self.field
    }

    /// What is wrong with bytes that are not accepted, and what to do.
    #[cold]
    pub fn complaint(&self, bytes: &[u8]) -> String {
        let field = Field { descending: false, nulls: None, ..self.field };
        let held = match field.field_type {
            FieldType::Decimal(_) | FieldType::Number(_) => {
                format!("\"{}\"", bytes.escape_ascii())
            }
            _ => format!("hex {bytes:02X?}"),
        };
        let is_null = field.is_null(bytes);
        let state = match field.coding.null {
            Some(null) if is_null => format!("holds its null value, {null}"),
            _ if digits::is_blank(bytes) => "is blank".into(),
            _ => format!("holds {held}"),
        };
        let wanted = match field.field_type {
            FieldType::Decimal(_) => "an integer",
            FieldType::Packed(_) => "a packed decimal",
            FieldType::Zoned(_) => "a zoned decimal",
            _ => "a number",
        };
        let advice = match field.field_type {
            _ if is_null && self.purpose == Purpose::Key => {
                "to sort such records, add :nulls-first or :nulls-last to the key".into()
            }
            _ if is_null || self.is_infinity(bytes) => {
                "a summed field needs a finite number in every record".into()
            }
            FieldType::Decimal(size) if number::is_finite(bytes) => {
                format!("for a point or an exponent, use the type num{size}")
            }
            FieldType::Number(_) if bytes.contains(&b',') => {
                "a number has no commas, and a point before its fraction".into()
            }
            FieldType::Number(_) if bytes.iter().any(|byte| b"EeDd".contains(byte)) => format!(
                "check the field's offset (from 0) and size, and that no exponent is beyond {}",
                number::MAX_EXPONENT
            ),
            FieldType::Packed(size) if 2 * size > MAX_DIGITS && bytes[0] >> 4 != 0 => {
                format!("a decimal has at most {MAX_DIGITS} digits, so its first half byte is 0")
            }
            FieldType::Zoned(size) if size > MAX_DIGITS => {
                format!("this size is for {MAX_DIGITS} digits and a separate sign")
            }
            _ => "check the data, and the field's offset (from 0) and size".into(),
        };
        format!("the field {field} {state}, not {wanted}; {advice}")
    }
}

impl Field {
    /// Whether these bytes are the field's null value, or a blank or `nan` in place of digits.
    pub(super) fn is_null(&self, bytes: &[u8]) -> bool {
        match self.field_type {
            FieldType::Number(_) => digits::is_blank(bytes) || number::is_nan(bytes),
            other if other.is_written_in_digits() => digits::is_blank(bytes),
            other => self.coding.null.is_some_and(|null| null.is_in(other, bytes)),
        }
    }
}
