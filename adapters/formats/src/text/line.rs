//! Where lines end, and what may follow the last one.

use extsort_core::{Result, Source};
use memchr::{memchr, memchr_iter};

/// DOS programs end a file with it.
pub const CTRL_Z: u8 = 0x1A;

/// A line of only these is blank: spaces, tabs and the form feed that ends a page.
const BLANKS: &[u8] = b" \t\x0C";

/// The bytes that are looked at first. A stream keeps them until its turn, so they are few.
pub const GLANCE: u64 = 256;

/// The most that one more look adds, and so what a stream may keep after a long header.
const MAX_STEP: u64 = 64 << 10;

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

    /// The end of the last line, given the `padding` that follows its text: its own, or else this.
    pub fn or_own(self, padding: &[u8]) -> &[u8] {
        memchr(b'\n', padding).map_or(self.bytes(), |newline| &padding[..=newline])
    }
}

/// The first line, with its end.
pub fn first_line(bytes: &[u8]) -> &[u8] {
    memchr(b'\n', bytes).map_or(bytes, |newline| &bytes[..=newline])
}

/// A line without its LF, and without a CR before that.
#[inline]
pub fn without_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// What `line` lacks of a line end.
pub fn completion(line: &[u8], end: LineEnd) -> &'static [u8] {
    match line.last() {
        None | Some(b'\n') => b"",
        Some(b'\r') => b"\n",
        Some(_) => end.bytes(),
    }
}

/// Whether a byte may follow the last line's text. No line's text ends in one.
pub fn is_line_end(byte: &u8) -> bool {
    matches!(*byte, b'\n' | b'\r' | CTRL_Z)
}

pub fn trim_line_ends(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| !is_line_end(byte)).map_or(0, |last| last + 1)]
}

/// Drops the empty lines at the end, and those of fewer than `width` blanks. The first of the
/// `bytes` need not start a line.
pub fn trim_blank_lines(mut bytes: &[u8], width: usize) -> &[u8] {
    loop {
        bytes = trim_line_ends(bytes);
        let blanks =
            bytes.iter().rev().take(width).take_while(|byte| BLANKS.contains(byte)).count();
        let before = &bytes[..bytes.len() - blanks];
        if blanks == width || !before.ends_with(b"\n") {
            return bytes;
        }
        bytes = before;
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
