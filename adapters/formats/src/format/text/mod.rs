//! Fixed-width text. A record is a line with its end, so the engine sees records of one size.

pub mod lines;
pub mod start;

use std::path::PathBuf;

use extsort_core::{AtEnd, Copied, Error, Origin, Result, Source};

use self::lines::{
    BYTE_ORDER_MARK, LineEnd, Lines, trailer_start, trim_blank_lines, trim_line_ends,
};
use self::start::{FirstLine, is_blank_input, read_header};
use super::Found;
use super::options::{Options, Validated, bytes};
use crate::FieldLayout;
use crate::limits::MAX_LINE_WIDTH;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    if sources.is_empty() {
        refuse!("text takes its width from an input; give pushed records a record size instead");
    }
    let mut survey = Survey {
        header_lines: options.header.unwrap_or(0),
        trailer_lines: options.trailer.unwrap_or(0),
        ..Survey::default()
    };
    sources.iter_mut().try_for_each(|source| survey.add(source))?;
    let lines = survey.lines(options)?;
    let resolved = options.resolve(&bytes(lines.width))?;
    resolved.check_for_text()?;
    let layout = resolved.layout(lines.record_size())?;

    for source in &mut *sources {
        let trim = move |bytes: &[u8]| lines.padding_start(bytes);
        source.trim_end(lines.record_size(), trim, lines.end.bytes())?;
        source.check_records(lines.record_size(), move |bytes, first| lines.check(bytes, first))?;
    }
    let validate = move |layout: &FieldLayout, records: &[u8], first: u64| {
        lines.check(records, first)?;
        let Some((index, cause)) = layout.find_non_number(records) else { return Ok(()) };
        let record = first + index + 1;
        Err(format!("record {record} (line {}): {cause}", lines.header + record))
    };
    let mut header = survey.header;
    if lines.header > 0 && !header.is_empty() && !header.ends_with(b"\n") {
        header.extend(lines.end.bytes());
    }
    let mut copied = Copied { header: header.into(), ..Copied::default() };
    if let Some((index, trailer)) = survey.trailer {
        let name = sources[index].name().to_owned();
        let size = sources[index].measure();
        let record_size = lines.record_size();
        copied.origin = Some(Origin { name: name.clone(), what: "trailer", size, record_size });
        copied.trailer = Some(Box::new(move || {
            let taken = trailer.get_for(&name)?;
            let text = trim_blank_lines(taken, usize::MAX);
            let own_end = [LineEnd::CrLf, LineEnd::Lf]
                .into_iter()
                .find(|end| taken[text.len()..].starts_with(end.bytes()));
            Ok([text, own_end.unwrap_or(lines.end).bytes()].concat())
        }));
    }
    let mut found = resolved.found(Validated(layout, validate));
    found.details = format!("lines of {} bytes and {}", lines.width, lines.end.name());
    Ok(found.map(|schema| schema.frame(copied)).warn(survey.warnings))
}

/// What the starts of the inputs show. Each fact comes with the first input that showed it.
#[derive(Default)]
struct Survey {
    header_lines: u64,
    trailer_lines: u64,
    /// The inputs so far.
    inputs: usize,
    /// The number of the first input that has any lines, and its trailer.
    trailer: Option<(usize, AtEnd<Vec<u8>>)>,
    /// The byte-order mark and the header lines of the first input that has any lines.
    header: Vec<u8>,
    width: Option<(PathBuf, usize)>,
    end: Option<(PathBuf, LineEnd)>,
    has_wide_characters: bool,
    warnings: Vec<String>,
}

impl Survey {
    /// Takes in the next input, and takes off its header and its trailer.
    fn add(&mut self, source: &mut Source<'_>) -> Result<()> {
        let header = read_header(source, self.header_lines)?;
        let has_trailer = self.trailer_lines > 0 && !is_blank_input(&header, source)?;
        if has_trailer {
            let count = self.trailer_lines as usize;
            let find = move |end: &[u8]| trailer_start(end, count);
            let trailer = source.take_trailer(format!("{count}-line trailer"), find)?;
            self.trailer.get_or_insert((self.inputs, trailer));
        }
        self.inputs += 1;
        let first = match (self.width.is_some() && self.end.is_some(), has_trailer) {
            (false, _) => FirstLine::read(source, self.header_lines)?,
            (true, false) => FirstLine::glance(source, self.header_lines)?,
            // To show any of a line, a stream would have to read and hold the lines after it.
            (true, true) => None,
        };
        if let Some(warning) = self.warning(&header, first.as_ref()) {
            self.warnings.push(format!("{}: {warning}", source.name().display()));
        }
        let has_lines = self.header_lines == 0 || header != BYTE_ORDER_MARK;
        if self.header.is_empty() && self.width.is_none() && has_lines {
            self.header = header;
        }
        let Some(first) = first else { return Ok(()) };
        self.has_wide_characters |= !first.is_ascii;
        agree(source, &mut self.end, first.end, "make them alike", |end| {
            format!("end in {}", end.name())
        })?;
        agree(source, &mut self.width, Some(first.width), "use --format lines", |width| {
            format!("have {width} bytes")
        })
    }

    /// What may be a mistake in an input that starts with this header and this line.
    fn warning(&self, header: &[u8], first: Option<&FirstLine>) -> Option<&'static str> {
        let [earlier, own] = [&self.header[..], header]
            .map(|header| trim_line_ends(header.strip_prefix(BYTE_ORDER_MARK).unwrap_or(header)));
        if !self.header.is_empty() && !own.is_empty() && own != earlier {
            return Some(
                "its header differs from the first input's and was left out; check that it has one",
            );
        }
        first.filter(|first| first.end.is_some() || own.is_empty())?.warning
    }

    fn lines(&self, options: &Options) -> Result<Lines> {
        // With no record to measure, any width that holds the fields will do.
        let measured = self.width.as_ref().map(|(_, width)| *width);
        let resolved = options.resolve(&bytes(measured.unwrap_or(MAX_LINE_WIDTH)))?;
        if let (Some((name, width)), Some((field, field_end))) = (&self.width, &resolved.last)
            && field_end > width
        {
            let cause = format!(
                "the field {field} ends after the {width} bytes of the first record's line; \
                 offsets start at 0, a heading must be counted into the header, and lines whose \
                 blanks were trimmed need --format lines"
            );
            return Err(Error::invalid_input(name, cause));
        }
        let needed = resolved.last.as_ref().map_or(1, |(_, end)| end + 1).min(MAX_LINE_WIDTH);
        let first_header_line = self.header.split_inclusive(|&byte| byte == b'\n').next();
        let end = self.end.as_ref().map(|(_, end)| *end);
        Ok(Lines {
            width: measured.unwrap_or(needed),
            end: end.or(first_header_line.and_then(LineEnd::of)).unwrap_or(LineEnd::Lf),
            header: self.header_lines,
            has_wide_characters: self.has_wide_characters,
        })
    }
}

/// Keeps what the first input to show it says of the lines, and holds the others to that.
fn agree<T: PartialEq>(
    source: &Source<'_>,
    known: &mut Option<(PathBuf, T)>,
    found: Option<T>,
    advice: &str,
    describe: impl Fn(&T) -> String,
) -> Result<()> {
    match (&*known, found) {
        (Some((first, known)), Some(found)) if *known != found => {
            let cause = format!(
                "its lines {}, but those of {} {}; {advice}",
                describe(&found),
                first.display(),
                describe(known)
            );
            return Err(Error::invalid_input(source.name(), cause));
        }
        (None, Some(found)) => *known = Some((source.name().into(), found)),
        _ => {}
    }
    Ok(())
}
