//! Reads a run ahead of its merge, and checks what arrives.
//!
//! ```text
//! file -> read-ahead -> checksum and codec, or decoder and check of order -> window -> the merge
//! ```

use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::stored::SegmentReader;
use super::window::Window;
use super::{Place, Run};
use crate::amount::Amount;
use crate::io::{Block, ReadAhead};
use crate::pipeline::input::{Decoding, OrderCheck, PairReader, StreamReader};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Spec;
use crate::plan::Buffers;
use crate::{Error, Result};

pub struct RunReader {
    run: Arc<Run>,
    window: Window,
    supply: Supply,
}

enum Supply {
    Stored(SegmentReader),
    /// It needs no window. These are the bytes of its records that are not consumed.
    Held(Range<usize>),
    /// An input of fixed-width records.
    Input {
        bytes: ReadAhead,
        /// The bytes that have not been in the window.
        unread: u64,
        check: OrderCheck,
    },
    /// An input that is decoded.
    Pairs {
        reader: Box<PairReader<ReadAhead>>,
        has_ended: bool,
        check: OrderCheck,
    },
    Stream {
        /// The bytes that have been read into the window's spare room, and not yet checked.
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
        spec: &Spec,
        runtime: &Runtime,
    ) -> Result<Self> {
        let blocks = (0..buffers.depth).map(|_| arena.split_to(buffers.read_size)).collect();
        let window = Window::new(arena.split_to(buffers.window_size));
        let supply = match &run.place {
            Place::Stored(stored) => Supply::Stored(SegmentReader::open(stored, records, blocks)?),
            Place::Held { .. } => Supply::Held(records.start.size()..records.end.size()),
            Place::Input { file, .. } => {
                let bytes = file.open()?.read_ahead(blocks);
                let check = OrderCheck::new(&file.path, file.first_record);
                if spec.pairs.is_some() {
                    let decoding = Decoding { spec, plan: buffers.decode, runtime };
                    let reader = PairReader::new(&file.path, file.skipped_records, bytes, decoding);
                    let reader = Box::new(reader);
                    Supply::Pairs { reader, has_ended: file.size() == 0, check }
                } else {
                    Supply::Input { bytes, unread: run.amount.bytes, check }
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
            Supply::Pairs { has_ended, .. } => !has_ended,
            Supply::Stream { unchecked, has_ended, .. } => *unchecked > 0 || !has_ended,
        }
    }

    /// Starts one more read, and returns whether there was one to start.
    pub fn request(&mut self) -> Result<bool> {
        match &mut self.supply {
            Supply::Stored(SegmentReader { bytes, .. }) | Supply::Input { bytes, .. } => {
                bytes.request()
            }
            Supply::Pairs { reader, .. } => reader.supply_mut().request(),
            Supply::Held(_) | Supply::Stream { .. } => Ok(false),
        }
    }

    /// Whether it is a stream whose window is low.
    pub fn is_low_stream(&self) -> bool {
        matches!(self.supply, Supply::Stream { unchecked: 0, has_ended: false, .. })
            && self.window.is_low()
    }

    /// Reads on in `stream`, which is this run's. Returns what came, which the next
    /// [`refill`](Self::refill) checks.
    pub fn read_stream(&mut self, stream: &mut StreamReader<'_>, spec: &Spec) -> Result<Amount> {
        let Supply::Stream { unchecked, has_ended, .. } = &mut self.supply else {
            unreachable!("the run is no stream")
        };
        self.window.compact();
        self.window.make_room_for(stream.next_size(spec)?.unwrap_or(0))?;
        let amount = stream.read(spec, self.window.spare())?;
        *unchecked = amount.size();
        *has_ended = stream.next_size(spec)?.is_none();
        Ok(amount)
    }

    /// The pairs that have been made of it, if it is a file that is decoded.
    pub fn decoded(&self) -> u64 {
        match &self.supply {
            Supply::Pairs { reader, .. } => reader.pairs().records,
            _ => 0,
        }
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
            (Supply::Input { bytes, unread, check }, _) => {
                window.compact();
                let size = spec.amount_in(window.spare().len()).bytes.min(*unread);
                let records = &mut window.spare()[..size as usize];
                bytes.copy_to(records)?;
                check.verify(spec, records)?;
                window.extend(size as usize);
                *unread -= size;
            }
            (Supply::Pairs { reader, has_ended, check }, Place::Input { file, .. }) => {
                window.compact();
                let size = reader.read(window.spare())?.size();
                check.verify(spec, &window.spare()[..size])?;
                window.extend(size);
                *has_ended = !reader.has_more()?;
                // The window has room for the largest pair that the file had when it was surveyed.
                if window.records().is_empty() && !*has_ended {
                    return Err(Error::invalid_input(&file.path, "it was changed during the sort"));
                }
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

    /// The bytes of scratch that only it reads.
    pub fn own_scratch(&self) -> u64 {
        match &self.supply {
            Supply::Stored(segments) => segments.own.end - segments.own.start,
            _ => 0,
        }
    }

    /// The bytes of scratch that have been read, and not yet freed.
    pub fn freeable(&self) -> u64 {
        match &self.supply {
            Supply::Stored(segments) => segments.freeable(),
            _ => 0,
        }
    }

    /// Starts to free what has been read. Each channel closes when its request is done.
    pub fn discard(&mut self) -> Result<Vec<Receiver<()>>> {
        match &mut self.supply {
            Supply::Stored(segments) => segments.discard(),
            _ => Ok(Vec::new()),
        }
    }
}
