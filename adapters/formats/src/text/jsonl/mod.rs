//! JSON Lines: one value in each line, ordered by what is at some paths in it.

mod paths;
mod values;

use std::path::PathBuf;

use extsort_core::{Error, Result, Source};

use self::paths::Paths;
pub use self::values::has_member;
use self::values::{Field, Values, text_of};
use super::column::{Cell, ColumnSpec, DecimalMark, Evidence, Nulls, count_name};
use super::decoder::KeyEnd;
use super::envelope::{Content, TextEnvelope};
use super::fold::CountStyle;
use super::key::Number;
use super::line::Start;
use super::schema::TextSchema;
use crate::format::options::Options;
use crate::format::{Found, Preview};
use crate::limits::{MAX_SAMPLE_ROWS, MAX_SAMPLE_SIZE};

/// The most bytes of a value or a line that are shown.
const SHOWN_SIZE: usize = 256;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    if let Some(sum) = options.sums.first() {
        refuse!("the jsonl format cannot sum {sum:?}; only csv, tsv and records of one size can");
    }
    let mut envelope = TextEnvelope::new(options, Content::Table);
    let mut sample = Sample::default();
    for source in sources {
        envelope.take(source)?;
        sample.add(source, options, &envelope)?;
    }
    let specs = options.keys.iter().map(|spec| sample.find(spec)).collect::<Result<Vec<_>>>()?;
    let paths = Paths::new(specs.iter().map(|spec| spec.name))?;
    let fields = specs.iter().map(|spec| sample.field(spec, options)).collect::<Result<_>>()?;
    let syntax = Values { paths, fields };
    let preview = options.shown.map(|count| sample.preview(&syntax, count));
    let count = CountStyle::Member(count_name(|name| options.count && sample.has(name)));
    let schema = TextSchema { syntax, key_end: KeyEnd::Nothing, count, group: None, envelope };
    let warnings = specs.iter().filter_map(|spec| sample.warn_of_quoted_numbers(spec));
    Ok(Found { preview, ..Found::of_any_length(schema.build(options), options) }.warn(warnings))
}

/// The first lines of all inputs, up to one that is no JSON.
#[derive(Default)]
struct Sample {
    inputs: Vec<PathBuf>,
    lines: Vec<Line>,
    size: u64,
    has_ended: bool,
}

struct Line {
    text: Vec<u8>,
    input: usize,
    number: u64,
}

impl Sample {
    fn add(
        &mut self,
        source: &mut Source<'_>,
        options: &Options,
        envelope: &TextEnvelope,
    ) -> Result<()> {
        let rows = MAX_SAMPLE_ROWS - self.lines.len();
        if self.has_ended || self.size >= MAX_SAMPLE_SIZE || rows == 0 {
            return Ok(());
        }
        let end = envelope.line_end();
        let start = Start::of_lines(source, rows as u64, end, MAX_SAMPLE_SIZE - self.size - 1)?;
        let (input, no_paths) = (self.inputs.len(), Paths::new([])?);
        self.inputs.push(source.name().into());
        self.size += start.bytes.len() as u64;
        let is_comment = |text: &[u8]| {
            options.comment.as_ref().is_some_and(|prefix| text.starts_with(prefix.as_bytes()))
        };
        for (number, text) in (source.skipped_records() + 1..).zip(start.lines(end).take(rows)) {
            let text = end.text_of(text);
            if no_paths.find(text, &mut Vec::new()).is_ok() {
                self.lines.push(Line { text: text.into(), input, number });
            } else if !text.trim_ascii().is_empty() && !is_comment(text) {
                // The sort will say what is wrong with it.
                self.has_ended = true;
                break;
            }
        }
        Ok(())
    }

    /// The value at `path` in each line. It is empty where there is none.
    fn values(&self, path: &str) -> impl Iterator<Item = (&Line, &[u8])> {
        let (paths, mut places) = (Paths::new([path]).ok(), Vec::new());
        self.lines.iter().filter_map(move |line| {
            paths.as_ref()?.find(&line.text, &mut places).ok()?;
            Some((line, &line.text[places[0].clone()]))
        })
    }

