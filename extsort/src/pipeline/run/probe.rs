//! Looks up single records of a run, for a cut.

use std::ops::Range;

use super::index::IndexCursor;
use super::read_ahead::ReadAhead;
use super::{Place, Run, Stored};
use crate::Result;
use crate::io::Block;
use crate::pairs::pairs;
use crate::pipeline::spec::{Amount, Spec};

/// A run of the sort's own, and the segment of it that was looked at last.
pub struct Probe<'a> {
    run: &'a Run,
    spec: &'a Spec,
    segment: Block,
    /// Where in the run `segment` starts and ends.
    loaded: Range<Amount>,
}

impl<'a> Probe<'a> {
    pub fn new(run: &'a Run, spec: &'a Spec) -> Self {
        Self { run, spec, segment: Block::default(), loaded: Range::default() }
    }

    pub fn record(&mut self, number: u64) -> Result<&[u8]> {
        let (_, record) = self.find(number)?;
        Ok(record)
    }

    /// The first `count` records.
    pub fn amount_before(&mut self, count: u64) -> Result<Amount> {
        match &self.spec.pairs {
            None => Ok(self.spec.amount(count)),
            Some(_) if count == self.run.amount.records => Ok(self.run.amount),
            Some(_) => Ok(Amount { records: count, bytes: self.find(count)?.0 }),
        }
    }

    /// Record `number`, and the bytes of all before it.
    fn find(&mut self, number: u64) -> Result<(u64, &[u8])> {
        let (start, records) = match &self.run.place {
            Place::Stored(stored) => {
                if !(self.loaded.start.records..self.loaded.end.records).contains(&number) {
                    self.load(stored, number)?;
                }
                (self.loaded.start, &self.segment[..])
            }
            _ => {
                let marks = if self.spec.pairs.is_some() { self.run.marks(self.spec) } else { &[] };
                let passed = &marks[..marks.partition_point(|mark| mark.records <= number)];
                let start = passed.last().copied().unwrap_or_default();
                (start, &self.run.held_records().expect("an input is not probed")[start.size()..])
            }
        };
        let skipped = number - start.records;
        let (offset, size) = match self.spec.pairs {
            Some(_) => {
                let mut sizes = pairs(records).map(|pair| pair.size());
                (
                    sizes.by_ref().take(skipped as usize).sum(),
                    sizes.next().expect("the record is in the run"),
                )
            }
            None => (self.spec.amount(skipped).size(), self.spec.record_size),
        };
        Ok((start.bytes + offset as u64, &records[offset..][..size]))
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
        cursor.pass(&entry);
        self.loaded = start.amount()..cursor.position().amount();
        Ok(())
    }
}
