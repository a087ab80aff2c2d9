//! The page writer: while the threads fill one batch, the earlier ones are being written.
//!
//! Records and headers do not line up with pages, and direct I/O writes only whole ones. So a
//! batch is written up to its last page boundary, and the next starts with the bytes that were left.
//! Where two writers meet inside a page, the earlier one writes it: see [`PageWriter::join`].

use std::collections::VecDeque;

use super::stalls::Stalls;
use crate::Result;
use crate::io::{Block, Pending, Stripes};
use crate::plan::WritePlan;

/// Room is reserved ahead of the writes, because writing into it is much faster than extending a
/// file. Reserving it all at once would hold the data twice, in scratch and in the output.
/// So a reservation is this share of what has been written...
const RESERVATION_SHARE: u64 = 16;
/// ...but no less than the plan says, and no more than this.
const LARGEST_RESERVATION: u64 = 1 << 30;

/// The memory of batches, which goes round between a writer and the backend.
#[derive(Default)]
pub struct Batches {
    /// Oldest first.
    in_flight: VecDeque<Batch>,
    /// The memory of the batches that are not in use yet. One mapping gets huge pages where several
    /// small ones would not, and a direct write then has far fewer pages to pin.
    unused: Block,
    stalls: Stalls,
}

/// The pieces of one block, in order.
struct Batch {
    before: Block,
    writes: Vec<Pending>,
    after: Block,
}

impl Batch {
    fn wait(self) -> Result<Block> {
        let mut block = self.before;
        for write in self.writes {
            block.join(write.wait()?);
        }
        block.join(self.after);
        Ok(block)
    }
}

impl Batches {
    /// A block of at least `size` bytes. Waits for the oldest batch if `depth` are in flight.
    fn take(&mut self, size: usize, plan: &WritePlan) -> Result<Block> {
        let is_idle = self.in_flight.back().is_some_and(|batch| batch.writes.is_empty());
        let batch = match is_idle {
            true => self.in_flight.pop_back(),
            false if self.in_flight.len() >= plan.depth => self.in_flight.pop_front(),
            false => None,
        };
        let reused = self.stalls.count(|| batch.map(Batch::wait).transpose())?;
        if let Some(block) = reused.filter(|block| block.len() >= size) {
            return Ok(block);
        }
        // Pieces of one mapping are freed together, so only those of the full size share one.
        if size < plan.batch_size {
            return Block::new(size);
        }
        let size = (plan.page_size + plan.batch_size).next_multiple_of(plan.page_size);
        if self.unused.is_empty() {
            self.unused = Block::new(plan.depth * size)?;
        }
        Ok(self.unused.split_to(size))
    }

    /// Waits until everything is written, and frees the memory.
    pub fn drain(&mut self) -> Result<()> {
        self.unused = Block::default();
        self.in_flight.drain(..).try_for_each(|batch| batch.wait().map(drop))
    }
}

/// Appends to a file.
pub struct PageWriter {
    plan: WritePlan,
    target: Stripes,
    batches: Batches,
    start: u64,
    /// Where `carry` belongs: a page boundary.
    position: u64,
    /// The bytes of the last, unfinished page.
    carry: Vec<u8>,
    /// If `start` is inside a page, this writer's share of that page, once it is complete.
    seam: Option<Vec<u8>>,
    reserved: u64,
    /// No room is reserved past this until it is needed.
    expected_end: u64,
}

impl PageWriter {
    /// A writer of about `size` bytes from `start`. If that is inside a page, it must end in a
    /// [`join`](Self::join).
    pub fn new(plan: WritePlan, target: Stripes, start: u64, size: u64, batches: Batches) -> Self {
        let page = plan.page_size as u64;
        Self {
            plan,
            target,
            batches,
            start,
            position: start - start % page,
            carry: vec![0; (start % page) as usize],
            seam: None,
            reserved: start - start % page,
            expected_end: start.saturating_add(size),
        }
    }

    /// Expects about `size` more bytes.
    pub fn expect(&mut self, size: u64) {
        self.expected_end = self.end().saturating_add(size);
    }

    /// Where the next byte goes.
    pub fn end(&self) -> u64 {
        self.position + self.carry.len() as u64
    }