    fn has(&self, path: &str) -> bool {
        self.values(path).any(|(_, value)| !value.is_empty())
    }

    /// A path that no line has is more likely a mistake than a field that is always missing.
    fn find<'a>(&self, spec: &'a str) -> Result<ColumnSpec<'a>> {
        if let Some((spec, ())) = ColumnSpec::find(spec, |path| self.has(path).then_some(())) {
            return Ok(spec);
        }
        let spec = ColumnSpec::shortest(spec);
        let is_known = spec.stated.is_some() || self.has_ended;
        let Some(first) = self.lines.first().filter(|_| !is_known) else { return Ok(spec) };
        let name = spec.name;
        let cause = match first.text.trim_ascii_start() {
            [b'[', ..] if self.lines.len() == 1 => {
                "it is one array; JSON Lines has one value in each line, as `jq -c '.[]'` makes of it".into()
            }
            _ => format!(
                "none of its first lines has the field {name}; if later ones may, state its type, \
                 as in -k '{name}:text' or -k '{name}:num'"
            ),
        };
        Err(Error::invalid_input(&self.inputs[first.input], cause))
    }

    /// Numbers in strings order as text, so that "10" goes before "9".
    fn warn_of_quoted_numbers(&self, spec: &ColumnSpec<'_>) -> Option<String> {
        let name = spec.name;
        let string =
            |(_, value): (_, &[u8])| Some(value.strip_prefix(b"\"")?.strip_suffix(b"\"")?.to_vec());
        let strings: Vec<_> = self.values(name).filter_map(string).collect();
        let are_numbers = strings.iter().all(|text| Number::parse(text, b'.').is_some());
        let differ_in_size = strings.iter().any(|text| text.len() != strings[0].len());
        (spec.stated.is_none() && are_numbers && differ_in_size).then(|| {
            format!(
                "the field {name} has numbers in quotes, which were sorted as text; give \
                 -k '{name}:num' or -k '{name}:text'"
            )
        })
    }

    fn field(&self, spec: &ColumnSpec<'_>, options: &Options) -> Result<Field> {
        let nulls = Nulls::new(&options.nulls);
        if spec.stated.is_none() {
            return Ok(Field::Untyped { name: spec.name.into(), direction: spec.direction, nulls });
        }
        let text = |value| Some(text_of(value, spec.name, &mut Vec::new()).ok()??.to_vec());
        let texts: Vec<_> =
            self.values(spec.name).filter_map(|(line, value)| Some((line, text(value)?))).collect();
        let cells = texts.iter().map(|(line, text)| Cell {
            text,
            input: &self.inputs[line.input],
            line: line.number,
        });
        let evidence = Evidence {
            nulls,
            stated_mark: DecimalMark::stated(options)?,
            likely_mark: &|| Some(DecimalMark::Point),
            prefers_point: true,
            is_complete: false,
        };
        Ok(Field::Typed(evidence.column(spec, &cells.collect::<Vec<_>>())?.0))
    }

    /// The values of the key in the first `count` lines.
    fn preview(&self, syntax: &Values, count: usize) -> Preview {
        let describe = |field: &Field| match field {
            Field::Untyped { name, .. } => (name.clone(), "as in JSON".into()),
            Field::Typed(column) => (column.name.clone(), column.reading.describe()),
        };
        let mut preview = Preview::new(
            syntax.fields.iter().map(describe).chain([("line".into(), "text".into())]),
        );
        let mut places = Vec::new();
        for Line { text, .. } in self.lines.iter().take(count) {
            syntax.paths.find(text, &mut places).ok();
            let values = places.iter().map(|place| &text[place.clone()]).chain([&text[..]]);
            let shown = |value: &[u8]| {
                String::from_utf8_lossy(&value[..value.len().min(SHOWN_SIZE)]).into()
            };
            preview.add_texts(
                values.map(|value| if value.is_empty() { "null".into() } else { shown(value) }),
            );
        }
        preview
    }
}
