//! Looks up single records of a run, for a cut.

use std::ops::Range;

use super::index::IndexCursor;
use super::read_ahead::ReadAhead;
use super::{Place, Run, Stored};
use crate::Result;
use crate::io::Block;
use crate::pipeline::spec::Spec;

/// A run of the sort's own, and the segment of it that was looked at last.
pub struct Probe<'a> {
    run: &'a Run,
    spec: &'a Spec,
    segment: Block,
    /// The numbers of the records in `segment`.
    loaded: Range<u64>,
}

impl<'a> Probe<'a> {
    pub fn new(run: &'a Run, spec: &'a Spec) -> Self {
        Self { run, spec, segment: Block::default(), loaded: 0..0 }
    }

    pub fn record(&mut self, number: u64) -> Result<&[u8]> {
        let (records, number) = match &self.run.place {
            Place::Stored(stored) => {
                if !self.loaded.contains(&number) {
                    self.load(stored, number)?;
                }
                (&self.segment[..], number - self.loaded.start)
            }
            _ => (self.run.held_records().expect("an input is not probed"), number),
        };
        Ok(&records[self.spec.amount(number).size()..][..self.spec.record_size])
    }

    fn load(&mut self, run: &Stored, number: u64) -> Result<()> {
        let mut cursor = IndexCursor::at(&run.index, number)?;
        let entry = cursor.entry(&run.index)?.expect("the record is in the run");
        let start = cursor.position();
        if self.segment.len() < entry.size as usize {
            self.segment = Block::new(entry.size as usize)?;
        }
        let size = entry.stored_size as usize;
        let alignment = run.stripes.locate(start.offset).file.alignment();
        let block = Block::new(size.next_multiple_of(alignment) + alignment)?;
        let bytes = start.offset..start.offset + size as u64;
        let mut reader = ReadAhead::new(run.stripes.clone(), bytes, vec![block]);
        let mut joined = Vec::new();
        let records = &mut self.segment[..entry.size as usize];
        run.decode(self.spec, &entry, start.offset, reader.take(size, &mut joined)?, records)?;
        self.loaded = start.record..start.record + u64::from(entry.records);
        Ok(())
    }
}
