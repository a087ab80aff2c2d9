//! The rows of lines of any length, whose fields are found in each line anew.

use extsort_core::{Error, Result, Source};

use super::READ_SIZE;
use super::cell::{Column, quoted};
use super::table::Table;
use crate::limits::MAX_RECORD_SIZE;
use crate::text::line::without_end;
use crate::{Field, FieldType};

/// The first `count` lines: their fields, and then each as a whole.
pub fn rows(
    columns: &[Column],
    counts_chars: bool,
    source: &mut Source<'_>,
    count: usize,
) -> Result<Table> {
    let mut table = super::heading(columns, Some("line"));
    // What has been read of the next line, and then of the lines after it.
    let mut text = Vec::new();
    let mut has_ended = false;
    while table.len() < count && !has_ended {
        let more = source.peek(0..READ_SIZE as u64)?;
        source.skip(more.len() as u64)?;
        has_ended = more.len() < READ_SIZE;
        text.extend(more);
        let last_end = memchr::memrchr(b'\n', &text).map_or(0, |newline| newline + 1);
        let whole = if has_ended { text.len() } else { last_end };
        for line in text[..whole].split_inclusive(|&byte| byte == b'\n').take(count - table.len()) {
            let line = without_end(line);
            let cells = columns.iter().map(|column| cell(column.field, line, counts_chars));
            table.push(cells.chain([quoted(line)]).collect());
        }
        text.drain(..whole);
        if table.len() < count && without_end(&text).len() > MAX_RECORD_SIZE {
            let number = table.len() + 1;
            let cause =
                format!("record {number} is longer than the limit of {MAX_RECORD_SIZE} bytes");
            return Err(Error::invalid_input(source.name(), cause));
        }
    }
    Ok(table)
}

fn cell(mut field: Field, line: &[u8], counts_chars: bool) -> String {
    let Ok(bytes) = field.in_line(line, counts_chars) else { return "invalid UTF-8".into() };
    let size = field.range().len();
    if matches!(field.field_type, FieldType::Bytes(_)) {
        return quoted(bytes);
    } else if bytes.len() > size {
        return format!("invalid {}", quoted(bytes));
    }
    let mut padded = bytes.to_vec();
    padded.resize(size, b' ');
    field.offset = 0;
    Column::new(String::new(), field).cell(&padded)
}
