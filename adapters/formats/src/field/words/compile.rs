//! Compiles key fields into the parts of each word.

use extsort_core::Result;

use super::part::{Load, Part};
use super::{KeyField, Stretch, TABLE_WORDS, Words};
use crate::field::rank::Ranker;
use crate::field::{ByteOrder, Field, FieldType};
use crate::limits::MAX_KEY_SIZE;

/// Up to this size, making the words of two keys costs less than a search for their first unequal
/// byte.
const CHEAP_KEY_SIZE: usize = 32;

/// The words at the end of a field whose loads may be held back by the end of the record.
const LAST_WORDS: usize = 2;

impl Words {
    /// Compiles fields that lie within the record.
    pub fn new(record_size: usize, key: &[Field]) -> Result<Self> {
        let mut fields = Vec::new();
        let mut key_size = 0usize;
        for &field in key {
            let start = key_size;
            key_size = start.saturating_add(field.encoded_size() * field.elements.unwrap_or(1));
            fields.push(KeyField { field, bytes: field.range(), encoded: start..key_size });
        }
        if key_size > MAX_KEY_SIZE {
            refuse!("the key has {key_size} bytes, and the limit is {MAX_KEY_SIZE}");
        }
        let mut words = Self {
            record_size,
            key_size,
            fields,
            rankers: key.iter().map(Ranker::new).collect(),
            table: Vec::new(),
            stretches: Vec::new(),
            is_cheap: key_size <= CHEAP_KEY_SIZE && !key.iter().any(Field::is_computed),
            has_padded_field: key.iter().any(|field| field.coding.is_padded),
        };
        for word in 0..key_size.div_ceil(8).min(TABLE_WORDS) {
            let parts = words.compile(word);
            words.table.push((parts[0], parts[1..].into()));
        }
        words.stretches = words.compile_stretches();
        Ok(words)
    }

    /// The words after the table. A long field is bytes, or an array whose elements divide a word,
    /// so that all but its first and last few words are one stretch.
    fn compile_stretches(&self) -> Vec<Stretch> {
        let mut stretches: Vec<Stretch> = Vec::new();
        let mut word = TABLE_WORDS;
        while 8 * word < self.key_size {
            let parts = self.compile(word);
            let continues = stretches.last().is_some_and(|last| {
                let shift = 8 * (word - last.first_word);
                last.parts.iter().map(|part| part.moved(shift)).eq(parts.iter().copied())
            });
            if !continues {
                stretches.push(Stretch { first_word: word, parts: parts.into() });
            }
            let KeyField { field, encoded, .. } = &self.fields[self.field_at(8 * word)];
            let size = field.field_type.size();
            let repeats = matches!(field.field_type, FieldType::Bytes(_))
                || 8 % size == 0 && field.encoded_size() == size;
            // Two words of one field are alike, so all are that the record's end does not affect.
            if continues && repeats && encoded.start <= 8 * (word - 1) {
                word = word.max((encoded.end / 8).saturating_sub(LAST_WORDS + 1));
            }
            word += 1;
        }
        stretches
    }

    fn compile(&self, word: usize) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        let mut position = 8 * word;
        while position < self.key_size.min(8 * word + 8) {
            let (part, size) = self.part(position);
            position += size;
            match parts.last_mut() {
                Some(last) if part == Part { mask: part.mask, flip: part.flip, ..*last } => {
                    last.mask |= part.mask;
                    last.flip |= part.flip;
                }
                _ => parts.push(part),
            }
        }
        parts
    }

    /// The part that supplies the encoded key from `position` on, and how many bytes it supplies.
    fn part(&self, position: usize) -> (Part, usize) {
        let index = self.field_at(position);
        let field = self.fields[index].field;
        let field_type = field.field_type;
        let encoded = field.encoded_size();
        let within_field = position - self.fields[index].encoded.start;
        // Where the value starts in the record, and the bytes of its encoding that came before.
        let start = field.offset + within_field / encoded * field_type.size();
        let done = within_field % encoded;
        let place = position % 8;
        // The widest load that stays within a record.
        let width = 1 << self.record_size.min(8).ilog2();
        let most = if field.is_computed() { 8 - done % 8 } else { width };
        let size = (encoded - done).min(8 - place).min(most);
        // These count bytes from the least significant end: of the word, and of the value.
        let target = 8 - place - size;
        let below = encoded - done - size;
        // Of the loads that cover `from..from + size`, the nearest to `ideal`.
        let window = |from: usize, ideal: usize| {
            ideal.clamp((from + size).saturating_sub(width), from.min(self.record_size - width))
        };
        // `source` counts bytes from the least significant end of what is loaded.
        let (load, offset, source) = match field_type {
            _ if field.is_computed() => {
                let load = Load::Computed { limb: (done / 8) as u8, field: index as u16 };
                (load, start, most - size)
            }
            _ if field.coding.is_padded => {
                (Load::Padded { field: index as u16 }, start + done, 8 - size)
            }
            FieldType::Float(2, order) => (Load::Float2(order), start, below),
            FieldType::Float(4, order) => (Load::Float4(order), start, below),
            FieldType::Float(_, order) => (Load::Float8(order), start, below),
            FieldType::Time(order) => (Load::Time(order), start, below),
            FieldType::Morton(order) => (Load::Morton(order), start, below),
            FieldType::Unsigned(2.., ByteOrder::Little)
            | FieldType::Signed(2.., ByteOrder::Little) => {
                let from = start + below;
                let offset = window(from, from.saturating_sub(target));
                let loads = [Load::Little1, Load::Little2, Load::Little4, Load::Little8];
                (loads[width.ilog2() as usize], offset, from - offset)
            }
            // Bytes that are in the order of their significance already.
            _ => {
                let from = start + done;
                let offset = window(from, (from + size + target).saturating_sub(width));
                let loads = [Load::Little1, Load::Big2, Load::Big4, Load::Big8];
                (loads[width.ilog2() as usize], offset, offset + width - from - size)
            }
        };
        let bits = match field_type {
            FieldType::Bits(low, high) => (2 << high) - (1 << low),
            _ => u64::MAX >> (64 - 8 * size),
        };
        let mask = bits << (8 * target);
        let has_sign =
            done == 0 && matches!(field_type, FieldType::Signed(..)) && !field.is_computed();
        let sign = u64::from(has_sign) << (63 - 8 * place);
        let part = Part {
            load,
            is_null_low: field.ranks_nulls_low(),
            offset,
            rotation: 8 * ((8 + target - source) % 8) as u32,
            mask,
            flip: if field.is_flipped() { sign ^ mask } else { sign },
        };
        (part, size)
    }
}
