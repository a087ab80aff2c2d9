//! Writes what a format puts around the records of one output file, part or stream.

use std::sync::Arc;

use super::Output;
use crate::pipeline::runtime::Meter;
use crate::{Envelope, HeaderBuilder, LazyBytes, Result};

/// Takes the bytes of an envelope, in order.
pub type Write<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// It is cheap to start, and may be dropped at any point.
pub struct EnvelopeWriter {
    envelope: Arc<dyn Envelope>,
    meter: Meter,
    /// The records that the output will have, if that is known before they are written.
    count: Option<u64>,
    /// Present if the header is made from the records, which must then all be [observed](Self::observe).
    header_builder: Option<Box<dyn HeaderBuilder>>,
}

impl EnvelopeWriter {
    /// The envelope of a file, which can get its header last. The file has at `most` so many
    /// records, if that is known, and exactly so many unless there is a fold.
    pub fn new(output: &Output, most: Option<u64>) -> Self {
        Self {
            header_builder: output.schema.envelope.header_builder(),
            ..Self::of_stream(output, most)
        }
    }

    /// The envelope of a stream, whose header can only say what the inputs' headers did.
    pub fn of_stream(output: &Output, most: Option<u64>) -> Self {
        let count = most.filter(|_| output.spec.has_known_length());
        Self {
            envelope: output.schema.envelope.clone(),
            meter: output.meter.clone(),
            count,
            header_builder: None,
        }
    }

    /// Where the records start. It does not depend on them.
    pub fn header_size(&self) -> u64 {
        self.envelope.header(0).iter().flatten().map(LazyBytes::size).sum()
    }

    /// Whether the header can be written ahead of the records. If not, a file gets it last, and a
    /// stream is refused.
    pub fn is_header_known(&self) -> bool {
        !self.needs_records() && self.envelope.is_header_known(self.count)
    }

    /// Whether [`observe`](Self::observe) does anything.
    pub fn needs_records(&self) -> bool {
        self.header_builder.is_some()
    }

    /// Takes note of records, the `first` of which has that number in the output. Batches may come
    /// in any order.
    pub fn observe(&mut self, first: u64, records: &[u8]) {
        if let Some(builder) = &mut self.header_builder {
            builder.add(first, records);
        }
    }

    /// Fills the header's place in a file that will only be read back for its records.
    pub fn write_placeholder(&self, write: Write<'_>) -> Result<()> {
        self.envelope.header(0)?.iter().try_for_each(|part| part.read(&mut *write))
    }

    /// Writes a header that is known ahead of the records.
    pub fn write_known_header(&self, write: Write<'_>) -> Result<()> {
        self.write_header(self.count.unwrap_or(0), write)
    }

    /// Writes the header of an output that has this many records.
    pub fn write_header(&self, records: u64, write: Write<'_>) -> Result<()> {
        let header = match &self.header_builder {
            Some(builder) => builder.header(records)?,
            None => self.envelope.header(records)?,
        };
        let size: u64 = header.iter().map(LazyBytes::size).sum();
        assert_eq!(size, self.header_size(), "a counted header keeps its length");
        header.iter().try_for_each(|part| part.read(&mut *write))
    }

    /// Writes what follows this many records, and reports what is amiss with the whole.
    pub fn write_trailer(&self, records: u64, write: Write<'_>) -> Result<()> {
        let records_in = self.meter.report().records;
        if let Some(warning) = self.envelope.check_count(records_in, records)? {
            let mut report = self.meter.report();
            // Every part has the same.
            if !report.warnings.contains(&warning) {
                report.warnings.push(warning);
            }
        }
        self.envelope.trailer(records)?.iter().try_for_each(|part| part.read(&mut *write))
    }
}
