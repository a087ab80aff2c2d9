//! The start of a text input: its header, and the first line, which gives the width.

use extsort_core::{Error, Result, Source};
use memchr::{memchr, memchr_iter};

use super::lines::{BYTE_ORDER_MARK, LineEnd, is_utf16, trim_line_ends};
use crate::format::magic;
use crate::limits::{MAX_HEADER_SIZE, MAX_LINE_WIDTH};

/// The bytes that are looked at first. A stream keeps them until its turn, so they are few.
pub const GLANCE: u64 = 256;

/// The most that one more look adds, and so what a stream may keep after a long header.
const MAX_STEP: u64 = 64 << 10;

/// An input that is longer and has no line end is taken for records without any, not for a line.
const MAX_UNENDED_LINE: usize = 4096;

const EBCDIC_NEWLINE: u8 = 0x15;

/// Skips the byte-order mark and the header lines, and returns them.
pub fn read_header(source: &mut Source<'_>, lines: u64) -> Result<Vec<u8>> {
    magic::refuse_any(source, "drop the format")?;
    let mut bytes = peek_lines(source, lines, MAX_HEADER_SIZE)?;
    let size = header_size(&bytes, lines);
    let size = size.map_err(|cause| Error::invalid_input(source.name(), cause))?;
    source.skip(size as u64)?;
    bytes.truncate(size);
    if !bytes.ends_with(b"\n") {
        bytes.truncate(trim_line_ends(&bytes).len());
    }
    Ok(bytes)
}

fn header_size(bytes: &[u8], lines: u64) -> Result<usize, String> {
    if is_utf16(bytes) {
        return Err("line 1 is UTF-16 text; save the file as UTF-8 or ASCII".into());
    }
    let mut rest = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let is_empty = trim_line_ends(rest).is_empty();
    for done in 0..lines {
        let line = first_line(rest);
        if (bytes.len() - rest.len() + line.len()) as u64 > MAX_HEADER_SIZE {
            return Err(format!("its header is larger than {MAX_HEADER_SIZE} bytes"));
        } else if rest.is_empty() && !is_empty {
            return Err(format!("it has {done} lines, fewer than its {lines}-line header"));
        }
        check_line_end(line, done + 1)?;
        rest = &rest[line.len()..];
    }
    Ok(bytes.len() - rest.len())
}

/// Whether an input, whose `header` has been skipped, has no text at all.
pub fn is_blank_input(header: &[u8], source: &mut Source<'_>) -> Result<bool> {
    let rest = source.peek(0..GLANCE)?;
    let all = [header.strip_prefix(BYTE_ORDER_MARK).unwrap_or(header), &rest].concat();
    Ok((rest.len() as u64) < GLANCE && trim_line_ends(&all).is_empty())
}

/// The first record of an input.
pub struct FirstLine {
    pub width: usize,
    pub end: Option<LineEnd>,
    pub is_ascii: bool,
    /// Why it may be several records.
    pub warning: Option<&'static str>,
}

impl FirstLine {
    /// `None` if the line is empty, or there is none. `header_lines` have been skipped.
    pub fn read(source: &mut Source<'_>, header_lines: u64) -> Result<Option<Self>> {
        let bytes = peek_lines(source, 1, (MAX_LINE_WIDTH + b"\r\n".len()) as u64)?;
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
        let end = LineEnd::of(line);
        let warning = match end {
            None if text.contains(&EBCDIC_NEWLINE) => Some(
                "it has no line end and was taken for one record; if it is EBCDIC, give a record \
                 size instead of the text format",
            ),
            None => Some(
                "it has no line end and was taken for one record; if it has more, give their size",
            ),
            Some(_) if text.contains(&b'\r') => Some(
                "its first record holds a CR, which was not taken for a line end; if it is one, \
                 convert the line ends to LF or CR LF",
            ),
            Some(_) => None,
        };
        let first = Self { width: text.len(), end, is_ascii: text.is_ascii(), warning };
        Ok((!text.is_empty()).then_some(first))
    }
}

/// The next bytes, until they hold this many line ends, or exceed `limit`, or the input ends.
pub fn peek_lines(source: &mut Source<'_>, lines: u64, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut found = 0;
    loop {
        let start = bytes.len() as u64;
        let wanted = start.clamp(GLANCE, MAX_STEP);
        let more = source.peek(start..start + wanted)?;
        found += memchr_iter(b'\n', &more).count() as u64;
        bytes.extend(&more);
        if found >= lines || (more.len() as u64) < wanted || bytes.len() as u64 > limit {
            return Ok(bytes);
        }
    }
}

fn first_line(bytes: &[u8]) -> &[u8] {
    memchr(b'\n', bytes).map_or(bytes, |at| &bytes[..=at])
}

/// Refuses what looks like one line only because its line ends are of another kind, or missing.
fn check_line_end(line: &[u8], number: u64) -> Result<(), String> {
    let text = trim_line_ends(line);
    if line.ends_with(b"\n") {
        Ok(())
    } else if text.contains(&b'\r') {
        Err(format!("line {number} ends in CR alone; convert the line ends to LF or CR LF"))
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
