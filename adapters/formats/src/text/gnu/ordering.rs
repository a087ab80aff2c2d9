//! GNU sort's orderings in the C locale, each as a part of a key.

use std::fmt;

use extsort_core::Result;

use super::float::write_float;
use super::{is_blank, skip_blanks};
use crate::text::key::{Decimal, write_text, write_version};

/// The letters of the options that a key can have, and their long names.
const OPTIONS: [(u8, &str); 10] = [
    (b'b', "ignore-leading-blanks"),
    (b'd', "dictionary-order"),
    (b'f', "ignore-case"),
    (b'g', "general-numeric-sort"),
    (b'h', "human-numeric-sort"),
    (b'i', "ignore-nonprinting"),
    (b'M', "month-sort"),
    (b'n', "numeric-sort"),
    (b'r', "reverse"),
    (b'V', "version-sort"),
];

/// The suffixes of `-h`, from the smallest.
const UNITS: &[u8] = b"KMGTPEZYRQ";
const NO_UNIT: u8 = 0x80;

const MONTHS: [&[u8; 3]; 12] = [
    b"JAN", b"FEB", b"MAR", b"APR", b"MAY", b"JUN", b"JUL", b"AUG", b"SEP", b"OCT", b"NOV", b"DEC",
];

/// A set of those options.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Letters(u16);

impl Letters {
    /// `None` if there is no such option.
    pub fn with(self, letter: u8) -> Option<Self> {
        let place = OPTIONS.iter().position(|&(known, _)| known == letter)?;
        Some(Self(self.0 | 1 << place))
    }

    pub fn has(self, letter: u8) -> bool {
        self.with(letter) == Some(self)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The long name of one of them.
    pub fn any_name(self) -> Option<&'static str> {
        OPTIONS.iter().find(|&&(letter, _)| self.has(letter)).map(|&(_, name)| name)
    }
}

impl fmt::Display for Letters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut given = OPTIONS.iter().filter(|&&(letter, _)| self.has(letter));
        given.try_for_each(|&(letter, _)| write!(f, "{}", char::from(letter)))
    }
}

/// How the text of a key is compared.
#[derive(Clone, Copy, Debug)]
pub struct Ordering {
    reading: Reading,
    /// The bytes that count, if not all do.
    filter: Option<fn(&u8) -> bool>,
    folds_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reading {
    Bytes,
    Number,
    Float,
    Size,
    Month,
    Version,
}

impl Ordering {
    pub fn new(letters: Letters) -> Result<Self> {
        let readings = [
            (b'n', Reading::Number),
            (b'g', Reading::Float),
            (b'h', Reading::Size),
            (b'M', Reading::Month),
            (b'V', Reading::Version),
        ];
        let mut given = readings.into_iter().filter(|&(letter, _)| letters.has(letter));
        let reading = given.next().map_or(Reading::Bytes, |(_, reading)| reading);
        let filter: Option<fn(&u8) -> bool> = match (letters.has(b'd'), letters.has(b'i')) {
            (true, _) => Some(|byte| byte.is_ascii_alphanumeric() || is_blank(byte)),
            (_, true) => Some(|byte| byte.is_ascii_graphic() || *byte == b' '),
            _ => None,
        };
        let is_text = matches!(reading, Reading::Bytes | Reading::Version);
        if given.next().is_some() || filter.is_some() && !is_text {
            refuse!("the options -{letters} are incompatible; a key is compared in one way");
        }
        Ok(Self { reading, filter, folds_case: letters.has(b'f') })
    }

    pub fn name(&self) -> &'static str {
        match self.reading {
            Reading::Bytes => "text",
            Reading::Number | Reading::Float => "number",
            Reading::Size => "size",
            Reading::Month => "month",
            Reading::Version => "version",
        }
    }

    /// Appends the part for `text`. It may overwrite `buffer`.
    #[inline(always)]
    pub fn write(&self, text: &[u8], buffer: &mut Vec<u8>, key: &mut Vec<u8>) {
        let is_changed = self.folds_case || self.filter.is_some();
        let text = if is_changed { self.changed(text, buffer) } else { text };
        match self.reading {
            Reading::Bytes => write_text(text, key),
            Reading::Number => number(text).0.write(key),
            Reading::Float => write_float(text, key),
            Reading::Size => write_size(text, key),
            Reading::Month => key.push(month(text)),
            Reading::Version => write_version(text, key),
        }
    }

    fn changed<'a>(&self, text: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        text.clone_into(buffer);
        if let Some(filter) = self.filter {
            buffer.retain(filter);
        }
        if self.folds_case {
            buffer.make_ascii_uppercase();
        }
        buffer
    }
}

/// The number that `text` starts with, which is 0 if there is none, and what follows it.
#[inline(always)]
fn number(text: &[u8]) -> (Decimal<'_>, &[u8]) {
    let text = skip_blanks(text);
    let unsigned = text.strip_prefix(b"-");
    let (decimal, rest) = Decimal::at_start(unsigned.unwrap_or(text), b'.');
    (Decimal { is_negative: unsigned.is_some(), ..decimal }, rest)
}

/// The unit counts before the number, so 2K is above 3000.
fn write_size(text: &[u8], key: &mut Vec<u8>) {
    let (decimal, rest) = number(text);
    let suffix = rest.first().map(|&letter| if letter == b'k' { b'K' } else { letter });
    let place = UNITS.iter().position(|&unit| Some(unit) == suffix);
    let power = place.filter(|_| decimal.magnitude().is_some()).map_or(0, |place| place as u8 + 1);
    key.push(if decimal.is_negative { NO_UNIT - power } else { NO_UNIT + power });
    decimal.write(key);
}

/// From 1 for January. Anything else is 0.
fn month(text: &[u8]) -> u8 {
    let start = skip_blanks(text).first_chunk::<3>();
    let is_start = |name: &&[u8; 3]| start.is_some_and(|start| start.eq_ignore_ascii_case(*name));
    MONTHS.iter().position(is_start).map_or(0, |place| place as u8 + 1)
}
