//! Fields: the pieces that a key is made of at run time.

mod decimal;
mod layout;
mod names;
mod sum;
mod types;
mod words;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use extsort_core::{Error, Result};
pub use layout::FieldLayout;
pub(crate) use names::{Member, Names, Shape};
pub(crate) use sum::Sums;
pub use types::{ByteOrder, FieldType};

/// A place in a record, its type, and the direction in which it sorts.
///
/// It parses from `OFFSET:TYPE[:desc]`, and displays as that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    offset: usize,
    field_type: FieldType,
    /// The length of an array or a string whose elements have the type; `None` for one value.
    elements: Option<usize>,
    descending: bool,
}

impl Field {
    /// An ascending field that starts `offset` bytes into the record.
    pub fn new(offset: usize, field_type: FieldType) -> Self {
        Self { offset, field_type, elements: None, descending: false }
    }

    /// Sorts the largest values first. Equal keys still keep their input order.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    fn size(&self) -> usize {
        self.field_type.size() * self.elements.unwrap_or(1)
    }

    /// Its bytes in a record.
    pub(crate) fn range(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.size())
    }

    fn overlaps(&self, bytes: &Range<usize>) -> bool {
        self.offset < bytes.end && bytes.start < self.range().end
    }

    /// What is left of a string or an array on either side of `gap`. Another field stays whole,
    /// unless the gap covers it.
    fn without(self, gap: &Range<usize>) -> Vec<Self> {
        if !self.overlaps(gap) {
            return vec![self];
        }
        let Range { start, end } = self.range();
        let step = self.field_type.size();
        let piece = |Range { start: offset, end }| match self.field_type {
            FieldType::Bytes(_) => Some(Self::new(offset, FieldType::Bytes(end - offset))),
            _ if (end - offset) % step != 0 => None,
            _ => Some(Self { offset, elements: Some((end - offset) / step), ..self }),
        };
        let sides = [start..gap.start, gap.end..end].into_iter().filter(|side| !side.is_empty());
        sides.map(piece).collect::<Option<_>>().unwrap_or_else(|| vec![self])
    }
}

/// Splits `:desc` or `:asc` off a key, and says whether it is descending.
fn split_direction(spec: &str) -> (&str, bool) {
    match spec.rsplit_once(':') {
        Some((rest, word)) if word.trim().eq_ignore_ascii_case("desc") => (rest, true),
        Some((rest, word)) if word.trim().eq_ignore_ascii_case("asc") => (rest, false),
        _ => (spec, false),
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(spec: &str) -> Result<Self> {
        let (place, descending) = split_direction(spec);
        let Some((Ok(offset), name)) = place.split_once(':').map(|(a, b)| (a.trim().parse(), b))
        else {
            refuse!(
                "{spec:?} is not a field; write OFFSET:TYPE[:desc] with an offset from 0, as in \
                 0:bytes10 or 8:i64:desc"
            );
        };
        if let Some((_, word)) = name.split_once(':') {
            refuse!("{word:?} in {spec:?} is not a direction; the directions are asc, desc");
        }
        Ok(Self { descending, ..Self::new(offset, name.parse()?) })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.offset, self.field_type)?;
        if let Some(elements) = self.elements {
            write!(f, "[{elements}]")?;
        }
        f.write_str(if self.descending { ":desc" } else { "" })
    }
}
