//! The first records of a format that cuts them into columns itself.

use std::fmt;

use extsort_core::printable::printable;

use super::cell::quoted;
use super::table::Table;
use super::{MAX_COLUMNS, MAX_RECORDS};

pub struct Preview {
    /// The name and the type of each column.
    types: Table,
    rows: Table,
    hidden_columns: usize,
}

impl Preview {
    /// It takes only as many `columns` as are shown.
    pub fn new(mut columns: impl Iterator<Item = (String, String)>) -> Self {
        let shown: Vec<_> = columns.by_ref().take(MAX_COLUMNS).collect();
        let mut types = Table::new(["column", "type"].map(String::from).into());
        shown.iter().for_each(|(name, kind)| types.push(vec![printable(name), printable(kind)]));
        let rows = Table::new(shown.iter().map(|(name, _)| printable(name)).collect());
        Self { types, rows, hidden_columns: columns.size_hint().0 }
    }

    /// A cell that is `None` is missing.
    pub fn add_row<'a>(&mut self, cells: impl Iterator<Item = Option<&'a [u8]>>) {
        self.add_texts(cells.map(|cell| cell.map_or("null".into(), quoted)));
    }

    /// Cells that are shown as they are.
    pub fn add_texts(&mut self, cells: impl Iterator<Item = String>) {
        if self.rows.len() < MAX_RECORDS {
            self.rows.push(cells.take(MAX_COLUMNS).map(printable).collect());
        }
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.types.len() == 0 {
            return Ok(());
        }
        write!(f, "\n{}", self.types)?;
        if self.hidden_columns > 0 {
            writeln!(f, "and {} more", self.hidden_columns)?;
        }
        write!(f, "\n{}", self.rows)
    }
}
