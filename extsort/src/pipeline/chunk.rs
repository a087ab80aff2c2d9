//! A chunk: input records, side by side in memory, and how it is filled from a source.

use std::ops::Range;
use std::path::PathBuf;

use rayon::prelude::*;

use super::context::Context;
use crate::io::{Block, Extent, slack};
use crate::source::Body;
use crate::{Error, Phase, Result, Source};

#[derive(Default)]
pub(super) struct Chunk {
    block: Block,
    /// Where the records are. They start past 0 when an aligned read put them there.
    filled: Range<usize>,
    /// The most bytes of records that it takes.
    capacity: usize,
    /// Where the records that are yet to be validated came from.
    origins: Vec<Origin>,
}

struct Origin {
    name: PathBuf,
    first_record: u64,
    /// Counted from the chunk's first record.
    bytes: Range<usize>,
}

/// A source, and how much of it chunks have taken.
pub(super) struct Reader<'a> {
    source: Source<'a>,
    extent: Option<Extent>,
    position: u64,
}

impl<'a> Reader<'a> {
    pub fn new(source: Source<'a>) -> Result<Self> {
        let extent = match &source.body {
            Body::File(file) => Some(file.open()?),
            Body::Stream { .. } => None,
        };
        Ok(Self { source, extent, position: 0 })
    }

    pub fn has_more(&mut self) -> Result<bool> {
        match self.source.size() {
            Some(size) => Ok(self.position < size),
            None => Ok(!self.source.is_empty()?),
        }
    }

    fn next_record(&self, record_size: usize) -> u64 {
        let skipped = if let Body::File(file) = &self.source.body { file.first_record } else { 0 };
        skipped + self.position / record_size as u64
    }
}

impl Chunk {
    /// An empty chunk for `len` records.
    pub fn new(context: &Context, len: usize) -> Result<Self> {
        let capacity = len * context.record_size;
        let block = Block::new(capacity + 2 * slack(context.io.backend().alignment()))?;
        Ok(Self { block, filled: 0..0, capacity, origins: Vec::new() })
    }

    /// Moves the records to a chunk for `len`.
    pub fn grow(&mut self, context: &Context, len: usize) -> Result<()> {
        let old = std::mem::replace(self, Self::new(context, len)?);
        self.spare()[..old.filled.len()].copy_from_slice(old.records());
        self.extend(old.filled.len());
        self.origins = old.origins;
        Ok(())
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn is_full(&self) -> bool {
        self.filled.len() == self.capacity
    }

    pub fn records(&self) -> &[u8] {
        &self.block[self.filled.clone()]
    }

    pub fn records_mut(&mut self) -> &mut [u8] {
        &mut self.block[self.filled.clone()]
    }

    pub fn clear(&mut self) {
        self.filled = 0..0;
        self.origins.clear();
    }

    /// The room for more records. Follow a write to it with [`extend`](Self::extend).
    pub fn spare(&mut self) -> &mut [u8] {
        &mut self.block[self.filled.end..self.filled.start + self.capacity]
    }

    pub fn extend(&mut self, bytes: usize) {
        self.filled.end += bytes;
    }

    /// Appends records that did not come from a source, as many as fit. Returns their size.
    pub fn push(&mut self, records: &[u8], first_record: u64) -> usize {
        let size = records.len().min(self.spare().len());
        self.spare()[..size].copy_from_slice(&records[..size]);
        match self.origins.last_mut() {
            Some(origin) => origin.bytes.end += size,
            None => self.note_origin("the pushed records".into(), first_record, size),
        }
        self.extend(size);
        size
    }

    /// Reads until the chunk is full or the source ends. Returns the size of what was read.
    pub fn read(&mut self, context: &Context, reader: &mut Reader<'_>) -> Result<usize> {
        let size = match (&reader.extent, reader.source.size()) {
            (Some(extent), Some(size)) => {
                let end = size.min(reader.position + self.spare().len() as u64);
                self.read_file(context, extent, reader.position..end)?
            }
            _ => self.read_stream(context, reader)?,
        };
        self.note_origin(
            reader.source.name().into(),
            reader.next_record(context.record_size),
            size,
        );
        self.extend(size);
        reader.position += size as u64;
        Ok(size)
    }

    fn read_file(
        &mut self,
        context: &Context,
        extent: &Extent,
        bytes: Range<u64>,
    ) -> Result<usize> {
        let aligned = self.filled.end.next_multiple_of(extent.file.alignment());
        let target = self.block.split_off(aligned);
        let arrived = |size| context.advance(READING, size);
        let (target, place) = extent.read(bytes, target, context.plan.read_size, arrived)?;
        self.block.join(target);
        let place = aligned + place.start..aligned + place.end;
        if self.filled.is_empty() {
            self.filled = place.start..place.start;
        } else if place.start != self.filled.end {
            // Only a chunk in which one input ends and the next begins pays for this move.
            self.block.copy_within(place.clone(), self.filled.end);
        }
        Ok(place.len())
    }

    fn read_stream(&mut self, context: &Context, reader: &mut Reader<'_>) -> Result<usize> {
        let mut size = 0;
        for piece in self.spare().chunks_mut(context.piece_len() * context.record_size) {
            let count =
                context.read_stream(&mut reader.source, reader.position + size as u64, piece)?;
            size += count;
            context.advance(READING, count)?;
            if count < piece.len() {
                break;
            }
        }
        Ok(size)
    }

    fn note_origin(&mut self, name: PathBuf, first_record: u64, size: usize) {
        let start = self.filled.len();
        self.origins.push(Origin { name, first_record, bytes: start..start + size });
    }

    /// Has the layout check every record that came from outside. Runs in the pool.
    pub fn validate(&mut self, context: &Context) -> Result<()> {
        std::mem::take(&mut self.origins).into_iter().try_for_each(|origin| {
            validate(context, &self.records()[origin.bytes], origin.first_record)
                .map_err(|reason| Error::invalid_input(origin.name, reason))
        })
    }
}

const READING: &[Phase] = &[Phase::Split, Phase::Check];

/// The layout's complaint about the first bad record. Runs in the pool.
pub(super) fn validate(context: &Context, records: &[u8], first: u64) -> Result<(), String> {
    let len = context.piece_len();
    let pieces = records.par_chunks(len * context.record_size).enumerate();
    let complaint = |(i, piece)| context.layout.validate(piece, first + (i * len) as u64).err();
    pieces.find_map_first(complaint).map_or(Ok(()), Err)
}
