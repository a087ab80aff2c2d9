//! The layout that is put together at run time.

use std::cmp::Ordering;

use extsort_core::{Layout, Result};

use super::Field;
use super::check::{Check, Purpose};
use super::words::Words;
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
        Ok(Self { words: Words::new(record_size, key)?, checks, for_reverse: None })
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
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        match self.find_non_number(records) {
            Some((index, cause)) => Err(format!("record {}: {cause}", first + index + 1)),
            None => Ok(()),
        }
    }
}
