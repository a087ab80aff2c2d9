//! Finds the rows and the cells of CSV.
//!
//! A quote is special only at the start of a cell. From there to the next quote, separators and line
//! breaks are text, and two quotes stand for one.

use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::text::decoder::Scanned;
use crate::text::places::{Places, find_either};

pub const QUOTE: u8 = b'"';

const UNCLOSED: &str = "a quote opens a cell here, and is not closed; close it, or double it within \
                        a quoted cell. If the file quotes no cells, sort it as lines, with -t and a \
                        key such as -k2,2";

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub separator: u8,
    pub terminator: u8,
    /// Whether spaces follow each separator, and are no part of the next cell.
    pub skips_spaces: bool,
}

/// Where the cells of the row that was scanned last are.
#[derive(Default)]
pub struct Cells {
    /// The first separators of the row.
    pub separators: Vec<usize>,
    pub count: usize,
}

impl Cells {
    /// The place of a cell, with any quotes, in a row whose text has `size` bytes.
    #[inline(always)]
    pub fn place(&self, number: usize, size: usize) -> Option<Range<usize>> {
        let start = if number == 0 { 0 } else { self.separators.get(number - 1)? + 1 };
        Some(start..self.separators.get(number).copied().unwrap_or(size))
    }
}

/// Follows the quotes of some rows.
struct Quoting {
    is_inside: bool,
    /// The place after the last closing quote, where another quote is the second of two.
    reopens_at: usize,
}

impl Quoting {
    const OUTSIDE: Self = Self { is_inside: false, reopens_at: 0 };

    #[inline(always)]
    fn pass(&mut self, dialect: Dialect, bytes: &[u8], quote: usize) {
        if self.is_inside {
            *self = Self { is_inside: false, reopens_at: quote + 1 };
        } else {
            self.is_inside =
                quote == self.reopens_at || dialect.ends_between_cells(&bytes[..quote]);
        }
    }
}

impl Dialect {
    #[inline(always)]
    fn ends_between_cells(self, mut bytes: &[u8]) -> bool {
        while self.skips_spaces
            && let [before @ .., b' '] = bytes
        {
            bytes = before;
        }
        bytes.last().is_none_or(|&last| last == self.separator || last == self.terminator)
    }

    /// The size of the whole rows at the start of `bytes`.
    pub fn whole_rows(self, bytes: &[u8]) -> usize {
        let Some(first_quote) = memchr(QUOTE, bytes) else {
            return memrchr(self.terminator, bytes).map_or(0, |last| last + 1);
        };
        let start = memrchr(self.terminator, &bytes[..first_quote]).map_or(0, |last| last + 1);
        let (bytes, sought) = (&bytes[start..], [QUOTE, QUOTE, self.terminator]);
        let (mut quoting, mut whole) = (Quoting::OUTSIDE, 0);
        for place in Places::new(bytes, bytes.len(), |block| find_either(block, sought)) {
            if bytes[place] == QUOTE {
                quoting.pass(self, bytes, place);
            } else if !quoting.is_inside {
                whole = place + 1;
            }
        }
        start + whole
    }

    /// Finds the first row of `bytes`, which may lack its terminator, and its first `kept` cells.
    #[inline(always)]
    pub fn scan(self, bytes: &[u8], kept: usize, cells: &mut Cells) -> Result<Scanned, String> {
        cells.separators.clear();
        let sought = [self.separator, QUOTE, self.terminator];
        let (mut quoting, mut count, mut more_lines) = (Quoting::OUTSIDE, 1, 0);
        let mut size = bytes.len();
        for place in Places::new(bytes, bytes.len(), |block| find_either(block, sought)) {
            let byte = bytes[place];
            if byte == QUOTE {
                // Text after the end of a cell of several lines shows that this quote opens another.
                if more_lines > 0 && quoting.is_inside && self.starts_with_text(&bytes[place + 1..])
                {
                    return Err(UNCLOSED.into());
                }
                quoting.pass(self, bytes, place);
            } else if quoting.is_inside {
                more_lines += usize::from(byte == self.terminator);
            } else if byte == self.separator {
                if count <= kept {
                    cells.separators.push(place);
                }
                count += 1;
            } else {
                size = place + 1;
                break;
            }
        }
        cells.count = count;
        if quoting.is_inside { Err(UNCLOSED.into()) } else { Ok(Scanned { size, more_lines }) }
    }

