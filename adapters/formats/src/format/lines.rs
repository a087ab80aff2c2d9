//! Lines of one width: checks them, and says why one differs.

use std::io::{self, Read};

use memchr::{memchr, memchr_iter};

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
pub const CTRL_Z: u8 = 0x1A;

/// The bytes that a stream is read in.
const READ_SIZE: usize = 64 << 10;

/// Whether a byte may follow the last line's text. No line's text ends in one.
pub fn is_trailer(byte: &u8) -> bool {
    matches!(*byte, b'\n' | b'\r' | CTRL_Z)
}

pub fn trim_trailer(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| !is_trailer(byte)).map_or(0, |last| last + 1)]
}

/// Whether text starts with the byte-order mark of UTF-16, or has a zero in every other byte.
pub fn is_utf16(text: &[u8]) -> bool {
    let pairs = text[..text.len().min(64)].as_chunks::<2>().0;
    let zeros = |side: usize| pairs.iter().filter(|pair| pair[side] == 0).count();
    let (few, many) = (zeros(0).min(zeros(1)), zeros(0).max(zeros(1)));
    matches!(text, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
        || few == 0 && many >= 2 && 4 * many > 3 * pairs.len()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineEnd {
    Lf,
    CrLf,
}

impl LineEnd {
    /// How a line ends, if it is complete.
    pub fn of(line: &[u8]) -> Option<Self> {
        [Self::CrLf, Self::Lf].into_iter().find(|end| line.ends_with(end.bytes()))
    }

    pub fn bytes(self) -> &'static [u8] {
        match self {
            Self::Lf => b"\n",
            Self::CrLf => b"\r\n",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Lf => "LF",
            Self::CrLf => "CR LF",
        }
    }
}

/// What every record of a text input looks like.
#[derive(Clone, Copy)]
pub struct Lines {
    /// The bytes before the line end; at least 1.
    pub width: usize,
    pub end: LineEnd,
    /// The lines in front of the first record.
    pub header: u64,
}

impl Lines {
    pub fn record_size(&self) -> usize {
        self.width + self.end.bytes().len()
    }

    /// The size of the proper lines at the start of `bytes`.
    pub fn proper_size(&self, bytes: &[u8]) -> usize {
        let size = self.record_size();
        let ends_well = |record: &&[u8]| {
            record[size - 1] == b'\n'
                && (self.end == LineEnd::Lf || record[self.width] == b'\r')
                && !is_trailer(&record[self.width - 1])
        };
        let count = bytes.chunks_exact(size).take_while(ends_well).count();
        let bytes = &bytes[..count * size];
        // Two short lines can add up to one record; counting all the newlines at once finds them.
        if memchr_iter(b'\n', bytes).count() == count {
            return bytes.len();
        }
        size * bytes.chunks(size).take_while(|line| memchr(b'\n', line) == Some(size - 1)).count()
    }

    /// Checks records that start with number `first`, from 0.
    pub fn check(&self, records: &[u8], first: u64) -> Result<(), String> {
        match self.proper_size(records) {
            size if size == records.len() => Ok(()),
            size => Err(self.explain(&records[size..], first + (size / self.record_size()) as u64)),
        }
    }

    /// Says what is wrong with the line at the start of `rest`, which is this record.
    fn explain(&self, rest: &[u8], record: u64) -> String {
        let (number, width) = (self.header + record + 1, self.width);
        let line = memchr(b'\n', rest).map_or(rest, |at| &rest[..=at]);
        let (text, end) = (trim_trailer(line), LineEnd::of(line));
        let after_text = &line[text.len()..];
        if after_text.contains(&CTRL_Z) || text.first() == Some(&CTRL_Z) {
            return format!("line {number} has a Ctrl-Z, which may only end the file; remove it");
        } else if text.is_empty() {
            return format!("line {number} is empty; remove it, or count it into the header");
        } else if after_text.starts_with(b"\r\r") {
            return format!(
                "line {number} ends in more than one CR, so the line ends were converted twice; \
                 copy the file again in binary mode"
            );
        } else if let Some(end) = end.filter(|&end| end != self.end) {
            return format!(
                "line {number} ends in {} but the lines before it in {}; make the line ends \
                 alike with dos2unix",
                end.name(),
                self.end.name()
            );
        }
        let cause = if text.starts_with(BYTE_ORDER_MARK) {
            "it starts with a byte-order mark, as when files are joined; give them as separate inputs"
        } else if text.contains(&b'\r') {
            "it holds a CR without an LF; make the line ends alike"
        } else if !text.is_ascii() {
            "widths count bytes, and UTF-8 takes several for a character outside ASCII; convert \
             the file to a one-byte encoding"
        } else if text.contains(&b'\t') {
            "it holds a tab; expand tabs to blanks"
        } else if record == 1 {
            "if the line before it is a heading, count that into the header; else pad the lines \
             to one width"
        } else if text.len() < width {
            "trailing blanks may have been trimmed, or the file cut off; pad the lines to one width"
        } else {
            "a value may have outgrown its column, or blanks been trimmed from the other lines; \
             pad the lines to one width"
        };
        let found = match end {
            Some(_) => format!("has width {}", text.len()),
            None => "is longer".into(),
        };
        format!("line {number} {found} where the first record has {width}: {cause}")
    }
}

/// Passes on the proper lines of a stream, completes the last one, and drops what trails it.
pub struct LineReader<R> {
    reader: R,
    lines: Lines,
    buffer: Vec<u8>,
    /// `buffer[sent..proper]` is ready to be passed on, and what follows it is not yet checked.
    sent: usize,
    proper: usize,
    records: u64,
    ended: bool,
}

impl<R: Read> LineReader<R> {
    pub fn new(reader: R, lines: Lines) -> Self {
        Self { reader, lines, buffer: Vec::new(), sent: 0, proper: 0, records: 0, ended: false }
    }

    /// Appends to the buffer, and returns whether the stream may have more.
    fn read_more(&mut self) -> io::Result<bool> {
        let wanted = READ_SIZE.max(self.lines.record_size());
        self.buffer.reserve_exact(wanted);
        Ok((&mut self.reader).take(wanted as u64).read_to_end(&mut self.buffer)? == wanted)
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.proper);
        (self.sent, self.proper) = (0, 0);
        let more = self.read_more()?;
        self.proper = self.lines.proper_size(&self.buffer);
        self.records += (self.proper / self.lines.record_size()) as u64;
        if more && self.proper > 0 {
            return Ok(());
        }
        self.finish(more)
    }

    /// What is left after the proper lines must be at most one line's text, and a trailer.
    fn finish(&mut self, mut more: bool) -> io::Result<()> {
        let (lines, start, record) = (self.lines, self.proper, self.records);
        let invalid = |cause| io::Error::new(io::ErrorKind::InvalidData, cause);
        let kept = self.buffer.len();
        let text = trim_trailer(&self.buffer[start..]).len();
        while more {
            more = self.read_more()?;
            if text > lines.width || !self.buffer[kept..].iter().all(is_trailer) {
                return Err(invalid(lines.explain(&self.buffer[start..], record)));
            }
            self.buffer.truncate(kept);
        }
        self.buffer.truncate(start + text);
        if text > 0 {
            self.buffer.extend(lines.end.bytes());
        }
        lines.check(&self.buffer[start..], record).map_err(invalid)?;
        (self.proper, self.ended) = (self.buffer.len(), true);
        Ok(())
    }
}

impl<R: Read> Read for LineReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.sent == self.proper && !self.ended {
            self.refill()?;
        }
        let count = (&self.buffer[self.sent..self.proper]).read(out)?;
        self.sent += count;
        Ok(count)
    }
}
