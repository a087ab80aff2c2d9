//! The rows of one key: their totals, and whether they spell the key alike.

use std::sync::Arc;

use extsort_core::{Error, Result};

use super::dialect::QUOTE;
use super::rows::{Buffers, Rows};
use crate::format::quoted;
use crate::text::column::{Reading, Total, trim};
use crate::text::fold::{Group, NewGroup};

struct RowGroup {
    rows: Arc<Rows>,
    buffers: Buffers,
    /// The cells of the first row's key.
    spellings: Vec<Vec<u8>>,
    /// `None` while all cells are missing.
    totals: Vec<Option<Total>>,
}

/// `None` if there is nothing to do but keep a row.
pub fn new_group(rows: &Rows) -> Option<NewGroup> {
    let compares = rows.keys.iter().any(|(_, column)| column.may_join_spellings());
    let rows = (compares || !rows.sums.is_empty()).then(|| Arc::new(rows.clone()))?;
    Some(Arc::new(move || {
        let (spellings, totals) = (vec![Vec::new(); rows.keys.len()], vec![None; rows.sums.len()]);
        Box::new(RowGroup { rows: rows.clone(), buffers: Buffers::default(), spellings, totals })
    }))
}

impl Group for RowGroup {
    fn add(&mut self, text: &[u8], is_first: bool) -> Result<()> {
        let Rows { dialect, keys, sums, needed, .. } = &*self.rows;
        let Buffers { cells, cell, number } = &mut self.buffers;
        dialect.scan(text, *needed, cells).map_err(Error::other)?;
        for ((place, column), first) in keys.iter().zip(&mut self.spellings) {
            let own = trim(dialect.cell(text, cells, *place, cell));
            if is_first {
                own.clone_into(first);
            } else if own != first
                && column.may_join_spellings()
                && !column.nulls.has_among_values(own)
            {
                let kind =
                    if matches!(column.reading, Reading::Number(_)) { "num" } else { "date" };
                let (first, own, name) = (quoted(first), quoted(own), &column.name);
                refuse!(
                    "{first} and {own} in the column {name} may or may not be one key; to join them \
                     give -k '{name}:{kind}', and to keep them apart -k '{name}:text'"
                );
            }
        }
        for ((place, column), total) in sums.iter().zip(&mut self.totals) {
            let own = Rows::summand(column, dialect.cell(text, cells, *place, cell), number);
            *total = match (total.filter(|_| !is_first), own.map_err(Error::other)?) {
                (Some(total), Some(own)) => Some(total.checked_add(own).ok_or_else(|| {
                    Error::overflow(format!(
                        "a total of the column {} has more than 38 digits",
                        column.name
                    ))
                })?),
                (total, own) => total.or(own),
            };
        }
        Ok(())
    }

    fn finish(&mut self, row: &mut Vec<u8>, mut size: usize) -> Result<()> {
        let Rows { dialect, sums, needed, .. } = &*self.rows;
        let cells = &mut self.buffers.cells;
        for ((place, column), total) in sums.iter().zip(&self.totals) {
            let (Some(total), Reading::Number(style)) = (total, &column.reading) else { continue };
            let mut cell = total.to_cell(style);
            if cell.contains(&dialect.separator) {
                cell = [&[QUOTE], &cell[..], &[QUOTE]].concat();
            }
            dialect.scan(&row[..size], *needed, cells).map_err(Error::other)?;
            let old = cells.place(*place, size).unwrap_or(size..size);
            let missing = vec![dialect.separator; (place + 1).saturating_sub(cells.count)];
            let space = if dialect.skips_spaces && *place > 0 { &b" "[..] } else { b"" };
            let new = [&missing, space, &cell].concat();
            size = size - old.len() + new.len();
            row.splice(old, new);
        }
        Ok(())
    }
}
