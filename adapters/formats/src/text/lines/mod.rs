//! Lines of any length. The engine sorts them as pairs, which the framer makes.

mod framer;

use std::sync::Arc;

use extsort_core::pairs::PairSchema;
use extsort_core::{Result, Schema, Source};

use self::framer::LineFramer;
use super::envelope::TextEnvelope;
use super::line::trim_blank_lines;
use crate::LineKey;
use crate::format::Found;
use crate::format::options::{Options, bytes};
use crate::limits::MAX_RECORD_SIZE;

/// The buffers of a sort have room for the longest line and its key. A key that may be larger than
/// this is given as much room as the line, so that a wide field does not ask for a large budget.
const LARGEST_RESERVED_KEY: usize = 16 << 10;

/// A last line of so many blanks is no longer taken for padding.
const WIDEST_BLANK_LINE: usize = 4096;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    if let Some(sum) = options.sums.first() {
        refuse!(
            "the lines format cannot sum {sum:?}, since a line may have no room for the total; pad \
             the lines to one width, and use the text format"
        );
    }
    let key = key(options)?;
    // Editors and exports leave blank lines at the end. They are records unless the key refuses them.
    let drops_blank_lines =
        key.as_ref().is_some_and(|key| key.append(b"", &mut Vec::new()).is_err());
    let mut envelope = TextEnvelope::new(options, drops_blank_lines);
    sources.iter_mut().try_for_each(|source| envelope.take(source))?;
    let line_end = envelope.line_end();
    for source in sources.iter_mut().filter(|_| drops_blank_lines) {
        let trim = |end: &[u8]| trim_blank_lines(end, WIDEST_BLANK_LINE).len();
        source
            .trim_end(WIDEST_BLANK_LINE, trim, move |padding| line_end.or_own(padding).to_vec())?;
    }
    let extra_size = match &key {
        Some(key) => Some(key.largest_size()).filter(|&size| size <= LARGEST_RESERVED_KEY),
        None => Some(0),
    };
    let framer =
        LineFramer { key, header_lines: options.header.unwrap_or(0), missing_end: line_end };
    let framer = Some(Arc::new(framer) as _);
    let schema = Schema::of_pairs(PairSchema { extra_size, framer, ..PairSchema::default() });
    let schema =
        options.keep.into_iter().fold(schema, |schema, keep| schema.combine(Arc::new(keep)));
    Ok(Found {
        schema: schema.frame(envelope),
        record: bytes(0),
        named: options.fields.clone(),
        key_specs: options.keys.clone(),
        scales: Vec::new(),
        details: if options.chars { "counted in characters".into() } else { String::new() },
        rows: None,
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
