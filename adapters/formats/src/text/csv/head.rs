//! What a table has in front of its rows, and which separator it has.
//!
//! ```text
//! # comments, if the options name them
//! sep=;                  a line that tells Excel the separator
//! Sales by region        a title, or details of the export
//!
//! region;amount          the names of the columns
//! ```

use extsort_core::{Error, Result, Source};

use super::dialect::Dialect;
use super::sample::{Reader, Row, Sample};
use crate::format::options::Options;
use crate::limits::MAX_HEADER_SIZE;
use crate::text::column::{ColumnSpec, column_number, find_name};
use crate::text::decoder::line_size;
use crate::text::line::{LineEnd, Start};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The most rows above the names of the columns, unless the options count them.
const MAX_TITLE_ROWS: usize = 50;

/// The rows after the header that are read to tell the separator.
const TELLING_ROWS: u64 = 50;

/// The header of one input.
pub struct Head {
    /// With all that is in front of it.
    pub size: usize,
    /// Where the row of names starts, and where its text ends.
    pub names_start: usize,
    pub names_end: usize,
    /// There are none without a header.
    pub names: Vec<String>,
    /// The cells in the row of names, or else in the first row.
    pub width: usize,
    /// Whether it has each name that the options ask for.
    has_all_names: bool,
}

/// Finds the header of each input.
pub struct HeadReader<'a> {
    pub rows: Reader<'a>,
    /// The rows of the header, if the options count them.
    stated_rows: Option<usize>,
    /// The keys and the sums that name their columns.
    named: Vec<&'a str>,
}

impl<'a> HeadReader<'a> {
    /// Looks at the first input that has lines. Its `usual` separator serves where it has only one column.
    pub fn new(
        options: &'a Options,
        source: &mut Source<'_>,
        line_end: LineEnd,
        usual: u8,
    ) -> Result<Self> {
        let dialect =
            Dialect { separator: usual, terminator: line_end.terminator(), skips_spaces: false };
        let rows = Reader { dialect, line_end, comment: options.comment.as_deref() };
        let stated_rows = options.header.map(|rows| rows as usize);
        let mut reader = Self { rows, stated_rows, named: named_columns(options) };

        let lines = options.header.unwrap_or(MAX_TITLE_ROWS as u64) + TELLING_ROWS;
        let start = Start::peek(source, MAX_HEADER_SIZE, |bytes| {
            Sample::of(rows, &Start { bytes: bytes.into(), is_all: false }).rows.len() as u64
                >= lines
        })?;
        let stated = options.separator()?.or(separator_line(&start.bytes, line_end));
        let others = SEPARATORS.into_iter().filter(|&separator| separator != usual);
        let candidates =
            stated.map_or([usual].into_iter().chain(others).collect(), |stated| vec![stated]);
        let mut ranked: Vec<_> =
            candidates.into_iter().map(|one| reader.try_separator(one, &start)).collect();
        ranked.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
        if let [(best, first), (next, second), ..] = ranked[..]
            && best == next
            && best.has_columns
        {
            let [first, second] = [first, second].map(|dialect| char::from(dialect.separator));
            let cause = format!(
                "its cells may be separated by {first:?} or by {second:?}; give -t {first:?} or \
                 -t {second:?}"
            );
            return Err(Error::invalid_input(source.name(), cause));
        }
        reader.rows.dialect = ranked[0].1;
        Ok(reader)
    }

    fn try_separator(&mut self, separator: u8, start: &Start) -> (Fit, Dialect) {
        self.rows.dialect = Dialect { separator, skips_spaces: true, ..self.rows.dialect };
        self.rows.dialect.skips_spaces =
            separator != b' ' && Sample::of(self.rows, start).is_spaced();
        let sample = Sample::of(self.rows, start);
        let Some(head) = self.find(&sample, start) else {
            return (Fit::default(), self.rows.dialect);
        };
        let is_below = |row: &&Row| row.place.start >= head.size && sample.filled(row) > 0;
        let rows: Vec<_> = sample.rows.iter().filter(is_below).collect();
        let fit = Fit {
            has_all_names: head.has_all_names,
            has_columns: head.width > 1,
            has_no_surplus: rows.iter().all(|row| !sample.exceeds(row, head.width)),
            even_rows: rows.iter().filter(|row| row.width() == head.width).count(),
            has_tabs: head.width > 1 && separator == b'\t',
        };
        (fit, self.rows.dialect)
    }

