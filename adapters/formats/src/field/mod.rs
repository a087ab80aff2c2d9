//! Fields: the pieces that a key is made of at run time.

mod binary;
mod check;
mod coding;
mod decimal;
mod digits;
mod layout;
mod line_key;
mod names;
mod number;
mod padded;
mod rank;
mod spec;
mod sum;
mod types;
mod value;
mod words;

use std::ops::Range;

pub(crate) use coding::{Coding, NullValue};
use extsort_core::Result;
pub use layout::FieldLayout;
pub use line_key::LineKey;
pub(crate) use names::{Member, Names, Shape};
#[cfg(feature = "tables")]
pub(crate) use spec::Suffixes;
pub(crate) use sum::Sums;
pub use types::{ByteOrder, FieldType};
pub(crate) use value::Value;

/// A place in a record, its type, and the direction in which it sorts.
///
/// It parses from `OFFSET:TYPE[:desc][:nulls-first|:nulls-last]`, and displays as that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub(crate) offset: usize,
    pub(crate) field_type: FieldType,
    /// The length of an array or a string whose elements have the type; `None` for one value.
    pub(crate) elements: Option<usize>,
    pub(crate) coding: Coding,
    descending: bool,
    nulls: Option<Nulls>,
}

/// Where nulls go in the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Nulls {
    First,
    Last,
}

impl Field {
    /// An ascending field that starts `offset` bytes into the record.
    pub fn new(offset: usize, field_type: FieldType) -> Self {
        let coding = Coding::default();
        Self { offset, field_type, elements: None, coding, descending: false, nulls: None }
    }

    /// Sorts the largest values first. Equal keys still keep their input order.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// Puts nulls first in the output, even if the field is descending or the sort is reversed.
    ///
    /// Nulls are NaN, NaT, a decimal or a `numN` that is all blanks, and a number that its file
    /// marks as missing. They are all equal. Bytes have none, so a layout refuses this for them.
    #[must_use]
    pub fn nulls_first(self) -> Self {
        Self { nulls: Some(Nulls::First), ..self }
    }

    /// As [`nulls_first`](Self::nulls_first), but last.
    #[must_use]
    pub fn nulls_last(self) -> Self {
        Self { nulls: Some(Nulls::Last), ..self }
    }

    /// The field that leaves nulls at the same end once the whole order is reversed.
    fn for_reverse(self) -> Self {
        match self.nulls {
            Some(Nulls::First) => self.nulls_last(),
            Some(Nulls::Last) => self.nulls_first(),
            None => self,
        }
    }

    /// Whether larger stored numbers come first.
    fn is_flipped(&self) -> bool {
        self.descending != self.coding.is_negated
    }

    /// Whether a null ranks below all stored numbers. By default it is the largest of the values.
    fn ranks_nulls_low(&self) -> bool {
        let is_first = self.nulls.map_or(self.descending, |nulls| nulls == Nulls::First);
        is_first != self.is_flipped()
    }

    /// Refuses a field that cannot be part of a key.
    fn check(&self) -> Result<()> {
        if matches!(self.field_type.check()?, FieldType::Bytes(_)) && self.nulls.is_some() {
            refuse!("the field {self} is bytes, which have no nulls; drop that, or use a number");
        }
        Ok(())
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