    fn starts_with_text(self, bytes: &[u8]) -> bool {
        let no_text = [self.separator, self.terminator, QUOTE, b'\r'];
        let is_padding = |byte: u8| byte == b' ' && byte != self.separator;
        bytes.iter().find(|&&byte| !is_padding(byte)).is_some_and(|first| !no_text.contains(first))
    }

    /// Why a row with this `start` goes on and on.
    pub fn explain_long_row(self, start: &[u8]) -> Option<String> {
        self.scan(start, 0, &mut Cells::default()).err()
    }

    /// What a cell of the row `text` holds. One that the row lacks is empty. It may borrow from `buffer`.
    #[inline(always)]
    pub fn cell<'a>(
        self,
        text: &'a [u8],
        cells: &Cells,
        number: usize,
        buffer: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        let Some(place) = cells.place(number, text.len()) else { return &[] };
        let ends_row = place.end == text.len();
        let mut cell = &text[place];
        while self.skips_spaces
            && let [b' ', rest @ ..] = cell
        {
            cell = rest;
        }
        // Line ends that were converted twice have two CRs.
        while ends_row && let [rest @ .., b'\r'] = cell {
            cell = rest;
        }
        match cell {
            [QUOTE, inner @ .., QUOTE] if !inner.contains(&QUOTE) => inner,
            [QUOTE, rest @ ..] => unescape(rest, buffer),
            _ => cell,
        }
    }
}

/// `rest` follows an opening quote.
fn unescape<'a>(mut rest: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    while let Some(quote) = memchr(QUOTE, rest) {
        buffer.extend_from_slice(&rest[..quote]);
        rest = &rest[quote + 1..];
        let [QUOTE, after @ ..] = rest else { break };
        buffer.push(QUOTE);
        rest = after;
    }
    buffer.extend_from_slice(rest);
    buffer
}

#[cfg(test)]
mod tests {
    use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
    use quickcheck::{Arbitrary, Gen};

    use super::*;

    const DIALECT: Dialect = Dialect { separator: b',', terminator: b'\n', skips_spaces: false };

    fn by_csv_core(mut bytes: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let mut reader = ReaderBuilder::new().terminator(Terminator::Any(b'\n')).build();
        let (mut rows, mut row, mut out) = (Vec::new(), Vec::new(), [0; 256]);
        while !bytes.is_empty() {
            let (result, read, written) = reader.read_field(bytes, &mut out);
            bytes = &bytes[read..];
            let ReadFieldResult::Field { record_end } = result else { break };
            row.push(out[..written].to_vec());
            rows.extend(record_end.then(|| std::mem::take(&mut row)));
        }
        rows
    }

    #[test]
    fn whole_rows_have_the_cells_that_csv_core_finds() {
        let mut random = Gen::from_size_and_seed(100, 26);
        let mut compared = 0;
        for _ in 0..20_000 {
            let size = usize::arbitrary(&mut random) % 80;
            let bytes: Vec<u8> =
                (0..size).map(|_| *random.choose(b"aab  ,,,\"\"\n").unwrap()).collect();
            let mut rest = &bytes[..DIALECT.whole_rows(&bytes)];
            let (mut rows, mut cells) = (Vec::new(), Cells::default());
            while let (false, Ok(row)) =
                (rest.is_empty(), DIALECT.scan(rest, usize::MAX, &mut cells))
            {
                let text = &rest[..row.size - 1];
                let cell = |number| DIALECT.cell(text, &cells, number, &mut Vec::new()).to_vec();
                rows.extend(
                    (!text.is_empty()).then(|| (0..cells.count).map(cell).collect::<Vec<_>>()),
                );
                rest = &rest[row.size..];
            }
            let expected = by_csv_core(&bytes);
            // We stop at a quote that was not closed, where csv-core joins rows.
            let known = if rest.is_empty() { expected.len() } else { rows.len() };
            assert_eq!(rows, expected[..known], "{}", bytes.escape_ascii());
            compared += rows.len();
        }
        assert!(compared > 20_000);
    }
}
