//! The first rows of a table, cut into their cells.

use std::ops::Range;

use super::dialect::{Cells, Dialect};
use crate::limits::MAX_SAMPLE_ROWS;
use crate::text::column::trim;
use crate::text::decoder::line_size;
use crate::text::line::{CTRL_Z, LineEnd, Start};

#[derive(Default)]
pub struct Sample {
    /// All cells, one after another, and where each ends.
    text: Vec<u8>,
    cell_ends: Vec<u32>,
    pub rows: Vec<Row>,
    /// The separators in its rows, and those of them that no text follows at once.
    separators: usize,
    spaced_separators: usize,
}

pub struct Row {
    /// Which of the sample's cells are its own.
    cells: Range<usize>,
    /// Where it is in the start of its input, with its end.
    pub place: Range<usize>,
    /// The lines in front of it there.
    pub lines_before: u64,
    /// The number of its input.
    pub input: usize,
}

impl Row {
    pub fn width(&self) -> usize {
        self.cells.len()
    }
}

/// How the rows of one table are found.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub dialect: Dialect,
    pub line_end: LineEnd,
    pub comment: Option<&'a str>,
}

impl Sample {
    /// The rows in the `start` of one input.
    pub fn of(reader: Reader<'_>, start: &Start) -> Self {
        let mut sample = Self::default();
        sample.add(reader, start, 0);
        sample
    }

    /// Adds the rows in the `start` of an input, up to one that is flawed. Returns whether those are all.
    pub fn add(&mut self, reader: Reader<'_>, start: &Start, input: usize) -> bool {
        let Reader { dialect, line_end, comment } = reader;
        let (mut cells, mut buffer) = (Cells::default(), Vec::new());
        let (mut place, mut lines_before) = (0..0, 0);
        while let rest @ [_, ..] = &start.bytes[place.end..] {
            if comment.is_some_and(|prefix| rest.starts_with(prefix.as_bytes())) {
                place.end += line_size(rest, dialect.terminator);
                lines_before += 1;
                continue;
            }
            let Ok(row) = dialect.scan(rest, usize::MAX, &mut cells) else { return false };
            let is_whole = start.is_all || rest[row.size - 1] == dialect.terminator;
            if !is_whole || self.rows.len() == MAX_SAMPLE_ROWS {
                return false;
            }
            let text = line_end.text_of(&rest[..row.size]);
            let first = self.cell_ends.len();
            for number in 0..cells.count {
                self.text.extend_from_slice(dialect.cell(text, &cells, number, &mut buffer));
                self.cell_ends.push(self.text.len() as u32);
            }
            let is_spaced = |at: &&usize| matches!(text.get(*at + 1), Some(b' ') | None);
            self.separators += cells.separators.len();
            self.spaced_separators += cells.separators.iter().filter(is_spaced).count();
            place = place.end..place.end + row.size;
            let cells = first..self.cell_ends.len();
            self.rows.push(Row { cells, place: place.clone(), lines_before, input });
            lines_before += 1 + row.more_lines as u64;
        }
        start.is_all
    }

    /// One that the row lacks is empty.
    pub fn cell(&self, row: &Row, number: usize) -> &[u8] {
        let Some(index) = row.cells.clone().nth(number) else { return &[] };
        let start = index.checked_sub(1).map_or(0, |before| self.cell_ends[before]);
        &self.text[start as usize..self.cell_ends[index] as usize]
    }

    pub fn cells(&self, row: &Row) -> impl Iterator<Item = &[u8]> {
        (0..row.width()).map(|number| self.cell(row, number))
    }

    /// The cells of `row` that are not blank.
    pub fn filled(&self, row: &Row) -> usize {
        self.cells(row).filter(|cell| !is_blank(cell)).count()
    }

    /// Whether `row` has something beyond the first `width` cells.
    pub fn exceeds(&self, row: &Row, width: usize) -> bool {
        (width..row.width()).any(|number| !is_blank(self.cell(row, number)))
    }

    /// Whether a space follows each separator.
    pub fn is_spaced(&self) -> bool {
        self.separators > 0 && self.spaced_separators == self.separators
    }
}

/// Whether `text` has only blanks, and perhaps the Ctrl-Z that ends a file of DOS.
pub fn is_blank(text: &[u8]) -> bool {
    matches!(trim(text), [] | [CTRL_Z])
}
