//! The one reader of headers and trailers that are copied without being understood.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::{AtEnd, Envelope, Error, LazyBytes, MAX_HEADER_SIZE, Metadata, Result, Source};

/// Takes the header and the trailer off each input, and puts the first input's around every output.
///
/// Under [`Metadata::Same`], an input whose own differ is an error. So is an output with other
/// records than the first input, if they state its count. If they seem not to, there is a warning.
pub struct CopiedEnvelope {
    metadata: Metadata,
    is_same: fn(&[u8], &[u8]) -> bool,
    /// The first header, and the name of its input.
    header: Option<(PathBuf, Vec<u8>)>,
    /// The first trailer, and the name of its input.
    trailer: Option<(PathBuf, AtEnd<Vec<u8>>)>,
    /// Streams end in any order, so each trailer is compared with the one that showed earliest.
    earliest_trailer: Arc<OnceLock<(PathBuf, Vec<u8>)>>,
    /// The inputs that have given a header, and those that have given a trailer.
    headers: u64,
    trailers: u64,
    /// The records in the inputs, if their sizes tell.
    records: Option<u64>,
}

impl CopiedEnvelope {
    /// An envelope that is empty so far. `is_same` compares two headers, or two trailers.
    pub fn new(metadata: Metadata, is_same: fn(&[u8], &[u8]) -> bool) -> Self {
        Self {
            metadata,
            is_same,
            header: None,
            trailer: None,
            earliest_trailer: Arc::default(),
            headers: 0,
            trailers: 0,
            records: None,
        }
    }

    /// Takes a header and a trailer of so many bytes off every source that is not empty.
    pub fn of_bytes(
        sources: &mut [Source<'_>],
        header_size: u64,
        trailer_size: u64,
        metadata: Metadata,
    ) -> Result<Self> {
        let mut envelope = Self::new(metadata, |a, b| a == b);
        let size = header_size.max(trailer_size);
        let what = describe(header_size > 0, trailer_size > 0);
        if size == 0 {
            return Ok(envelope);
        } else if size > MAX_HEADER_SIZE {
            let limit = format!("a {what} has at most {MAX_HEADER_SIZE} bytes, not {size}");
            return Err(Error::invalid_option(limit));
        } else if sources.is_empty() {
            let cause =
                format!("a {what} is copied from the first input, and pushed records have none");
            return Err(Error::invalid_option(cause));
        }
        for source in sources {
            if source.is_empty()? {
                continue;
            }
            if header_size > 0 {
                envelope.take_header(source, header_size)?;
            }
            if trailer_size > 0 {
                let find = move |end: &[u8]| end.len().checked_sub(trailer_size as usize);
                envelope.take_trailer(source, format!("{trailer_size}-byte trailer"), find)?;
            }
        }
        Ok(envelope)
    }

    /// Takes the next `size` bytes of `source` for its header.
    pub fn take_header(&mut self, source: &mut Source<'_>, size: u64) -> Result<()> {
        let header = source.peek(0..size)?;
        source.skip(size)?;
        self.headers += 1;
        let Some((first_name, first)) = &self.header else {
            self.header = Some((source.name().into(), header));
            return Ok(());
        };
        if (self.is_same)(first, &header) {
            return Ok(());
        }
        self.metadata.allow(source.name(), &difference("header", first_name))
    }

    /// Takes the trailer off `source`, as [`Source::take_trailer`] finds it. That of a stream is
    /// compared when the stream ends, which is before any output file appears.
    pub fn take_trailer<'a>(
        &mut self,
        source: &mut Source<'a>,
        description: String,
        find: impl Fn(&[u8]) -> Option<usize> + 'a,
    ) -> Result<()> {
        let name = source.name().to_owned();
        let kept = AtEnd::default();
        self.trailer.get_or_insert_with(|| (name.clone(), kept.clone()));
        self.trailers += 1;
        let Self { metadata, is_same, .. } = *self;
        let earliest = self.earliest_trailer.clone();
        source.take_trailer(description, find, move |trailer| {
            let (other_name, other) = earliest.get_or_init(|| (name.clone(), trailer.clone()));
            if !is_same(other, &trailer) {
                metadata.allow(&name, &difference("trailer", other_name))?;
            }
            kept.set(trailer);
            Ok(())
        })
    }

