//! A stream: a pipe, a device, or a writer of the caller's.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::envelope::Envelope;
use super::{Consume, Output};
use crate::io::retry;
use crate::{Error, Result};

impl Output {
    /// Whether a stream can start only once the count of its records is known.
    pub fn needs_count(&self) -> bool {
        !Envelope::new(self, None).is_header_known()
    }

    /// Refuses a stream whose header depends on records that come after it.
    pub fn check_streamable(&self, name: &Path) -> Result<()> {
        if self.spec.fold.is_some() && self.needs_count() {
            return Err(Error::invalid_option(format!(
                "{}: this format states its count of records first, which is unknown until equal \
                 keys are folded; write to a regular file",
                name.display()
            )));
        }
        Ok(())
    }

    /// Writes the blocks that `produce` gives to `stream`, which errors call `name`. They have at
    /// `most` so many records, if that is known, and exactly so many unless there is a fold.
    pub fn write_stream(
        &self,
        name: &Path,
        stream: &mut dyn Write,
        most: Option<u64>,
        produce: impl FnOnce(Consume<'_>) -> Result<()>,
    ) -> Result<()> {
        let io = &self.runtime.io;
        let failed = |error| Error::io(name, "write", error);
        let mut write = |bytes: &[u8]| {
            io.counters().bytes_written.fetch_add(bytes.len() as u64, Relaxed);
            io.waiting(|| stream.write_all(bytes)).map_err(failed)
        };
        Envelope::new(self, most).write_known_header(&mut write)?;
        produce(&mut write)?;
        retry(|| stream.flush()).map_err(failed)
    }
}
