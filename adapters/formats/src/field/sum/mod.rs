//! The fold that adds up fields over equal keys.

mod float;
mod integer;
mod number;

use extsort_core::{Accumulator, Error, Fold, PartialFold, Result};
use float::FloatTotal;
use integer::IntegerTotal;
use number::NumberTotal;

use super::decimal::Style;
use super::{ByteOrder, Field, FieldType, binary};
use crate::limits::MAX_DIGITS;

/// Keeps one record of each key, with a total in each of these fields.
#[derive(Clone, Default)]
pub struct Sums {
    sums: Vec<Sum>,
    keeps_last: bool,
}

#[derive(Clone)]
struct Sum {
    /// The field as the user wrote it.
    name: String,
    field: Field,
    /// `None` between groups.
    total: Option<Total>,
}

#[derive(Clone, Copy)]
enum Total {
    Integer(IntegerTotal),
    Float(FloatTotal, ByteOrder),
    Number(NumberTotal),
}

impl Sums {
    /// Sums `fields` too, which must be one number.
    pub fn push(&mut self, name: &str, fields: &[Field]) -> Result<()> {
        let field = match *fields {
            [Field { descending: true, .. }] => refuse!("cannot sum {name:?}: drop its direction"),
            [Field { nulls: Some(_), .. }] => {
                refuse!("cannot sum {name:?}: only a key has a place for nulls; drop it")
            }
            [field] if field.coding.has_offset => {
                refuse!("cannot sum {name:?}: its values are stored with an offset")
            }
            [field] if field.coding.is_logical => refuse!("cannot sum {name:?}: it is a logical"),
            [field @ Field { elements: None, .. }] if field.field_type.can_be_summed() => field,
            _ => refuse!("cannot sum {name:?}: it is not one integer, float or decimal"),
        };
        if let Some(other) = self.overlapping(field) {
            refuse!("cannot sum {name:?}: it overlaps {other:?}, which is summed already");
        }
        self.sums.push(Sum { name: name.into(), field, total: None });
        Ok(())
    }

    /// Whether the totals go into the last record of each key, in its style, and not the first.
    pub fn keep_last(&mut self, keeps_last: bool) {
        self.keeps_last = keeps_last;
    }

    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.sums.iter().map(|sum| sum.field)
    }

    /// Refuses a key that a sum would change.
    pub fn check_apart_from(&self, key: &[Field]) -> Result<()> {
        match key.iter().find_map(|&field| Some((self.overlapping(field)?, field))) {
            Some((name, field)) => refuse!(
                "cannot sum {name:?}: it overlaps the key field {field}; leave it out of the key"
            ),
            None => Ok(()),
        }
    }

    /// The name of a sum that shares a byte with `field`.
    fn overlapping(&self, field: Field) -> Option<&str> {
        self.sums.iter().find(|sum| sum.field.overlaps(&field.range())).map(|sum| &*sum.name)
    }

    /// Folds `next` into `first` if each of `sums` has a subtotal. None is stored until all are
    /// known.
    fn try_add_each(&self, sums: &[Sum], first: &mut [u8], next: &[u8]) -> Option<()> {
        /// The widest decimal: the most digits, and a separate sign.
        const LARGEST_FIELD: usize = MAX_DIGITS + 1;
        let Some((sum, others)) = sums.split_first() else {
            if self.keeps_last {
                first.copy_from_slice(next);
            }
            return Some(());
        };
        let range = sum.field.range();
        let subtotal = &mut [0; LARGEST_FIELD][..range.len()];
        match self.keeps_last {
            true => sum.subtotal(&next[range.clone()], &first[range.clone()], subtotal)?,
            false => sum.subtotal(&first[range.clone()], &next[range.clone()], subtotal)?,
        }
        self.try_add_each(others, first, next)?;
        first[range].copy_from_slice(subtotal);
        Some(())
    }
}

impl Fold for Sums {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    /// A partial total may not fit the field although the whole does.
    fn is_associative(&self) -> bool {
        false
    }

