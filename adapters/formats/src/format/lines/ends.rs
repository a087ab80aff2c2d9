//! What is around the lines of each input: a byte-order mark, a header and a trailer.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use extsort_core::{AtEnd, Error, Excerpt, Frame, Result, Source};
use memchr::{memchr, memchr_iter, memrchr_iter};

use super::framer::{completion, without_end};
use crate::format::magic;
use crate::format::options::Options;
use crate::format::text::lines::{BYTE_ORDER_MARK, LineEnd, is_utf16};
use crate::format::text::start::{GLANCE, peek_lines};
use crate::limits::MAX_HEADER_SIZE;

/// How far an input is searched for its first line end.
const LINE_END_REACH: u64 = 64 << 10;

/// What the inputs show. The header and the trailer are those of the first that is not empty.
#[derive(Default)]
pub struct Ends {
    /// With the byte-order mark, if that is not part of a line.
    header: Option<Vec<u8>>,
    trailer: Option<(PathBuf, AtEnd<Vec<u8>>)>,
    /// The end of the first line of the inputs.
    line_end: Option<LineEnd>,
    /// The most records that one input has had so far, which the framer counts.
    pub most_lines: Arc<AtomicU64>,
    pub warnings: Vec<String>,
}

impl Ends {
    /// Narrows each source to its records.
    pub fn take(options: &Options, sources: &mut [Source<'_>]) -> Result<Self> {
        let mut ends = Self::default();
        sources.iter_mut().try_for_each(|source| ends.add(options, source))?;
        Ok(ends)
    }

    /// The end that a line gets if it has none.
    pub fn line_end(&self) -> LineEnd {
        self.line_end.unwrap_or(LineEnd::Lf)
    }

    pub fn into_frame(mut self) -> impl Frame {
        let line_end = self.line_end();
        if let Some(header) = &mut self.header {
            header.extend(completion(without_mark(header), line_end));
        }
        self
    }

    fn add(&mut self, options: &Options, source: &mut Source<'_>) -> Result<()> {
        // A mark would move the fields of the first line. Whole lines are sorted as they are.
        let takes_mark = options.header.unwrap_or(0) > 0 || !options.keys.is_empty();
        let start = source.peek(0..GLANCE)?;
        if start.is_empty() || takes_mark && start == BYTE_ORDER_MARK {
            return source.skip(start.len() as u64);
        }
        refuse_other_kinds(source, &start)?;
        let warning = warning(&start, takes_mark);
        if let Some(warning) = warning {
            self.warn(source, warning);
        }
        if self.line_end.is_none() {
            let text = peek_lines(source, 1, LINE_END_REACH)?;
            self.line_end = memchr(b'\n', &text).and_then(|at| LineEnd::of(&text[..=at]));
        }

        let has_mark = takes_mark && start.starts_with(BYTE_ORDER_MARK);
        match (self.take_header_and_trailer(options, source, has_mark), warning) {
            // What looked wrong is the likely cause.
            (Err(Error::InvalidInput { reason, .. }), Some(warning)) => {
                Err(Error::invalid_input(source.name(), format!("{reason}; {warning}")))
            }
            (outcome, _) => outcome,
        }
    }

    fn take_header_and_trailer(
        &mut self,
        options: &Options,
        source: &mut Source<'_>,
        has_mark: bool,
    ) -> Result<()> {
        let trailer_lines = options.trailer.unwrap_or(0) as usize;
        let header = match options.header.unwrap_or(0) {
            0 if has_mark => BYTE_ORDER_MARK.to_vec(),
            0 => Vec::new(),
            lines => peek_header(source, lines)?,
        };
        source.skip(header.len() as u64)?;
        match &self.header {
            None => self.header = Some(header),
            Some(first) if lines_of(first).eq(lines_of(&header)) => {}
            Some(_) => self.warn(
                source,
                "its header differs from the first input's and was left out; check that it has one",
            ),
        }

        if trailer_lines > 0 {
            let find = move |end: &[u8]| trailer_start(end, trailer_lines);
            let trailer = source.take_trailer(format!("{trailer_lines}-line trailer"), find)?;
            self.trailer.get_or_insert((source.name().into(), trailer));
        }
        Ok(())
    }

    fn warn(&mut self, source: &Source<'_>, warning: &str) {
        self.warnings.push(format!("{}: {warning}", source.name().display()));
    }
}

impl Frame for Ends {
    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn header(&self, _: u64) -> Result<Vec<Excerpt>> {
        Ok(self.header.iter().map(|header| header.clone().into()).collect())
    }

