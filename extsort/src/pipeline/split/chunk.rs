//! A chunk: input records, side by side in memory.
//!
//! Pairs share their chunk with all that sorting them takes, so its memory serves any mix of sizes:
//!
//! ```text
//! | pairs -> | the strategy's workspace | handles |
//! ```

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;

use super::Split;
use crate::Result;
use crate::amount::Amount;
use crate::io::Block;
use crate::pairs::handles::{HANDLE_SIZE, Handle};
use crate::parallel;
use crate::pipeline::input::{InputReader, Portion, validate};
use crate::pipeline::spec::{Spec, TASK_SIZE, close_gaps, cut_mut};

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
    /// Its pairs, in pieces that a thread each can walk through. A piece is never empty.
    pieces: Vec<Amount>,
    /// Whether the last piece may take more pairs.
    is_piece_open: bool,
    /// Whether the next pair has found no room.
    is_closed: bool,
}

pub struct Sections<'a> {
    pub heap: &'a [u8],
    pub pieces: &'a [Amount],
    pub workspace: &'a mut [u8],
    pub handles: &'a mut [u8],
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
        self.pieces = old.pieces;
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

    /// Where the strategy's workspace is in a chunk of pairs. The handles follow it.
    fn workspace_place(&self) -> Range<usize> {
        let end = self.capacity - self.pairs as usize * HANDLE_SIZE;
        self.filled.end.next_multiple_of(size_of::<u64>())..end
    }

    /// The sections of a chunk of pairs.
    pub fn sections_mut(&mut self) -> Sections<'_> {
        let place = self.workspace_place();
        let (front, handles) = self.block[..self.capacity].split_at_mut(place.end);
        let (heap, workspace) = front.split_at_mut(place.start);
        Sections { heap: &heap[self.filled.clone()], pieces: &self.pieces, workspace, handles }
    }

    /// Its pairs and their handles, or else no heap and its records.
    pub fn heap_and_items(&mut self, spec: &Spec) -> (&[u8], &mut [u8]) {
        if spec.pairs.is_none() {
            return (&[], self.records_mut());
        }
        let Sections { heap, handles, .. } = self.sections_mut();
        (heap, handles)
    }

    pub fn handles(&self) -> &[Handle] {
        bytemuck::cast_slice(&self.block[self.workspace_place().end..self.capacity])
    }

    /// Empties it, and lets it take `capacity` bytes, for which it must have been made at least.
    pub fn reset(&mut self, capacity: usize) {
        self.filled = 0..0;
        self.capacity = capacity;
        self.origins.clear();
        self.pairs = 0;
        self.pieces.clear();
        self.is_closed = false;
    }

    /// Drops some of the records after the first `old` bytes, which end a piece. All have been
    /// validated. Runs in the pool.
    ///
    /// `keep` gets the old records and a piece of the new. It moves those that it keeps to the front
    /// of the piece, and returns their amount.
    pub fn retain_new(
        &mut self,
        spec: &Spec,
        old: usize,
        keep: impl Fn(&[u8], &mut [u8]) -> Amount + Sync,
    ) {
        let (old_records, new) = self.block[self.filled.clone()].split_at_mut(old);
        let pieces = match spec.pairs {
            Some(_) => {
                let ends = self.pieces.iter().scan(0, |end, piece| {
                    *end += piece.size();
                    Some(*end)
                });
                let old_pieces = ends.take_while(|&end| end <= old).count();
                self.pieces.split_off(old_pieces)
            }
            None => spec.pieces(new, TASK_SIZE),
        };
        let sizes = || pieces.iter().map(|piece| piece.size());
        let tasks = cut_mut(new, sizes());
        let kept: Vec<_> = parallel::map(tasks, |piece| keep(old_records, piece)).collect();
        let size = close_gaps(new, sizes().zip(kept.iter().map(|kept| kept.size())));
        self.filled.end = self.filled.start + old + size;
        if spec.pairs.is_some() {
            self.pairs = self.pieces.iter().map(|piece| piece.records).sum();
            self.end_piece();
            kept.into_iter().for_each(|amount| self.count_pairs(amount));
            self.end_piece();
            self.is_closed = false;
        }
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

    /// Whether it has room for `more` pairs.
    pub fn has_room_for(&self, split: &Split, mut more: Amount) -> bool {
        more += self.amount(&split.spec);
        split.plan.in_chunk(more) <= self.capacity as u64
    }

    /// Makes it full, since the next pair has found no room.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// Appends pairs of this `amount`, which `write` puts into their place. It has room for them.
    pub fn push_pairs(&mut self, amount: Amount, write: impl FnOnce(&mut [u8])) {
        write(&mut self.spare()[..amount.size()]);
        self.extend(amount.size());
        self.count_pairs(amount);
    }

    /// Appends the first pairs of `portions`, as many as fit, and returns their amount. Idle threads
    /// help to copy them.
    pub fn take_pairs(
        &mut self,
        split: &Split,
        portions: &mut VecDeque<Portion>,
    ) -> Result<Amount> {
        let mut taken = Amount::default();
        let mut copies = Vec::new();
        let mut rest = self.block.split_off(self.filled.end);
        while let Some(portion) = Portion::take_first(portions, |p| self.has_room_for(split, p)) {
            let amount = portion.amount;
            copies.push((portion, rest.split_to(amount.size())));
            self.extend(amount.size());
            self.count_pairs(amount);
            taken += amount;
        }
        self.is_closed = !portions.is_empty();
        let copy = |(portion, place): &mut (Portion, Block)| place.copy_from_slice(portion.bytes());
        for (_, place) in split.runtime.share(copies, copy)? {
            self.block.join(place);
        }
        self.block.join(rest);
        Ok(taken)
    }

    fn count_pairs(&mut self, amount: Amount) {
        self.pairs += amount.records;
        let is_open = |last: &&mut Amount| self.is_piece_open && last.size() < TASK_SIZE / 2;
        match self.pieces.last_mut().filter(is_open) {
            Some(last) => *last += amount,
            None if amount.is_empty() => return,
            None => self.pieces.push(amount),
        }
        self.is_piece_open = true;
    }

    /// Has the next pairs start a piece of their own.
    pub fn end_piece(&mut self) {
        self.is_piece_open = false;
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
