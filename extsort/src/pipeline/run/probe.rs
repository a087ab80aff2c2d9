//! Looks up single records of a run, for a cut.

use std::ops::Range;

use super::index::{Entry, IndexCursor};
use super::{Place, Run, Stored};
use crate::Result;
use crate::io::{Block, ReadAhead};
use crate::pairs::{Measure, first_pairs};
use crate::pipeline::spec::Spec;
use crate::plan::LARGE_SEGMENT;

/// A run of the sort's own, and the segment of it that was looked at last.
pub struct RunProbe<'a> {
    run: &'a Run,
    spec: &'a Spec,
    segment: Block,
    /// Where in the run `segment` starts and ends.
    loaded: Range<Measure>,
    /// The segment that is on its way.
    coming: Option<Coming>,
    /// What the last segment was read into.
    stored: Block,
}

struct Coming {
    cursor: IndexCursor,
    entry: Entry,
    bytes: ReadAhead,
}

impl Coming {
    fn has(&self, record: u64) -> bool {
        let first = self.cursor.position().record;
        (first..first + u64::from(self.entry.records)).contains(&record)
    }
}

impl<'a> RunProbe<'a> {
    pub fn new(run: &'a Run, spec: &'a Spec) -> Self {
        let (segment, loaded, stored) = Default::default();
        Self { run, spec, segment, loaded, coming: None, stored }
    }

    /// Starts to read the segment that has record `number`, if there is one to read.
    pub fn announce(&mut self, number: u64) -> Result<()> {
        if self.has_large_segments() { Ok(()) } else { self.request(number) }
    }

    /// Whether a large pair fills a segment. The budget has room for only one such of each run.
    fn has_large_segments(&self) -> bool {
        self.run.size().largest_segment > LARGE_SEGMENT
    }

    fn request(&mut self, number: u64) -> Result<()> {
        let Place::Stored(run) = &self.run.place else { return Ok(()) };
        let is_coming = self.coming.as_ref().is_some_and(|coming| coming.has(number));
        if is_coming || self.has_loaded(number) {
            return Ok(());
        }
        let mut cursor = IndexCursor::at(&run.index, number)?;
        let Some(entry) = cursor.entry(&run.index)? else { return Ok(()) };
        let start = cursor.position().offset;
        let alignment = run.stripes.locate(start).file.alignment();
        let size = (entry.size as usize).next_multiple_of(alignment) + alignment;
        let block = match std::mem::take(&mut self.stored) {
            block if block.len() >= size => block,
            _ => Block::new(size)?,
        };
        let end = start + u64::from(entry.stored_size);
        let mut bytes = ReadAhead::new(run.stripes.clone(), start..end, vec![block]);
        bytes.request()?;
        self.coming = Some(Coming { cursor, entry, bytes });
        Ok(())
    }

    fn has_loaded(&self, number: u64) -> bool {
        (self.loaded.start.amount.records..self.loaded.end.amount.records).contains(&number)
    }

    pub fn record(&mut self, number: u64) -> Result<&[u8]> {
        let spec = self.spec;
        let (_, _, rest) = self.find(number)?;
        Ok(&rest[..spec.first_size(rest)])
    }

    /// The first `count` records.
    pub fn measure_before(&mut self, count: u64) -> Result<Measure> {
        let spec = self.spec;
        if spec.pairs.is_none() || count == 0 {
            return Ok(Measure { amount: spec.amount(count), skipped: 0 });
        } else if count == self.run.amount.records {
            return Ok(self.run.measure(spec));
        }
        let (start, passed, _) = self.find(count)?;
        let records = count - start.amount.records;
        let amount = crate::amount::Amount { records, bytes: passed.len() as u64 };
        Ok(start.and(spec.measure(passed, amount)))
    }

    /// The piece of the run that has record `number`: what comes before the piece, its records before
    /// that one, and the rest.
    fn find(&mut self, number: u64) -> Result<(Measure, &[u8], &[u8])> {
        let (start, records) = match &self.run.place {
            Place::Stored(stored) => {
                if !self.has_loaded(number) {
                    self.load(stored, number)?;
                }
                (self.loaded.start, &self.segment[..])
            }
            _ => {
                let needs_marks = self.spec.pairs.is_some() && number > 0;
                let marks = if needs_marks { self.run.marks(self.spec) } else { &[] };
                let passed = &marks[..marks.partition_point(|mark| mark.amount.records <= number)];
                let start = passed.last().copied().unwrap_or_default();
                let records = self.run.held_records().expect("an input is not probed");
                (start, &records[start.amount.size()..])
            }
        };
        let count = number - start.amount.records;
        let passed = match self.spec.pairs {
            Some(_) => first_pairs(records, |first| first.records <= count),
            None => self.spec.amount(count),
        };
        let (passed, rest) = records.split_at(passed.size());
        Ok((start, passed, rest))
    }

    fn load(&mut self, run: &Stored, number: u64) -> Result<()> {
        self.request(number)?;
        let Coming { mut cursor, entry, mut bytes } = self.coming.take().expect("the run has it");
        let start = cursor.position();
        if self.segment.len() < entry.size as usize {
            self.segment = Block::new(entry.size as usize)?;
        }
        let mut joined = Vec::new();
        let stored = bytes.take(entry.stored_size as usize, &mut joined)?;
        run.decode(
            self.spec,
            &entry,
            start.offset,
            stored,
            &mut self.segment[..entry.size as usize],
        )?;
        if !self.has_large_segments() {
            self.stored = bytes.into_last_block();
        }
        cursor.pass(&entry);
        self.loaded = start.measure()..cursor.position().measure();
        Ok(())
    }
}
