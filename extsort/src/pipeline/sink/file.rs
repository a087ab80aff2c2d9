//! A regular file, which appears whole or not at all.

use super::container::Contained;
use super::envelope::{EnvelopeWriter, Write};
use super::{Output, regions};
use crate::Result;
use crate::amount::Amount;
use crate::io::{Block, File, Stripes};
use crate::pipeline::runtime::{Batches, PageWriter, Runtime};
use crate::pipeline::sequence::{BoxedSequence, Sequence};

/// An output file that is being written.
pub struct FileSink {
    output: Output,
    file: File,
    envelope: EnvelopeWriter,
    contained: Contained,
    pages: PageWriter,
    written: Amount,
}

impl Output {
    /// Writes all of `records` to `file`, and commits it.
    pub fn write_file(&self, file: File, records: &mut dyn Sequence) -> Result<()> {
        let mut sink = FileSink::begin(self, file, Some(records.most().records))?;
        sink.append(records, u64::MAX)?;
        sink.commit()
    }
}

impl FileSink {
    /// Starts a file that will get at `most` so many records, if that is known, and exactly so many
    /// if the result has a known length.
    pub fn begin(output: &Output, file: File, most: Option<u64>) -> Result<Self> {
        let envelope = match output.spec.container {
            Some(_) => output.stream_envelope(file.path(), most)?,
            None => EnvelopeWriter::new(output, most),
        };
        let mut contained = Contained::new(output)?;
        let most = most.map_or(Amount::UNKNOWN, |records| output.spec.amount(records));
        let start = if envelope.is_header_known() { 0 } else { envelope.header_size() };
        let size = most.bytes.saturating_add(envelope.header_size() - start);
        let mut pages =
            PageWriter::new(output.plan, Stripes::whole(&file), start, size, Batches::default());
        if envelope.is_header_known() {
            let write = &mut |bytes: &[u8]| pages.append_bytes(bytes);
            envelope.write_known_header(&mut |bytes| contained.write(bytes, write))?;
        }
        let written = Amount::default();
        Ok(Self { output: output.clone(), file, envelope, contained, pages, written })
    }

    pub fn written(&self) -> Amount {
        self.written
    }

    /// Waits for the writes in flight, and frees their memory.
    pub fn flush(&mut self) -> Result<()> {
        self.pages.flush()
    }

    /// Where the next record goes.
    pub fn end(&self) -> u64 {
        self.pages.end()
    }

    /// Whether records may be written in no order, by [`append_regions`](Self::append_regions).
    pub fn takes_regions(&self) -> bool {
        let spec = &self.output.spec;
        !self.envelope.needs_records() && spec.encoder().is_none() && spec.container.is_none()
    }

    /// Appends all of `records`: as regions, if they can be divided and are worth it.
    pub fn append_all(&mut self, records: &mut dyn Sequence, runtime: &Runtime) -> Result<()> {
        let count = self.output.plan.regions(records.most().bytes, runtime.threads());
        if count > 1
            && self.takes_regions()
            && let Some(slices) =
                records.divide(count, self.output.plan.for_one_of(count).batch_size)?
        {
            let regions = slices
                .into_iter()
                .map(|slice| (slice.in_output(), || Ok(slice as BoxedSequence<'_>)));
            return self.append_regions(regions.collect(), runtime);
        }
        self.append(records, u64::MAX)
    }

    /// Appends `regions` all at once, each on a thread of `runtime`. Each has its size in the file, and a way to
    /// open its records.
    pub fn append_regions<'a>(
        &mut self,
        regions: Vec<(Amount, impl FnOnce() -> Result<BoxedSequence<'a>> + Send)>,
        runtime: &Runtime,
    ) -> Result<()> {
        // The regions' batches take the place of this writer's.
        self.pages.flush()?;
        self.written += regions.iter().map(|(amount, _)| *amount).sum();
        let file = Stripes::whole(&self.file);
        let writers = regions::write(&file, self.pages.end(), &self.output, runtime, regions)?;
        self.pages.expect(0);
        writers.into_iter().try_for_each(|writer| self.pages.join(writer))
    }

    /// Writes the next `count` records, or all that are left.
    pub fn append(&mut self, records: &mut dyn Sequence, mut count: u64) -> Result<()> {
        let mut records = self.output.encode(records)?;
        let most = records.most().bytes.min(self.output.spec.amount(count).bytes);
        let room = self.output.plan.batch_for(most);
        // Only the sequence knows how large its pairs are.
        if self.output.spec.pairs.is_some() {
            self.pages.expect(most);
        }
        let for_container = self.output.spec.container.as_ref().map(|_| Block::new(room));
        let mut for_container = for_container.transpose()?;
        while count > 0 {
            let mut filled = Amount::default();
            if let Some(batch) = &mut for_container {
                filled = records.fill(batch, count)?;
                let write = &mut |bytes: &[u8]| self.pages.append_bytes(bytes);
                self.contained.write(&batch[..filled.size()], write)?;
            } else {
                self.pages.append(room, |batch| {
                    filled = records.fill(batch, count)?;
                    self.envelope.observe(self.written.records, &batch[..filled.size()]);
                    Ok(filled.size())
                })?;
            }
            self.written += filled;
            if filled.is_empty() {
                break;
            }
            count -= filled.records;
        }
        Ok(())
    }

    /// Completes the file, and puts it at its path.
    pub fn commit(mut self) -> Result<()> {
        let output = self.output.clone();
        let file = self.file.clone();
        let records = self.written.records;
        let write = &mut |bytes: &[u8]| self.pages.append_bytes(bytes);
        self.envelope.write_trailer(records, &mut |bytes| self.contained.write(bytes, write))?;
        self.contained.finish(write)?;
        let size = self.complete(|envelope, write| envelope.write_header(records, write))?;
        output.runtime.stop.check()?;
        file.commit(size)?;
        output.meter.report().records_out += records;
        Ok(())
    }

    /// Completes the file so that its records can be read back, but never puts it at its path.
    pub fn abandon(self) -> Result<()> {
        self.complete(EnvelopeWriter::write_placeholder).map(drop)
    }

    /// Writes all that is left, the header by `write_header` if it comes last. Returns the size of
    /// the file.
    fn complete(
        self,
        write_header: impl FnOnce(&EnvelopeWriter, Write<'_>) -> Result<()>,
    ) -> Result<u64> {
        let Self { output, file, envelope, mut pages, .. } = self;
        if !envelope.is_header_known() {
            // The batches of the records make way for those of the header.
            pages.flush()?;
            let target = Stripes::whole(&file);
            let mut front =
                PageWriter::new(output.plan, target, 0, envelope.header_size(), Batches::default());
            write_header(&envelope, &mut |bytes| front.append_bytes(bytes))?;
            front.join(pages)?;
            pages = front;
        }
        let size = pages.end();
        pages.finish()?.drain()?;
        Ok(size)
    }
}
