//! Lines of any length. The engine sorts them as pairs, which the decoder makes.

mod decoder;

use std::sync::Arc;

use extsort_core::{Result, Schema, Source};

use self::decoder::{LineDecoder, LineOrder};
use super::envelope::TextEnvelope;
use super::line::trim_blank_lines;
use crate::LineKey;
use crate::format::Found;
use crate::format::options::{Options, bytes};
use crate::limits::MAX_RECORD_SIZE;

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
    let decoder = LineDecoder {
        order: LineOrder::new(key),
        header_lines: options.header.unwrap_or(0),
        missing_end: line_end,
    };
    let schema = Schema::decoded_by(Arc::new(decoder));
    let schema =
        options.keep.into_iter().fold(schema, |schema, keep| schema.combine(Arc::new(keep)));
    Ok(Found {
        schema: schema.envelope(envelope),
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
