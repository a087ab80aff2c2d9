//! The keys of lines of JSON.
//!
//! With no stated type, values order as in jq: false, true, numbers, and then strings.

use jiter::Jiter;
use memchr::{memchr, memmem};

use super::paths::{Paths, Places};
use crate::text::column::{Column, Direction, Nulls};
use crate::text::decoder::Syntax;
use crate::text::key::{Number, write_text};
use crate::text::line::CTRL_Z;

/// The first byte of a value's part.
#[repr(u8)]
enum Kind {
    False = 1,
    True,
    Number,
    String,
}

#[derive(Clone)]
pub enum Field {
    /// Each value has the type that JSON gives it.
    Untyped { name: String, direction: Direction, nulls: Nulls },
    /// The text of each value is read as a cell.
    Typed(Column),
}

#[derive(Clone)]
pub struct Values {
    pub paths: Paths,
    /// One for each path. With none, the key is the text of the line.
    pub fields: Vec<Field>,
}

#[derive(Default)]
pub struct Buffers {
    places: Places,
    text: Vec<u8>,
    number: Vec<u8>,
}

/// The text of a `value` that is neither an object nor an array, unless it is null or missing.
#[inline(always)]
pub fn text_of<'a>(
    value: &'a [u8],
    name: &str,
    buffer: &'a mut Vec<u8>,
) -> Result<Option<&'a [u8]>, String> {
    match value {
        [] | [b'n', ..] => Ok(None),
        [b'"', text @ .., b'"'] if memchr(b'\\', text).is_none() => Ok(Some(text)),
        [b'"', ..] => {
            let mut json = Jiter::new(value);
            let text = json
                .next_str()
                .map_err(|error| format!("the field {name} has no text: {}", error.error_type))?;
            text.as_bytes().clone_into(buffer);
            Ok(Some(buffer))
        }
        [b'{', ..] => {
            Err(format!("the field {name} is an object; name a member, as in -k {name}.id"))
        }
        [b'[', ..] => {
            Err(format!("the field {name} is an array; name an element, as in -k {name}.0"))
        }
        _ => Ok(Some(value)),
    }
}

/// Whether the `object` has a member of this `name`.
pub fn has_member(object: &[u8], name: &str) -> bool {
    let search = || {
        let mut json = Jiter::new(object).with_allow_inf_nan();
        let mut is_found = json.next_object().ok()?? == name;
        while !is_found {
            json.next_skip().ok()?;
            is_found = json.next_key().ok()?? == name;
        }
        Some(())
    };
    memmem::find(object, name.as_bytes()).is_some() && search().is_some()
}

impl Field {
    #[inline(always)]
    fn write(
        &self,
        value: &[u8],
        text: &mut Vec<u8>,
        number: &mut Vec<u8>,
        key: &mut Vec<u8>,
    ) -> Result<(), String> {
        let (name, direction, nulls) = match self {
            Self::Untyped { name, direction, nulls } => (name, direction, nulls),
            Self::Typed(column) => {
                return column.write(
                    text_of(value, &column.name, text)?.unwrap_or_default(),
                    number,
                    key,
                );
            }
        };
        let Some(text) =
            text_of(value, name, text)?.filter(|text| text.is_empty() || !nulls.has(text))
        else {
            direction.write_null(key);
            return Ok(());
        };
        let start = key.len();
        match value[0] {
            b'f' => key.push(Kind::False as u8),
            b't' => key.push(Kind::True as u8),
            b'"' => {
                key.push(Kind::String as u8);
                write_text(text, key);
            }
            _ => {
                key.push(Kind::Number as u8);
                Number::parse(text, b'.')
                    .ok_or_else(|| format!("the field {name} is no number"))?
                    .write(key);
            }
        }
        direction.turn(key, start);
        Ok(())
    }
}

impl Syntax for Values {
    type Buffers = Buffers;

    #[inline(always)]
    fn is_dropped(&self, text: &[u8]) -> bool {
        matches!(text.trim_ascii_start(), [] | [CTRL_Z])
    }

    #[inline(always)]
    fn write_key(
        &self,
        bytes: &[u8],
        size: usize,
        buffers: &mut Buffers,
        key: &mut Vec<u8>,
    ) -> Result<(), String> {
        let (line, Buffers { places, text, number }) = (&bytes[..size], buffers);
        self.paths.find(line, places)?;
        if self.fields.is_empty() {
            key.extend_from_slice(line);
        }
        let mut fields = self.fields.iter().zip(places.iter());
        fields.try_for_each(|(field, place)| field.write(&line[place.clone()], text, number, key))
    }

    fn for_reverse(&self) -> Self {
        let mut values = self.clone();
        for Field::Untyped { direction, .. } | Field::Typed(Column { direction, .. }) in
            &mut values.fields
        {
            *direction = direction.for_reverse();
        }
        values
    }
}
