//! The formats that are records and little else: raw and gensort.

use std::path::{Path, PathBuf};

use extsort_core::{
    CopiedEnvelope, Envelope, Error, FixedKey, Layout, LazyBytes, Result, Source, Typed,
};

use super::magic::{self, Signature};
use super::npy::dtype;
use super::options::{Options, Validated, bytes};
use super::{FormatKind, Found, descriptor_words, npy};
use crate::FieldLayout;
use crate::gensort::{RECORD_SIZE, Record};

const ADVICE: &str = "drop the layout options, or insist with --format raw";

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

    // Whoever names the raw format insists on it, whatever a file says of itself.
    let insists = options.kind.is_some();
    let has_several_inputs = sources.len() > 1;
    let mut described = None;
    for source in sources.iter_mut().filter(|_| !insists) {
        described = check_signature(options, size, source)?;
        if let Some(Described { name, .. }) = described.as_ref().filter(|_| has_several_inputs) {
            return Err(refusal(name, "its header would not count the other inputs"));
        }
    }
    let header = options.header.unwrap_or(0);
    let trailer = options.trailer.unwrap_or(0);
    let mut copied = CopiedEnvelope::of_bytes(sources, header, trailer, options.metadata)?;
    copied.count_records(sources, size);
    for (number, source) in sources.iter_mut().enumerate() {
        // A later stream would have to keep what was looked at until its turn.
        if !insists && described.is_none() && (number == 0 || source.size().is_some()) {
            descriptor_words::refuse(source, size)?;
        }
    }
    Ok(resolved.found(layout).map(|schema| match described {
        Some(described) => schema.envelope(StatedCount { copied, described }),
        None => schema.envelope(copied),
    }))
}

/// An .npy file that is read as raw records.
struct Described {
    name: PathBuf,
    /// The records that its header states.
    records: u64,
}

/// The envelope of such a file. It is true only of the file's own records.
struct StatedCount {
    copied: CopiedEnvelope,
    described: Described,
}

impl StatedCount {
    fn check(&self, records: u64) -> Result<()> {
        let Described { name, records: stated } = &self.described;
        if records == *stated {
            return Ok(());
        }
        let cause = format!("its header states {stated} records, and the output has {records}");
        Err(refusal(name, &cause))
    }
}

impl Envelope for StatedCount {
    fn header(&self, records: u64) -> Result<Vec<LazyBytes>> {
        // The count is 0 where it is not yet known. The trailer then gets the true one.
        if records > 0 {
            self.check(records)?;
        }
        self.copied.header(records)
    }

    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn trailer(&self, records: u64) -> Result<Vec<LazyBytes>> {
        self.check(records)?;
        self.copied.trailer(records)
    }
}

fn refusal(name: &Path, cause: &str) -> Error {
    Signature::Described(FormatKind::Npy).refusal(name, &format!("{cause}; {ADVICE}"))
}

/// Holds raw options to what a file says of itself.
fn check_signature(
    options: &Options,
    record_size: usize,
    source: &mut Source<'_>,
) -> Result<Option<Described>> {
    match Signature::of(source)? {
        None => Ok(None),
        Some(Signature::Described(FormatKind::Npy)) => {
            let records = check_placement(options, record_size, source)?;
            Ok(Some(Described { name: source.name().into(), records }))
        }
        Some(signature) => Err(signature.refusal(source.name(), ADVICE)),
    }
}

/// Refuses options that put the records anywhere but where the file's own header does. Returns
/// their number.
fn check_placement(options: &Options, record_size: usize, source: &mut Source<'_>) -> Result<u64> {
    let own = match npy::placement(source) {
        Err(Error::InvalidInput { reason, .. }) => {
            return Err(refusal(source.name(), &reason));
        }
        other => other?,
    };
    if (own.start, own.record_size) != (options.header.unwrap_or(0), record_size) {
        let cause = format!("it has records of {} bytes from byte {}", own.record_size, own.start);
        return Err(refusal(source.name(), &cause));
    }
    let records_size = own.records.saturating_mul(record_size as u64);
    let size = records_size.saturating_add(own.start + options.trailer.unwrap_or(0));
    source.truncate_then(size, move |rest| {
        if rest.peek(0..1)?.is_empty() {
            return Ok(());
        }
        let cause = format!("what follows its {} records would be sorted in", own.records);
        Err(refusal(rest.name(), &cause))
    })?;
    Ok(own.records)
}

pub fn open_gensort(options: &Options, sources: &mut [Source<'_>]) -> Result<Found> {
    let mut keyed = options.clone();
    if options.keys.is_empty() {
        keyed.keys.push("0:bytes10".into());
    }
    let resolved = keyed.resolve(&bytes(RECORD_SIZE))?;
    let layout = resolved.layout(RECORD_SIZE)?;
    for source in sources {
        magic::refuse_any(source, "drop the format")?;
        let first = source.peek(0..RECORD_SIZE as u64)?;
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
