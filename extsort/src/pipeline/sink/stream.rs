//! A stream: a pipe, a device, or a writer of the caller's.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::envelope::Envelope;
use super::{Blocks, Output};
use crate::io::retry;
use crate::{Error, Result};

impl Output {
    /// Refuses a stream whose header depends on records that come after it.
    pub fn check_streamable(&self, name: &Path) -> Result<()> {
        if self.spec.fold.is_some() && !Envelope::new(self, None).is_header_known() {
            return Err(Error::invalid_option(format!(
                "{}: this format states its count of records first, which is unknown until equal \
                 keys are folded; write to a regular file",
                name.display()
            )));
        }
        Ok(())
    }

    /// Writes `blocks` to `stream`, which errors call `name`. `count` is their records, if known.
    pub fn write_stream(
        &self,
        name: &Path,
        stream: &mut dyn Write,
        blocks: &mut Blocks,
        count: Option<u64>,
    ) -> Result<()> {
        let io = &self.runtime.io;
        let failed = |error| Error::io(name, "write", error);
        let mut write = |bytes: &[u8]| {
            io.counters().bytes_written.fetch_add(bytes.len() as u64, Relaxed);
            io.waiting(|| stream.write_all(bytes)).map_err(failed)
        };
        Envelope::new(self, count).write_known_header(&mut write)?;
        while blocks.advance()? {
            write(blocks.block())?;
        }
        retry(|| stream.flush()).map_err(failed)
    }
}
