//! Notices the row of totals under a spreadsheet's table, which must not be sorted in.

use extsort_core::{Error, Result, Source};

use super::sample::{Reader, Row, Sample};
use crate::text::column::trim;
use crate::text::line::Start;

const LABELS: [&str; 5] = ["total", "totals", "total:", "grand total", "sum"];

/// The bytes at the end of a file that are looked at.
const REACH: u64 = 4096;

/// Refuses an input whose last row, and no other in its `start`, is labelled as a total. The end of a
/// long stream cannot be seen.
pub fn refuse_row_of_totals(
    source: &mut Source<'_>,
    reader: Reader<'_>,
    start: &Start,
) -> Result<()> {
    let end = match source.size() {
        _ if start.is_all => {
            start.bytes[start.bytes.len().saturating_sub(REACH as usize)..].to_vec()
        }
        Some(size) => source.peek(size.saturating_sub(REACH)..size)?,
        None => return Ok(()),
    };
    let count_in = |start: &Start| {
        let sample = Sample::of(reader, start);
        let mut rows = sample
            .rows
            .iter()
            .filter(|row| sample.filled(row) > 0)
            .map(|row| is_total(&sample, row));
        (rows.next_back(), rows.filter(|&is_total| is_total).count())
    };
    if count_in(&Start { bytes: end, is_all: true }) != (Some(true), 0) || count_in(start).1 > 0 {
        return Ok(());
    }
    let cause = "its last row looks like a total; give --trailer 1 to keep it last, or --trailer 0 to sort it in";
    Err(Error::invalid_input(source.name(), cause))
}

fn is_total(sample: &Sample, row: &Row) -> bool {
    let mut cells = sample.cells(row).map(trim).filter(|cell| !cell.is_empty());
    let is_label =
        |cell: &[u8]| LABELS.iter().any(|label| cell.eq_ignore_ascii_case(label.as_bytes()));
    cells.next().is_some_and(is_label) && cells.any(|cell| cell.iter().any(u8::is_ascii_digit))
}
