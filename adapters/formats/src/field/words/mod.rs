//! The 64-bit words of a key that is made of fields.
//!
//! A word is the XOR of at most eight parts. A part loads some bytes of the record, ranks them as
//! an unsigned number, rotates that into place and masks it. One more XOR flips sign bits and
//! descending fields. Neighbouring fields that one load can serve share a part.

mod compare;
mod compile;
mod part;

use std::ops::Range;

use part::{Many, One, Part};

use super::Field;
use super::rank::Ranker;

/// The words that are found by their number alone. Later words, which only long ties reach, are
/// found by a search of stretches, so a key of any length takes little memory.
const TABLE_WORDS: usize = 64;

#[derive(Clone, Debug)]
pub struct Words {
    record_size: usize,
    key_size: usize,
    fields: Vec<KeyField>,
    /// One for each field.
    rankers: Vec<Ranker>,
    /// The first part of each word, and its others.
    table: Vec<(Part, Box<[Part]>)>,
    stretches: Vec<Stretch>,
    /// Whether the quickest way to compare two keys is to make their words.
    is_cheap: bool,
    has_padded_field: bool,
}

#[derive(Clone, Debug)]
struct KeyField {
    field: Field,
    /// Its bytes in a record.
    bytes: Range<usize>,
    /// Its bytes in the encoded key.
    encoded: Range<usize>,
}

/// Consecutive words, each made as the one before it is, from the next eight bytes of the record.
#[derive(Clone, Debug)]
struct Stretch {
    first_word: usize,
    /// Those of the first word.
    parts: Box<[Part]>,
}

impl Words {
    pub fn record_size(&self) -> usize {
        self.record_size
    }

    pub fn key_size(&self) -> usize {
        self.key_size
    }

    pub fn has_parsed_field(&self) -> bool {
        self.fields.iter().any(|key| key.field.field_type.is_written_in_digits())
    }

    #[inline]
    pub fn of_one(&self, record: &[u8], word: usize) -> u64 {
        match self.table.get(word) {
            Some((part, others)) if others.is_empty() => part.run(self, One(record)),
            _ => self.of_one_in_parts(record, word),
        }
    }

    #[inline(never)]
    fn of_one_in_parts(&self, record: &[u8], word: usize) -> u64 {
        if self.has_padded_field {
            return self.of_one_in_place(record, word);
        }
        let (first, others, shift) = self.parts(word);
        let record = &record[shift..];
        let mut value = first.run(self, One(record));
        for part in others {
            value ^= part.run(self, One(record));
        }
        value
    }

    /// Moves the parts and not the record, since a padded string is read from its start.
    #[inline(never)]
    fn of_one_in_place(&self, record: &[u8], word: usize) -> u64 {
        let (first, others, shift) = self.parts(word);
        let parts = [first].into_iter().chain(others);
        parts.fold(0, |value, part| value ^ part.moved(shift).run(self, One(record)))
    }

    pub fn of_many(&self, records: &[u8], word: usize, out: &mut [u64]) {
        let (first, others, shift) = self.parts(word);
        for (index, part) in [first].into_iter().chain(others).enumerate() {
            let many = Many { records, record_size: self.record_size, out, first: index == 0 };
            part.moved(shift).run(self, many);
        }
    }

    /// A word's first part, its others, and the bytes to add to their offsets.
    #[inline(always)]
    fn parts(&self, word: usize) -> (&Part, &[Part], usize) {
        if let Some((first, others)) = self.table.get(word) {
            return (first, others, 0);
        }
        let stretch = &self.stretches[self.stretches.partition_point(|s| s.first_word <= word) - 1];
        (&stretch.parts[0], &stretch.parts[1..], 8 * (word - stretch.first_word))
    }

    /// The number of the field that has this byte of the encoded key.
    fn field_at(&self, position: usize) -> usize {
        self.fields.partition_point(|field| field.encoded.end <= position)
    }
}
