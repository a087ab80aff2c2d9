//! The envelope: what a format puts around the records of one output file, part or stream.

use super::Output;
use crate::format::Header;
use crate::{Result, Schema};

/// Takes the bytes of an envelope, in order.
pub type Write<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub struct Envelope {
    schema: Schema,
    /// The records that the output will have, if that is known before they are written.
    count: Option<u64>,
}

impl Envelope {
    /// For an output of at `most` so many records, if that is known. Without a fold it has exactly so many.
    pub fn new(output: &Output, most: Option<u64>) -> Self {
        let count = most.filter(|_| output.spec.fold.is_none());
        Self { schema: output.schema.clone(), count }
    }

    /// Where the records start. It does not depend on them.
    pub fn header_size(&self) -> u64 {
        self.schema.header_for(0).len() as u64
    }

    /// Whether the header can be written ahead of the records. If not, a file gets it last, and a
    /// stream is refused.
    pub fn is_header_known(&self) -> bool {
        self.count.is_some() || matches!(self.schema.header, Header::Fixed(_))
    }

    /// Whether it must see the records, in order.
    pub fn needs_records(&self) -> bool {
        false
    }

    /// Writes a header that is known ahead of the records.
    pub fn write_known_header(&self, write: Write<'_>) -> Result<()> {
        self.write_header(self.count.unwrap_or(0), write)
    }

    /// Writes the header of an output that has this many records.
    pub fn write_header(&self, records: u64, write: Write<'_>) -> Result<()> {
        let header = self.schema.header_for(records);
        assert_eq!(header.len() as u64, self.header_size(), "a counted header keeps its length");
        write(&header)
    }
}
