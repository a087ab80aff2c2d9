//! A regular file, which appears whole or not at all.

use super::Output;
use super::envelope::Envelope;
use crate::Result;
use crate::io::File;
use crate::pipeline::runtime::{Batches, PageWriter, Stripes};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;

/// An output file that is being written.
pub struct FileSink {
    output: Output,
    file: File,
    envelope: Envelope,
    pages: PageWriter,
    written: Amount,
}

impl Output {
    /// Writes all of `records` to `file`, and commits it.
    pub fn write_file(&self, file: File, records: &mut dyn Stream) -> Result<()> {
        let mut sink = FileSink::begin(self, file, records.most())?;
        sink.append(records, u64::MAX, |_| {})?;
        sink.commit()
    }
}

impl FileSink {
    /// Starts a file that will get at most `most`, and exactly that unless there is a fold.
    pub fn begin(output: &Output, file: File, most: Amount) -> Result<Self> {
        let envelope = Envelope::new(output, output.spec.fold.is_none().then_some(most.records));
        let start = if envelope.is_header_known() { 0 } else { envelope.header_size() };
        let size = most.bytes.saturating_add(envelope.header_size() - start);
        let mut pages =
            PageWriter::new(output.plan, Stripes::whole(&file), start, size, Batches::default());
        if envelope.is_header_known() {
            envelope.write_known_header(&mut |bytes| pages.append_bytes(bytes))?;
        }
        Ok(Self { output: output.clone(), file, envelope, pages, written: Amount::default() })
    }

    pub fn written(&self) -> Amount {
        self.written
    }

    /// Writes the next `count` records, or all that are left. `observe` sees each batch of them.
    pub fn append(
        &mut self,
        records: &mut dyn Stream,
        mut count: u64,
        mut observe: impl FnMut(&[u8]),
    ) -> Result<()> {
        let most = records.most().bytes.min(self.output.spec.amount(count).bytes);
        let room = self.output.plan.batch_for(most);
        while count > 0 {
            let mut filled = Amount::default();
            self.pages.append(room, |batch| {
                filled = records.fill(batch, count)?;
                observe(&batch[..filled.size()]);
                Ok(filled.size())
            })?;
            if filled.is_empty() {
                break;
            }
            self.written += filled;
            count -= filled.records;
        }
        Ok(())
    }

    /// Completes the file, and puts it at its path.
    pub fn commit(self) -> Result<()> {
        let Self { output, file, envelope, mut pages, written } = self;
        if !envelope.is_header_known() {
            // The batches of the records make way for those of the header.
            pages.flush()?;
            let target = Stripes::whole(&file);
            let mut front =
                PageWriter::new(output.plan, target, 0, envelope.header_size(), Batches::default());
            envelope.write_header(written.records, &mut |bytes| front.append_bytes(bytes))?;
            front.join(pages)?;
            pages = front;
        }
        let size = pages.end();
        pages.finish()?.drain()?;
        output.runtime.stop.check()?;
        file.commit(size)?;
        output.meter.report().records_out += written.records;
        Ok(())
    }
}
