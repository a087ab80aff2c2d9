//! What is around the records of text: a byte-order mark, a header and a trailer.

use std::path::PathBuf;

use extsort_core::{
    CopiedEnvelope, Destination, Envelope, Error, Excerpt, Metadata, Result, Source,
};
use memchr::{memchr_iter, memrchr_iter};

use super::encoding::{BYTE_ORDER_MARK, is_binary, is_ebcdic, looks_binary, wide_encoding};
use super::line::{
    CTRL_Z, GLANCE, LineEnd, completion, first_line, peek_lines, trim_blank_lines, trim_line_ends,
    without_end,
};
use crate::format::options::Options;
use crate::format::{descriptor_words, magic};
use crate::limits::MAX_HEADER_SIZE;

/// The bytes that show what kind of text an input has.
const SAMPLE_SIZE: u64 = 4096;

/// How far an input is searched for its first line end.
const LINE_END_REACH: u64 = 64 << 10;

/// The mark, the header and the trailer of the first input that has lines.
pub struct TextEnvelope {
    header_lines: u64,
    trailer_lines: usize,
    /// Whether an input of only empty lines counts as empty.
    drops_blank_lines: bool,
    pub copied: CopiedEnvelope,
    /// `None` until an input has had lines.
    has_mark: Option<bool>,
    /// What a line gets if it has no end. It starts as the end of the first line of the inputs.
    pub line_end: Option<LineEnd>,
    /// The files that look binary. They may be lines all the same, but no output replaces them.
    binary_inputs: Vec<PathBuf>,
}

impl TextEnvelope {
    /// `drops_blank_lines` says that the format has no use for empty lines at the end of an input.
    pub fn new(options: &Options, drops_blank_lines: bool) -> Self {
        let trailer_lines = options.trailer.unwrap_or(0) as usize;
        Self {
            header_lines: options.header.unwrap_or(0),
            trailer_lines,
            drops_blank_lines: drops_blank_lines || trailer_lines > 0,
            copied: CopiedEnvelope::new(options.metadata, have_same_lines),
            has_mark: None,
            line_end: None,
            binary_inputs: Vec::new(),
        }
    }

    pub fn line_end(&self) -> LineEnd {
        self.line_end.unwrap_or(LineEnd::Lf)
    }

    /// Narrows the next input to its records. One that is no text is refused.
    pub fn take(&mut self, source: &mut Source<'_>) -> Result<()> {
        // There may be thousands of streams, and each keeps its sample until its turn.
        let is_later_stream = self.has_mark.is_some() && source.size().is_none();
        let sample_size = if is_later_stream { GLANCE } else { SAMPLE_SIZE };
        magic::refuse_as_text(source)?;
        let sample = source.peek(0..sample_size)?;
        if let Some(encoding) = wide_encoding(&sample) {
            let cause = format!("it is {encoding} text; save it as UTF-8");
            return Err(Error::invalid_input(source.name(), cause));
        } else if is_ebcdic(&sample) {
            let cause = "line 1 ends in EBCDIC's newline; convert the file to UTF-8, or give a \
                         record size instead of the format";
            return Err(Error::invalid_input(source.name(), cause));
        } else if source.size().is_some() && looks_binary(&sample) {
            self.binary_inputs.push(source.name().into());
        }
        descriptor_words::refuse_as_text(source)?;

        let has_mark = sample.starts_with(BYTE_ORDER_MARK);
        let mark_size = if has_mark { BYTE_ORDER_MARK.len() } else { 0 };
        let text = &sample[mark_size..];
        let is_blank = (sample.len() as u64) < GLANCE && trim_line_ends(text).is_empty();
        if text.is_empty() || is_blank && self.drops_blank_lines {
            return source.skip(sample.len() as u64);
        }
        source.skip(mark_size as u64)?;
        self.has_mark.get_or_insert(has_mark);

        refuse_lone_crs(source, sample_size, 1)?;
        if self.line_end.is_none() {
            self.line_end = LineEnd::of(first_line(&peek_lines(source, 1, LINE_END_REACH)?));
        }
        if self.header_lines > 0 {
            let size = header_size(source, self.header_lines)?;
            self.copied.take_header(source, size)?;
            refuse_lone_crs(source, sample_size, self.header_lines + 1)?;
        }
        if self.trailer_lines > 0 {
            let count = self.trailer_lines;
            let find = move |end: &[u8]| trailer_start(end, count);
            self.copied.take_trailer(source, format!("{count}-line trailer"), find)?;
        }
        Ok(())
    }
}