    /// Whether the next batch would have to wait for the disk.
    pub fn would_wait(&self) -> bool {
        let in_flight = &self.batches.in_flight;
        let is_busy = |batch: &Batch| !batch.writes.iter().all(Pending::is_done);
        in_flight.len() >= self.plan.depth && in_flight.front().is_some_and(is_busy)
    }

    /// Whether the disk has lately been much slower than the records came.
    pub fn is_disk_the_limit(&self) -> bool {
        self.batches.stalls.are_long()
    }

    /// Has `fill` put up to `room` bytes into a batch, and starts to write them. Returns their size.
    pub fn append(
        &mut self,
        room: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<usize>,
    ) -> Result<usize> {
        let mut block = self.take_block(room)?;
        let start = self.carry.len();
        let end = start + fill(&mut block[start..start + room])?;
        let whole_pages = end - end % self.plan.page_size;
        self.carry.clear();
        self.carry.extend_from_slice(&block[whole_pages..end]);
        self.submit(block, whole_pages)?;
        Ok(end - start)
    }

    pub fn append_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(self.plan.batch_size) {
            self.append(piece.len(), |out| {
                out.copy_from_slice(piece);
                Ok(piece.len())
            })?;
        }
        Ok(())
    }

    /// Waits for the writes in flight, and frees their memory.
    pub fn flush(&mut self) -> Result<()> {
        self.batches.drain()
    }

    /// Takes over from `next`, which started where this writer ends.
    pub fn join(&mut self, mut next: Self) -> Result<()> {
        assert_eq!(self.end(), next.start, "writers join where they meet");
        next.flush()?;
        if next.position < next.start {
            // It never got past its first page.
            return self.append_bytes(&next.carry[(next.start - next.position) as usize..]);
        }
        self.append_bytes(&next.seam.unwrap_or_default())?;
        self.position = next.position;
        self.carry = next.carry;
        self.reserved = next.reserved;
        self.expected_end = next.expected_end;
        Ok(())
    }

    /// Starts to write the last bytes, padded to the alignment. All are written once the batches
    /// have drained.
    pub fn finish(mut self) -> Result<Batches> {
        let padded = self.carry.len().next_multiple_of(self.plan.alignment);
        let mut block = self.take_block(0)?;
        block[self.carry.len()..padded].fill(0);
        self.submit(block, padded)?;
        Ok(self.batches)
    }

    /// A block that starts with the carry, and has `room` after it.
    fn take_block(&mut self, room: usize) -> Result<Block> {
        let mut block = self.batches.take(self.plan.page_size + room, &self.plan)?;
        block[..self.carry.len()].copy_from_slice(&self.carry);
        Ok(block)
    }

    /// Starts to write the first `size` bytes of `block`.
    fn submit(&mut self, mut block: Block, size: usize) -> Result<()> {
        let end = self.position + size as u64;
        self.reserve(end)?;
        let mut before = Block::default();
        if self.position < self.start && size > 0 {
            before = block.split_to(self.plan.page_size);
            self.seam = Some(before[(self.start - self.position) as usize..].to_vec());
            self.position += before.len() as u64;
        }
        let mut writes = Vec::new();
        while self.position < end {
            let location = self.target.locate(self.position);
            let size = location.room.min(end - self.position).min(self.plan.request_size as u64);
            writes.push(location.file.write(block.split_to(size as usize), location.offset)?);
            self.position += size;
        }
        self.batches.in_flight.push_back(Batch { before, writes, after: block });
        Ok(())
    }

    /// Reserves room up to `end` at least.
    fn reserve(&mut self, end: u64) -> Result<()> {
        if end <= self.reserved {
            return Ok(());
        }
        let written = end.saturating_sub(self.start);
        let step = (written / RESERVATION_SHARE).clamp(self.plan.reservation, LARGEST_RESERVATION);
        let ahead = self.expected_end.min(self.reserved + step).max(end);
        let ahead = ahead.next_multiple_of(self.plan.alignment as u64);
        for (file, bytes) in self.target.parts(self.reserved..ahead) {
            if !bytes.is_empty() {
                file.allocate(bytes)?;
            }
        }
        self.reserved = ahead;
        Ok(())
    }
}
