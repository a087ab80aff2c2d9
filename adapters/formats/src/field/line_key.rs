//! The key of a line of any length, as bytes whose order is the key's.

use std::ops::Range;

use extsort_core::{KeyPart, KeyWriter, Result};

use super::check::{Check, Purpose};
use super::rank::Ranker;
use super::{ByteOrder, Field, FieldType, number};
use crate::limits::MAX_FIELDS;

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
    Raw,
    /// A string part of a [`KeyWriter`], which other fields may follow.
    String,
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

    /// If every key is just the start of its line, the most bytes that it has.
    pub(crate) fn as_prefix(&self) -> Option<usize> {
        match &self.fields[..] {
            [LineField { field, encoding: Encoding::Raw }] if field.offset == 0 => {
                (!self.counts_chars).then(|| field.size())
            }
            _ => None,
        }
    }

    /// The most bytes that the fields are encoded in, whatever the line.
    pub(crate) fn largest_size(&self) -> usize {
        let size = |LineField { field, encoding }: &LineField| match encoding {
            Encoding::Number { size, .. } => *size,
            // An escaped byte is a whole character, and takes less than the longest one.
            _ if self.counts_chars => field.size().saturating_mul(MAX_UTF8_SIZE).saturating_add(1),
            _ => KeyWriter::max_string_size(field.size()),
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
        let mut outcome = Ok(());
        let appended = KeyWriter::append_to(out, |key| {
            outcome = (self.fields.iter())
                .try_for_each(|field| field.write(field.field.in_line(line, counts_chars)?, key));
            key
        });
        appended.expect("only a `Key` of a user's can have the wrong size");
        outcome.inspect_err(|_| out.truncate(start))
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
                Ok(if is_last && !field.is_flipped() { Self::Raw } else { Self::String })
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
    fn write(&self, bytes: &[u8], key: &mut KeyWriter) -> Result<(), String> {
        match &self.encoding {
            Encoding::Raw => _ = key.add_raw(bytes),
            Encoding::String => self.add_in_direction(bytes, key),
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
                self.add_in_direction(&Rank { ranker, number: bytes, size: *size }, key);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_in_direction(&self, part: &(impl KeyPart + ?Sized), key: &mut KeyWriter) {
        match self.field.is_flipped() {
            true => key.add_desc(part),
            false => key.add(part),
        };
    }
}

/// A number in a line, as the `size` bytes that order as it does.
struct Rank<'a> {
    ranker: &'a Ranker,
    number: &'a [u8],
    size: usize,
}

impl KeyPart for Rank<'_> {
    #[inline(always)]
    fn write(&self, key: &mut KeyWriter) {
        const LIMB_SIZE: usize = size_of::<u64>();
        for limb in 0..self.size.div_ceil(LIMB_SIZE) {
            let bytes = self.ranker.limb(self.number, 0, limb).to_be_bytes();
            key.add_raw(&bytes[..LIMB_SIZE.min(self.size - limb * LIMB_SIZE)]);
        }
    }
}
