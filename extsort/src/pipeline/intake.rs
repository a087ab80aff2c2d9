//! The intake: fills chunks on the caller's thread, while the last full one is spilled on another.

use std::sync::Arc;
use std::thread::JoinHandle;

use super::chunk::{Chunk, Reader};
use super::context::{Context, Settings};
use super::split::{Split, Target};
use super::workers::{join, thread};
use crate::{Error, Phase, Result, Source};

/// What an input of unknown size gets at first.
const FIRST_ALLOCATION: usize = 64 << 10;

/// Takes in the records of one sort.
pub struct Intake {
    pub(super) context: Arc<Context>,
    chunk: Chunk,
    /// The length that `chunk` may grow to.
    chunk_len: usize,
    bytes: u64,
    state: State,
}

enum State {
    Idle(Box<Split>),
    /// The thread has the split and a full chunk, and returns both.
    Spilling(JoinHandle<Result<(Box<Split>, Chunk)>>),
    /// An error has been returned, and records are lost.
    Failed,
}

impl Intake {
    /// An intake for pushed records.
    pub fn open(settings: Settings) -> Result<Self> {
        let (context, _) = Context::open(settings, None)?;
        Ok(Self::new(&context, Target::scratch()))
    }

    pub(super) fn new(context: &Arc<Context>, target: Target) -> Self {
        Self {
            context: context.clone(),
            chunk: Chunk::default(),
            chunk_len: context.plan.first_chunk_len,
            bytes: 0,
            state: State::Idle(Box::new(Split::new(context, target))),
        }
    }

    /// The bytes in one record.
    pub fn record_size(&self) -> usize {
        self.context.record_size
    }

    /// Appends whole records.
    pub fn push(&mut self, mut records: &[u8]) -> Result<()> {
        assert!(records.len().is_multiple_of(self.record_size()), "only whole records are pushed");
        while !records.is_empty() {
            self.make_room()?;
            let size = self.chunk.push(records, self.bytes / self.record_size() as u64);
            self.bytes += size as u64;
            records = &records[size..];
            self.context.advance(&[Phase::Split], size)?;
        }
        Ok(())
    }

    /// Takes in all of `sources`.
    pub(super) fn with(mut self, sources: Vec<Source<'_>>) -> Result<Self> {
        for source in sources {
            let mut reader = Reader::new(source)?;
            while reader.has_more()? {
                self.make_room()?;
                self.bytes += self.chunk.read(&self.context, &mut reader)? as u64;
            }
        }
        Ok(self)
    }

    /// Returns the split, and the last chunk, which it has not seen.
    pub(super) fn finish(mut self) -> Result<(Box<Split>, Chunk)> {
        let (split, _) = self.take_split()?;
        self.context.report().records = self.bytes / self.record_size() as u64;
        Ok((split, std::mem::take(&mut self.chunk)))
    }

    /// Called only when there is another record, so an input that just fits is not spilled.
    fn make_room(&mut self) -> Result<()> {
        if self.chunk.is_full() && self.chunk.capacity() >= self.chunk_len * self.record_size() {
            self.hand_over()?;
        }
        if !self.chunk.is_full() {
            return Ok(());
        }
        // While the records are copied both chunks are resident, so small steps end well before
        // the full size. Pages of the last step cost nothing until they are filled.
        let step = (4 * self.chunk.capacity()).max(FIRST_ALLOCATION).div_ceil(self.record_size());
        let is_small = self.context.records.is_none() && self.bytes == self.chunk.capacity() as u64;
        let len = if is_small && step <= self.chunk_len / 8 { step } else { self.chunk_len };
        self.chunk.grow(&self.context, len)
    }

    fn hand_over(&mut self) -> Result<()> {
        let (mut split, spare) = self.take_split()?;
        let full = std::mem::take(&mut self.chunk);
        self.chunk_len = self.context.plan.chunk_len;
        let needs_all_memory = split.needs_all_memory(&full);
        if needs_all_memory {
            drop(spare);
        } else {
            self.chunk = spare;
        }
        let spill = move || split.take(full).map(|chunk| (split, chunk));
        let spilling = thread("extsort-split", self.record_size()).spawn(spill);
        self.state = State::Spilling(spilling.map_err(Error::no_thread)?);
        if needs_all_memory {
            let (split, chunk) = self.take_split()?;
            (self.state, self.chunk) = (State::Idle(split), chunk);
        }
        Ok(())
    }

    fn take_split(&mut self) -> Result<(Box<Split>, Chunk)> {
        match std::mem::replace(&mut self.state, State::Failed) {
            State::Idle(split) => Ok((split, Chunk::default())),
            State::Spilling(thread) => join(thread),
            State::Failed => Err(Error::already_failed("a run could not be spilled")),
        }
    }
}

impl Drop for Intake {
    fn drop(&mut self) {
        if let State::Spilling(thread) = std::mem::replace(&mut self.state, State::Failed) {
            self.context.abandoned.cancel();
            let _ = thread.join();
        }
    }
}