    /// Counts the records of `sources`, which have been narrowed to them. Their count is then
    /// known also in a sort that reads only a [range](crate::Input::range) of a file.
    pub fn count_records(&mut self, sources: &[Source<'_>], record_size: usize) {
        let size: Option<u64> = sources.iter().map(Source::size).sum();
        self.records = size.and_then(|size| size.checked_div(record_size as u64));
    }

    /// The first header. It is empty if none was taken.
    pub fn first_header(&self) -> &[u8] {
        self.header.as_ref().map_or(&[], |(_, header)| header)
    }

    /// The first trailer. It is empty if none was taken, and an error if its stream has not ended.
    pub fn first_trailer(&self) -> Result<&[u8]> {
        match &self.trailer {
            Some((name, trailer)) => Ok(trailer.get_for(name)?),
            None => Ok(&[]),
        }
    }

    /// The input whose header and trailer an output gets, if that has other records than they came with
    /// and the caller has not asked for them.
    pub fn outdated_input(&self, records_in: u64, records_out: u64) -> Option<&Path> {
        let header_input = self.header.as_ref().map(|(name, _)| name);
        let name = header_input.or(self.trailer.as_ref().map(|(name, _)| name))?;
        let has_other_records =
            self.inputs() > 1 || records_out != self.records.unwrap_or(records_in);
        (has_other_records && self.metadata == Metadata::Same).then_some(name)
    }

    fn inputs(&self) -> u64 {
        self.headers.max(self.trailers)
    }
}

impl Envelope for CopiedEnvelope {
    fn header(&self, _: u64) -> Result<Vec<LazyBytes>> {
        Ok(vec![self.first_header().to_vec().into()])
    }

    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn trailer(&self, _: u64) -> Result<Vec<LazyBytes>> {
        Ok(vec![self.first_trailer()?.to_vec().into()])
    }

    fn check_count(&self, records_in: u64, records_out: u64) -> Result<Option<String>> {
        let Some(input) = self.outdated_input(records_in, records_out) else { return Ok(None) };
        // All inputs have the same header. If it counts their records, each has as many.
        let count = self.records.unwrap_or(records_in) / self.inputs();
        for (what, bytes) in [("header", self.first_header()), ("trailer", self.first_trailer()?)] {
            if count != records_out && states(bytes, count) {
                let cause = format!(
                    "its {what} states its {count} records, and the output has {records_out}"
                );
                self.metadata.allow(input, &cause)?;
            }
        }
        Ok(Some(format!(
            "{}: its {} came with other records than the output has; a count or a total in it is \
             out of date",
            input.display(),
            describe(self.header.is_some(), self.trailer.is_some())
        )))
    }
}

/// Whether `bytes` hold `count` as digits in ASCII or EBCDIC, or as an integer of four bytes or more.
fn states(bytes: &[u8], count: u64) -> bool {
    const EBCDIC_ZERO: u8 = 0xF0;
    let as_digits = |zero: u8| {
        let digits: Vec<_> = count.to_string().bytes().map(|digit| digit - b'0' + zero).collect();
        let is_zero = |byte: &&u8| **byte == zero;
        let mut numbers = bytes.split(|byte| !(zero..=zero + 9).contains(byte));
        numbers.any(|number| number.iter().skip_while(is_zero).eq(&digits))
    };
    let spellings = [(count as u32).to_le_bytes(), (count as u32).to_be_bytes()];
    let as_integer = bytes.windows(size_of::<u32>()).any(|at| spellings.iter().any(|s| s == at));
    count > 0 && (as_integer || as_digits(b'0') || as_digits(EBCDIC_ZERO))
}

fn describe(has_header: bool, has_trailer: bool) -> &'static str {
    match (has_header, has_trailer) {
        (true, true) => "header or trailer",
        (true, false) => "header",
        (false, _) => "trailer",
    }
}

fn difference(what: &str, other: &Path) -> String {
    format!("its {what} differs from that of {}, or one of them has none", other.display())
}
