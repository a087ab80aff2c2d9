//! Fixed-width text. A record is a line with its end, so the engine sees records of one size.

use std::path::PathBuf;

use extsort_core::{Error, Result, Schema, Source};
use memchr::{memchr, memchr_iter};

use super::lines::{BYTE_ORDER_MARK, LineEnd, LineReader, Lines, is_utf16, trim_trailer};
use super::npy;
use super::options::{Options, Validated, bytes};
use crate::FieldLayout;
use crate::limits::{MAX_HEADER_SIZE, MAX_LINE_WIDTH};

/// The bytes that are looked at first, at either end of an input.
const GLANCE: u64 = 4096;

/// The bytes that are read at a time in the search for a line of another width.
const SCAN_SIZE: usize = 1 << 20;

/// An input that is longer and has no line end is taken for records without any, not for a line.
const MAX_UNENDED_LINE: usize = 4096;

const EBCDIC_NEWLINE: u8 = 0x15;
const GZIP_MAGIC: &[u8] = b"\x1F\x8B\x08";

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Schema> {
    if sources.is_empty() {
        refuse!("text takes its width from an input; give pushed records a record size instead");
    }
    let header_lines = options.header.unwrap_or(0);
    let (mut header, mut width, mut end) = (Vec::new(), None, None);
    let mut warnings = Vec::new();
    for source in &mut *sources {
        let start = Start::read(source, header_lines)?;
        warnings.extend(start.doubt(&header).map(|d| format!("{}: {d}", source.name().display())));
        // The header is that of the first input that has any lines.
        let has_lines = header_lines == 0 || start.header != BYTE_ORDER_MARK;
        if header.is_empty() && width.is_none() && has_lines {
            header = start.header;
        }
        agree(source, &mut end, start.end, |end| format!("end in {}", end.name()))?;
        agree(source, &mut width, start.width, |width| format!("have {width} bytes"))?;
    }
    let first_header_line = header.split_inclusive(|&byte| byte == b'\n').next();
    let end = end.map(|(_, end)| end).or(first_header_line.and_then(LineEnd::of));
    let end = end.unwrap_or(LineEnd::Lf);
    if header_lines > 0 && !header.is_empty() && !header.ends_with(b"\n") {
        header.extend(end.bytes());
    }

    // With no record to measure, any width that holds the fields will do.
    let resolved = options.resolve(&bytes(width.as_ref().map_or(MAX_LINE_WIDTH, |w| w.1)))?;
    if let (Some((name, width)), Some((field, field_end))) = (&width, &resolved.last)
        && field_end > width
    {
        let cause = format!(
            "the field {field} ends after the {width} bytes of the first record's line; offsets \
             start at 0, and a heading must be counted into the header"
        );
        return Err(Error::invalid_input(name, cause));
    }
    let needed = resolved.last.as_ref().map_or(1, |(_, end)| end + 1).min(MAX_LINE_WIDTH);
    let lines = Lines { width: width.map_or(needed, |w| w.1), end, header: header_lines };
    let resolved = options.resolve(&bytes(lines.width))?;
    let layout = resolved.layout(lines.record_size())?;

    for source in sources {
        match source.size() {
            Some(size) => end_file(source, size, lines)?,
            None => source.filter(|reader| LineReader::new(reader, lines)),
        }
    }
    let validate = move |layout: &FieldLayout, records: &[u8], first: u64| {
        lines.check(records, first)?;
        let Some((index, cause)) = layout.find_non_number(records) else { return Ok(()) };
        let record = first + index + 1;
        Err(format!("record {record} (line {}): {cause}", lines.header + record))
    };
    let schema = resolved.schema(Validated(layout, validate)).header(header);
    Ok(warnings.into_iter().fold(schema, Schema::warn))
}

/// Keeps what the first input to show it says of the lines, and holds the others to that.
fn agree<T: PartialEq>(
    source: &Source<'_>,
    known: &mut Option<(PathBuf, T)>,
    found: Option<T>,
    describe: impl Fn(&T) -> String,
) -> Result<()> {
    match (&*known, found) {
        (Some((first, known)), Some(found)) if *known != found => {
            let (found, first, known) = (describe(&found), first.display(), describe(known));
            let cause = format!("its lines {found}, but those of {first} {known}; make them alike");
            return Err(Error::invalid_input(source.name(), cause));
        }
        (None, Some(found)) => *known = Some((source.name().into(), found)),
        _ => {}
    }
    Ok(())
}

/// What the start of an input shows.
struct Start {
    /// The byte-order mark and the header lines.
    header: Vec<u8>,
    /// Those of the first record, if it has them.
    width: Option<usize>,
    end: Option<LineEnd>,
}

