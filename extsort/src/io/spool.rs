//! Spools: bytes that a format sets aside in scratch, since it has no room for them in its budget.

use std::ops::Range;
use std::sync::Mutex;

use super::threads::lock;
use super::{Block, File, Io, Pending};
use crate::{Error, Result};

/// Each page ends in the checksum of its other bytes.
const SMALLEST_PAGE: usize = 4 << 10;
const CHECKSUM_SIZE: usize = size_of::<u32>();

/// The most bytes that are written or read at a time.
const BLOCK_SIZE: usize = 1 << 20;

/// Bytes that are appended, and read back in any order. They go to a scratch file of the sort once they
/// outgrow a megabyte, and are checked as they come back.
///
/// Get one from [`Destination::spool`](crate::Destination::spool) or [`Source::spool`](crate::Source::spool).
pub struct Spool {
    io: Io,
    file: Option<File>,
    page_size: usize,
    /// The pages that the file has.
    written: u64,
    /// The bytes after those.
    held: Vec<u8>,
    transfer: Mutex<Transfer>,
}

/// The one block through which pages go to the file, and come back.
#[derive(Default)]
enum Transfer {
    #[default]
    None,
    Idle(Block),
    Writing(Pending),
}

impl Spool {
    /// The bytes that it allocates at most.
    pub const MEMORY: usize = 2 * BLOCK_SIZE;

    pub(crate) fn new(io: &Io) -> Self {
        let page_size = SMALLEST_PAGE.max(io.backend().alignment());
        Self {
            io: io.clone(),
            file: None,
            page_size,
            written: 0,
            held: Vec::new(),
            transfer: Mutex::default(),
        }
    }

    /// An empty spool of the same sort.
    pub fn another(&self) -> Self {
        Self::new(&self.io)
    }

    /// The bytes in it.
    pub fn size(&self) -> u64 {
        self.size_in_file() + self.held.len() as u64
    }

    /// Appends `bytes`, and returns where they are.
    pub fn append(&mut self, mut bytes: &[u8]) -> Result<Range<u64>> {
        let start = self.size();
        let capacity = self.pages_in_block() * self.payload_size();
        while let Some(piece) = bytes.split_off(..=capacity - self.held.len()) {
            let (fitting, beyond) = piece.split_at(piece.len() - 1);
            self.held.extend_from_slice(fitting);
            self.write_held()?;
            self.held.extend_from_slice(beyond);
        }
        self.held.extend_from_slice(bytes);
        Ok(start..self.size())
    }

    /// Copies these of its bytes.
    ///
    /// # Panics
    ///
    /// If it does not have them.
    pub fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>> {
        let mut read = Vec::with_capacity((bytes.end - bytes.start) as usize);
        let (in_file, payload_size) = (self.size_in_file(), self.payload_size() as u64);
        while let start = bytes.start + read.len() as u64
            && let Some(file) = self.file.as_ref().filter(|_| start < bytes.end.min(in_file))
        {
            let first = start / payload_size;
            let end =
                bytes.end.min(in_file).min((first + self.pages_in_block() as u64) * payload_size);
            let pages = first..end.div_ceil(payload_size);
            let size = (pages.end - first) as usize * self.page_size;
            let mut transfer = lock(&self.transfer);
            let mut rest = self.block(&mut transfer)?;
            let mut block =
                file.read_now(rest.split_to(size), first * self.page_size as u64, size)?;
            for (number, page) in pages.zip(block.chunks_exact(self.page_size)) {
                let (payload, stored) = page.split_at(self.payload_size());
                if stored != checksum(number, payload) {
                    return Err(Error::DamagedScratch { path: file.path().into() });
                }
                let within =
                    |at: u64| at.saturating_sub(number * payload_size).min(payload_size) as usize;
                read.extend_from_slice(&payload[within(start)..within(end)]);
            }
            block.join(rest);
            *transfer = Transfer::Idle(block);
        }
        let in_held = |at: u64| at.saturating_sub(in_file) as usize;
        read.extend_from_slice(&self.held[in_held(bytes.start)..in_held(bytes.end)]);
        Ok(read)
    }

    fn payload_size(&self) -> usize {
        self.page_size - CHECKSUM_SIZE
    }

    fn pages_in_block(&self) -> usize {
        (BLOCK_SIZE / self.page_size).max(1)
    }

    /// Takes the block, once any write from it has ended.
    fn block(&self, transfer: &mut Transfer) -> Result<Block> {
        match std::mem::take(transfer) {
            Transfer::None => Block::new(self.pages_in_block() * self.page_size),
            Transfer::Idle(block) => Ok(block),
            Transfer::Writing(write) => write.wait(),
        }
    }

    fn size_in_file(&self) -> u64 {
        self.written * self.payload_size() as u64
    }

    /// Moves what it holds, which is a block of pages, to the file. It does not wait for the write.
    fn write_held(&mut self) -> Result<()> {
        self.io.scope().cancel.check()?;
        let payloads = self.held.chunks_exact(self.payload_size());
        let pages = payloads.len();
        let mut block = self.block(&mut lock(&self.transfer))?;
        for ((number, payload), page) in
            (self.written..).zip(payloads).zip(block.chunks_exact_mut(self.page_size))
        {
            page[..payload.len()].copy_from_slice(payload);
            page[payload.len()..].copy_from_slice(&checksum(number, payload));
        }
        let file = self
            .file
            .take()
            .map_or_else(|| self.io.create_scratch(&self.io.scope().temp_dir), Ok)?;
        let write = self.file.insert(file).write(block, self.written * self.page_size as u64)?;
        *lock(&self.transfer) = Transfer::Writing(write);
        self.written += pages as u64;
        self.held.clear();
        Ok(())
    }
}

impl std::fmt::Debug for Spool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Spool").field("size", &self.size()).finish_non_exhaustive()
    }
}

/// It depends on the page's `number` too, so that a page in the wrong place shows.
fn checksum(number: u64, payload: &[u8]) -> [u8; CHECKSUM_SIZE] {
    let mut hasher = crc32fast::Hasher::new_with_initial(number as u32);
    hasher.update(payload);
    hasher.finalize().to_le_bytes()
}
