//! Lines of any length. The engine sorts them as pairs, which the decoder makes.

mod fields;
mod offsets;

use extsort_core::{Error, Result, Source};

use self::fields::{ByFields, NAME_THE_COLUMN};
use self::offsets::ByOffsets;
use super::decoder::KeyEnd;
use super::envelope::{Content, TextEnvelope};
use super::fold::CountStyle;
use super::gnu::GnuKey;
use super::line::{LineEnd, Start, trim_blank_lines};
use super::schema::TextSchema;
use crate::format::options::{Options, bytes};
use crate::format::{Found, Preview, names};
use crate::limits::{MAX_RECORD_SIZE, MAX_SAMPLE_SIZE};
use crate::{FormatKind, LineKey};

/// A last line of so many blanks is no longer taken for padding.
const WIDEST_BLANK_LINE: usize = 4096;

/// The bytes of a table in which the names of its columns are sought.
const HEADER_REACH: u64 = 16 << 10;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    if let Some(sum) = options.sums.first() {
        refuse!(
            "the lines format cannot sum {sum:?}, since a line may have no room for the total; use \
             the csv or tsv format, or pad the lines to one width and use the text format"
        );
    }
    if options.has_gnu_keys() { by_fields(options, sources) } else { by_offsets(options, sources) }
}

fn by_fields(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let key = GnuKey::new(&options.keys, options.letters, options.separator()?)?;
    if let Some(first) = sources.first_mut().filter(|_| options.kind.is_none()) {
        refuse_name_as_field(&options.keys, first)?;
    }
    let is_csv = |source: &&Source<'_>| names::kind(source.name()) == Some(FormatKind::Csv);
    let csv = sources.iter().find(is_csv).filter(|_| options.kind.is_none());
    if let (Some(csv), None, [spec, ..]) = (csv, key.separator(), &options.keys[..]) {
        let cause = format!(
            "it is named as CSV, and without -t the key {spec} counts fields between blanks; \
             {NAME_THE_COLUMN}"
        );
        return Err(Error::invalid_input(csv.name(), cause));
    }
    let syntax = ByFields { key, minds_quotes: csv.is_some() };
    let mut envelope = TextEnvelope::new(options, Content::Lines);
    sources.iter_mut().try_for_each(|source| envelope.take(source))?;
    let preview = match options.shown {
        Some(count) => {
            Some(preview(options, &syntax.key, &mut sources[0], count, envelope.line_end())?)
        }
        None => None,
    };
    let key_end = if options.stable { KeyEnd::Nothing } else { KeyEnd::LastResort };
    let schema = TextSchema { syntax, key_end, count: CountStyle::Prefix, group: None, envelope };
    Ok(Found { preview, ..Found::of_any_length(schema.build(options), options) })
}

/// Refuses a key such as `2025`, if a table has a column of that name and no field of that number.
fn refuse_name_as_field(keys: &[String], source: &mut Source<'_>) -> Result<()> {
    if !matches!(names::kind(source.name()), Some(FormatKind::Csv | FormatKind::Tsv)) {
        return Ok(());
    }
    let start = source.peek(0..HEADER_REACH)?;
    let header = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let cells =
        || header.split(|byte| b",;|\t\r\" ".contains(byte)).filter(|cell| !cell.is_empty());
    let is_name = |key: &&String| {
        key.parse().is_ok_and(|field: usize| field > cells().count())
            && cells().any(|cell| cell == key.as_bytes())
    };
    let Some(key) = keys.iter().find(is_name) else { return Ok(()) };
    let cause = format!(
        "the key {key} counts fields, as in GNU sort; for the column of that name give -k {key}:num, \
         -k {key}:text or -k {key}:asc"
    );
    Err(Error::invalid_input(source.name(), cause))
}

/// What each key takes of the first `count` lines.
fn preview(
    options: &Options,
    key: &GnuKey,
    source: &mut Source<'_>,
    count: usize,
    end: LineEnd,
) -> Result<Preview> {
    let names = options.keys.iter().map(String::as_str).chain(["key"]);
    let columns = names.zip(key.ordering_names()).chain([("line", "text")]);
    let mut preview = Preview::new(columns.map(|(name, kind)| (name.into(), kind.into())));
    for line in Start::of_lines(source, count as u64, end, MAX_SAMPLE_SIZE)?.lines(end).take(count)
    {
        let line = end.text_of(line);
        preview.add_row(key.texts(line).into_iter().chain([line]).map(Some));
    }
    Ok(preview)
}

fn by_offsets(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let key = key(options)?;
    // Editors and exports leave blank lines at the end. They are records unless the key refuses them.
    let drops_blank_lines = !options.zero_terminated
        && key.as_ref().is_some_and(|key| key.append(b"", &mut Vec::new()).is_err());
    let content = if drops_blank_lines { Content::FixedWidth } else { Content::Lines };
    let mut envelope = TextEnvelope::new(options, content);
    sources.iter_mut().try_for_each(|source| envelope.take(source))?;
    let line_end = envelope.line_end();
    for source in sources.iter_mut().filter(|_| drops_blank_lines) {
        let trim = |end: &[u8]| trim_blank_lines(end, WIDEST_BLANK_LINE).len();
        source
            .trim_end(WIDEST_BLANK_LINE, trim, move |padding| line_end.or_own(padding).to_vec())?;
    }
    let (syntax, key_end) = ByOffsets::new(key, options.header.unwrap_or(0));
    let schema = TextSchema { syntax, key_end, count: CountStyle::Prefix, group: None, envelope };
    Ok(Found {
        named: options.fields.clone(),
        details: if options.chars { "counted in characters".into() } else { String::new() },
        ..Found::of_any_length(schema.build(options), options)
    })
}

/// The key that the options name. `None` is the whole line.
pub fn key(options: &Options) -> Result<Option<LineKey>> {
    let resolved = options.resolve(&bytes(MAX_RECORD_SIZE))?;
    if options.keys.is_empty() {
        return Ok(None);
    }
    LineKey::new(resolved.key(), options.chars).map(Some)
}
