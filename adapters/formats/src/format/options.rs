//! What every format does with the options: checks them, and makes the key and the sum.

use std::cmp::Ordering;
use std::fmt::Display;
use std::sync::Arc;

use extsort_core::{Layout, Metadata, Result, Schema};

use super::{FormatKind, Found, Keep};
use crate::field::{Names, Shape, Sums};
use crate::limits::{MAX_FIELDS, MAX_HEADER_SIZE};
use crate::text::gnu::{KeySpec, Letters};
use crate::{ByteOrder, Field, FieldLayout, FieldType, OutputCodec, gensort};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kind: Option<FormatKind>,
    pub record_size: Option<usize>,
    pub header: Option<u64>,
    pub trailer: Option<u64>,
    pub metadata: Metadata,
    pub chars: bool,
    pub dtype: Option<String>,
    pub fields: Vec<(String, Field)>,
    pub keys: Vec<String>,
    pub sums: Vec<String>,
    pub keep: Option<Keep>,
    pub count: bool,
    /// GNU sort's orderings, for the keys that have none of their own.
    pub letters: Letters,
    pub separator: Option<String>,
    pub zero_terminated: bool,
    pub stable: bool,
    pub comment: Option<String>,
    pub nulls: Vec<String>,
    pub decimal_mark: Option<char>,
    pub output_codec: Option<OutputCodec>,
    /// So many records are only shown. They need no default key, which some types cannot give.
    pub shown: Option<usize>,
}

/// The shape of a record that is just this many bytes.
pub fn bytes(size: usize) -> Shape {
    Shape::Value(FieldType::Bytes(size), String::new())
}

impl Options {
    pub fn implies_raw(&self) -> bool {
        self.record_size.is_some() || self.dtype.is_some()
    }

    pub fn has_header_or_trailer(&self) -> bool {
        self.header > Some(0) || self.trailer > Some(0)
    }

    /// Whether lines would be ordered as GNU sort does it.
    pub fn has_gnu_keys(&self) -> bool {
        let is_field = |spec: &String| self.fields.iter().any(|(name, _)| name == spec);
        !self.letters.is_empty()
            || self.keys.iter().any(|spec| KeySpec::is_meant(spec) && !is_field(spec))
    }

    pub fn separator(&self) -> Result<Option<u8>> {
        match self.separator.as_deref().map(str::as_bytes) {
            None => Ok(None),
            Some(&[byte]) => Ok(Some(byte)),
            Some(b"\\0") => Ok(Some(0)),
            Some(b"\\t") => Ok(Some(b'\t')),
            Some(other) => {
                refuse!("the field separator \"{}\" is not one byte", other.escape_ascii())
            }
        }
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
        self.trailer = agree("trailer", self.trailer, file.trailer)?;
        self.chars |= file.chars;
        self.fields.extend_from_slice(&file.fields);
        if self.keys.is_empty() {
            self.keys.clone_from(&file.keys);
        }
        Ok(self)
    }

    /// Refuses what is beyond a limit, or means nothing to this format.
    pub fn check(&self, kind: FormatKind) -> Result<()> {
        match (kind, self.record_size) {
            (_, None) | (FormatKind::Gensort, Some(gensort::RECORD_SIZE)) => {}
            (FormatKind::Raw, Some(size)) => FieldLayout::check_record_size(size)?,
            (_, Some(size)) if kind == FormatKind::Lines || kind.is_table() && kind.is_text() => {
                refuse!(
                    "lines have any length; drop the record size of {size}, or use the raw format"
                )
            }
            (_, Some(size)) => refuse!(
                "the {kind} format has its own record size; drop the record size of {size}, or \
                 use the raw format"
            ),
        }
        if self.dtype.is_some() && kind != FormatKind::Raw {
            refuse!("a dtype describes raw records, not the {kind} format; drop one of the two");
        }
        if self.chars && kind != FormatKind::Lines {
            refuse!(
                "chars applies to the lines format, not to {kind}; drop it, or use that format"
            );
        }
        for (what, size) in [("header", self.header), ("trailer", self.trailer)] {
            let size = size.unwrap_or(0);
            if size > 0 && !kind.is_bare() && !kind.is_text() {
                refuse!("the {kind} format takes no {what} option; drop it, or use the raw format");
            } else if size > MAX_HEADER_SIZE {
                refuse!("a {what} of {size} is beyond the limit of {MAX_HEADER_SIZE} bytes");
            }
        }
        self.check_options_of_text(kind)
    }

