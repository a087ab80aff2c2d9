//! The first rows of a table, as text.

use arrow_array::{Array, RecordBatch, make_array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;

use crate::failure::Fallible;
use crate::types::{convert_leaves, replace_leaves};

/// A cell shows only so many characters.
const LONGEST_CELL: usize = 60;

/// The cells of the first rows.
pub type Preview = Vec<Vec<String>>;

/// Adds the rows of `batch` to `preview`, until that has so many `rows`.
pub fn add_rows(batch: &RecordBatch, rows: usize, preview: &mut Preview) -> Fallible<()> {
    let count = batch.num_rows().min(rows.saturating_sub(preview.len()));
    let mut added = vec![Vec::new(); count];
    // The names of zones would need a database of them, so times are shown in UTC.
    let fields = replace_leaves(batch.schema_ref().fields(), &mut |leaf| match leaf {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        other => other.clone(),
    });
    let options = FormatOptions::new().with_null("null").with_quoted_strings(true);
    for (column, field) in batch.columns().iter().zip(&fields) {
        let column = convert_leaves(column.to_data(), field.data_type(), &mut |data, in_utc| {
            Ok(data.into_builder().data_type(in_utc.clone()).build()?)
        });
        let column = make_array(column?);
        let formatter = ArrayFormatter::try_new(&column, &options)?;
        for (number, row) in added.iter_mut().enumerate() {
            let mut cell = formatter.value(number).try_to_string().unwrap_or("out of range".into());
            if let Some((cut, _)) = cell.char_indices().nth(LONGEST_CELL) {
                cell = format!("{}...", &cell[..cut]);
            }
            row.push(cell);
        }
    }
    preview.extend(added);
    Ok(())
}
