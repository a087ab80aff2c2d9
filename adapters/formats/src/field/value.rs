//! What a field holds, for showing it to a user.

use super::{Field, FieldType, binary, decimal, digits, number, padded};

/// One value, as it is stored: before any scale or offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Bytes(&'a [u8]),
    Unsigned(u128),
    Signed(i128),
    Float(f64),
    /// A count of the dtype's unit.
    Time(i64),
    /// A `numN`, without its blanks.
    Number(&'a str),
    /// Blanks, NaT, or the field's null value.
    Null,
    /// Bytes that are no value of the type.
    Invalid(&'a [u8]),
}

impl Field {
    /// The field's value in a record, or each value of an array in turn.
    pub(crate) fn values(self, record: &[u8]) -> impl Iterator<Item = Value<'_>> {
        record[self.range()].chunks(self.field_type.size()).map(move |bytes| self.value(bytes))
    }

    fn value(self, bytes: &[u8]) -> Value<'_> {
        let value = match self.field_type {
            _ if self.is_null(bytes) => Some(Value::Null),
            FieldType::Bytes(_) if self.coding.is_padded => Some(Value::Bytes(padded::text(bytes))),
            FieldType::Bytes(_) => Some(Value::Bytes(bytes)),
            FieldType::Unsigned(_, order) => Some(Value::Unsigned(binary::unsigned(bytes, order))),
            FieldType::Signed(_, order) => Some(Value::Signed(binary::signed(bytes, order))),
            FieldType::Float(_, order) => Some(Value::Float(binary::float(bytes, order))),
            FieldType::Time(order) => match binary::signed(bytes, order) as i64 {
                i64::MIN => Some(Value::Null),
                time => Some(Value::Time(time)),
            },
            FieldType::Bits(low, high) => {
                Some(Value::Unsigned((bytes[0] << (7 - high) >> (7 - high + low)).into()))
            }
            FieldType::Morton(order) => {
                bytes.first_chunk().map(|both| Value::Unsigned(binary::morton(*both, order).into()))
            }
            FieldType::Number(_) => number::limb(bytes, 0)
                .and_then(|_| str::from_utf8(digits::trim(bytes)).ok())
                .map(Value::Number),
            FieldType::Decimal(_) | FieldType::Packed(_) | FieldType::Zoned(_) => {
                decimal::read(self.field_type, bytes).map(Value::Signed)
            }
        };
        value.unwrap_or(Value::Invalid(bytes))
    }
}
