//! The columns of tables as parts of a key. A column is text, numbers, dates or versions, and a
//! missing cell is a null.
//!
//! A null is the byte 0 or 255, and no value starts with one of those.

mod date;
mod infer;
mod nulls;
mod number;
mod spec;
mod total;

use self::date::DateStyle;
pub use self::infer::{Cell, Evidence, marks_in};
pub use self::nulls::Nulls;
pub use self::number::{DecimalMark, NumberStyle};
pub use self::spec::{ColumnSpec, NAME_FORMS, Stated, column_number, find_name, no_such_column};
pub use self::total::Total;
use super::key::{invert, write_text, write_version};
use crate::format::quoted;

const NULL_FIRST: u8 = 0;
const NULL_LAST: u8 = u8::MAX;
/// Text may start with any byte, so it gets this one in front.
const TEXT: u8 = 0x80;

/// How the cells of a column are read.
#[derive(Clone, Debug)]
pub enum Reading {
    Text,
    Version,
    Number(NumberStyle),
    Date(DateStyle),
    /// The first rows had only nulls.
    Unknown,
}

impl Reading {
    pub fn describe(&self) -> String {
        match self {
            Self::Text => "text".into(),
            Self::Version => "version".into(),
            Self::Number(style) => style.describe(),
            Self::Date(style) => style.describe(),
            Self::Unknown => "unknown".into(),
        }
    }
}

/// Where a part puts its values and its nulls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Direction {
    pub is_descending: bool,
    pub has_nulls_first: bool,
}

impl Direction {
    /// For a sort that turns the order of the keys round. Nulls keep their end.
    pub fn for_reverse(self) -> Self {
        Self { has_nulls_first: !self.has_nulls_first, ..self }
    }

    #[inline(always)]
    pub fn write_null(self, key: &mut Vec<u8>) {
        key.push(if self.has_nulls_first { NULL_FIRST } else { NULL_LAST });
    }

    /// Gives the value that `key` has from `start` its direction.
    #[inline(always)]
    pub fn turn(self, key: &mut [u8], start: usize) {
        if self.is_descending {
            invert(&mut key[start..]);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    /// As a key would name it.
    pub name: String,
    pub reading: Reading,
    /// Whether the first rows gave the type, rather than the key.
    pub is_inferred: bool,
    pub direction: Direction,
    pub nulls: Nulls,
}

impl Column {
    /// Whether two cells that are spelled differently may tie, though no one has said that they should.
    pub fn may_join_spellings(&self) -> bool {
        self.is_inferred && matches!(self.reading, Reading::Number(_) | Reading::Date(_))
    }

    /// Appends the part for `cell`. It may overwrite `buffer`.
    #[inline(always)]
    pub fn write(
        &self,
        cell: &[u8],
        buffer: &mut Vec<u8>,
        key: &mut Vec<u8>,
    ) -> Result<(), String> {
        if self.nulls.has(cell) {
            self.direction.write_null(key);
            return Ok(());
        }
        let start = key.len();
        let outcome = match &self.reading {
            Reading::Text => {
                key.push(TEXT);
                write_text(cell, key);
                Ok(())
            }
            Reading::Version => {
                write_version(cell, key);
                Ok(())
            }
            Reading::Number(style) => style.read(cell, buffer).map(|number| number.write(key)),
            Reading::Date(style) => style.read(cell).map(|instant| instant.write(key)),
            Reading::Unknown => Err(Misfit::Other),
        };
        match outcome {
            Ok(()) => self.direction.turn(key, start),
            Err(_) if self.nulls.has_among_values(cell) => self.direction.write_null(key),
            Err(misfit) => return Err(self.explain(cell, &misfit)),
        }
        Ok(())
    }

    /// Why `cell` does not fit, and what to do about it.
    #[cold]
    pub fn explain(&self, cell: &[u8], misfit: &Misfit) -> String {
        let Self { name, reading, .. } = self;
        let subject = format!("{} in the column {name}", quoted(cell));
        let kind = if matches!(reading, Reading::Number(_)) { "number" } else { "date" };
        let or_null = "or name it as a missing value with --null";
        match (misfit, reading) {
            (Misfit::OpenMark, _) => format!(
                "{subject} may have a decimal mark or a separator of thousands; give \
                 --decimal-mark . or --decimal-mark ,"
            ),
            (Misfit::OpenDate(formats), _) => {
                let keys: Vec<_> =
                    formats.iter().map(|form| format!("-k '{name}:date={form}'")).collect();
                format!(
                    "{subject} is an ambiguous date; state its format, as in {}",
                    keys.join(" or ")
                )
            }
            (Misfit::ZoneName, _) => format!(
                "{subject} has the name of a zone, and such names are ambiguous; replace it with an \
                 offset, or sort by -k '{name}:text'. If all rows have one zone, spell it out in a \
                 format, as in -k '{name}:date=%Y-%m-%d %H:%M EST'"
            ),
            (Misfit::LeadingZero, _) => format!(
                "{subject} has a leading zero, which the numbers of its first rows have not; state \
                 its type, as in -k '{name}:text' or -k '{name}:num'"
            ),
            (Misfit::Other, Reading::Unknown) => format!(
                "{subject} has no known type, since its first rows are all missing; state one, as \
                 in -k '{name}:text', '{name}:num' or '{name}:date'"
            ),
            (Misfit::Other, _) if self.is_inferred => format!(
                "{subject} is not a {kind} like those of its first rows; correct it, sort by \
                 -k '{name}:text', {or_null}"
            ),
            (Misfit::Other, Reading::Date(_)) => format!(
                "{subject} is not a date of its kind; correct it, state its format as in \
                 -k '{name}:date=%d/%m/%Y', {or_null}"
            ),
            (Misfit::Other, _) => {
                format!("{subject} is not a {kind} of its kind; correct it, {or_null}")
            }
        }
    }
}

/// Why a cell has no value of its column's type.
#[derive(Clone, Debug, PartialEq)]
pub enum Misfit {
    /// It is one number with a decimal point, and another with a decimal comma.
    OpenMark,
    /// It is a date in each of these formats, and they disagree.
    OpenDate(Box<[String]>),
    /// Its zone is a name such as CST, which means different offsets in different countries.
    ZoneName,
    LeadingZero,
    Other,
}

/// `text` without blanks and no-break spaces at its ends.
pub fn trim(mut text: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{A0}".as_bytes();
    loop {
        text = text.trim_ascii();
        match text.strip_prefix(NO_BREAK_SPACE).or(text.strip_suffix(NO_BREAK_SPACE)) {
            Some(shorter) => text = shorter,
            None => return text,
        }
    }
}

/// The name for a column of counts: the first that is not `taken`.
pub fn count_name(is_taken: impl Fn(&str) -> bool) -> String {
    let names =
        (1..).map(|number| if number == 1 { "count".into() } else { format!("count_{number}") });
    names.into_iter().find(|name: &String| !is_taken(name)).expect("the names do not end")
}
