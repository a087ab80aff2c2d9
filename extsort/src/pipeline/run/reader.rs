//! Reads a run ahead of its merge, checks what arrives, and frees the scratch behind it.
//!
//! ```text
//! file -> read-ahead blocks -> checksum, or check of order -> window -> the merge
//! ```

use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::index::IndexCursor;
use super::read_ahead::ReadAhead;
use super::{Place, Run};
use crate::io::Block;
use crate::pipeline::input::OrderCheck;
use crate::pipeline::runtime::Stripes;
use crate::pipeline::spec::Spec;
use crate::plan::Buffers;
use crate::{Error, Result};

pub struct RunReader {
    run: Arc<Run>,
    window: Window,
    stored: ReadAhead,
    /// The bytes of records that have not been in the window.
    unread: u64,
    contents: Contents,
}

/// How stored bytes become records.
enum Contents {
    Segments {
        next: IndexCursor,
        /// The stored bytes that have been freed.
        discarded: u64,
    },
    /// The bare records of an input.
    Bare {
        /// What the format adds after the file's bytes.
        tail: Vec<u8>,
        check: OrderCheck,
    },
}

/// The next records of a run, side by side.
struct Window {
    block: Block,
    records: Range<usize>,
}

impl Window {
    /// Moves the records to the front.
    fn compact(&mut self) {
        self.block.copy_within(self.records.clone(), 0);
        self.records = 0..self.records.len();
    }

    fn room(&self) -> usize {
        self.block.len() - self.records.end
    }

    /// Adds `size` bytes to the records, for the caller to fill.
    fn extend(&mut self, size: usize) -> &mut [u8] {
        self.records.end += size;
        &mut self.block[self.records.end - size..self.records.end]
    }
}

impl RunReader {
    /// Opens `run`, with its buffers from the front of `arena`.
    pub fn open(run: Arc<Run>, buffers: Buffers, arena: &mut Block) -> Result<Self> {
        let blocks = (0..buffers.depth).map(|_| arena.split_to(buffers.read_size)).collect();
        let window = Window { block: arena.split_to(buffers.window_size), records: 0..0 };
        let (stored, contents) = match &run.place {
            Place::Scratch(stored) => (
                ReadAhead::new(stored.stripes.clone(), 0..stored.index.stored_size(), blocks),
                Contents::Segments { next: IndexCursor::default(), discarded: 0 },
            ),
            Place::Input(file) => {
                let extent = file.open()?;
                let check = OrderCheck::new(&file.path, file.first_record);
                (
                    ReadAhead::new(Stripes::whole(&extent.file), extent.stored, blocks),
                    Contents::Bare { tail: extent.tail, check },
                )
            }
        };
        Ok(Self { unread: run.amount.bytes, run, window, stored, contents })
    }

    /// The records in memory that have not been consumed. They have passed their check.
    pub fn records(&self) -> &[u8] {
        &self.window.block[self.window.records.clone()]
    }

    pub fn consume(&mut self, bytes: usize) {
        self.window.records.start += bytes;
    }

    /// Whether the run has records beyond those in memory.
    pub fn has_more(&self) -> bool {
        self.unread > 0
    }

    /// Whether the run is the caller's, and so not known to be sorted.
    pub fn is_input(&self) -> bool {
        matches!(self.contents, Contents::Bare { .. })
    }

    /// Starts one more read, and returns whether there was one to start.
    pub fn request(&mut self) -> Result<bool> {
        self.stored.request()
    }

    /// Whether half of the window is free, which is room for a segment at least.
    pub fn needs_refill(&self) -> bool {
        self.has_more() && self.records().len() <= self.window.block.len() / 2
    }

    /// Fills the window. Runs in the pool.
    pub fn refill(&mut self, spec: &Spec) -> Result<()> {
        self.window.compact();
        match (&mut self.contents, &self.run.place) {
            (Contents::Segments { next, .. }, Place::Scratch(stored)) => {
                while let Some(entry) = next.entry(&stored.index)?
                    && entry.size as usize <= self.window.room()
                {
                    let records = self.window.extend(entry.size as usize);
                    self.stored.copy_to(records)?;
                    if crc32fast::hash(records) != entry.checksum {
                        let file = stored.stripes.locate(self.stored.arrived() - 1).file;
                        return Err(Error::DamagedScratch { path: file.path().into() });
                    }
                    next.pass(&entry);
                    self.unread -= u64::from(entry.size);
                }
            }
            (Contents::Bare { tail, check }, _) => {
                let size = spec.amount_in(self.window.room()).bytes.min(self.unread);
                let in_file = size.min(self.unread - tail.len() as u64);
                let records = self.window.extend(size as usize);
                let (from_file, from_tail) = records.split_at_mut(in_file as usize);
                self.stored.copy_to(from_file)?;
                from_tail.copy_from_slice(tail.drain(..from_tail.len()).as_slice());
                check.verify(spec, records)?;
                self.unread -= size;
            }
            _ => unreachable!("only scratch has segments"),
        }
        while self.request()? {}
        Ok(())
    }

    /// The bytes of scratch that have been read, and not yet freed.
    pub fn spent(&self, page_size: usize) -> u64 {
        let Contents::Segments { discarded, .. } = self.contents else { return 0 };
        let page = page_size as u64;
        let read = match self.has_more() {
            true => self.stored.arrived() / page * page,
            false => self.stored.arrived().next_multiple_of(page),
        };
        read - discarded
    }

    /// Starts to free what is spent. Each channel closes when its request is done.
    pub fn discard(&mut self, page_size: usize) -> Result<Vec<Receiver<()>>> {
        let spent = self.spent(page_size);
        let Contents::Segments { discarded, .. } = &mut self.contents else {
            return Ok(Vec::new());
        };
        *discarded += spent;
        // From the run's start, since a file system keeps a block that two requests share.
        let parts = self.stored.stripes().parts(0..*discarded);
        let parts = parts.filter(|(_, bytes)| !bytes.is_empty());
        parts.map(|(file, bytes)| file.discard(bytes)).collect()
    }
}
