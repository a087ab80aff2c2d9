//! The exact total of binary integers or of decimals.

use crate::field::binary::{self, all_ones};
use crate::field::decimal::{self, Style};
use crate::field::{Field, FieldType};

#[derive(Clone, Copy, Default)]
pub struct IntegerTotal {
    /// With `low`, a 192-bit integer, which no number of records can overflow.
    high: i64,
    low: u128,
    /// How the total of decimals is to be written.
    pub style: Option<Style>,
}

impl IntegerTotal {
    /// Takes in the bytes of a field, and their style too if `is_kept`. `None` means that they hold
    /// no number.
    #[inline]
    pub fn add(&mut self, field_type: FieldType, bytes: &[u8], is_kept: bool) -> Option<()> {
        match field_type {
            FieldType::Unsigned(_, order) => self.add_wide(0, binary::unsigned(bytes, order)),
            FieldType::Signed(_, order) => self.add_signed(binary::signed(bytes, order)),
            _ => {
                self.add_signed(decimal::read(field_type, bytes)?);
                let new = Style::of(field_type, bytes);
                let old = self.style.unwrap_or(new);
                self.style = Some(if is_kept { new.or(old) } else { old.or(new) });
            }
        }
        Some(())
    }

    fn add_signed(&mut self, value: i128) {
        self.add_wide(-i64::from(value < 0), value.cast_unsigned());
    }

    fn add_wide(&mut self, high: i64, low: u128) {
        let (low, carry) = self.low.overflowing_add(low);
        self.low = low;
        self.high += high + i64::from(carry);
    }

    /// Whether the total is negative, and its magnitude if that fits 128 bits.
    fn value(&self) -> Option<(bool, u128)> {
        match (self.high, self.low) {
            (0, low) => Some((false, low)),
            (-1, low @ 1..) => Some((true, low.wrapping_neg())),
            _ => None,
        }
    }

    /// The total, for a message.
    pub fn figure(&self) -> Option<String> {
        let (is_negative, magnitude) = self.value()?;
        Some(format!("{}{magnitude}", if is_negative { "-" } else { "" }))
    }

    /// `None` means that the total does not fit, or would be read as the field's null value.
    #[inline]
    pub fn store(&self, field: &Field, bytes: &mut [u8]) -> Option<()> {
        let (is_negative, magnitude) = self.value()?;
        let (largest, order) = match field.field_type {
            FieldType::Unsigned(size, order) => (all_ones(size), order),
            FieldType::Signed(size, order) => (all_ones(size) / 2 + u128::from(is_negative), order),
            _ => return self.style?.write(is_negative, magnitude, bytes),
        };
        binary::store(self.low, order, bytes);
        let is_null = field.coding.null.is_some() && field.is_null(bytes);
        (magnitude <= largest && !is_null).then_some(())
    }
}
