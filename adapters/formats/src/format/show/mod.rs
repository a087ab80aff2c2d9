//! Shows the layout that was understood and the first records, so that offsets can be checked.

mod cell;
mod lines;
mod preview;
mod table;

use std::fmt::Write;

use extsort_core::printable::printable;
use extsort_core::{Result, Source};

use self::cell::Column;
#[cfg(feature = "tables")]
pub use self::cell::quoted;
pub use self::preview::Preview;
use self::table::Table;
use super::{FormatKind, Found};
use crate::field::Shape;
use crate::{Field, FieldType};

/// The table is put together in memory, to find the width of each column.
pub const MAX_RECORDS: usize = 10_000;
const MAX_COLUMNS: usize = 64;

/// An array that is longer shows only its start, so that the fields after it get a place.
const MAX_ELEMENTS: usize = 16;

/// The bytes of records that are read at a time.
const READ_SIZE: usize = 256 << 10;

pub fn show(
    kind: FormatKind,
    found: &Found,
    counts_chars: bool,
    source: &mut Source<'_>,
    records: usize,
) -> Result<String> {
    if let Some(preview) = &found.preview {
        return Ok(format!("{}{preview}", facts(kind, found, source)));
    }
    let mut columns = columns(found);
    let hidden = columns.len().saturating_sub(MAX_COLUMNS);
    columns.truncate(MAX_COLUMNS);

    let mut fields = Table::new(["field", "offset", "type"].map(String::from).into());
    fields.align_right(1);
    for column in &columns {
        fields.push(vec![printable(&column.name), column.field.offset.to_string(), column.kind()]);
    }
    let mut text = facts(kind, found, source).to_string();
    if !columns.is_empty() {
        let _ = write!(text, "\n{fields}");
    }
    if hidden > 0 {
        let _ = writeln!(text, "and {hidden} more");
    }
    let count = records.min(MAX_RECORDS);
    let rows = match kind {
        FormatKind::Lines => lines::rows(&columns, counts_chars, source, count)?,
        _ => rows(found, &columns, source, count)?,
    };
    let _ = write!(text, "\n{rows}");
    if records > MAX_RECORDS && rows.len() == MAX_RECORDS {
        let _ = writeln!(text, "no more than {MAX_RECORDS} records are shown");
    }
    Ok(text)
}

fn facts(kind: FormatKind, found: &Found, source: &Source<'_>) -> Table {
    let record_size = found.schema.layout().record_size() as u64;
    let records = match source.size() {
        None => found.rows.map_or("unknown until the stream ends".into(), |rows| rows.to_string()),
        Some(size) if size % record_size == 0 => (size / record_size).to_string(),
        Some(size) => format!(
            "{}, and {} bytes left over; check the record size, the header and the trailer",
            size / record_size,
            size % record_size
        ),
    };
    let details = Some(&found.details).filter(|details| !details.is_empty());
    let details = details.map(|details| format!(", {details}")).unwrap_or_default();
    let key =
        if found.key_specs.is_empty() { "the whole record" } else { &found.key_specs.join(", ") };

    let mut facts = Table::new(vec!["format".into(), format!("{kind}{details}")]);
    if kind != FormatKind::Lines && !kind.is_table() {
        facts.push(vec!["record size".into(), format!("{record_size} bytes")]);
        facts.push(vec!["records".into(), records]);
    }
    facts.push(vec!["key".into(), printable(key)]);
    for warning in found.schema.warnings() {
        facts.push(vec!["warning".into(), printable(warning)]);
    }
    facts
}

/// The key's fields that have no name, then those that have, and the record's own.
fn columns(found: &Found) -> Vec<Column> {
    let mut columns = Vec::new();
    for field in found.key_specs.iter().filter_map(|spec| spec.parse::<Field>().ok()) {
        let name = format!("{}:{}", field.offset, field.field_type);
        columns.push(Column::new(name, field));
    }
    columns.extend(found.named.iter().map(|(name, field)| Column::new(name.clone(), *field)));
    add_columns(&found.record, "", 0, &mut columns);
    for column in &mut columns {
        let array = column.name.rsplit_once('.').map(|(array, _)| array);
        let scale = found.scales.iter().find(|s| s.name == column.name || Some(&*s.name) == array);
        column.scale = scale.filter(|scale| !scale.is_identity()).cloned();
    }
    columns
}

/// Adds the values in a `shape` at `offset`, under the names that a key would give them.
fn add_columns(shape: &Shape, path: &str, offset: usize, columns: &mut Vec<Column>) {
    let name = if path.is_empty() { "record".into() } else { path.to_owned() };
    let inner = |part: &str| if path.is_empty() { part.into() } else { format!("{path}.{part}") };
    let plain = |field_type| Column::new(name.clone(), Field::new(offset, field_type));
    match shape {
        // Arrays of arrays could have millions.
        _ if shape.size() == 0 || columns.len() > crate::limits::MAX_FIELDS => {}
        Shape::Value(field_type, code) => {
            columns.push(Column { code: code.clone(), ..plain(*field_type) });
        }
        Shape::Coded(field_type, coding) => {
            let mut column = plain(*field_type);
            column.field.coding = *coding;
            columns.push(column);
        }
        Shape::Characters(field_type, count) => {
            let mut column = Column { code: format!("U{count}"), ..plain(*field_type) };
            column.field.elements = Some(*count);
            columns.push(column);
        }
        Shape::Unordered(size, what) => {
            columns
                .push(Column { unordered: Some(what.clone()), ..plain(FieldType::Bytes(*size)) });
        }
        Shape::Array(element, count) => {
            // The columns of a matrix are all that there is.
            let most = if path.is_empty() { *count } else { MAX_ELEMENTS };
            for index in 0..most.min(*count).min(crate::limits::MAX_FIELDS) {
                let offset = offset + index * element.size();
                add_columns(element, &inner(&index.to_string()), offset, columns);
            }
        }
        Shape::Struct(members, _) => {
            for member in members {
                add_columns(&member.shape, &inner(&member.name), offset + member.offset, columns);
            }
        }
    }
}

/// An empty table of records, with these columns and then perhaps a `last`.
fn heading(columns: &[Column], last: Option<&str>) -> Table {
    let names = columns.iter().map(|column| &*column.name).chain(last);
    let mut table = Table::new(names.map(printable).collect());
    for (index, _) in columns.iter().enumerate().filter(|(_, column)| column.is_number()) {
        table.align_right(index);
    }
    table
}

fn rows(found: &Found, columns: &[Column], source: &mut Source<'_>, count: usize) -> Result<Table> {
    let record_size = found.schema.layout().record_size();
    let mut table = heading(columns, None);
    while table.len() < count {
        let wanted = (count - table.len()).min(READ_SIZE.div_ceil(record_size)) * record_size;
        let bytes = source.peek(0..wanted as u64)?;
        for record in bytes.chunks_exact(record_size) {
            table.push(columns.iter().map(|column| column.cell(record)).collect());
        }
        if bytes.len() < wanted {
            break;
        }
        source.skip(wanted as u64)?;
    }
    Ok(table)
}
