//! Reads a run ahead of its merge, and checks what arrives.
//!
//! ```text
//! file -> read-ahead -> checksum and codec, or check of order -> window -> the merge
//! ```

use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::read_ahead::ReadAhead;
use super::stored::SegmentReader;
use super::window::Window;
use super::{Place, Run};
use crate::Result;
use crate::io::Block;
use crate::pipeline::input::{Feed, OrderCheck};
use crate::pipeline::runtime::Stripes;
use crate::pipeline::spec::{Amount, Spec};
use crate::plan::Buffers;

pub struct RunReader {
    run: Arc<Run>,
    window: Window,
    supply: Supply,
}

enum Supply {
    Stored(SegmentReader),
    /// It needs no window. These are the bytes of its records that are not consumed.
    Held(Range<usize>),
    Input {
        bytes: ReadAhead,
        /// What the format adds after the file's bytes.
        tail: Vec<u8>,
        /// The bytes that have not been in the window.
        unread: u64,
        check: OrderCheck,
    },
    Stream {
        /// The bytes that have been fed to the window's spare room, and not yet checked.
        unchecked: usize,
        has_ended: bool,
        check: OrderCheck,
    },
}

impl RunReader {
    /// Opens these `records` of `run`, with its buffers from the front of `arena`. An input is read whole.
    pub fn open(
        run: Arc<Run>,
        records: Range<Amount>,
        buffers: Buffers,
        arena: &mut Block,
    ) -> Result<Self> {
        let blocks = (0..buffers.depth).map(|_| arena.split_to(buffers.read_size)).collect();
        let window = Window::new(arena.split_to(buffers.window_size));
        let supply = match &run.place {
            Place::Stored(stored) => Supply::Stored(SegmentReader::open(stored, records, blocks)?),
            Place::Held { .. } => Supply::Held(records.start.size()..records.end.size()),
            Place::Input(file) => {
                let extent = file.open()?;
                Supply::Input {
                    bytes: ReadAhead::new(Stripes::whole(&extent.file), extent.stored, blocks),
                    tail: extent.tail,
                    unread: run.amount.bytes,
                    check: OrderCheck::new(&file.path, file.first_record),
                }
            }
            Place::Stream { name, .. } => {
                Supply::Stream { unchecked: 0, has_ended: false, check: OrderCheck::new(name, 0) }
            }
        };
        Ok(Self { run, window, supply })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The records in memory that have not been consumed. They have passed their check.
    #[inline]
    pub fn records(&self) -> &[u8] {
        match (&self.supply, self.run.held_records()) {
            (Supply::Held(bytes), Some(records)) => &records[bytes.clone()],
            _ => self.window.records(),
        }
    }

    pub fn consume(&mut self, size: usize) {
        match &mut self.supply {
            Supply::Held(bytes) => bytes.start += size,
            _ => self.window.drop_front(size),
        }
    }

    /// Whether the run has records beyond those in memory.
    pub fn has_more(&self) -> bool {
        match &self.supply {
            Supply::Stored(segments) => segments.has_more(),
            Supply::Held(_) => false,
            Supply::Input { unread, .. } => *unread > 0,
            Supply::Stream { unchecked, has_ended, .. } => *unchecked > 0 || !has_ended,
        }
    }

    /// Starts one more read, and returns whether there was one to start.
    pub fn request(&mut self) -> Result<bool> {
        match &mut self.supply {
            Supply::Stored(SegmentReader { bytes, .. }) | Supply::Input { bytes, .. } => {
                bytes.request()
            }
            Supply::Held(_) | Supply::Stream { .. } => Ok(false),
        }
    }

    /// Whether it is a stream whose window is low.
    pub fn needs_feeding(&self) -> bool {
        matches!(self.supply, Supply::Stream { unchecked: 0, has_ended: false, .. })
            && self.window.is_low()
    }

    /// Reads on in `feed`, which is this run's stream. Returns what came, which the next
    /// [`refill`](Self::refill) checks.
    pub fn feed(&mut self, feed: &mut Feed<'_>, spec: &Spec) -> Result<Amount> {
        let Supply::Stream { unchecked, has_ended, .. } = &mut self.supply else {
            unreachable!("only a stream is fed")
        };
        self.window.compact();
        let fed = feed.read(spec, self.window.spare())?;
        *unchecked = fed.size();
        *has_ended = !feed.has_more()?;
        Ok(fed)
    }

    pub fn needs_refill(&self) -> bool {
        self.has_more() && self.window.is_low()
    }

    /// Fills the window. Runs in the pool.
    pub fn refill(&mut self, spec: &Spec) -> Result<()> {
        let window = &mut self.window;
        match (&mut self.supply, &self.run.place) {
            (Supply::Stored(segments), Place::Stored(stored)) => {
                window.compact();
                segments.fill(stored, spec, window)?;
            }
            (Supply::Input { bytes, tail, unread, check }, _) => {
                window.compact();
                let size = spec.amount_in(window.spare().len()).bytes.min(*unread);
                let in_file = size.min(*unread - tail.len() as u64);
                let records = &mut window.spare()[..size as usize];
                let (from_file, from_tail) = records.split_at_mut(in_file as usize);
                bytes.copy_to(from_file)?;
                from_tail.copy_from_slice(tail.drain(..from_tail.len()).as_slice());
                check.verify(spec, records)?;
                window.extend(size as usize);
                *unread -= size;
            }
            (Supply::Stream { unchecked, check, .. }, _) => {
                check.verify(spec, &window.spare()[..*unchecked])?;
                window.extend(std::mem::take(unchecked));
            }
            _ => {}
        }
        while self.request()? {}
        Ok(())
    }

    /// The bytes of scratch that have been read, and not yet freed.
    pub fn spent(&self) -> u64 {
        match &self.supply {
            Supply::Stored(segments) => segments.spent(),
            _ => 0,
        }
    }

    /// Starts to free what is spent. Each channel closes when its request is done.
    pub fn discard(&mut self) -> Result<Vec<Receiver<()>>> {
        match &mut self.supply {
            Supply::Stored(segments) => segments.discard(),
            _ => Ok(Vec::new()),
        }
    }
}
