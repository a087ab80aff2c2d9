//! The layout that is put together at run time.

use std::cmp::Ordering;

use extsort_core::{Layout, Result};

use super::check::{Check, Purpose};
use super::words::Words;
use super::{ByteOrder, Field, FieldType};
use crate::limits::{MAX_FIELDS, MAX_RECORD_SIZE};

/// A [`Layout`] made at run time from a record size and key fields.
///
/// The key is compiled once, so it sorts about as fast as a derived type. A key with decimal
/// or `numN` fields costs one more pass over the input, which refuses a field that holds no number.
///
/// ```
/// # use extsort_core::Layout;
/// # use extsort_formats::{Field, FieldLayout, FieldType};
/// let symbol = Field::new(0, FieldType::Bytes(4));
/// let layout = FieldLayout::new(8, [symbol, "4:dec4:desc".parse()?])?;
/// assert!(layout.compare(b"ACME 100", b"ACME  99").is_lt());
/// # Ok::<(), extsort_core::Error>(())
/// ```
///
/// With the feature `serde` it deserializes from a layout file of raw records with no header.
#[derive(Clone, Debug)]
pub struct FieldLayout {
    words: Words,
    /// The fields that must hold a number.
    checks: Vec<Check>,
    /// The same key with nulls at the other end, if it says where nulls go.
    for_reverse: Option<Box<Self>>,
    /// See [`Layout::integer_mask`].
    integer_mask: Option<u64>,
}

impl FieldLayout {
    /// Orders records of `record_size` bytes by these fields, the first one most significant.
    /// Fields may overlap, and need no alignment.
    pub fn new(record_size: usize, key: impl IntoIterator<Item = Field>) -> Result<Self> {
        Self::check_record_size(record_size)?;
        let key: Vec<_> = key.into_iter().take(MAX_FIELDS + 1).collect();
        if !(1..=MAX_FIELDS).contains(&key.len()) {
            refuse!("a key needs at least one field, and has at most {MAX_FIELDS}");
        }
        for field in &key {
            field.check()?;
            if field.range().end > record_size {
                refuse!(
                    "the field {field} ends after the {record_size}-byte record; offsets start at 0"
                );
            }
        }
        let mut layout = Self::compile(record_size, &key)?;
        if key.iter().any(|field| field.nulls.is_some()) {
            let other_ends: Vec<_> = key.into_iter().map(Field::for_reverse).collect();
            layout.for_reverse = Some(Box::new(Self::compile(record_size, &other_ends)?));
        }
        Ok(layout)
    }

    fn compile(record_size: usize, key: &[Field]) -> Result<Self> {
        let checks = key.iter().filter_map(|&field| Check::new(field, Purpose::Key)).collect();
        let words = Words::new(record_size, key)?;
        Ok(Self { words, checks, for_reverse: None, integer_mask: integer_mask(record_size, key) })
    }

    pub(crate) fn check_record_size(size: usize) -> Result<()> {
        if !(1..=MAX_RECORD_SIZE).contains(&size) {
            refuse!("a record has 1 to {MAX_RECORD_SIZE} bytes, not {size}");
        }
        Ok(())
    }

    /// Also refuses records that hold nothing to add up in this summed field.
    pub(crate) fn validating(mut self, summed: Field) -> Self {
        self.checks.extend(Check::new(summed, Purpose::Sum));
        self
    }

    /// The index of the first record with a field that holds no number, and what it holds.
    pub(crate) fn find_non_number(&self, records: &[u8]) -> Option<(u64, String)> {
        let size = self.record_size();
        let failures = (self.checks.iter())
            .filter_map(|check| Some((check.first_failure(records, size)?, check)));
        let (index, check) = failures.min_by_key(|(index, _)| *index)?;
        let bytes = &records[index * size..][check.field().range()];
        Some((index as u64, check.complaint(bytes)))
    }
}

/// `Some` if the key is one plain integer, which fills the record and is in this machine's order.
fn integer_mask(record_size: usize, key: &[Field]) -> Option<u64> {
    let (&[field], 1..=8) = (key, record_size) else { return None };
    let order = if cfg!(target_endian = "little") { ByteOrder::Little } else { ByteOrder::Big };
    let unsigned = Field::new(0, FieldType::Unsigned(record_size, order));
    let signed = Field::new(0, FieldType::Signed(record_size, order));
    let sign_bit = 1 << (8 * record_size - 1);
    let masks = [
        (unsigned, 0),
        (unsigned.descending(), !0),
        (signed, sign_bit),
        (signed.descending(), !sign_bit),
    ];
    masks.into_iter().find(|&(integer, _)| integer == field).map(|(_, mask)| mask)
}

impl Layout for FieldLayout {
    fn record_size(&self) -> usize {
        self.words.record_size()
    }
    fn key_size(&self) -> usize {
        self.words.key_size()
    }
    #[inline]
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        self.words.of_one(record, word)
    }
    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        self.words.of_many(records, word, out);
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.words.compare(a, b)
    }
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        self.words.first_difference(a, b, from)
    }
    fn for_reverse(&self) -> Option<&dyn Layout> {
        self.for_reverse.as_deref().map(|layout| layout as _)
    }
    fn integer_mask(&self) -> Option<u64> {
        self.integer_mask
    }
    fn has_costly_words(&self) -> bool {
        self.words.has_parsed_field()
    }
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        match self.find_non_number(records) {
            Some((index, cause)) => Err(format!("record {}: {cause}", first + index + 1)),
            None => Ok(()),
        }
    }
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn only_an_integer_that_fills_its_record_has_a_mask() {
        let mask = |size, field: &str| {
            FieldLayout::new(size, [field.parse().unwrap()]).unwrap().integer_mask()
        };
        assert_eq!(mask(8, "0:u64"), Some(0));
        assert_eq!(mask(8, "0:i64:desc"), Some(u64::MAX >> 1));
        assert_eq!(mask(4, "0:i32"), Some(1 << 31));
        for other in ["0:u32", "0:u64be", "0:f64", "0:time64", "0:bytes8"] {
            assert_eq!(mask(8, other), None, "{other}");
        }
    }
}
