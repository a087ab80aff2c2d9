//! Fixed-width text. A record is a line with its end, so the engine sees records of one size.

mod first_line;
mod width;

use std::path::PathBuf;

use extsort_core::{Error, Result, Source};

use self::first_line::{FirstLine, check_line_end};
use self::width::Lines;
use super::envelope::{Content, TextEnvelope};
use super::line::LineEnd;
use crate::FieldLayout;
use crate::format::Found;
use crate::format::options::{Options, Validated, bytes};
use crate::limits::MAX_LINE_WIDTH;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    if sources.is_empty() {
        refuse!("text takes its width from an input; give pushed records a record size instead");
    }
    let mut envelope = TextEnvelope::new(options, Content::FixedWidth);
    let mut survey = Survey {
        header_lines: options.header.unwrap_or(0),
        has_trailer: options.trailer > Some(0),
        ..Survey::default()
    };
    for source in &mut *sources {
        envelope.take(source)?;
        survey.add(source, envelope.copied.first_header())?;
    }
    let lines = survey.lines(options, envelope.line_end())?;
    let resolved = options.resolve(&bytes(lines.width))?;
    resolved.check_for_text()?;
    let layout = resolved.layout(lines.record_size())?;

    for source in &mut *sources {
        let trim = move |bytes: &[u8]| lines.padding_start(bytes);
        source.trim_end(lines.record_size(), trim, move |_| lines.end.bytes().to_vec())?;
        source.check_records(lines.record_size(), move |bytes, first| lines.check(bytes, first))?;
    }
    let validate = move |layout: &FieldLayout, records: &[u8], first: u64| {
        lines.check(records, first)?;
        let Some((index, cause)) = layout.find_non_number(records) else { return Ok(()) };
        let record = first + index + 1;
        Err(format!("record {record} (line {}): {cause}", lines.header + record))
    };
    envelope.line_end = Some(lines.end);
    envelope.copied.count_records(sources, lines.record_size());
    let mut found = resolved.found(Validated(layout, validate));
    found.details = format!("lines of {} bytes and {}", lines.width, lines.end.name());
    Ok(found.map(|schema| schema.envelope(envelope)).warn(survey.warnings))
}

/// What the starts of the inputs show. Each fact comes with the first input that showed it.
#[derive(Default)]
struct Survey {
    header_lines: u64,
    has_trailer: bool,
    width: Option<(PathBuf, usize)>,
    end: Option<(PathBuf, LineEnd)>,
    has_wide_characters: bool,
    warnings: Vec<String>,
}

impl Survey {
    /// Takes in the next input, which has been narrowed to its records. `header` is the output's.
    fn add(&mut self, source: &mut Source<'_>, header: &[u8]) -> Result<()> {
        // A file without line ends would pass for a header.
        let unended = header.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        check_line_end(unended, self.header_lines)
            .map_err(|cause| Error::invalid_input(source.name(), cause))?;
        let first = match (self.width.is_some() && self.end.is_some(), self.has_trailer) {
            (false, _) => FirstLine::read(source, self.header_lines)?,
            (true, false) => FirstLine::glance(source, self.header_lines)?,
            // To show any of a line, a stream would have to read and hold the lines after it.
            (true, true) => None,
        };
        let Some(first) = first else { return Ok(()) };
        if first.end.is_none() && self.header_lines == 0 {
            self.warnings.push(format!(
                "{}: it has no line end and was taken for one record; if it has more, give their size",
                source.name().display()
            ));
        }
        self.has_wide_characters |= !first.is_ascii;
        agree(source, &mut self.end, first.end, "make them alike", |end| {
            format!("end in {}", end.name())
        })?;
        agree(source, &mut self.width, Some(first.width), "use --format lines", |width| {
            format!("have {width} bytes")
        })
    }

    /// `other_end` serves if no record has shown a line end.
    fn lines(&self, options: &Options, other_end: LineEnd) -> Result<Lines> {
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
        Ok(Lines {
            width: measured.unwrap_or(needed),
            end: self.end.as_ref().map_or(other_end, |(_, end)| *end),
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
