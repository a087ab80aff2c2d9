//! Reads the records of one source, from first to last.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::batches::{BatchReader, PairInput};
use super::decode::{Decoding, PairReader};
use super::stretches::ByteSupply;
use crate::io::{Block, Extent, Io, ReadAhead};
use crate::pipeline::spec::Spec;
use crate::plan::DecodePlan;
use crate::source::{Body, SourceFile};
use crate::{Error, Layout, Result, Source};

/// A stream is read in pieces of about this size, so that its progress shows.
const PIECE_SIZE: usize = 256 << 10;

/// A source, and how much of it has been read.
pub struct InputReader<'a> {
    source: Source<'a>,
    /// The open file, unless the source is a stream.
    extent: Option<Extent>,
    /// Records of varying length are read as single bytes.
    layout: Arc<dyn Layout>,
    io: Io,
    /// The bytes that have been read.
    position: u64,
    /// The number in the input of the first record of the source.
    first_record: u64,
}

impl<'a> InputReader<'a> {
    pub fn open(source: Source<'a>, spec: &Spec, io: &Io) -> Result<Self> {
        let (extent, first_record) = match &source.body {
            Body::File(file) => (Some(file.open()?), file.first_record),
            Body::Stream { .. } => (None, 0),
        };
        Ok(Self {
            source,
            extent,
            layout: spec.layout.clone(),
            io: io.clone(),
            position: 0,
            first_record,
        })
    }

    pub fn name(&self) -> &Path {
        self.source.name()
    }

    /// The number in the input of the next record, from 0.
    pub fn next_record(&self) -> u64 {
        self.first_record + self.position / self.layout.record_size() as u64
    }

    /// A stream is read a byte ahead to tell.
    pub fn has_more(&mut self) -> Result<bool> {
        match self.source.size() {
            Some(size) => Ok(self.position < size),
            None => Ok(!self.source.is_empty()?),
        }
    }

    /// Reads up to `size` bytes of records into `block`, and returns where they are.
    ///
    /// They are at `start` or a little after, since a file is read in aligned requests: the block
    /// needs twice the [`slack`](crate::io::slack) beyond `start + size`. `arrived` is told the
    /// size of each request that completes.
    pub fn read(
        &mut self,
        block: &mut Block,
        start: usize,
        size: usize,
        request_size: usize,
        mut arrived: impl FnMut(usize) -> Result<()>,
    ) -> Result<Range<usize>> {
        let (Some(extent), Some(source_size)) = (&self.extent, self.source.size()) else {
            let mut end = start;
            let piece_size = PIECE_SIZE.next_multiple_of(self.layout.record_size());
            for piece in block[start..start + size].chunks_mut(piece_size) {
                let count = self.read_stream(piece)?;
                end += count;
                arrived(count)?;
                if count < piece.len() {
                    break;
                }
            }
            return Ok(start..end);
        };
        let bytes = self.position..source_size.min(self.position + size as u64);
        let aligned = start.next_multiple_of(extent.file.alignment());
        let (target, place) =
            extent.read(bytes, block.split_off(aligned), request_size, arrived)?;
        block.join(target);
        self.position += place.len() as u64;
        Ok(aligned + place.start..aligned + place.end)
    }

    /// Reads records of varying length, as pairs.
    pub fn into_pairs(mut self, decoding: Decoding<'_>) -> Result<PairInput<'a>> {
        if let Some(batches) = self.source.batches.take() {
            return BatchReader::new(self.name(), batches, decoding.spec).map(PairInput::Batched);
        } else if decoding.spec.decoder().is_none() {
            return Err(Error::invalid_input(self.name(), "its format has given it no batches"));
        }
        let (name, skipped) = (self.name().to_owned(), self.source.skipped_records);
        let DecodePlan { reads, read_size, .. } = decoding.plan;
        let supply: Box<dyn ByteSupply> = match self.extent.take() {
            Some(extent) => Box::new(extent.read_ahead(Block::several(reads, read_size)?)),
            None => {
                let first = Some(Block::new(read_size)?);
                Box::new(StreamBytes { input: self, first, has_ended: false })
            }
        };
        Ok(PairInput::Decoded(Box::new(PairReader::new(&name, skipped, supply, decoding))))
    }

    /// The same for a file, which any thread may then read.
    pub fn pairs_of(file: &SourceFile, decoding: Decoding<'_>) -> Result<PairReader<ReadAhead>> {
        let blocks = Block::several(decoding.plan.reads, decoding.plan.read_size)?;
        let supply = file.open()?.read_ahead(blocks);
        Ok(PairReader::new(&file.path, file.skipped_records, supply, decoding))
    }

    /// Reads on in a stream until `out` is full or the stream ends. Returns the size of what came.
    pub fn read_stream(&mut self, out: &mut [u8]) -> Result<usize> {
        let count = self.io.waiting(|| self.source.read_stream(out))?;
        self.io.counters().bytes_read.fetch_add(count as u64, Relaxed);
        let first = self.next_record();
        self.position += count as u64;
        if !count.is_multiple_of(self.layout.record_size()) {
            let layout = &*self.layout;
            return Err(self.source.partial_record(layout, self.position, &out[..count], first));
        }
        Ok(count)
    }
}

/// The bytes of a stream, in one block that is filled again and again.
struct StreamBytes<'a> {
    input: InputReader<'a>,
    /// The block, until it has been filled for the first time.
    first: Option<Block>,
    /// A terminal would wait for more if it were read again after its end.
    has_ended: bool,
}

impl ByteSupply for StreamBytes<'_> {
    fn exchange(&mut self, last: Block) -> Result<Option<(Block, Range<usize>)>> {
        let mut block = self.first.take().unwrap_or(last);
        let size = if self.has_ended { 0 } else { self.input.read_stream(&mut block)? };
        self.has_ended = size < block.len();
        Ok((size > 0).then_some((block, 0..size)))
    }
}
