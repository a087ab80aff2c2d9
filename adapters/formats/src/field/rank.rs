//! The ranks that have to be worked out: of decimals, of numbers as text, and of binary numbers
//! that have a null value.
//!
//! A rank is an unsigned number that orders as the value does, before the field's direction is
//! applied. It comes in 64-bit limbs, the most significant first, of which the key takes
//! [`Field::encoded_size`] bytes. A null has the lowest rank or the highest. So has a field that
//! holds no number, though validation keeps that from being sorted.

use std::cmp::Ordering;

use extsort_core::{Key, KeyEncoder};

use super::{Field, FieldType, NullValue, binary, decimal, digits, number};

impl Field {
    /// The bytes that one of its values takes in the encoded key.
    pub(super) fn encoded_size(&self) -> usize {
        match (self.field_type, self.field_type.digits()) {
            (FieldType::Number(size), _) => number::encoded_size(size),
            // Either sign, and a null at either end.
            (_, Some(digits)) => (2 * digits::POWERS_OF_TEN[digits]).ilog2() as usize / 8 + 1,
            (other, None) => other.size(),
        }
    }

    /// Whether its rank takes more than a load and a few operations on bits.
    pub(super) fn is_computed(&self) -> bool {
        self.coding.null.is_some() || self.field_type.is_written_in_digits()
    }
}

/// The rank of a number of up to 8 bytes, in as many bytes.
#[inline(always)]
pub fn rank<K: Key>(key: K) -> u64 {
    KeyEncoder::word(0, |out| key.encode(out)) >> (64 - 8 * K::SIZE)
}

/// Ranks the values of one field that [is computed](Field::is_computed).
#[derive(Clone, Copy, Debug)]
pub struct Ranker {
    field_type: FieldType,
    /// Added to an integer, it gives a rank that is not negative.
    bias: u128,
    /// The rank that a binary integer's null value would have as a number.
    null_as_number: Option<u128>,
    /// A float's null value, or else NaN, which equals no float.
    null_float: f64,
    /// The rank of a null: no bit set, or all.
    null: u128,
    /// The bits by which an integer's rank is shifted to the top of its two limbs.
    unused_bits: u32,
}

impl Ranker {
    pub fn new(field: &Field) -> Self {
        let field_type = field.field_type;
        let size = field.encoded_size().min(16);
        let bias = match (field_type, field_type.digits()) {
            (_, Some(digits)) => digits::POWERS_OF_TEN[digits],
            (FieldType::Signed(..), _) => 1 << (8 * size - 1),
            _ => 0,
        };
        let null_float = match field.coding.null {
            Some(NullValue::Float(bits)) => f64::from_bits(bits),
            _ => f64::NAN,
        };
        // A null value that the type cannot hold never occurs.
        let null_as_number = (field.coding.null)
            .and_then(|null| bias.checked_add_signed(null.integer()?))
            .filter(|&rank| rank <= binary::all_ones(size));
        let null = if field.ranks_nulls_low() { 0 } else { u128::MAX };
        let unused_bits = 128 - 8 * size as u32;
        Self { field_type, bias, null_as_number, null_float, null, unused_bits }
    }

    /// Limb `index` of the rank of the value that starts at `offset`.
    #[inline(always)]
    pub fn limb(&self, record: &[u8], offset: usize, index: usize) -> u64 {
        let bytes = &record[offset..][..self.field_type.size()];
        match self.field_type {
            FieldType::Number(_) => number::limb(bytes, index).unwrap_or(self.null as u64),
            _ if index == 0 => (self.integer(bytes) >> 64) as u64,
            _ => self.integer(bytes) as u64,
        }
    }

    /// Compares the ranks of two values, and reads them only if their bytes do not tell.
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let Some(place) = binary::first_unequal_byte(a, b) else { return Ordering::Equal };
        if let FieldType::Decimal(_) = self.field_type
            && let Some(order) = decimal::text::compare_aligned(a, b, place)
        {
            return order;
        }
        let FieldType::Number(size) = self.field_type else {
            return self.integer(a).cmp(&self.integer(b));
        };
        (0..number::encoded_size(size).div_ceil(8))
            .map(|index| self.limb(a, 0, index).cmp(&self.limb(b, 0, index)))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// Both limbs of the rank of a decimal or a binary number.
    #[inline(always)]
    fn integer(&self, bytes: &[u8]) -> u128 {
        let rank = match self.field_type {
            FieldType::Unsigned(_, order) => self.around_null(binary::unsigned(bytes, order)),
            FieldType::Signed(_, order) => {
                self.around_null(self.bias.wrapping_add_signed(binary::signed(bytes, order)))
            }
            FieldType::Float(size, order) => self.of_float(binary::float(bytes, order), size),
            other => decimal::read(other, bytes)
                .map_or(self.null, |value| self.bias.wrapping_add_signed(value)),
        };
        rank << self.unused_bits
    }

    /// The rank of a float of 4 or 8 bytes. No number has the lowest rank or the highest.
    #[inline(always)]
    fn of_float(&self, value: f64, size: usize) -> u128 {
        if value.is_nan() || value == self.null_float {
            self.null
        } else if size == size_of::<f32>() {
            rank(value as f32).into()
        } else {
            rank(value).into()
        }
    }

    /// Moves the null to its end. The numbers on that side of it move up to fill the gap.
    #[inline(always)]
    fn around_null(&self, rank: u128) -> u128 {
        match self.null_as_number {
            None => rank,
            Some(null) if rank == null => self.null,
            Some(null) if self.null == 0 => rank + u128::from(rank < null),
            Some(null) => rank - u128::from(rank > null),
        }
    }
}

#[cfg(test)]
mod tests {
    use extsort_core::Layout;

    use crate::field::{Coding, Field, FieldLayout, NullValue};

    #[test]
    fn a_null_value_goes_to_its_end_and_the_numbers_keep_their_order() {
        let sorted = |spec: &str, null: i64, is_negated: bool| {
            let null = Some(NullValue::Signed(null));
            let coding = Coding { null, is_negated, ..Coding::default() };
            let layout = FieldLayout::new(2, [Field { coding, ..spec.parse().unwrap() }]).unwrap();
            let mut numbers = [8, i16::MAX, 7, i16::MIN, 6];
            numbers.sort_by_key(|number| layout.key_word(&number.to_be_bytes(), 0));
            assert!(
                numbers.map(i16::to_be_bytes).is_sorted_by(|a, b| layout.compare(a, b).is_lt())
            );
            numbers
        };
        const MIN: i16 = i16::MIN;
        const MAX: i16 = i16::MAX;
        assert_eq!(sorted("0:i16be", 7, false), [MIN, 6, 8, MAX, 7]);
        assert_eq!(sorted("0:i16be:desc", 7, false), [7, MAX, 8, 6, MIN]);
        assert_eq!(sorted("0:i16be", 7, true), [MAX, 8, 6, MIN, 7]);
        assert_eq!(sorted("0:i16be:nulls-first", 7, false), [7, MIN, 6, 8, MAX]);
        assert_eq!(sorted("0:i16be:desc:nulls-first", 7, false), [7, MAX, 8, 6, MIN]);
        assert_eq!(sorted("0:i16be:nulls-last", MIN.into(), false), [6, 7, 8, MAX, MIN]);
        assert_eq!(sorted("0:i16be:nulls-last", 7, true), [MAX, 8, 6, MIN, 7]);
        assert_eq!(sorted("0:u16be:nulls-first", 7, false), [7, 6, 8, MAX, MIN]);
        assert_eq!(sorted("0:i16be:nulls-first", 65_543, false), [MIN, 6, 7, 8, MAX]);
    }
}
