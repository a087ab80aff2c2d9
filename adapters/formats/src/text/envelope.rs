//! What is around the records of text: a byte-order mark, a header and a trailer.

use std::path::PathBuf;

use extsort_core::{
    CopiedEnvelope, Destination, Envelope, Error, LazyBytes, Metadata, Result, Source,
};
use memchr::{memchr_iter, memrchr_iter};

use super::encoding::{BYTE_ORDER_MARK, Wide, is_binary, is_ebcdic, looks_binary, wide_encoding};
use super::line::{
    CTRL_Z, GLANCE, LineEnd, Start, completion, first_line, peek_line, trim_blank_lines,
    trim_line_ends, without_end,
};
use super::utf16::Utf16;
use crate::format::options::Options;
use crate::format::{descriptor_words, magic};
use crate::limits::MAX_HEADER_SIZE;

/// The bytes that show what kind of text an input has.
pub const SAMPLE_SIZE: u64 = 4096;

/// How far an input is searched for its first line end.
const LINE_END_REACH: u64 = 64 << 10;

/// What is between the header and the trailer.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Lines,
    /// Lines with fields that an empty line cannot have.
    FixedWidth,
    /// Rows or objects. Only these may be in UTF-16, or end in CR alone.
    Table,
}

/// The mark, the header and the trailer of the first input that has lines.
pub struct TextEnvelope {
    content: Content,
    header_lines: u64,
    trailer_lines: usize,
    comment: Option<Vec<u8>>,
    pub copied: CopiedEnvelope,
    /// What the outputs get instead of the header that was copied.
    pub changed_header: Option<Vec<u8>>,
    /// `None` until an input has had lines.
    has_mark: Option<bool>,
    pub utf16: Option<Utf16>,
    /// What a line gets if it has no end. It starts as the end of the first line of the inputs.
    pub line_end: Option<LineEnd>,
    /// The files that look binary. They may be lines all the same, but no output replaces them.
    binary_inputs: Vec<PathBuf>,
}

impl TextEnvelope {
    pub fn new(options: &Options, content: Content) -> Self {
        Self {
            content,
            header_lines: options.header.unwrap_or(0),
            trailer_lines: options.trailer.unwrap_or(0) as usize,
            comment: options.comment.clone().map(String::into_bytes),
            copied: CopiedEnvelope::new(options.metadata, have_same_lines),
            changed_header: None,
            has_mark: None,
            utf16: None,
            line_end: options.zero_terminated.then_some(LineEnd::Nul),
            binary_inputs: Vec::new(),
        }
    }

    pub fn line_end(&self) -> LineEnd {
        self.line_end.unwrap_or(LineEnd::Lf)
    }

    /// Narrows the next input to its records. One that is no text is refused.
    pub fn take(&mut self, source: &mut Source<'_>) -> Result<()> {
        let is_first = self.has_mark.is_none();
        if self.begin(source)? {
            self.take_header(source, is_first)?;
            self.take_trailer(source)?;
        }
        Ok(())
    }

    /// Takes the mark off the next input, and returns whether it has any lines.
    pub fn begin(&mut self, source: &mut Source<'_>) -> Result<bool> {
        // There may be thousands of streams, and each keeps its sample until its turn.
        let is_later_stream = self.has_mark.is_some() && source.size().is_none();
        let sample_size = if is_later_stream { GLANCE } else { SAMPLE_SIZE };
        magic::refuse_as_text(source)?;
        let is_zero_terminated = self.line_end == Some(LineEnd::Nul);
        let utf16 =
            if is_zero_terminated { None } else { self.check_encoding(source, sample_size)? };

        let sample = source.peek(0..sample_size)?;
        let has_mark = sample.starts_with(BYTE_ORDER_MARK);
        let mark_size = if has_mark { BYTE_ORDER_MARK.len() } else { 0 };
        let text = &sample[mark_size..];
        let is_blank = (sample.len() as u64) < GLANCE && trim_line_ends(text).is_empty();
        let drops_blank_lines = self.content != Content::Lines || self.trailer_lines > 0;
        if text.is_empty() || is_blank && drops_blank_lines {
            source.skip(sample.len() as u64)?;
            return Ok(false);
        }
        source.skip(mark_size as u64)?;
        if self.has_mark.is_none() {
            (self.has_mark, self.utf16) = (Some(has_mark), utf16);
        } else if utf16 != self.utf16 {
            let cause = "its encoding differs from the first input's; save both as UTF-8";
            return Err(Error::invalid_input(source.name(), cause));
        }
        if !is_zero_terminated {
            self.find_line_end(source, sample_size)?;
        }
        Ok(true)
    }

