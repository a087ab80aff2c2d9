//! Lines of any length. The engine sorts them as pairs, which the framer makes.

mod ends;
mod framer;

use std::sync::Arc;

use extsort_core::pairs::PairSchema;
use extsort_core::{Result, Schema, Source};

use self::ends::Ends;
use self::framer::LineFramer;
pub use self::framer::without_end;
use super::Found;
use super::options::{Options, bytes};
use crate::LineKey;
use crate::limits::MAX_RECORD_SIZE;

/// The buffers of a sort have room for the longest line and its key. A key that may be larger than
/// this is given as much room as the line, so that a wide field does not ask for a large budget.
const LARGEST_RESERVED_KEY: usize = 16 << 10;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    if let Some(sum) = options.sums.first() {
        refuse!(
            "the lines format cannot sum {sum:?}, since a line may have no room for the total; pad \
             the lines to one width, and use the text format"
        );
    }
    let key = key(options)?;
    let ends = Ends::take(options, sources)?;
    let extra_size = match &key {
        Some(key) => Some(key.largest_size()).filter(|&size| size <= LARGEST_RESERVED_KEY),
        None => Some(0),
    };
    let framer = LineFramer {
        key,
        header_lines: options.header.unwrap_or(0),
        has_trailer: options.trailer.unwrap_or(0) > 0,
        missing_end: ends.line_end(),
        most_lines: ends.most_lines.clone(),
    };
    let framer = Some(Arc::new(framer) as _);
    let schema = Schema::of_pairs(PairSchema { extra_size, framer, ..PairSchema::default() });
    let schema =
        options.keep.into_iter().fold(schema, |schema, keep| schema.combine(Arc::new(keep)));
    let warnings = ends.warnings.clone();
    let found = Found {
        schema: schema.frame(ends.into_frame()),
        record: bytes(0),
        named: options.fields.clone(),
        key_specs: options.keys.clone(),
        scales: Vec::new(),
        details: if options.chars { "counted in characters".into() } else { String::new() },
        rows: None,
    };
    Ok(found.warn(warnings))
}

/// The key that the options name. `None` is the whole line.
pub fn key(options: &Options) -> Result<Option<LineKey>> {
    let resolved = options.resolve(&bytes(MAX_RECORD_SIZE))?;
    if options.keys.is_empty() {
        return Ok(None);
    }
    LineKey::new(resolved.key(), options.chars).map(Some)
}
