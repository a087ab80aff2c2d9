//! The one reader of headers and trailers that are copied without being understood.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::{AtEnd, Envelope, Error, Excerpt, MAX_HEADER_SIZE, Metadata, Result, Source};

/// Takes the header and the trailer off each input, and puts the first input's around every output.
///
/// Under [`Metadata::Same`], an input whose own differ is an error. There is also a warning if an
/// output has other records than the first input, since they may hold a count or a total.
pub struct CopiedEnvelope {
    metadata: Metadata,
    is_same: fn(&[u8], &[u8]) -> bool,
    /// The first header, and the name of its input.
    header: Option<(PathBuf, Vec<u8>)>,
    /// The first trailer, and the name of its input.
    trailer: Option<(PathBuf, AtEnd<Vec<u8>>)>,
    /// Streams end in any order, so each trailer is compared with the one that showed earliest.
    earliest_trailer: Arc<OnceLock<(PathBuf, Vec<u8>)>>,
    has_several_inputs: bool,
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
            has_several_inputs: false,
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
        let Some((first_name, first)) = &self.header else {
            self.header = Some((source.name().into(), header));
            return Ok(());
        };
        self.has_several_inputs = true;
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
        match self.trailer {
            None => self.trailer = Some((name.clone(), kept.clone())),
            Some(_) => self.has_several_inputs = true,
        }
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

    /// Counts the records of `sources`, which have been narrowed to them. The warning then also
    /// covers a sort that reads only a [range](crate::Input::range) of a file.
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
}

impl Envelope for CopiedEnvelope {
    fn header(&self, _: u64) -> Result<Vec<Excerpt>> {
        Ok(vec![self.first_header().to_vec().into()])
    }

    fn is_header_known(&self, _: Option<u64>) -> bool {
        true
    }

    fn trailer(&self, _: u64) -> Result<Vec<Excerpt>> {
        Ok(vec![self.first_trailer()?.to_vec().into()])
    }

    fn warning(&self, records_in: u64, records_out: u64) -> Option<String> {
        let header_input = self.header.as_ref().map(|(name, _)| name);
        let name = header_input.or(self.trailer.as_ref().map(|(name, _)| name))?.display();
        let what = describe(self.header.is_some(), self.trailer.is_some());
        let has_other_records =
            self.has_several_inputs || records_out != self.records.unwrap_or(records_in);
        (has_other_records && self.metadata == Metadata::Same).then(|| {
            format!(
                "{name}: its {what} came with other records than the output has; a count or a \
                 total in it is out of date"
            )
        })
    }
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
