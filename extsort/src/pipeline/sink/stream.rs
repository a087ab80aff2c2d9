//! A stream: a pipe, a device, or a writer of the caller's.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::container::Contained;
use super::envelope::EnvelopeWriter;
use super::{Consume, Output};
use crate::io::retry;
use crate::{Error, Result};

impl Output {
    /// Whether a stream can start only once the count of its records is known.
    pub fn needs_count(&self) -> bool {
        !EnvelopeWriter::of_stream(self, None).is_header_known()
    }

    /// Refuses a stream whose header depends on records that come after it.
    pub fn check_streamable(&self, name: &Path) -> Result<()> {
        self.stream_envelope(name, Some(self.spec.limit.unwrap_or(u64::MAX))).map(drop)
    }

    pub(super) fn stream_envelope(&self, name: &Path, most: Option<u64>) -> Result<EnvelopeWriter> {
        let envelope = EnvelopeWriter::of_stream(self, most);
        if !envelope.is_header_known() {
            return Err(Error::invalid_option(format!(
                "{}: this format's header has a count, bounds or a checksum that is known only \
                 once these records are written; write to a regular file that is not compressed",
                name.display()
            )));
        }
        Ok(envelope)
    }

    /// Writes the blocks that `produce` gives to `stream`, which errors call `name`. They have at
    /// `most` so many records, if that is known, and exactly so many if the result has a known length.
    pub fn write_stream(
        &self,
        name: &Path,
        stream: &mut dyn Write,
        most: Option<u64>,
        produce: impl FnOnce(Consume<'_>) -> Result<()>,
    ) -> Result<()> {
        let io = &self.runtime.io;
        let failed = |error| Error::io(name, "write", error);
        let mut write_out = |bytes: &[u8]| {
            io.counters().bytes_written.fetch_add(bytes.len() as u64, Relaxed);
            io.waiting(|| stream.write_all(bytes)).map_err(failed)
        };
        let mut contained = Contained::new(self)?;
        let mut write = |bytes: &[u8]| contained.write(bytes, &mut write_out);
        let envelope = self.stream_envelope(name, most)?;
        envelope.write_known_header(&mut write)?;
        produce(&mut write)?;
        let records = self.meter.report().records_out;
        envelope.write_trailer(records, &mut write)?;
        contained.finish(&mut write_out)?;
        retry(|| stream.flush()).map_err(failed)
    }
}
