//! The keys of rows.

use std::sync::Arc;

use super::dialect::{Cells, Dialect};
use super::sample::is_blank;
use crate::format::quoted;
use crate::text::column::{Column, Misfit, Reading, Total};
use crate::text::decoder::{Scanned, Syntax, line_size};
use crate::text::key::Number;
use crate::text::line::CTRL_Z;

#[derive(Clone)]
pub struct Rows {
    pub dialect: Dialect,
    pub comment: Option<Arc<[u8]>>,
    /// Each with its place in a row.
    pub keys: Vec<(usize, Column)>,
    pub sums: Vec<(usize, Column)>,
    /// The cells up to the last of those.
    pub needed: usize,
    /// The columns of the table.
    pub width: usize,
    pub surplus: Surplus,
}

/// What a row may have beyond the columns of its table.
#[derive(Clone, Copy, PartialEq)]
pub enum Surplus {
    Anything,
    EmptyCells,
    Nothing,
}

#[derive(Default)]
pub struct Buffers {
    pub cells: Cells,
    pub cell: Vec<u8>,
    pub number: Vec<u8>,
}

impl Rows {
    /// A separator that is not quoted would move the cells after it into other columns.
    #[cold]
    fn check_surplus(&self, text: &[u8], count: usize) -> Result<(), String> {
        let mut cells = Cells::default();
        self.dialect.scan(text, self.width, &mut cells)?;
        let is_empty = |byte: &u8| b" \"\r".contains(byte) || *byte == self.dialect.separator;
        let beyond = cells.separators.last().map_or(text, |&last| &text[last..]);
        if self.surplus == Surplus::EmptyCells && beyond.iter().all(is_empty) {
            return Ok(());
        }
        Err(format!(
            "it has {count} cells, and the table has {} columns; quote a cell that holds {:?}",
            self.width,
            char::from(self.dialect.separator)
        ))
    }

    /// The value of a summed `cell`, unless it is missing.
    pub fn summand(
        column: &Column,
        cell: &[u8],
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Total>, String> {
        let Reading::Number(style) = &column.reading else { unreachable!("sums are numbers") };
        if column.nulls.has_among_values(cell) {
            return Ok(None);
        }
        match style.read(cell, buffer).map_err(|misfit| column.explain(cell, &misfit))? {
            // A total might get three decimals, which could not be read again.
            Number::Finite(decimal)
                if style.mark.is_none()
                    && (decimal.exponent < 0 || !decimal.fraction.is_empty()) =>
            {
                Err(column.explain(cell, &Misfit::OpenMark))
            }
            Number::Finite(decimal) if Total::of(decimal).is_some() => Ok(Total::of(decimal)),
            _ => Err(format!(
                "{} in the column {} is too large or too small for an exact sum",
                quoted(cell),
                column.name
            )),
        }
    }
}

impl Syntax for Rows {
    type Buffers = Buffers;

    fn whole_records(&self, bytes: &[u8], terminator: u8) -> usize {
        let Some(prefix) = &self.comment else { return self.dialect.whole_rows(bytes) };
        // A quote in a comment opens nothing, so each line's start must be looked at.
        let (mut whole, mut cells) = (0, Cells::default());
        while let rest @ [_, ..] = &bytes[whole..] {
            let size = match rest.starts_with(prefix) {
                true => line_size(rest, terminator),
                false => match self.dialect.scan(rest, 0, &mut cells) {
                    Ok(row) => row.size,
                    Err(_) => return whole + self.dialect.whole_rows(rest),
                },
            };
            if rest[size - 1] != terminator {
                break;
            }
            whole += size;
        }
        whole
    }

    #[inline(always)]
    fn scan(&self, bytes: &[u8], _: u8, buffers: &mut Buffers) -> Result<Scanned, String> {
        self.dialect.scan(bytes, self.needed, &mut buffers.cells)
    }

    /// In a table of one column, an empty line is a row whose cell is missing.
    #[inline(always)]
    fn is_dropped(&self, text: &[u8]) -> bool {
        let may_be_blank = !text.first().is_some_and(u8::is_ascii_graphic);
        may_be_blank
            && is_blank(text)
            && !text.contains(&self.dialect.separator)
            && (self.width > 1 || text == [CTRL_Z])
    }

    #[inline(always)]
    fn write_key(
        &self,
        bytes: &[u8],
        size: usize,
        buffers: &mut Buffers,
        key: &mut Vec<u8>,
    ) -> Result<(), String> {
        let (text, Buffers { cells, cell, number }) = (&bytes[..size], buffers);
        if cells.count > self.width && self.surplus != Surplus::Anything {
            self.check_surplus(text, cells.count)?;
        }
        for (place, column) in &self.keys {
            column.write(self.dialect.cell(text, cells, *place, cell), number, key)?;
        }
        for (place, column) in &self.sums {
            Self::summand(column, self.dialect.cell(text, cells, *place, cell), number)?;
        }
        Ok(())
    }

    fn for_reverse(&self) -> Self {
        let mut rows = self.clone();
        rows.keys
            .iter_mut()
            .for_each(|(_, column)| column.direction = column.direction.for_reverse());
        rows
    }

    fn has_one_line_each(&self) -> bool {
        false
    }

    fn explain_long_record(&self, start: &[u8]) -> Option<String> {
        self.dialect.explain_long_row(start)
    }
}