    /// The header of an input, and its bytes.
    pub fn read(&self, source: &mut Source<'_>) -> Result<(Head, Vec<u8>)> {
        let find = |start: &Start| self.find(&Sample::of(self.rows, start), start);
        // Without names to look for, only the rows after a title show it to be one.
        let is_guessed = self.stated_rows.is_none() && self.named.is_empty();
        let mut start = Start::peek(source, MAX_HEADER_SIZE, |bytes| {
            let head = find(&Start { bytes: bytes.into(), is_all: false });
            !is_guessed && head.is_some_and(|head| head.has_all_names && head.width > 0)
        })?;
        let Some(head) = find(&start).filter(|head| head.size as u64 <= MAX_HEADER_SIZE) else {
            let cause = match (Sample::default().add(self.rows, &start, 0), self.stated_rows) {
                (true, Some(rows)) => format!("it has fewer rows than its {rows}-row header"),
                (true, None) => "it has no row with the names of its columns".into(),
                (false, _) => format!(
                    "its header has a quote that is not closed, or more than {MAX_HEADER_SIZE} bytes"
                ),
            };
            return Err(Error::invalid_input(source.name(), cause));
        };
        start.bytes.truncate(head.size);
        Ok((head, start.bytes))
    }

    fn find(&self, sample: &Sample, start: &Start) -> Option<Head> {
        let skipped = usize::from(separator_line(&start.bytes, self.rows.line_end).is_some());
        let rows = sample.rows.get(skipped..)?;
        let has_names = |row: &Row| self.has_all_names(&names(sample, row));
        let (names_row, last_row) = match self.stated_rows {
            Some(0) => {
                let first = rows.iter().find(|row| sample.filled(row) > 0);
                let size = rows.first().map_or(0, |row| row.place.start);
                let (names, width) = (Vec::new(), first.map_or(0, Row::width));
                return Some(Head {
                    size,
                    names_start: size,
                    names_end: size,
                    names,
                    width,
                    has_all_names: true,
                });
            }
            // A row of units may follow the names.
            Some(count) => {
                let header = rows.get(..count)?;
                (header.iter().rfind(|row| has_names(row)).or(header.last())?, header.last()?)
            }
            None => {
                let rows = &rows[..rows.len().min(MAX_TITLE_ROWS + 1)];
                let filled: Vec<_> = rows.iter().map(|row| sample.filled(row)).collect();
                let is_under_title = |number: usize| {
                    filled[..number].last() == Some(&0)
                        || filled[..number].iter().all(|&above| above < filled[number])
                };
                let is_named = |&number: &usize| {
                    !self.named.is_empty() && is_under_title(number) && has_names(&rows[number])
                };
                let most = filled.iter().copied().max()?;
                let by_width = filled.iter().position(|&filled| 2 * filled > most);
                let row = &rows[(0..rows.len()).find(is_named).or(by_width)?];
                (row, row)
            }
        };
        let text = self.rows.line_end.text_of(&start.bytes[names_row.place.clone()]);
        Some(Head {
            size: last_row.place.end,
            names_start: names_row.place.start,
            names_end: names_row.place.start + text.len(),
            names: names(sample, names_row),
            width: names_row.width(),
            has_all_names: has_names(names_row),
        })
    }

    fn has_all_names(&self, names: &[String]) -> bool {
        let find = |name: &str| find_name(names, name).pop();
        self.named.iter().all(|spec| ColumnSpec::find(spec, find).is_some())
    }
}

/// How well a separator explains the first rows. The earlier facts weigh more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_all_names: bool,
    has_columns: bool,
    has_no_surplus: bool,
    even_rows: usize,
    /// Cells often hold the other separators, but seldom tabs.
    has_tabs: bool,
}

/// The keys and the sums that name their columns, rather than count them.
pub fn named_columns(options: &Options) -> Vec<&str> {
    let specs = options.keys.iter().chain(&options.sums).map(String::as_str);
    specs.filter(|spec| column_number(ColumnSpec::shortest(spec).name).is_none()).collect()
}

/// A name that is not UTF-8 is taken for Latin-1.
fn names(sample: &Sample, row: &Row) -> Vec<String> {
    let latin_1 = |cell: &[u8]| cell.iter().copied().map(char::from).collect();
    sample
        .cells(row)
        .map(|cell| str::from_utf8(cell).map_or_else(|_| latin_1(cell), String::from))
        .collect()
}

/// The separator that a first line such as `sep=;` states.
fn separator_line(bytes: &[u8], end: LineEnd) -> Option<u8> {
    match *end.text_of(&bytes[..line_size(bytes, end.terminator())]) {
        [b's', b'e', b'p', b'=', separator] | [b'"', b's', b'e', b'p', b'=', separator, b'"'] => {
            Some(separator)
                .filter(|separator| separator.is_ascii() && !b"\"\r\n".contains(separator))
        }
        _ => None,
    }
}