impl Envelope for TextEnvelope {
    fn header(&self, _: u64) -> Result<Vec<Excerpt>> {
        let mark = if self.has_mark == Some(true) { BYTE_ORDER_MARK } else { &[] };
        let mut header = self.copied.first_header();
        while let [before @ .., CTRL_Z] = header {
            header = before;
        }
        Ok(vec![[mark, header, completion(header, self.line_end())].concat().into()])
    }

    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn trailer(&self, _: u64) -> Result<Vec<Excerpt>> {
        let trailer = self.copied.first_trailer()?;
        let (text, padding) = trailer.split_at(trim_blank_lines(trailer, usize::MAX).len());
        if text.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![[text, self.line_end().or_own(padding)].concat().into()])
    }

    // The header of text names its columns. A trailer is there for its totals.
    fn check_count(&self, records_in: u64, records_out: u64) -> Result<Option<String>> {
        if let Some(input) = self.copied.outdated_input(records_in, records_out)
            && self.copied.first_trailer()?.iter().any(u8::is_ascii_digit)
        {
            let cause = "its trailer has a number that may be a count or a total, and the output \
                         has other records";
            Metadata::Same.allow(input, cause)?;
        }
        Ok(None)
    }

    fn check_destination(&self, destination: &Destination<'_>) -> Result<()> {
        let Some(input) = self.binary_inputs.iter().find(|input| destination.replaces(input))
        else {
            return Ok(());
        };
        let cause = "it looks like a binary file, which a sort of its lines would destroy; give the \
                     output another name";
        Err(Error::invalid_input(input, cause))
    }
}

/// Whether two headers or trailers differ at most in their line ends and their blank last lines.
fn have_same_lines(a: &[u8], b: &[u8]) -> bool {
    let [a, b] = [a, b].map(|text| trim_blank_lines(text, usize::MAX));
    let [a, b] = [a, b].map(|text| text.split(|&byte| byte == b'\n').map(without_end));
    a.eq(b)
}

/// Refuses text that looks like one line only because its lines end in CR alone. Where other lines
/// follow, a CR is a byte like any other. `number` is that of the next line.
fn refuse_lone_crs(source: &mut Source<'_>, sample_size: u64, number: u64) -> Result<()> {
    if !trim_line_ends(first_line(&source.peek(0..sample_size)?)).contains(&b'\r') {
        return Ok(());
    }
    let text = peek_lines(source, 1, MAX_HEADER_SIZE)?;
    let line = first_line(&text);
    let line_size = line.len() as u64;
    let is_last = !line.ends_with(b"\n")
        || trim_line_ends(&source.peek(line_size..line_size + GLANCE)?).is_empty();
    if is_last && !line.iter().any(is_binary) {
        let cause = format!("line {number} ends in CR alone; convert the line ends to LF or CR LF");
        return Err(Error::invalid_input(source.name(), cause));
    }
    Ok(())
}

/// The size of the first `lines` lines, the last of which need not have an end.
fn header_size(source: &mut Source<'_>, lines: u64) -> Result<u64> {
    let text = peek_lines(source, lines, MAX_HEADER_SIZE)?;
    let last_newline = memchr_iter(b'\n', &text).nth(lines as usize - 1);
    let header = last_newline.map_or(&text[..], |newline| &text[..=newline]);
    let found = header.split_inclusive(|&byte| byte == b'\n').count() as u64;
    let cause = if header.len() as u64 > MAX_HEADER_SIZE {
        format!("its header is larger than {MAX_HEADER_SIZE} bytes")
    } else if found < lines {
        format!("it has {found} lines, fewer than its {lines}-line header")
    } else {
        return Ok(header.len() as u64);
    };
    Err(Error::invalid_input(source.name(), cause))
}

/// Where the last `count` lines start, if the `bytes` have as many. Blank lines at the end do not
/// count.
fn trailer_start(bytes: &[u8], count: usize) -> Option<usize> {
    let text = Some(trim_blank_lines(bytes, usize::MAX)).filter(|text| !text.is_empty())?;
    memrchr_iter(b'\n', text).map(|newline| newline + 1).chain([0]).nth(count - 1)
}
