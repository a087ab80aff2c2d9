//! The layout that is put together at run time.

use std::cmp::Ordering;

use extsort_core::{Layout, Result};

use super::words::Words;
use super::{Field, FieldType, decimal};
use crate::limits::{MAX_FIELDS, MAX_KEY_SIZE, MAX_RECORD_SIZE};

/// A [`Layout`] made at run time from a record size and key fields.
///
/// The key is compiled once, so it sorts about as fast as a derived type. A key with decimal
/// fields costs one more pass over the input, which refuses a field that holds no number.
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
    decimals: Vec<Field>,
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
            field.field_type.check()?;
            if field.range().end > record_size {
                refuse!(
                    "the field {field} ends after the {record_size}-byte record; offsets start at 0"
                );
            }
        }
        let words = Words::new(record_size, &key);
        if words.key_size() > MAX_KEY_SIZE {
            refuse!("the key has {} bytes, and the limit is {MAX_KEY_SIZE}", words.key_size());
        }
        Ok(key.into_iter().fold(Self { words, decimals: Vec::new() }, Self::validating))
    }

    pub(crate) fn check_record_size(size: usize) -> Result<()> {
        if !(1..=MAX_RECORD_SIZE).contains(&size) {
            refuse!("a record has 1 to {MAX_RECORD_SIZE} bytes, not {size}");
        }
        Ok(())
    }

    /// Validates this field too, if it is a decimal.
    pub(crate) fn validating(mut self, field: Field) -> Self {
        if field.field_type.digits().is_some() {
            self.decimals.push(Field { descending: false, ..field });
        }
        self
    }

    /// The index of the first record with a decimal that holds no number, and what it holds.
    pub(crate) fn find_non_number(&self, records: &[u8]) -> Option<(u64, String)> {
        if self.decimals.is_empty() {
            return None;
        }
        (0..).zip(records.chunks_exact(self.record_size())).find_map(|(index, record)| {
            let unreadable = |f: &&Field| decimal::read(f.field_type, &record[f.range()]).is_none();
            let field = self.decimals.iter().find(unreadable)?;
            let bytes = &record[field.range()];
            let (held, wanted) = match field.field_type {
                FieldType::Decimal(_) => (format!("\"{}\"", bytes.escape_ascii()), "an integer"),
                FieldType::Packed(_) => (format!("hex {bytes:02X?}"), "a packed decimal"),
                _ => (format!("hex {bytes:02X?}"), "a zoned decimal"),
            };
            let advice = "check the data, and the field's offset (from 0) and size";
            Some((index, format!("the field {field} holds {held}, not {wanted}; {advice}")))
        })
    }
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
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        match self.find_non_number(records) {
            Some((index, cause)) => Err(format!("record {}: {cause}", first + index + 1)),
            None => Ok(()),
        }
    }
}
