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
    /// Old spreadsheets end the rows of a table so.
    Cr,
    Nul,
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
            Self::Cr => b"\r",
            Self::Nul => b"\0",
        }
    }

    /// The last byte of every line.
    #[inline(always)]
    pub fn terminator(self) -> u8 {
        match self {
            Self::Lf | Self::CrLf => b'\n',
            Self::Cr => b'\r',
            Self::Nul => 0,
        }
    }

    /// A line without its end. A file may mix LF and CR LF.
    #[inline(always)]
    pub fn text_of(self, line: &[u8]) -> &[u8] {
        match self {
            Self::Lf | Self::CrLf => without_end(line),
            Self::Cr | Self::Nul => line.strip_suffix(&[self.terminator()]).unwrap_or(line),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Lf => "LF",
            Self::CrLf => "CR LF",
            Self::Cr => "CR",
            Self::Nul => "NUL",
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
        None => b"",
        Some(&last) if last == end.terminator() => b"",
        Some(b'\r') if end.terminator() == b'\n' => b"\n",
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

/// The next bytes of an input.
pub struct Start {
    pub bytes: Vec<u8>,
    /// Whether the input ends with them.
    pub is_all: bool,
}

impl Start {
    /// Looks at more and more, until that `is_enough`, or exceeds `limit`, or the input ends.
    pub fn peek(
        source: &mut Source<'_>,
        limit: u64,
        mut is_enough: impl FnMut(&[u8]) -> bool,
    ) -> Result<Self> {
        let mut bytes = Vec::new();
        loop {
            let start = bytes.len() as u64;
            let wanted = start.clamp(GLANCE, MAX_STEP);
            let more = source.peek(start..start + wanted)?;
            bytes.extend(&more);
            let is_all = (more.len() as u64) < wanted;
            if is_all || bytes.len() as u64 > limit || is_enough(&bytes) {
                return Ok(Self { bytes, is_all });
            }
        }
    }

    /// The same, until they hold this many ends of lines.
    pub fn of_lines(source: &mut Source<'_>, lines: u64, end: LineEnd, limit: u64) -> Result<Self> {
        let (mut found, mut searched) = (0, 0);
        Self::peek(source, limit, |bytes| {
            found += memchr_iter(end.terminator(), &bytes[searched..]).count() as u64;
            searched = bytes.len();
            found >= lines
        })
    }

    /// Its whole lines, with their ends.
    pub fn lines(&self, end: LineEnd) -> impl Iterator<Item = &[u8]> {
        let terminator = end.terminator();
        let lines = self.bytes.split_inclusive(move |&byte| byte == terminator);
        lines.filter(move |line| self.is_all || line.ends_with(&[terminator]))
    }
}

/// The next bytes, until they hold an LF, or exceed `limit`, or the input ends.
pub fn peek_line(source: &mut Source<'_>, limit: u64) -> Result<Vec<u8>> {
    Ok(Start::of_lines(source, 1, LineEnd::Lf, limit)?.bytes)
}
