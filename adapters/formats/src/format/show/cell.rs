//! One value of a record as text.

use chrono::DateTime;
use extsort_core::printable::printable;

use crate::field::Value;
use crate::format::Scale;
use crate::{Field, FieldType};

/// The most bytes or characters of a string that are shown.
const MAX_STRING: usize = 256;

pub struct Column {
    pub name: String,
    pub field: Field,
    /// Its NumPy type, if it has one.
    pub code: String,
    pub scale: Option<Scale>,
    /// The name of its type, if that cannot be compared.
    pub unordered: Option<String>,
}

impl Column {
    pub fn new(name: String, field: Field) -> Self {
        Self { name, field, code: String::new(), scale: None, unordered: None }
    }

    pub fn is_number(&self) -> bool {
        self.field.elements.is_none() && !matches!(self.field.field_type, FieldType::Bytes(_))
    }

    /// Its type, with what else it takes to read it.
    pub fn kind(&self) -> String {
        let field_type = self.field.field_type;
        let mut kind = match (&self.unordered, self.field.elements) {
            (Some(what), _) => format!("{field_type}, {what}"),
            (_, Some(count)) => format!("{count} characters"),
            _ if matches!(field_type, FieldType::Time(_)) && !self.code.is_empty() => {
                format!("{field_type}, {}", self.code)
            }
            _ if self.field.coding.is_logical => format!("{field_type}, logical"),
            _ => field_type.to_string(),
        };
        if let Some(Scale { factor, offset, .. }) = &self.scale {
            kind += &format!(", times {factor} plus {}", offset + 0.0);
        }
        if let Some(null) = self.field.coding.null {
            kind += &format!(", null if {null}");
        }
        printable(kind)
    }

    pub fn cell(&self, record: &[u8]) -> String {
        let mut values = self.field.values(record);
        if self.field.elements.is_some() {
            return characters(values);
        }
        let is_time = matches!(self.field.field_type, FieldType::Time(_));
        match values.next().unwrap_or(Value::Null) {
            Value::Bytes(bytes) if self.code == "b1" => (bytes != [0]).to_string(),
            // NumPy pads its strings with zeros.
            Value::Bytes(bytes) if self.code.starts_with('S') => {
                quoted(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)])
            }
            Value::Bytes(bytes) => quoted(bytes),
            Value::Unsigned(letter) if self.field.coding.is_logical => {
                [letter as u8].escape_ascii().to_string()
            }
            Value::Unsigned(number) => match i128::try_from(number) {
                Ok(number) => self.integer(number),
                Err(_) => number.to_string(),
            },
            Value::Signed(number) => self.integer(number),
            Value::Float(number) => match &self.scale {
                Some(scale) => format!("{:?}", number * scale.factor + scale.offset),
                None if self.field.field_type.size() < 8 => format!("{:?}", number as f32),
                None => format!("{number:?}"),
            },
            Value::Time(count) => time(count, &self.code),
            Value::Number(text) => printable(text),
            Value::Null if is_time => "NaT".into(),
            Value::Null => "null".into(),
            Value::Invalid(bytes) => format!("invalid {}", quoted(bytes)),
        }
    }

    fn integer(&self, stored: i128) -> String {
        let Some(scale) = &self.scale else { return stored.to_string() };
        // FITS stores unsigned integers with an offset, and a float would round them.
        if scale.factor == 1.0 && scale.offset.fract() == 0.0 {
            return stored.saturating_add(scale.offset as i128).to_string();
        }
        // Digits beyond those of the factor and the offset would only be those of rounding.
        let decimals = |number: f64| number.to_string().split_once('.').map_or(0, |(_, d)| d.len());
        let decimals = decimals(scale.factor).max(decimals(scale.offset)).min(f64::DIGITS as usize);
        format!("{:.decimals$}", stored as f64 * scale.factor + scale.offset)
    }
}

/// Text as it is, and other bytes as `\xNN`, in quotes so that blanks at the ends show.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    let shown = &bytes[..bytes.len().min(MAX_STRING)];
    // Binary bytes that are UTF-8 here and there are no characters. The cut may split a true one.
    let characters = str::from_utf8(bytes).ok().and(shown.utf8_chunks().next());
    let characters = characters.map_or("", |chunk| chunk.valid());
    for character in characters.chars() {
        match character {
            '\'' => text.push(character),
            _ if character.is_ascii() => text += &(character as u8).escape_ascii().to_string(),
            _ => text += &printable(character),
        }
    }
    text += &shown[characters.len()..].escape_ascii().to_string();
    text + if bytes.len() > MAX_STRING { "\"..." } else { "\"" }
}

/// A NumPy string of code points.
fn characters<'a>(values: impl Iterator<Item = Value<'a>>) -> String {
    let character = |value| match value {
        Value::Unsigned(code) => char::from_u32(code as u32),
        _ => None,
    };
    let text: String =
        values.map(|value| character(value).unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    quoted(text.trim_end_matches('\0').as_bytes())
}

/// A `count` of the unit in a NumPy `code` such as `M8[ms]`, as NumPy prints it.
fn time(count: i64, code: &str) -> String {
    let Some((kind, unit)) = code.trim_end_matches(']').split_once('[') else {
        return count.to_string();
    };
    // A unit may be a multiple, as in `15m`.
    let name = unit.trim_start_matches(|c: char| c.is_ascii_digit());
    let multiple: i64 = unit[..unit.len() - name.len()].parse().unwrap_or(1);
    let count = i128::from(count) * i128::from(multiple);
    let date = if kind == "M8" { date(count, name) } else { None };
    date.unwrap_or_else(|| printable(format_args!("{count} {name}")))
}

/// `None` for a date beyond the calendar's reach.
fn date(count: i128, unit: &str) -> Option<String> {
    const EPOCH: i128 = 1970;
    const DAY: i128 = 24 * 60 * 60;
    let whole = |seconds: i128, format: &str| {
        let time = DateTime::from_timestamp(seconds.try_into().ok()?, 0)?;
        Some(time.format(format).to_string())
    };
    let fractional = |digits: usize| {
        let per_second = 10i128.pow(digits as u32);
        let seconds = whole(count.div_euclid(per_second), "%FT%T")?;
        Some(format!("{seconds}.{:0digits$}", count.rem_euclid(per_second)))
    };
    match unit {
        "Y" => Some(format!("{:04}", EPOCH + count)),
        "M" => Some(format!("{:04}-{:02}", EPOCH + count.div_euclid(12), count.rem_euclid(12) + 1)),
        "W" => whole(count.checked_mul(7 * DAY)?, "%F"),
        "D" => whole(count.checked_mul(DAY)?, "%F"),
        "h" => whole(count.checked_mul(60 * 60)?, "%FT%H"),
        "m" => whole(count.checked_mul(60)?, "%FT%H:%M"),
        "s" => whole(count, "%FT%T"),
        _ => {
            let thousands = ["ms", "us", "ns", "ps", "fs", "as"].iter().position(|&u| u == unit)?;
            fractional(3 * (thousands + 1))
        }
    }
}
