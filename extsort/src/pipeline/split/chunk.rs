//! A chunk: input records, side by side in memory.
//!
//! Pairs share their chunk with all that sorting them takes, so its memory serves any mix of sizes:
//!
//! ```text
//! | pairs -> | the strategy's scratch | handles |
//! ```

use std::ops::Range;
use std::path::PathBuf;

use super::Split;
use crate::Result;
use crate::io::Block;
use crate::pipeline::handles::HANDLE_SIZE;
use crate::pipeline::input::{InputReader, validate};
use crate::pipeline::spec::{Amount, Spec};

/// Pairs are added in pieces of up to this size, so that their progress shows.
const PIECE_SIZE: usize = 256 << 10;

#[derive(Default)]
pub struct Chunk {
    block: Block,
    /// Where the records are. They start past 0 when an aligned read put them there.
    filled: Range<usize>,
    /// The most bytes of records that it takes.
    capacity: usize,
    /// Where the records that are yet to be validated came from.
    origins: Vec<Origin>,
    /// How many pairs it has. Their handles count against its capacity too.
    pairs: u64,
    /// Whether the next pair has found no room.
    is_closed: bool,
}

struct Origin {
    name: PathBuf,
    first_record: u64,
    /// Counted from the chunk's first record.
    bytes: Range<usize>,
}

impl Chunk {
    /// An empty chunk for `capacity` bytes of records.
    pub fn new(split: &Split, capacity: usize) -> Result<Self> {
        let block = Block::new(capacity + split.plan.chunk_slack)?;
        Ok(Self { block, filled: 0..0, capacity, ..Self::default() })
    }

    /// Moves the records to a larger chunk.
    pub fn grow(&mut self, split: &Split, capacity: usize) -> Result<()> {
        let old = std::mem::replace(self, Self::new(split, capacity)?);
        self.spare()[..old.filled.len()].copy_from_slice(old.records());
        self.extend(old.filled.len());
        self.origins = old.origins;
        self.pairs = old.pairs;
        Ok(())
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn memory(&self) -> u64 {
        self.block.len() as u64
    }

    pub fn is_full(&self) -> bool {
        self.filled.len() == self.capacity || self.is_closed
    }

    pub fn amount(&self, spec: &Spec) -> Amount {
        match spec.pairs {
            Some(_) => Amount { records: self.pairs, bytes: self.filled.len() as u64 },
            None => spec.amount_in(self.filled.len()),
        }
    }

    pub fn records(&self) -> &[u8] {
        &self.block[self.filled.clone()]
    }

    pub fn records_mut(&mut self) -> &mut [u8] {
        &mut self.block[self.filled.clone()]
    }

    /// Where the strategy's scratch is in a chunk of pairs. The handles follow it.
    fn scratch_place(&self) -> Range<usize> {
        let end = self.capacity - self.pairs as usize * HANDLE_SIZE;
        self.filled.end.next_multiple_of(size_of::<u64>())..end
    }

    /// The pairs, the room for the strategy's scratch, and the room for the handles.
    pub fn sections_mut(&mut self) -> (&[u8], &mut [u8], &mut [u8]) {
        let place = self.scratch_place();
        let (front, handles) = self.block[..self.capacity].split_at_mut(place.end);
        let (heap, scratch) = front.split_at_mut(place.start);
        (&heap[self.filled.clone()], scratch, handles)
    }

    /// The room for the strategy's scratch, which only a chunk of pairs has.
    pub fn scratch(&self) -> &[u8] {
        &self.block[self.scratch_place()]
    }

    pub fn handles(&self) -> &[u8] {
        &self.block[self.scratch_place().end..self.capacity]
    }

    /// Empties it, and lets it take `capacity` bytes, for which it must have been made at least.
    pub fn reset(&mut self, capacity: usize) {
        self.filled = 0..0;
        self.capacity = capacity;
        self.origins.clear();
        self.pairs = 0;
        self.is_closed = false;
    }

    /// Keeps the first `size` bytes of records, which have been validated.
    pub fn truncate(&mut self, size: usize) {
        self.filled.end = self.filled.start + size;
    }

    /// Its memory, and where the records start in it.
    pub fn into_block(self) -> (Block, usize) {
        (self.block, self.filled.start)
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

    /// Appends what `take` gives, which puts up to a number of pairs into a buffer. There must be a
    /// next pair, and the chunk is full if that does not fit.
    pub fn add_pairs(
        &mut self,
        split: &Split,
        mut take: impl FnMut(&mut [u8], u64) -> Result<Amount>,
    ) -> Result<Amount> {
        let overhead = split.plan.pair_overhead;
        let start = self.filled.len();
        let room = self.capacity.saturating_sub(start + self.pairs as usize * overhead);
        // Half of the room is for the pairs and half for their handles, unless one pair needs more.
        let half = (room / 2).min(PIECE_SIZE);
        let mut added = Amount::default();
        for (size, most) in [(half, room / 2 / overhead), (room.saturating_sub(overhead), 1)] {
            if added.is_empty() && most > 0 {
                added = take(&mut self.spare()[..size], most as u64)?;
            }
        }
        self.is_closed = added.is_empty();
        self.extend(added.size());
        self.pairs += added.records;
        Ok(added)
    }

    /// Reads until the chunk is full or the source ends. Returns the size of what was read.
    pub fn read(&mut self, split: &Split, reader: &mut InputReader<'_>) -> Result<usize> {
        let first_record = reader.next_record();
        let room = self.spare().len();
        let arrived = |size| split.meter.count_input(size);
        let place =
            reader.read(&mut self.block, self.filled.end, room, split.plan.read_size, arrived)?;
        if self.filled.is_empty() {
            self.filled = place.start..place.start;
        } else if place.start != self.filled.end {
            // Only a chunk in which one input ends and the next begins pays for this move.
            self.block.copy_within(place.clone(), self.filled.end);
        }
        self.note_origin(reader.name().into(), first_record, place.len());
        self.extend(place.len());
        Ok(place.len())
    }

    fn note_origin(&mut self, name: PathBuf, first_record: u64, size: usize) {
        let start = self.filled.len();
        self.origins.push(Origin { name, first_record, bytes: start..start + size });
    }

    /// Has the layout check every record that came from outside. Runs in the pool.
    pub fn validate(&mut self, spec: &Spec) -> Result<()> {
        std::mem::take(&mut self.origins).into_iter().try_for_each(|origin| {
            validate(spec, &origin.name, &self.records()[origin.bytes], origin.first_record)
        })
    }
}
