//! Finds a range of keys in a sorted file, by binary search.

use std::ops::{Bound, Range};

use super::open::Operation;
use crate::pipeline::Settings;
use crate::source::Body;
use crate::{Error, Input, Layout, Result};

/// Gives the words of a key, once the layout is known.
pub type BoundKey<'a> = Box<dyn FnOnce(&dyn Layout) -> Result<Vec<u64>> + 'a>;

/// The numbers of the records whose keys lie between `low` and `high`.
pub fn lookup(
    settings: Settings,
    input: Input<'_>,
    low: Bound<BoundKey<'_>>,
    high: Bound<BoundKey<'_>>,
) -> Result<Range<u64>> {
    let is_reversed = settings.reverse;
    let (operation, mut sources) = Operation::open(settings, Some(vec![input]))?;
    if operation.spec.pairs.is_some() {
        return Err(Error::invalid_option("a lookup needs records of one size"));
    }
    let source = sources.remove(0);
    let Body::File(file) = &source.body else {
        return Err(Error::invalid_input(source.name(), "a lookup needs a regular file"));
    };
    let extent = file.open()?;
    let layout = &*operation.schema.layout;
    let layout = layout.for_reverse().filter(|_| is_reversed).unwrap_or(layout);
    let size = layout.record_size() as u64;
    let records = file.size() / size;

    // Where a bound falls: `open` if there is none, and past the keys that equal an included bound
    // if `past_included`.
    let find = |bound: Bound<BoundKey<'_>>, open: u64, past_included: bool| {
        let (key, past_equals) = match bound {
            Bound::Unbounded => return Ok(open),
            Bound::Included(probe) => (probe(layout)?, past_included),
            Bound::Excluded(probe) => (probe(layout)?, !past_included),
        };
        let mut start = 0;
        let mut end = records;
        while start < end {
            let middle = start + (end - start) / 2;
            let record = extent.read_to_vec(middle * size..(middle + 1) * size)?;
            let invalid = |reason| Error::invalid_input(&file.path, reason);
            layout.validate(&record, file.first_record + middle).map_err(invalid)?;
            let order =
                (0..key.len()).map(|i| layout.key_word(&record, i)).cmp(key.iter().copied());
            let order = if is_reversed { order.reverse() } else { order };
            match order.is_lt() || order.is_eq() && past_equals {
                true => start = middle + 1,
                false => end = middle,
            }
        }
        Ok::<_, Error>(start)
    };
    let (first, last) = if is_reversed { (high, low) } else { (low, high) };
    let start = find(first, 0, false)?;
    let end = find(last, records, true)?.max(start);
    Ok(file.first_record + start..file.first_record + end)
}
