//! The formats that are records and little else: raw and gensort.

use extsort_core::{Error, FixedKey, Layout, Result, Source, Typed};

use super::magic::Signature;
use super::npy::dtype;
use super::options::{Options, Validated, bytes};
use super::{FormatKind, Found, fits, las, npy};
use crate::FieldLayout;
use crate::gensort::{RECORD_SIZE, Record};

/// The bytes in which record descriptor words are looked for.
const DESCRIPTOR_SAMPLE_SIZE: u64 = 64 << 10;

pub fn open(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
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

    let mut found = resolved.found(layout);

    let mut warning = None;
    for source in &mut *sources {
        warning = warning.or(check_signature(options, size, source)?);
    }
    let header = options.header.unwrap_or(0);
    let trailer = options.trailer.unwrap_or(0);
    found.schema = found.schema.take_header_and_trailer(sources, header, trailer)?;
    if let Some(first) = sources.first_mut() {
        warning = warning.or(check_for_descriptor_words(size, first)?);
    }
    Ok(found.warn(warning))
}

/// Holds raw options to what a file says of itself, unless they name the raw format. Returns a
/// warning for a file that has a better format.
fn check_signature(
    options: &Options,
    record_size: usize,
    source: &mut Source<'_>,
) -> Result<Option<String>> {
    let Some(signature) = Signature::of(source)? else { return Ok(None) };
    let insists = options.kind.is_some();
    match signature {
        Signature::Described(kind) => {
            if !insists {
                check_placement(options, record_size, kind, source)?;
            }
            Ok((kind != FormatKind::Npy).then(|| {
                format!(
                    "{}: it is {}, but was read as raw, so nothing in its header is kept up to \
                     date; the {kind} format does that",
                    source.name().display(),
                    kind.a_file()
                )
            }))
        }
        _ if insists => Ok(None),
        // A header may be there to reach a file that is stored in the archive as it is.
        Signature::Archive(_) if options.header > Some(0) => Ok(None),
        _ => Err(signature.refusal(source, "")),
    }
}

/// Refuses options that put the records anywhere but where the file's own header does.
fn check_placement(
    options: &Options,
    record_size: usize,
    kind: FormatKind,
    source: &mut Source<'_>,
) -> Result<()> {
    let refusal = move |source: &Source<'_>, cause: &str| {
        let advice = format!("{cause}; drop the layout options, or insist with --format raw");
        Signature::Described(kind).refusal(source, &advice)
    };
    let placement = match kind {
        FormatKind::Las => las::placement(source),
        FormatKind::Fits => fits::placement(source),
        _ => npy::placement(source),
    };
    let own = match placement {
        Err(Error::InvalidInput { reason, .. }) => return Err(refusal(source, &reason)),
        other => other?,
    };
    if (own.start, own.record_size) != (options.header.unwrap_or(0), record_size) {
        let cause = format!("it has records of {} bytes from byte {}", own.record_size, own.start);
        return Err(refusal(source, &cause));
    }
    let records_size = own.records.saturating_mul(record_size as u64);
    let size = records_size.saturating_add(own.start + options.trailer.unwrap_or(0));
    source.truncate_then(size, move |rest| {
        if rest.peek(0..1)?.is_empty() {
            return Ok(());
        }
        Err(refusal(rest, &format!("what follows its {} records would be sorted in", own.records)))
    })
}

/// A mainframe's variable-length records each start with their length, as a big-endian `u16` and
/// two zeros. That explains bytes that are left over, and is worth a warning if none are.
fn check_for_descriptor_words(
    record_size: usize,
    source: &mut Source<'_>,
) -> Result<Option<String>> {
    let length_at = |bytes: &[u8]| match *bytes {
        [high, low, 0, 0, ..] => {
            Some(usize::from(u16::from_be_bytes([high, low]))).filter(|&n| n > 4)
        }
        _ => None,
    };
    if length_at(&source.peek(0..4)?).is_none() {
        return Ok(None);
    }
    let sample = source.peek(0..DESCRIPTOR_SAMPLE_SIZE)?;
    let mut lengths = Vec::new();
    let mut start = 0;
    while let Some(length) = sample.get(start..).and_then(length_at) {
        lengths.push(length);
        start += length;
    }
    let is_whole_input = (sample.len() as u64) < DESCRIPTOR_SAMPLE_SIZE;
    let is_chain = if is_whole_input { start == sample.len() } else { start + 4 > sample.len() };
    // Small integers look like such words too, but only a true chain varies in step with them.
    let is_likely = is_chain && lengths.len() > 1 && lengths.iter().any(|n| n % record_size != 0);
    if !is_likely {
        return Ok(None);
    }
    let guess = "it seems to hold variable-length records, each after a record descriptor word \
                 (RDW); export it with records of one length";
    match source.size().filter(|size| size % record_size as u64 != 0) {
        Some(size) => Err(Error::invalid_input(
            source.name(),
            format!("{size} bytes are not a whole number of {record_size}-byte records: {guess}"),
        )),
        None => Ok(Some(format!("{}: {guess}", source.name().display()))),
    }
}

pub fn open_gensort(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let mut keyed = options.clone();
    if options.keys.is_empty() {
        keyed.keys.push("0:bytes10".into());
    }
    let resolved = keyed.resolve(&bytes(RECORD_SIZE))?;
    let layout = resolved.layout(RECORD_SIZE)?;
    for source in sources {
        let first = source.peek(0..RECORD_SIZE as u64)?;
        if let Some(signature) = Signature::in_start(&first) {
            return Err(signature.refusal(source, "drop the format"));
        }
        // A lone line that has lost its CR is not a whole record, so nothing else would see it.
        Record::validate(&first, 0).map_err(|cause| Error::invalid_input(source.name(), cause))?;
    }
    if options.keys.is_empty() && options.sums.is_empty() {
        return Ok(resolved.found(Typed::<Record>::default()));
    }
    Ok(resolved.found(Validated(layout, |layout: &FieldLayout, records: &[u8], first| {
        Record::validate(records, first)?;
        layout.validate(records, first)
    })))
}