    fn check_options_of_text(&self, kind: FormatKind) -> Result<()> {
        use FormatKind::{Csv, Jsonl, Lines, Tsv};
        const TABLES: &[FormatKind] = &[Csv, Tsv, Jsonl];
        const ALL: &[FormatKind] = &[Lines, Csv, Tsv, Jsonl];
        if kind.is_table() && !kind.is_text() && !self.sums.is_empty() {
            refuse!("--sum is not for the {kind} format");
        }
        let given = |is_given: bool, name| is_given.then_some(name);
        let rules: [(_, &[_]); _] = [
            (self.letters.any_name(), &[Lines]),
            (given(self.zero_terminated, "zero-terminated"), &[Lines]),
            (given(self.separator.is_some(), "field-separator"), &[Lines, Csv, Tsv]),
            (given(self.comment.is_some(), "comment"), ALL),
            (given(self.count, "count"), ALL),
            (given(!self.nulls.is_empty(), "null"), TABLES),
            (given(self.decimal_mark.is_some(), "decimal-mark"), TABLES),
        ];
        for (name, kinds) in rules {
            if let Some(name) = name.filter(|_| !kinds.contains(&kind)) {
                let kinds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
                refuse!("--{name} is not for the {kind} format, only for {}", kinds.join(", "));
            }
        }
        if self
            .comment
            .as_ref()
            .is_some_and(|prefix| prefix.is_empty() || prefix.contains(['\r', '\n', '\0']))
        {
            refuse!("what starts a comment is one character or more, in one line");
        } else if kind.is_table() && !self.fields.is_empty() {
            refuse!("the {kind} format has columns, and no fields at offsets");
        } else if kind.is_table()
            && matches!(self.separator()?, Some(b'"' | b'\r' | b'\n' | b'0'..=b'9'))
        {
            refuse!("a quote, a digit or a line break cannot separate the cells of {kind}");
        } else if kind == Lines && self.chars && self.has_gnu_keys() {
            refuse!("chars is for keys at offsets; GNU sort's keys count bytes");
        }
        self.separator().map(drop)
    }

    /// What is allowed, but may be a mistake.
    pub fn warning(&self, kind: FormatKind) -> Option<String> {
        let is_bytes = kind.is_bare() && self.dtype.is_none();
        (is_bytes && self.keys.is_empty() && self.sums.is_empty() && !self.fields.is_empty()).then(
            || "fields are named but no key is, so whole records were compared as bytes".into(),
        )
    }

    /// Looks up the key and the sums in a record of this shape.
    pub fn resolve(&self, record: &Shape) -> Result<Resolved> {
        let names = Names::new(&self.fields, record)?;
        let mut sums = Sums::default();
        sums.keep_last(self.keep == Some(Keep::Last));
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
        if self.keys.is_empty() && self.shown.is_some() {
            key.push(Field::new(0, FieldType::Bytes(1)));
        } else if self.keys.is_empty() {
            key = names.everything(sums.fields())?;
        }
        if self.shown.is_none() {
            sums.check_apart_from(&key)?;
        }
        Ok(Resolved { options: self.clone(), record: record.clone(), key, sums, last })
    }
}

/// The key and the sums as plain fields.
pub struct Resolved {
    options: Options,
    record: Shape,
    key: Vec<Field>,
    sums: Sums,
    /// Of the fields that the options mention, the one that ends last, and where.
    pub last: Option<(String, usize)>,
}

impl Resolved {
    pub fn key(&self) -> &[Field] {
        &self.key
    }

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

    /// Refuses a field that would read the characters of text as a binary number.
    pub fn check_for_text(&self) -> Result<()> {
        let is_text = |field: &Field| {
            let field_type = field.field_type;
            matches!(field_type, FieldType::Decimal(_) | FieldType::Zoned(_) | FieldType::Number(_))
        };
        // These order as their bytes do, or are checked to hold what they should.
        let is_harmless = |field: &Field| {
            matches!(
                field.field_type,
                FieldType::Bytes(_)
                    | FieldType::Unsigned(1, _)
                    | FieldType::Unsigned(_, ByteOrder::Big)
                    | FieldType::Packed(_)
            )
        };
        let keys = self.key.iter().copied().filter(|field| !is_harmless(field));
        if let Some(field) = keys.chain(self.sums.fields()).find(|field| !is_text(field)) {
            let Field { offset, field_type, .. } = field;
            refuse!(
                "the field {offset}:{field_type} is binary, and the records are text; a number as \
                 text is numN, where N counts its characters, as in {offset}:num8"
            );
        }
        Ok(())
    }

    /// What was found, so far with no header.
    pub fn found(self, layout: impl Layout + 'static) -> Found {
        let schema = Schema::new(Arc::new(layout));
        let schema = match self.options.keep {
            _ if !self.sums.is_empty() => schema.fold(Arc::new(self.sums)),
            Some(keep) => schema.fold(Arc::new(keep)),
            None => schema,
        };
        let found = Found::of_any_length(schema, &self.options);
        Found { record: self.record, named: self.options.fields, ..found }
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
    fn integer_mask(&self) -> Option<u64> {
        self.0.integer_mask()
    }
    fn has_costly_words(&self) -> bool {
        self.0.has_costly_words()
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
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        self.0.first_difference(a, b, from)
    }
    fn for_reverse(&self) -> Option<&dyn Layout> {
        self.0.for_reverse()
    }
    fn validate(&self, records: &[u8], first: u64) -> Result<(), String> {
        self.1(&self.0, records, first)
    }
}
