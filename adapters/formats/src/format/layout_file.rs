//! Layout files: the options of a format, written down once in TOML or JSON.
//!
//! Users keep these files, so what version 1 accepts must mean the same in every later release.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use extsort_core::{Error, Result};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

use super::layout_tokens;
use super::options::{Options, bytes};
use super::{FileFormat, FormatKind};
use crate::field::Names;
use crate::limits::{MAX_LAYOUT_FILE_SIZE, MAX_LINE_WIDTH};
use crate::text::encoding::{BYTE_ORDER_MARK, wide_encoding};
use crate::text::line::trim_line_ends;
use crate::{Field, FieldLayout, FieldType, gensort};

const VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a layout")]
struct Document {
    version: Option<u64>,
    format: Option<Parsed<FormatKind>>,
    record_size: Option<usize>,
    header: Option<u64>,
    trailer: Option<u64>,
    #[serde(default)]
    chars: bool,
    #[serde(default)]
    fields: Vec<NamedField>,
    #[serde(default)]
    key: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a field with a name, an offset and a type")]
struct NamedField {
    name: String,
    offset: usize,
    r#type: Parsed<FieldType>,
}

/// The one entry that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: Option<u64>,
}

/// A value that is written as its name.
struct Parsed<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

impl Document {
    /// Checks all that can be checked without an input.
    fn into_options(self) -> Result<Options> {
        check_version(self.version)?;
        let field = |f: NamedField| (f.name, Field::new(f.offset, f.r#type.0));
        let options = Options {
            kind: self.format.map(|kind| kind.0),
            record_size: self.record_size,
            header: self.header,
            trailer: self.trailer,
            chars: self.chars,
            fields: self.fields.into_iter().map(field).collect(),
            keys: self.key,
            ..Options::default()
        };
        let may_be_lines = options.chars && !options.implies_raw();
        let likely_kind = if may_be_lines { FormatKind::Lines } else { FormatKind::Raw };
        options.check(options.kind.unwrap_or(likely_kind))?;
        if options.kind == Some(FormatKind::Lines) {
            crate::text::lines::key(&options)?;
        }
        let size = match options.kind {
            Some(FormatKind::Gensort) => Some(gensort::RECORD_SIZE),
            Some(FormatKind::Text) => Some(MAX_LINE_WIDTH),
            _ => options.record_size,
        };
        match size {
            Some(size) => drop(options.resolve(&bytes(size))?.layout(size)?),
            // The key may name fields of a dtype, which is not known yet.
            None => drop(Names::new(&options.fields, &bytes(0))?),
        }
        Ok(options)
    }
}

fn check_version(version: Option<u64>) -> Result<()> {
    match version {
        None | Some(VERSION) => Ok(()),
        Some(0) => refuse!("layouts have no version 0; write version {VERSION}"),
        Some(later) => refuse!(
            "the layout is of version {later}, and this release reads version {VERSION}; upgrade it"
        ),
    }
}

pub fn load(path: &Path) -> Result<Options> {
    let file = File::open(path).map_err(|error| Error::io(path, "open", error))?;
    let mut bytes = Vec::new();
    let read = file.take(MAX_LAYOUT_FILE_SIZE as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::io(path, "read", error))?;
    parse(&bytes).map_err(|error| Error::invalid_option(format!("{}: {error}", path.display())))
}

fn parse(bytes: &[u8]) -> Result<Options> {
    if bytes.len() > MAX_LAYOUT_FILE_SIZE {
        refuse!("it is larger than the {MAX_LAYOUT_FILE_SIZE} bytes that a layout file may have");
    } else if let Some(encoding) = wide_encoding(bytes) {
        refuse!("it is {encoding} text; save it as UTF-8");
    }
    let bytes = trim_line_ends(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes));
    let text = match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => {
            refuse!("line {} is not UTF-8; save it as UTF-8", line_at(bytes, error.valid_up_to()))
        }
    };
    if text.trim().is_empty() {
        refuse!("the layout file is empty; state a format or a record_size in it");
    } else if text.trim_start().starts_with('/') {
        refuse!(
            "it starts with a comment of JavaScript, which neither JSON nor TOML has; remove that"
        );
    }
    // No TOML document starts with a brace, so the name of the file does not matter.
    let is_json = text.trim_start().starts_with('{');
    let plain = layout_tokens::bounded(text, is_json)?;
    let file = Text { original: text, plain, is_json };
    // A later version may have entries that this one does not know, so its number is read first.
    if let Ok(Versioned { version }) = file.parse() {
        check_version(version)?;
    }
    file.parse::<Document>()?.into_options()
}

struct Text<'a> {
    original: &'a str,
    /// What is parsed. Its offsets are the original's, but not its lines.
    plain: String,
    is_json: bool,
}

impl Text<'_> {
    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        if self.is_json {
            let parsed = serde_json::from_str(&self.plain);
            return parsed.map_err(|error| Error::invalid_option(error.to_string()));
        }
        toml::from_str(&self.plain).map_err(|error| {
            let line = error.span().map(|span| line_at(self.original.as_bytes(), span.start));
            let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            Error::invalid_option(format!("{place}{}", error.message()))
        })
    }
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

impl<'de> Deserialize<'de> for FileFormat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let filed =
            Document::deserialize(deserializer)?.into_options().map_err(de::Error::custom)?;
        Ok(Self { filed, ..Self::default() })
    }
}

impl<'de> Deserialize<'de> for FieldLayout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let options = FileFormat::deserialize(deserializer)?.filed;
        let (None | Some(FormatKind::Raw), Some(size), false) =
            (options.kind, options.record_size, options.has_header_or_trailer())
        else {
            return Err(de::Error::custom(
                "a FieldLayout is raw records with a record_size and no header or trailer; load anything \
                 else as a FileFormat",
            ));
        };
        options.resolve(&bytes(size)).and_then(|key| key.layout(size)).map_err(de::Error::custom)
    }
}
