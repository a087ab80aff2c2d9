//! The key of a line of any length, as bytes whose order is the key's.

use std::ops::Range;

use extsort_core::Result;
use memchr::memchr;

use super::check::{Check, Purpose};
use super::rank::Ranker;
use super::{ByteOrder, Field, FieldType, number};
use crate::limits::MAX_FIELDS;

/// What a zero byte of a text field becomes, and what ends the field. The end is the smaller, so a
/// text goes before any that it is the start of, whatever fields follow.
const ESCAPED_ZERO: [u8; 2] = [0, 0xFF];
const END_OF_TEXT: [u8; 2] = [0, 0];

/// The bytes in the longest UTF-8 character.
const MAX_UTF8_SIZE: usize = 4;

/// Encodes the key fields of lines that may be shorter than the fields need.
///
/// A text field has the bytes that are there, and a number has blanks for those that are not.
/// Encoded keys compare as byte strings, so one that is the start of another goes first.
#[derive(Clone, Debug)]
pub struct LineKey {
    fields: Vec<LineField>,
    counts_chars: bool,
}

#[derive(Clone, Debug)]
struct LineField {
    field: Field,
    encoding: Encoding,
}

#[derive(Clone, Debug)]
enum Encoding {
    /// The bytes as they are, which only the last field can be, and only if it ascends.
    Plain,
    /// The bytes with their zeros escaped, and then an end.
    Ended,
    Number {
        check: Check,
        ranker: Ranker,
        size: usize,
    },
}

impl LineKey {
    /// A key of these fields, or of the whole line if there are none. With `counts_chars`, their
    /// offsets and sizes count UTF-8 characters.
    pub fn new(key: &[Field], counts_chars: bool) -> Result<Self> {
        if key.len() > MAX_FIELDS {
            refuse!("a key has at most {MAX_FIELDS} fields");
        }
        let mut fields = Vec::new();
        for (number, &field) in (1..).zip(key) {
            field.check()?;
            fields.push(LineField { field, encoding: Encoding::of(field, number == key.len())? });
        }
        Ok(Self { fields, counts_chars })
    }

    /// The key for a sort that reverses the order of the encoded keys: nulls keep their end.
    #[must_use]
    pub fn for_reverse(mut self) -> Self {
        for LineField { field, encoding } in &mut self.fields {
            if let Encoding::Number { ranker, .. } = encoding {
                *ranker = Ranker::new(&field.for_reverse());
            }
        }
        self
    }

    /// The most bytes that the fields are encoded in, whatever the line.
    pub(crate) fn largest_size(&self) -> usize {
        let per_character = if self.counts_chars { MAX_UTF8_SIZE } else { ESCAPED_ZERO.len() };
        let size = |LineField { field, encoding }: &LineField| match encoding {
            Encoding::Number { size, .. } => *size,
            _ => field.size().saturating_mul(per_character).saturating_add(END_OF_TEXT.len()),
        };
        self.fields.iter().map(size).fold(0, usize::saturating_add)
    }

    /// Appends the key of `line`, which comes without its line end. An error names the field and
    /// the cause, and leaves `out` as it was.
    pub fn append(&self, line: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        if self.fields.is_empty() {
            out.extend_from_slice(line);
            return Ok(());
        }
        let counts_chars = self.counts_chars && !line.is_ascii();
        let start = out.len();
        let appended = self
            .fields
            .iter()
            .try_for_each(|field| field.append(field.field.in_line(line, counts_chars)?, out));
        appended.inspect_err(|_| out.truncate(start))
    }
}

impl Encoding {
    fn of(field: Field, is_last: bool) -> Result<Self> {
        if let Some(check) = Check::new(field, Purpose::Key) {
            let ranker = Ranker::new(&field);
            return Ok(Self::Number { check, ranker, size: field.encoded_size() });
        }
        match field.field_type {
            // These integers order as their bytes do.
            FieldType::Bytes(_)
            | FieldType::Unsigned(1, _)
            | FieldType::Unsigned(_, ByteOrder::Big) => {
                Ok(if is_last && !field.is_flipped() { Self::Plain } else { Self::Ended })
            }
            other => refuse!(
                "the field {field} is binary, and lines are text; for a number as text, use a \
                 type such as num{}",
                other.size()
            ),
        }
    }
}

impl Field {
    /// As much of the field as `line` has.
    #[inline]
    pub(crate) fn in_line<'a>(
        &self,
        line: &'a [u8],
        counts_chars: bool,
    ) -> Result<&'a [u8], String> {
        if counts_chars {
            return self.characters(line);
        }
        let Range { start, end } = self.range();
        Ok(&line[start.min(line.len())..end.min(line.len())])
    }

    /// The field's part of a line, by characters. Only the line up to its end must be UTF-8.
    fn characters<'a>(&self, line: &'a [u8]) -> Result<&'a [u8], String> {
        let text = line.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let after = |start: usize, count: usize| {
            let mut rest = text[start..].chars();
            let is_whole = count == 0 || rest.nth(count - 1).is_some();
            (text.len() - rest.as_str().len(), is_whole)
        };
        let (start, _) = after(0, self.offset);
        let (end, is_whole) = after(start, self.size());
        if !is_whole && text.len() < line.len() {
            return Err(format!(
                "cannot count characters up to the end of the field {self}: byte {} of the line is \
                 not UTF-8; convert the file, or count bytes",
                text.len() + 1
            ));
        }
        Ok(&line[start..end])
    }
}

impl LineField {
    #[inline]
    fn append(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let start = out.len();
        match &self.encoding {
            Encoding::Plain => out.extend_from_slice(bytes),
            Encoding::Ended => {
                let mut rest = bytes;
                while let Some(zero) = memchr(0, rest) {
                    out.extend_from_slice(&rest[..zero]);
                    out.extend(ESCAPED_ZERO);
                    rest = &rest[zero + 1..];
                }
                out.extend_from_slice(rest);
                out.extend(END_OF_TEXT);
            }
            Encoding::Number { check, ranker, size } => {
                let mut blanks = [b' '; number::MAX_SIZE];
                let mut bytes = bytes;
                if bytes.len() < self.field.size() {
                    blanks[..bytes.len()].copy_from_slice(bytes);
                    bytes = &blanks[..self.field.size()];
                }
                // More bytes than characters are not ASCII, and so no number.
                if bytes.len() > self.field.size() || !check.accepts(bytes) {
                    return Err(check.complaint(bytes));
                }
                for limb in 0..size.div_ceil(8) {
                    out.extend(ranker.limb(bytes, 0, limb).to_be_bytes());
                }
                out.truncate(start + size);
            }
        }
        if self.field.is_flipped() {
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(())
    }
}