    fn trailer(&self, _: u64) -> Result<Vec<Excerpt>> {
        let Some((name, trailer)) = &self.trailer else { return Ok(Vec::new()) };
        let trailer = trailer.get_for(name)?;
        Ok(vec![[trailer, completion(trailer, self.line_end())].concat().into()])
    }

    fn warning(&self, records: u64) -> Option<String> {
        let (name, trailer) = self.trailer.as_ref()?;
        let last_line = lines_of(trailer.get_for(name).ok()?).next_back()?;
        let warning = if matches!(last_line, b"" | b"\x1A") {
            "its last line is empty or a Ctrl-Z, and was counted into the trailer; check that no \
             line of the trailer was sorted in"
        } else if records != self.most_lines.load(Relaxed) {
            "its trailer came with another number of records; a count or a total in it is out of \
             date"
        } else {
            return None;
        };
        Some(format!("{}: {warning}", name.display()))
    }
}

/// Refuses a file that begins with `start`, if it is beyond doubt something else than lines.
fn refuse_other_kinds(source: &mut Source<'_>, start: &[u8]) -> Result<()> {
    match start {
        [0xFF, 0xFE, rest @ ..] | [0xFE, 0xFF, rest @ ..] if is_utf16(rest) => {
            Err(Error::invalid_input(source.name(), "it is UTF-16 text; save it as UTF-8"))
        }
        _ => magic::refuse_any(source, "drop the format"),
    }
}

/// What may be a mistake in a file that begins with `start`. A line may hold any byte, so none of
/// this is an error.
fn warning(start: &[u8], takes_mark: bool) -> Option<&'static str> {
    if is_utf16(start) {
        Some("it looks like UTF-16 text, and was taken for bytes; if it is, save it as UTF-8")
    } else if !start.contains(&b'\n') && without_end(start).contains(&b'\r') {
        Some(
            "its first line holds a CR, which was not taken for a line end; if it is one, convert \
             the line ends to LF or CR LF",
        )
    } else if start.starts_with(BYTE_ORDER_MARK) && !takes_mark {
        Some(
            "its byte-order mark was sorted as the start of its first line; save it without one, \
             or give a key",
        )
    } else {
        None
    }
}

/// The first `lines` lines of a source that is not empty.
fn peek_header(source: &mut Source<'_>, lines: u64) -> Result<Vec<u8>> {
    let mut text = peek_lines(source, lines, MAX_HEADER_SIZE)?;
    if let Some(newline) = memchr_iter(b'\n', &text).nth(lines as usize - 1) {
        text.truncate(newline + 1);
    }
    let found = lines_of(&text).count() as u64;
    let cause = if text.len() as u64 > MAX_HEADER_SIZE {
        format!("its header is larger than {MAX_HEADER_SIZE} bytes")
    } else if found < lines {
        format!("it has {found} lines, fewer than its {lines}-line header")
    } else {
        return Ok(text);
    };
    Err(Error::invalid_input(source.name(), cause))
}

/// Where the last `count` lines start, if `text` has as many. The last need not have an end.
fn trailer_start(text: &[u8], count: usize) -> Option<usize> {
    let (_, before_last_byte) = text.split_last()?;
    memrchr_iter(b'\n', before_last_byte).map(|newline| newline + 1).chain([0]).nth(count - 1)
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// The lines of `text`, without their ends.
fn lines_of(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    without_mark(text).split_inclusive(|&byte| byte == b'\n').map(without_end)
}
