//! The formats that are records and little else: raw and gensort.

use extsort_core::{Error, FixedKey, Layout, Result, Schema, Source, Typed};

use super::dtype;
use super::magic::{self, Signature};
use super::options::{Options, Validated, bytes};
use crate::FieldLayout;
use crate::gensort::{RECORD_SIZE, Record};

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Schema> {
    let record = match (&options.dtype, options.record_size) {
        (Some(descr), _) => dtype::parse(descr)?,
        (None, Some(size)) => bytes(size),
        (None, None) => refuse!("the raw format needs a record size"),
    };
    let size = record.size();
    if let Some(given) = options.record_size.filter(|&given| given != size) {
        refuse!("the record size is given as {given}, but the dtype has {size} bytes; drop one");
    }
    let resolved = options.resolve(&record)?;
    let layout = resolved.layout(size)?;

    let header = options.header.unwrap_or(0);
    if options.kind.is_none() {
        for source in &mut *sources {
            match Signature::of(source)? {
                // A header may be there to pass over what has the signature.
                Some(Signature::Described(_) | Signature::Archive(_)) if header > 0 => {}
                Some(signature) => {
                    let advice = "drop the record size or dtype, or name the raw format";
                    return Err(signature.refusal(source, advice));
                }
                None => {}
            }
        }
    }
    resolved.schema(layout).take_header(sources, header)
}

pub fn open_gensort(options: &Options, sources: &mut [Source<'_>]) -> Result<Schema> {
    let mut keyed = options.clone();
    if options.keys.is_empty() {
        keyed.keys.push("0:bytes10".into());
    }
    let resolved = keyed.resolve(&bytes(RECORD_SIZE))?;
    let layout = resolved.layout(RECORD_SIZE)?;
    for source in sources {
        magic::refuse_any(source)?;
        // A lone line that has lost its CR is not a whole record, so nothing else would see it.
        let first = source.peek(0..RECORD_SIZE as u64)?;
        Record::validate(&first, 0).map_err(|cause| Error::invalid_input(source.name(), cause))?;
    }
    if options.keys.is_empty() && options.sums.is_empty() {
        return Ok(resolved.schema(Typed::<Record>::default()));
    }
    Ok(resolved.schema(Validated(layout, |layout: &FieldLayout, records: &[u8], first| {
        Record::validate(records, first)?;
        layout.validate(records, first)
    })))
}