    /// A subtotal of floats would be rounded, and one of `numN` would forget its terms' decimals.
    fn partial(&self) -> Option<&dyn PartialFold> {
        let is_integer = |field: Field| matches!(Total::zero(field.field_type), Total::Integer(_));
        self.fields().all(is_integer).then_some(self)
    }
}

impl PartialFold for Sums {
    fn try_add(&self, first: &mut [u8], next: &[u8]) -> bool {
        self.try_add_each(&self.sums, first, next).is_some()
    }
}

impl Accumulator for Sums {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        for sum in &mut self.sums {
            if sum.total.is_none() {
                sum.add(first, true)?;
            }
            sum.add(next, self.keeps_last)?;
        }
        if self.keeps_last {
            first.copy_from_slice(next);
        }
        Ok(())
    }

    fn finish(&mut self, first: &mut [u8]) -> Result<()> {
        self.sums.iter_mut().try_for_each(|sum| sum.finish(first))
    }
}

impl Sum {
    /// `is_kept` says that the record replaces the earlier ones as the one that gets the total.
    fn add(&mut self, record: &[u8], is_kept: bool) -> Result<()> {
        let field = &self.field;
        let bytes = &record[field.range()];
        let added = match self.total.get_or_insert_with(|| Total::zero(field.field_type)) {
            Total::Integer(total) => total.add(field.field_type, bytes, is_kept),
            Total::Number(total) => total.add(bytes),
            Total::Float(total, order) => {
                total.add(binary::float(bytes, *order));
                Some(())
            }
        };
        if added.is_none() {
            refuse!("cannot sum the field {field}: a record holds no number in it");
        }
        Ok(())
    }

    fn finish(&mut self, kept: &mut [u8]) -> Result<()> {
        let Some(total) = self.total.take() else { return Ok(()) };
        let bytes = &mut kept[self.field.range()];
        let stored = match &total {
            Total::Integer(total) => total.store(&self.field, bytes),
            Total::Float(total, order) => total.store(*order, bytes),
            Total::Number(total) => total.store(bytes),
        };
        if let (Total::Float(..), Some(null)) = (total, self.field.coding.null)
            && self.field.is_null(bytes)
        {
            let name = &self.name;
            let cause =
                format!("the total of {name:?} for one key, {null}, is the field's null value");
            return Err(Error::overflow(cause));
        }
        stored.ok_or_else(|| self.overflow(&total))
    }

    #[cold]
    fn overflow(&self, total: &Total) -> Error {
        let Self { name, field, .. } = self;
        let figure = match total {
            Total::Integer(total) => total.figure(),
            Total::Number(total) => total.figure(),
            Total::Float(..) => None,
        };
        let cause = match total {
            Total::Number(total) if total.has_too_many_digits() => {
                format!("needs more than {MAX_DIGITS} digits to be exact")
            }
            _ if figure.is_some() && figure == field.coding.null.map(|null| null.to_string()) => {
                "is the field's null value".into()
            }
            _ => format!("does not fit {}; widen the field", field.field_type),
        };
        let figure = figure.map(|figure| format!(", {figure},")).unwrap_or_default();
        Error::overflow(format!("the total of {name:?} for one key{figure} {cause}"))
    }

    /// Fills `out` with bytes that can stand for both integers, whatever else their group holds.
    #[inline]
    fn subtotal(&self, kept: &[u8], other: &[u8], out: &mut [u8]) -> Option<()> {
        let field_type = self.field.field_type;
        let mut total = IntegerTotal::default();
        total.add(field_type, kept, true)?;
        total.add(field_type, other, false)?;
        total.store(&self.field, out)?;
        // A decimal shows its style only through its digits: 0999 + 1 hides the leading zeros.
        total.style.is_none_or(|style| style == Style::of(field_type, out)).then_some(())
    }
}

impl Total {
    fn zero(field_type: FieldType) -> Self {
        match field_type {
            FieldType::Float(_, order) => Self::Float(FloatTotal::default(), order),
            FieldType::Number(_) => Self::Number(NumberTotal::default()),
            _ => Self::Integer(IntegerTotal::default()),
        }
    }
}

#[cfg(test)]
mod tests;
