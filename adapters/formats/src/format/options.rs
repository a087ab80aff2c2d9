//! What every format does with the options: checks them, and makes the key and the sum.

use std::cmp::Ordering;
use std::fmt::Display;
use std::sync::Arc;

use extsort_core::{Layout, Result, Schema};

use super::FormatKind;
use crate::field::{Names, Shape, Sums};
use crate::limits::{MAX_FIELDS, MAX_HEADER_SIZE};
use crate::{Field, FieldLayout, FieldType, gensort};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kind: Option<FormatKind>,
    pub record_size: Option<usize>,
    pub header: Option<u64>,
    pub dtype: Option<String>,
    pub fields: Vec<(String, Field)>,
    pub keys: Vec<String>,
    pub sums: Vec<String>,
}

/// The shape of a record that is just this many bytes.
pub fn bytes(size: usize) -> Shape {
    Shape::Value(FieldType::Bytes(size), String::new())
}

impl Options {
    pub fn implies_raw(&self) -> bool {
        self.record_size.is_some() || self.dtype.is_some()
    }

    /// Adds what a layout file says.
    pub fn with_file(mut self, file: &Self) -> Result<Self> {
        fn agree<T: PartialEq + Display>(
            what: &str,
            a: Option<T>,
            b: Option<T>,
        ) -> Result<Option<T>> {
            match (a, b) {
                (Some(a), Some(b)) if a != b => {
                    refuse!("the {what} is given as {a}, but the layout file says {b}; drop one")
                }
                (a, b) => Ok(a.or(b)),
            }
        }
        self.kind = agree("format", self.kind, file.kind)?;
        self.record_size = agree("record size", self.record_size, file.record_size)?;
        self.header = agree("header", self.header, file.header)?;
        self.fields.extend_from_slice(&file.fields);
        if self.keys.is_empty() {
            self.keys.clone_from(&file.keys);
        }
        Ok(self)
    }

    /// Refuses what is beyond a limit, or means nothing to this format.
    pub fn check(&self, kind: FormatKind) -> Result<()> {
        let header = self.header.unwrap_or(0);
        match (kind, self.record_size) {
            (_, None) | (FormatKind::Gensort, Some(gensort::RECORD_SIZE)) => {}
            (FormatKind::Raw, Some(size)) => FieldLayout::check_record_size(size)?,
            (_, Some(size)) => refuse!(
                "the {kind} format has its own record size; drop the record size of {size}, or \
                 use the raw format"
            ),
        }
        if self.dtype.is_some() && kind != FormatKind::Raw {
            refuse!("a dtype describes raw records, not the {kind} format; drop one of the two");
        }
        if header > 0 && matches!(self.kind, Some(FormatKind::Gensort | FormatKind::Npy)) {
            refuse!("the {kind} format takes no header option; drop it, or use the raw format");
        }
        if header > MAX_HEADER_SIZE {
            refuse!("a header of {header} is beyond the limit of {MAX_HEADER_SIZE} bytes");
        }
        Ok(())
    }

    /// What is allowed, but may be a mistake.
    pub fn warning(&self, kind: FormatKind) -> Option<String> {
        let is_bytes = matches!(kind, FormatKind::Raw | FormatKind::Text) && self.dtype.is_none();
        (is_bytes && self.keys.is_empty() && self.sums.is_empty() && !self.fields.is_empty()).then(
            || "fields are named but no key is, so whole records were compared as bytes".into(),
        )
    }

    /// Looks up the key and the sums in a record of this shape.
    pub fn resolve(&self, record: &Shape) -> Result<Resolved> {
        let names = Names::new(&self.fields, record)?;
        let mut sums = Sums::default();
        self.sums.iter().try_for_each(|spec| sums.push(spec, &names.resolve(spec)?))?;
        let mut key = Vec::new();
        for spec in &self.keys {
            key.extend(names.resolve(spec)?);
            if key.len() > MAX_FIELDS {
                refuse!("a key has at most {MAX_FIELDS} fields");
            }
        }
        let named = self.fields.iter().map(|(name, field)| (format!("{name:?} at "), *field));
        let others = key.iter().copied().chain(sums.fields()).map(|field| (String::new(), field));
        let last = others.chain(named).max_by_key(|(_, field)| field.range().end);
        let last = last.map(|(name, field)| (format!("{name}{field}"), field.range().end));
        if self.keys.is_empty() {
            key = names.everything(sums.fields())?;
        }
        sums.check_apart_from(&key)?;
        Ok(Resolved { key, sums, last })
    }
}

/// The key and the sums as plain fields.
pub struct Resolved {
    key: Vec<Field>,
    sums: Sums,
    /// Of the fields that the options mention, the one that ends last, and where.
    pub last: Option<(String, usize)>,
}

impl Resolved {
    pub fn layout(&self, record_size: usize) -> Result<FieldLayout> {
        FieldLayout::check_record_size(record_size)?;
        if let Some((field, end)) = &self.last
            && *end > record_size
        {
            refuse!(
                "the field {field} ends after the {record_size}-byte record; offsets start at 0"
            );
        }
        let layout = FieldLayout::new(record_size, self.key.iter().copied())?;
        Ok(self.sums.fields().fold(layout, FieldLayout::validating))
    }

    pub fn schema(self, layout: impl Layout + 'static) -> Schema {
        let schema = Schema::new(Arc::new(layout));
        if self.sums.is_empty() { schema } else { schema.fold(Arc::new(self.sums)) }
    }
}

/// A layout whose validation is the format's.
pub struct Validated<F>(pub FieldLayout, pub F);

impl<F> Layout for Validated<F>
where
    F: Fn(&FieldLayout, &[u8], u64) -> Result<(), String> + Send + Sync,
{
    fn record_size(&self) -> usize {
        self.0.record_size()
    }
    fn key_size(&self) -> usize {
        self.0.key_size()
    }
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        self.0.key_word(record, word)
    }
    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        self.0.key_words(records, word, out);
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.0.compare(a, b)
    }
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        self.1(&self.0, records, first)
    }
}
