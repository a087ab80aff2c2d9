//! CSV and TSV. The first rows tell how the file is written, and then each row is sorted as its bytes.

mod columns;
mod dialect;
mod group;
mod head;
mod rows;
mod sample;
mod totals;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use extsort_core::{Error, Result, Source};

use self::columns::Table;
use self::dialect::{Cells, Dialect};
use self::head::{Head, HeadReader, named_columns};
use self::rows::{Rows, Surplus};
use self::sample::{Row, Sample};
use super::column::{NAME_FORMS, count_name, find_name};
use super::decoder::KeyEnd;
use super::envelope::{Content, TextEnvelope, have_same_lines};
use super::fold::CountStyle;
use super::line::{GLANCE, Start};
use super::schema::TextSchema;
use crate::format::Found;
use crate::format::options::Options;
use crate::limits::{MAX_SAMPLE_ROWS, MAX_SAMPLE_SIZE};

/// `usual` is the separator of the format that was named.
pub fn open(options: &Options, sources: &mut [Source<'_>], usual: u8) -> Result<Found> {
    let mut inputs = Inputs::new(options);
    for source in sources {
        inputs.add(source, usual)?;
    }
    let Inputs { mut envelope, first, sample, names: input_names, is_complete, .. } = inputs;
    let terminator = envelope.line_end().terminator();
    let (dialect, head) = match first {
        Some((reader, head)) => (reader.rows.dialect, Some(head)),
        None => (Dialect { separator: usual, terminator, skips_spaces: false }, None),
    };
    let names = head.as_ref().map_or(&[][..], |head| &head.names);
    let widest = sample.rows.iter().map(Row::width).max().unwrap_or(0);
    let width = if names.is_empty() { widest } else { names.len() };
    let table = Table {
        options,
        separator: dialect.separator,
        names,
        width,
        sample: &sample,
        inputs: &input_names,
        is_complete,
    };
    let mut warnings = Vec::new();
    // Empty inputs have no columns to find.
    let (keys, sums) =
        if head.is_some() { table.keys_and_sums(&mut warnings)? } else { Default::default() };
    let preview = options.shown.map(|count| table.preview(&keys, count));

    let surplus = match names {
        _ if options.count => Surplus::Nothing,
        [] if !options.keys.is_empty() => Surplus::Anything,
        _ => Surplus::EmptyCells,
    };
    let needed = keys.iter().chain(&sums).map(|(place, _)| place + 1).max().unwrap_or(0);
    let comment = options.comment.as_ref().map(|prefix| prefix.as_bytes().into());
    let syntax = Rows { dialect, comment, keys, sums, needed, width, surplus };
    if let Some(head) = head.as_ref().filter(|_| options.count && !names.is_empty()) {
        let name = count_name(|name| !find_name(names, name).is_empty());
        let (before, after) = envelope.copied.first_header().split_at(head.names_end);
        envelope.changed_header =
            Some([before, &[dialect.separator], name.as_bytes(), after].concat());
    }
    let details = describe(dialect, &envelope, !names.is_empty());
    let group = group::new_group(&syntax);
    let schema = TextSchema {
        syntax,
        key_end: KeyEnd::Nothing,
        count: count_style(dialect, width),
        group,
        envelope,
    };
    let found = Found::of_any_length(schema.build(options), options);
    Ok(Found { preview, details, separator: Some(dialect.separator), ..found }.warn(warnings))
}

/// The count follows the last column, even in a row that lacks it.
fn count_style(dialect: Dialect, width: usize) -> CountStyle {
    CountStyle::Column {
        fill: Arc::new(move |text| {
            let mut cells = Cells::default();
            dialect.scan(text, 0, &mut cells).expect("the row has been scanned before");
            vec![dialect.separator; 1 + width.saturating_sub(cells.count)]
        }),
    }
}

fn describe(dialect: Dialect, envelope: &TextEnvelope, has_header: bool) -> String {
    let encoding = if envelope.utf16.is_some() { ", in UTF-16" } else { "" };
    let header = if has_header { "a header" } else { "no header" };
    format!("separated by {:?}, with {header}{encoding}", char::from(dialect.separator))
}

/// What the starts of the inputs show.
struct Inputs<'a> {
    options: &'a Options,
    envelope: TextEnvelope,
    /// From the first input that has lines.
    first: Option<(HeadReader<'a>, Head)>,
    /// The name of each input that has been sampled, and the lines of its header.
    names: Vec<(PathBuf, u64)>,
    sample: Sample,
    /// The bytes that the sample may still take.
    room: u64,
    is_complete: bool,
}

impl<'a> Inputs<'a> {
    fn new(options: &'a Options) -> Self {
        let envelope = TextEnvelope::new(options, Content::Table);
        let (names, sample) = Default::default();
        Self {
            options,
            envelope,
            first: None,
            names,
            sample,
            room: MAX_SAMPLE_SIZE,
            is_complete: true,
        }
    }

    /// Narrows the next input to its rows.
    fn add(&mut self, source: &mut Source<'_>, usual: u8) -> Result<()> {
        let options = self.options;
        if !self.envelope.begin(source)? {
            return Ok(());
        }
        if options.header.is_none() && options.shown.is_none() && named_columns(options).is_empty()
        {
            let cause = "its first row may or may not name the columns; give a key by name, or \
                         --header 1 if it does, or --header 0 if it does not";
            return Err(Error::invalid_input(source.name(), cause));
        }
        let header_lines = self.take_head(source, usual)?;
        source.count_skipped(header_lines);
        self.envelope.take_trailer(source)?;

        let rows = self.first.as_ref().expect("a head has been taken").0.rows;
        let has_room = self.room > 0 && self.sample.rows.len() < MAX_SAMPLE_ROWS;
        let start = match has_room {
            true => Start::of_lines(source, MAX_SAMPLE_ROWS as u64, rows.line_end, self.room - 1)?,
            false => Start::peek(source, GLANCE, |_| true)?,
        };
        if options.trailer.is_none() && options.shown.is_none() {
            totals::refuse_row_of_totals(source, rows, &start)?;
        }
        self.room = self.room.saturating_sub(start.bytes.len() as u64);
        self.is_complete &= has_room && self.sample.add(rows, &start, self.names.len());
        if has_room {
            self.names.push((source.name().into(), header_lines));
        }
        Ok(())
    }

    /// Takes the header off, and returns its lines. Those of all inputs must name the same columns.
    fn take_head(&mut self, source: &mut Source<'_>, usual: u8) -> Result<u64> {
        let Some((reader, first)) = &self.first else {
            let reader = HeadReader::new(self.options, source, self.envelope.line_end(), usual)?;
            let (head, bytes) = reader.read(source)?;
            self.envelope.copied.take_header(source, head.size as u64)?;
            self.first = Some((reader, head));
            return Ok(self.envelope.count_lines(&bytes));
        };
        let (head, bytes) = reader.read(source)?;
        let first_name = self.names[0].0.display();
        let has_no_rows = head.width == 0 || first.width == 0;
        if let Some(difference) = other_columns(first, &head).filter(|_| !has_no_rows) {
            let cause = format!("its columns differ from those of {first_name}: {difference}");
            return Err(Error::invalid_input(source.name(), cause));
        }
        let first_bytes = self.envelope.copied.first_header();
        let title = &bytes[..head.names_start];
        if !title.trim_ascii().is_empty()
            && !have_same_lines(title, &first_bytes[..first.names_start])
        {
            let difference = format!("what is above its table differs from that in {first_name}");
            self.options.metadata.allow(source.name(), &difference)?;
        }
        source.skip(head.size as u64)?;
        Ok(self.envelope.count_lines(&bytes))
    }
}

fn other_columns(first: &Head, later: &Head) -> Option<String> {
    let mut pairs = first.names.iter().zip(&later.names).enumerate();
    let taken: [HashSet<_>; _] =
        NAME_FORMS.map(|form| first.names.iter().map(|name| form(name)).collect());
    // Case and blanks are ignored, unless they make the name that of another column.
    let differ = |a: &str, b: &str| {
        let best = NAME_FORMS.iter().zip(&taken).find(|(form, taken)| taken.contains(&form(b)));
        best.is_none_or(|(form, _)| form(a) != form(b))
    };
    match pairs.find(|(_, (a, b))| differ(a, b)) {
        Some((place, (first, later))) => Some(format!("#{place} is {later:?}, not {first:?}")),
        None => (first.width != later.width)
            .then(|| format!("it has {}, not {}", later.width, first.width)),
    }
}
