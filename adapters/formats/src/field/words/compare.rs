//! Compares the keys of two records.
//!
//! Equal bytes make equal words. So a long key, or one that has to be parsed, skips the bytes that
//! two records share, and makes only the words where they differ. Those may still be equal, as -0
//! and +0 are.

use std::cmp::Ordering;
use std::ops::Range;

use super::{KeyField, Words};
use crate::field::binary::first_unequal_byte;
use crate::field::{FieldType, padded};

/// The first word in which two keys differ, and their order.
type Difference = (usize, Ordering);

impl Words {
    #[inline]
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let order = match self.is_cheap {
            true => self.differ_in(0..self.table.len(), a, b).map(|(_, order)| order),
            false => self.compare_by_fields(a, b),
        };
        order.unwrap_or(Ordering::Equal)
    }

    pub fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        let difference = match self.is_cheap {
            true => self.differ_in(from..self.table.len(), a, b),
            false => (self.fields[self.field_at(8 * from)..].iter())
                .find_map(|field| self.differ_in_field(field, a, b, from)),
        };
        difference.map(|(word, _)| word)
    }

    fn compare_by_fields(&self, a: &[u8], b: &[u8]) -> Option<Ordering> {
        self.fields.iter().zip(&self.rankers).find_map(|(key_field, ranker)| {
            let KeyField { field, bytes, .. } = key_field;
            let x = &a[bytes.clone()];
            let y = &b[bytes.clone()];
            let order = match field.field_type {
                FieldType::Bytes(_) if field.coding.is_padded => {
                    padded::text(x).cmp(padded::text(y))
                }
                FieldType::Bytes(_) => x.cmp(y),
                _ if !field.is_computed() || field.elements.is_some() => {
                    return self.differ_in_field(key_field, a, b, 0).map(|(_, order)| order);
                }
                _ => ranker.compare(x, y),
            };
            order.is_ne().then_some(if field.is_flipped() { order.reverse() } else { order })
        })
    }

    /// Looks at the words, from `from` on, that unequal bytes of this field go into.
    fn differ_in_field(
        &self,
        KeyField { field, bytes, encoded }: &KeyField,
        a: &[u8],
        b: &[u8],
        from: usize,
    ) -> Option<Difference> {
        if field.coding.is_padded {
            let start = (8 * from).saturating_sub(encoded.start);
            let place = padded::first_difference(&a[bytes.clone()], &b[bytes.clone()], start)?;
            let word = (encoded.start + place) / 8;
            return self.differ_in(word..word + 1, a, b);
        }
        // The size of one value in the record, and in the key.
        let (size, encoded_size) = match field.field_type {
            FieldType::Bytes(_) => (1, 1),
            other if field.elements.is_none() => (other.size(), encoded.len()),
            other => (other.size(), field.encoded_size()),
        };
        let mut position = encoded.start.max(8 * from);
        while position < encoded.end {
            let skipped = match position - encoded.start {
                0 => 0,
                done => done / encoded_size,
            };
            let rest = bytes.start + skipped * size..bytes.end;
            let value = skipped + first_unequal_byte(&a[rest.clone()], &b[rest])? / size;
            let start = encoded.start + value * encoded_size;
            let words = start.max(position) / 8..(start + encoded_size).div_ceil(8);
            position = 8 * words.end;
            if let Some(difference) = self.differ_in(words, a, b) {
                return Some(difference);
            }
        }
        None
    }

    #[inline(always)]
    fn differ_in(&self, words: Range<usize>, a: &[u8], b: &[u8]) -> Option<Difference> {
        words
            .map(|word| (word, self.of_one(a, word).cmp(&self.of_one(b, word))))
            .find(|(_, order)| order.is_ne())
    }
}
