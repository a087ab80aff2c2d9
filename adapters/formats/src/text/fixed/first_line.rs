//! The first record of fixed-width text, which gives the width.

use extsort_core::{Error, Result, Source};

use crate::limits::MAX_LINE_WIDTH;
use crate::text::line::{GLANCE, LineEnd, first_line, peek_line, trim_line_ends};

/// An input that is longer and has no line end is taken for records without any, not for a line.
const MAX_UNENDED_LINE: usize = 4096;

const EBCDIC_NEWLINE: u8 = 0x15;

/// The first record of an input.
pub struct FirstLine {
    pub width: usize,
    pub end: Option<LineEnd>,
    pub is_ascii: bool,
}

impl FirstLine {
    /// `None` if the line is empty, or there is none. `header_lines` have been skipped.
    pub fn read(source: &mut Source<'_>, header_lines: u64) -> Result<Option<Self>> {
        let bytes = peek_line(source, (MAX_LINE_WIDTH + b"\r\n".len()) as u64)?;
        Self::parse(first_line(&bytes), header_lines + 1)
            .map_err(|cause| Error::invalid_input(source.name(), cause))
    }

    /// The same, once the width is known. A long line is left to be checked in its turn, so that
    /// many streams do not each hold one.
    pub fn glance(source: &mut Source<'_>, header_lines: u64) -> Result<Option<Self>> {
        if first_line(&source.peek(0..GLANCE)?).len() as u64 == GLANCE {
            return Ok(None);
        }
        Self::read(source, header_lines)
    }

    fn parse(line: &[u8], number: u64) -> Result<Option<Self>, String> {
        check_line_end(line, number)?;
        let text = trim_line_ends(line);
        if text.len() > MAX_LINE_WIDTH {
            return Err(format!("line {number} is wider than the limit of {MAX_LINE_WIDTH} bytes"));
        }
        let first = Self { width: text.len(), end: LineEnd::of(line), is_ascii: text.is_ascii() };
        Ok((!text.is_empty()).then_some(first))
    }
}

/// Refuses what looks like one line only because its line ends are of another kind, or missing.
pub fn check_line_end(line: &[u8], number: u64) -> Result<(), String> {
    let text = trim_line_ends(line);
    if line.ends_with(b"\n") {
        Ok(())
    } else if text.contains(&b'\r') {
        Err(format!("line {number} ends in CR alone; convert the line ends to LF or CR LF"))
    } else if text.contains(&EBCDIC_NEWLINE) {
        Err(format!(
            "line {number} ends in EBCDIC's newline; give a record size instead of the text format"
        ))
    } else if text.len() > MAX_UNENDED_LINE {
        Err(format!(
            "line {number} has no LF or CR LF within {} bytes; for records without line ends, or \
             in EBCDIC, give a record size instead of the text format",
            text.len()
        ))
    } else {
        Ok(())
    }
}