impl Start {
    /// What may be a mistake, given the `header` of the inputs before this one.
    fn doubt(&self, header: &[u8]) -> Option<&'static str> {
        let [earlier, own] = [header, &self.header]
            .map(|header| trim_trailer(header.strip_prefix(BYTE_ORDER_MARK).unwrap_or(header)));
        if !header.is_empty() && !own.is_empty() && own != earlier {
            Some(
                "its header differs from the first input's and was left out; check that it has one",
            )
        } else if self.width.is_some() && self.end.is_none() && own.is_empty() {
            Some("it has no line end and was taken for one record; if it has more, give their size")
        } else {
            None
        }
    }

    /// Reads up to the end of the first record, and skips what is in front of that record.
    fn read(source: &mut Source<'_>, header_lines: u64) -> Result<Self> {
        npy::refuse_npy(source, "drop the format")?;
        let limit = MAX_HEADER_SIZE + MAX_LINE_WIDTH as u64 + 2;
        let mut wanted = GLANCE;
        let bytes = loop {
            let bytes = source.peek(0..wanted)?;
            let lines = memchr_iter(b'\n', &bytes).count() as u64;
            if lines > header_lines || (bytes.len() as u64) < wanted || wanted > limit {
                break bytes;
            }
            wanted = (4 * wanted).min(limit + 1);
        };
        let (start, skipped) = Self::parse(&bytes, header_lines)
            .map_err(|cause| Error::invalid_input(source.name(), cause))?;
        source.skip(skipped as u64)?;
        Ok(start)
    }

    /// Also returns where the first record starts.
    fn parse(bytes: &[u8], header_lines: u64) -> Result<(Self, usize), String> {
        if bytes.starts_with(GZIP_MAGIC) {
            return Err("it is compressed with gzip; decompress it, or pipe it through zcat".into());
        } else if is_utf16(bytes) {
            return Err("line 1 is UTF-16 text; save the file as UTF-8 or ASCII".into());
        }
        let mut rest = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        let is_empty = trim_trailer(rest).is_empty();
        let first_line = |rest: &[u8]| memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
        for line in 0..header_lines {
            if (bytes.len() - rest.len() + first_line(rest)) as u64 > MAX_HEADER_SIZE {
                return Err(format!("its header is larger than {MAX_HEADER_SIZE} bytes"));
            } else if rest.is_empty() && !is_empty {
                return Err(format!(
                    "it has {line} lines, fewer than its {header_lines}-line header"
                ));
            }
            check_line_end(&rest[..first_line(rest)], line + 1)?;
            rest = &rest[first_line(rest)..];
        }
        let skipped = bytes.len() - rest.len();
        let header = &bytes[..skipped];
        let header = if header.ends_with(b"\n") { header } else { trim_trailer(header) };

        let line = &rest[..first_line(rest)];
        check_line_end(line, header_lines + 1)?;
        let width = Some(trim_trailer(line).len()).filter(|&width| width > 0);
        if width > Some(MAX_LINE_WIDTH) {
            let number = header_lines + 1;
            return Err(format!("line {number} is wider than the limit of {MAX_LINE_WIDTH} bytes"));
        }
        Ok((Self { header: header.into(), width, end: width.and(LineEnd::of(line)) }, skipped))
    }
}

/// Refuses what looks like one line only because its line ends are of another kind, or missing.
fn check_line_end(line: &[u8], number: u64) -> Result<(), String> {
    let text = trim_trailer(line);
    if text.contains(&b'\r') {
        return Err(format!(
            "line {number} ends in CR alone; convert the line ends to LF or CR LF"
        ));
    }
    if !line.ends_with(b"\n") && (text.len() > MAX_UNENDED_LINE || text.contains(&EBCDIC_NEWLINE)) {
        return Err(format!(
            "line {number} has no LF or CR LF within {} bytes; for records without line ends, or \
             in EBCDIC, give a record size instead of the text format",
            text.len()
        ));
    }
    Ok(())
}

/// Drops what trails a file's last line, and gives that line its end.
fn end_file(source: &mut Source<'_>, mut size: u64, lines: Lines) -> Result<()> {
    let mut step = GLANCE;
    while size > 0 {
        let from = size.saturating_sub(step);
        let text = trim_trailer(&source.peek(from..size)?).len() as u64;
        (size, step) = (from + text, (2 * step).min(SCAN_SIZE as u64));
        if text > 0 {
            break;
        }
    }
    let tail = if size > 0 { lines.end.bytes() } else { &[] };
    source.set_end(size, tail);
    let (size, record_size) = (size + tail.len() as u64, lines.record_size() as u64);
    if size % record_size == 0 {
        return Ok(());
    }
    // Some line has another width. The engine could only say that bytes are left over.
    let step = SCAN_SIZE.next_multiple_of(lines.record_size());
    for from in (0..size).step_by(step) {
        // The overlap shows the whole of a long line that starts at the end of a step.
        let bytes = source.peek(from..from + step as u64 + 2 * record_size)?;
        let verdict = lines.check(&bytes, from / record_size);
        verdict.map_err(|cause| Error::invalid_input(source.name(), cause))?;
    }
    Ok(())
}