    /// Refuses what is no text in an encoding that the content may have. UTF-16 becomes UTF-8.
    fn check_encoding(&mut self, source: &mut Source<'_>, size: u64) -> Result<Option<Utf16>> {
        let sample = source.peek(0..size)?;
        match wide_encoding(&sample) {
            Some(Wide::Utf16(order)) if self.content == Content::Table => {
                source.pass_through(|reader| Utf16(order).decode(reader));
                return Ok(Some(Utf16(order)));
            }
            Some(encoding) => {
                let cause = format!("it is {encoding} text; save it as UTF-8");
                return Err(Error::invalid_input(source.name(), cause));
            }
            None if is_ebcdic(&sample) => {
                let cause = "line 1 ends in EBCDIC's newline; convert the file to UTF-8, or give a \
                             record size instead of the format";
                return Err(Error::invalid_input(source.name(), cause));
            }
            None if looks_binary(&sample) => self.binary_inputs.push(source.name().into()),
            None => {}
        }
        descriptor_words::refuse_as_text(source).map(|()| None)
    }

    fn find_line_end(&mut self, source: &mut Source<'_>, sample_size: u64) -> Result<()> {
        if self.content != Content::Table {
            refuse_lone_crs(source, sample_size, 1)?;
            if self.line_end.is_none() {
                self.line_end = LineEnd::of(first_line(&peek_line(source, LINE_END_REACH)?));
            }
            return Ok(());
        }
        let start = Start::peek(source, LINE_END_REACH, |bytes| first_row_end(bytes).is_some())?;
        match (self.line_end, first_row_end(&start.bytes)) {
            (Some(first), Some(own)) if first.terminator() != own.terminator() => {
                let (own, first) = (own.name(), first.name());
                let cause = format!("its lines end in {own}, but the first input's in {first}");
                return Err(Error::invalid_input(source.name(), cause));
            }
            (first, own) => self.line_end = first.or(own),
        }
        Ok(())
    }

    /// The size of the comments that `source` starts with, as far as a header has room for them.
    pub fn comments_size(&self, source: &mut Source<'_>) -> Result<u64> {
        let Some(prefix) = &self.comment else { return Ok(0) };
        let terminator = self.line_end().terminator();
        let is_comment = |line: &&[u8]| line.starts_with(prefix);
        let start = Start::peek(source, MAX_HEADER_SIZE, |bytes| {
            let mut lines = bytes.split_inclusive(|&byte| byte == terminator);
            lines.any(|line| line.ends_with(&[terminator]) && !is_comment(&line))
        })?;
        let comments = start.lines(self.line_end()).take_while(is_comment);
        let sizes = comments.scan(0, |size, line| {
            *size += line.len() as u64;
            Some(*size)
        });
        Ok(sizes.take_while(|&size| size <= MAX_HEADER_SIZE).last().unwrap_or(0))
    }

    /// Takes off the comments at the start, and the lines of the header.
    pub fn take_header(&mut self, source: &mut Source<'_>, is_first: bool) -> Result<()> {
        let comments = self.comments_size(source)?;
        let comment_lines = self.count_lines(&source.peek(0..comments)?);
        if self.header_lines > 0 {
            let lines = comment_lines + self.header_lines;
            let size = header_size(source, lines, self.line_end())?;
            self.copied.take_header(source, size)?;
            source.count_skipped(lines);
            if self.content != Content::Table && self.line_end != Some(LineEnd::Nul) {
                refuse_lone_crs(source, if is_first { SAMPLE_SIZE } else { GLANCE }, lines + 1)?;
            }
        } else if comments > 0
            // Other comments than the first input's stay, as records that go first.
            && (is_first || have_same_lines(&source.peek(0..comments)?, self.copied.first_header()))
        {
            self.copied.take_header(source, comments)?;
            source.count_skipped(comment_lines);
        }
        Ok(())
    }

    pub fn count_lines(&self, bytes: &[u8]) -> u64 {
        memchr_iter(self.line_end().terminator(), bytes).count() as u64
    }

    pub fn take_trailer(&mut self, source: &mut Source<'_>) -> Result<()> {
        let count = self.trailer_lines;
        if count == 0 {
            return Ok(());
        } else if self.line_end().terminator() != b'\n' {
            let cause =
                format!("a trailer needs lines that end in LF, not {}", self.line_end().name());
            return Err(Error::invalid_input(source.name(), cause));
        }
        let find = move |end: &[u8]| trailer_start(end, count);
        self.copied.take_trailer(source, format!("{count}-line trailer"), find)
    }

    /// Some `pieces` of text, in the encoding of the inputs.
    fn encoded(&self, pieces: &[&[u8]]) -> Vec<LazyBytes> {
        let Some(utf16) = self.utf16 else { return vec![pieces.concat().into()] };
        let mut bytes = Vec::new();
        utf16.append(&pieces.concat(), &mut bytes);
        vec![bytes.into()]
    }
}

impl Envelope for TextEnvelope {
    fn header(&self, _: u64) -> Result<Vec<LazyBytes>> {
        let mark = if self.has_mark == Some(true) { BYTE_ORDER_MARK } else { &[] };
        let mut header = self.changed_header.as_deref().unwrap_or(self.copied.first_header());
        while let [before @ .., CTRL_Z] = header {
            header = before;
        }
        Ok(self.encoded(&[mark, header, completion(header, self.line_end())]))
    }

    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn trailer(&self, _: u64) -> Result<Vec<LazyBytes>> {
        let trailer = self.copied.first_trailer()?;
        let (text, padding) = trailer.split_at(trim_blank_lines(trailer, usize::MAX).len());
        if text.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.encoded(&[text, self.line_end().or_own(padding)]))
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
pub fn have_same_lines(a: &[u8], b: &[u8]) -> bool {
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
    let text = peek_line(source, MAX_HEADER_SIZE)?;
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

/// How the first row of a table ends, if `bytes` show it.
fn first_row_end(bytes: &[u8]) -> Option<LineEnd> {
    let mut is_quoted = false;
    let outside_quotes = bytes.iter().position(|&byte| {
        is_quoted ^= byte == b'"';
        !is_quoted && matches!(byte, b'\r' | b'\n')
    });
    let rest = &bytes[outside_quotes?..];
    match rest.iter().position(|&byte| byte != b'\r')? {
        0 => Some(LineEnd::Lf),
        crs if rest[crs] == b'\n' => Some(LineEnd::CrLf),
        _ => Some(LineEnd::Cr),
    }
}

/// The size of the first `lines` lines, the last of which need not have an end.
fn header_size(source: &mut Source<'_>, lines: u64, end: LineEnd) -> Result<u64> {
    let text = Start::of_lines(source, lines, end, MAX_HEADER_SIZE)?.bytes;
    let last_newline = memchr_iter(end.terminator(), &text).nth(lines as usize - 1);
    let header = last_newline.map_or(&text[..], |newline| &text[..=newline]);
    let found = header.split_inclusive(|&byte| byte == end.terminator()).count() as u64;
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
