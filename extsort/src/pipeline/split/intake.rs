//! The intake: fills chunks on the caller's thread, while the last full one is spilled on another.

use std::thread::JoinHandle;

use super::Split;
use super::chunk::Chunk;
use super::spill::{Handover, Outcome, Spiller};
use crate::pairs::{Pair, pairs};
use crate::pipeline::input::{InputReader, TextReader};
use crate::pipeline::run::RunSink;
use crate::pipeline::runtime::join;
use crate::pipeline::spec::Amount;
use crate::plan::ChunkPlan;
use crate::{Error, Result, Source};

/// What an input of unknown size gets at first.
const FIRST_ALLOCATION: usize = 64 << 10;
/// Its chunk then grows by this factor...
const GROWTH: usize = 4;
/// ...up to this share of its full size, and from there in one step. While the records are copied
/// both chunks are resident, but the pages of the last step cost nothing until they are filled.
const SMALL_SHARE: usize = 8;

/// Takes in the records of one sort.
pub struct Intake<S> {
    split: Split,
    chunk: Chunk,
    /// The capacity that `chunk` may grow to, and what becomes of it then. `None` before the first record.
    plan: Option<ChunkPlan>,
    taken: Amount,
    /// Whether a chunk has been handed over.
    has_spilled: bool,
    state: State<S>,
}

enum State<S> {
    Idle(Box<Spiller<S>>),
    /// The thread has the spiller and a full chunk, and returns both.
    Spilling(JoinHandle<Result<(Box<Spiller<S>>, Chunk)>>),
    /// An error has been returned, and records are lost.
    Failed,
}

impl<S: RunSink> Intake<S> {
    pub fn new(split: Split, sink: S) -> Self {
        Self {
            chunk: Chunk::default(),
            plan: None,
            taken: Amount::default(),
            has_spilled: false,
            state: State::Idle(Box::new(Spiller::new(&split, sink))),
            split,
        }
    }

    /// Lets `change` at the sink, once it has taken the last full chunk.
    pub fn with_sink(&mut self, change: impl FnOnce(&mut S)) -> Result<()> {
        let (mut spiller, _) = self.take_spiller()?;
        change(&mut spiller.sink);
        self.state = State::Idle(spiller);
        Ok(())
    }

    /// Appends one pair.
    pub fn push_pair(&mut self, pair: Pair<'_>) -> Result<()> {
        let write = |out: &mut [u8], _| match pair.size() <= out.len() {
            true => Ok(Amount { records: 1, bytes: pair.write_to(out) as u64 }),
            false => Ok(Amount::default()),
        };
        let mut added = Amount::default();
        while added.is_empty() {
            self.make_room()?;
            added = self.chunk.add_pairs(&self.split, write)?;
        }
        self.taken += added;
        self.split.meter.count_input(added.size())
    }

    /// Appends `count` whole pairs.
    pub fn push_pairs(&mut self, mut pairs: &[u8], count: u64) -> Result<()> {
        let mut left = Amount { records: count, bytes: pairs.len() as u64 };
        while !left.is_empty() {
            self.make_room()?;
            let added = self.chunk.add_pairs(&self.split, |out, most| {
                let is_all = left.size() <= out.len() && left.records <= most;
                let taken = if is_all { left } else { first_pairs(pairs, out.len(), most) };
                out[..taken.size()].copy_from_slice(&pairs[..taken.size()]);
                Ok(taken)
            })?;
            self.taken += added;
            left -= added;
            pairs = &pairs[added.size()..];
            self.split.meter.count_input(added.size())?;
        }
        Ok(())
    }

    /// Appends whole records.
    pub fn push(&mut self, mut records: &[u8]) -> Result<()> {
        if self.split.spec.pairs.is_some() {
            return self.push_pairs(records, pairs(records).count() as u64);
        }
        assert!(
            records.len().is_multiple_of(self.split.spec.record_size),
            "only whole records are pushed"
        );
        while !records.is_empty() {
            self.make_room()?;
            let added = self.split.spec.amount_in(self.chunk.push(records, self.taken.records));
            self.taken += added;
            records = &records[added.size()..];
            self.split.meter.count_input(added.size())?;
        }
        Ok(())
    }

    /// Takes in all of `sources`.
    pub fn read(&mut self, sources: Vec<Source<'_>>) -> Result<()> {
        let _serial = self.split.meter.serial_work();
        for source in sources {
            let reader = InputReader::open(source, &self.split.spec, &self.split.runtime.io)?;
            match &self.split.spec.pairs {
                Some(pairs) => {
                    self.read_text(TextReader::new(reader, pairs, self.split.plan.text_read_size)?)?
                }
                None => self.read_fixed(reader)?,
            }
        }
        Ok(())
    }

    fn read_fixed(&mut self, mut reader: InputReader<'_>) -> Result<()> {
        while reader.has_more()? {
            self.make_room()?;
            self.taken += self.split.spec.amount_in(self.chunk.read(&self.split, &mut reader)?);
        }
        Ok(())
    }

    fn read_text(&mut self, mut reader: TextReader<'_>) -> Result<()> {
        while reader.has_more()? {
            self.make_room()?;
            let before = reader.position();
            self.taken += self.chunk.add_pairs(&self.split, |out, most| reader.read(out, most))?;
            self.split.meter.count_input((reader.position() - before) as usize)?;
        }
        Ok(())
    }

    /// Ends the input.
    pub fn finish(self) -> Result<Outcome<S>> {
        let _serial = self.split.meter.serial_work();
        let (spiller, last) = self.end()?;
        spiller.finish(last)
    }

    /// Ends the input, and hands all of it to the sink, which gets one run at least.
    pub fn into_sink(self) -> Result<S> {
        let (spiller, last) = self.end()?;
        spiller.into_sink(last)
    }

    fn end(mut self) -> Result<(Box<Spiller<S>>, Chunk)> {
        let (spiller, _) = self.take_spiller()?;
        self.split.meter.report().records = self.taken.records;
        Ok((spiller, std::mem::take(&mut self.chunk)))
    }

    /// Called only when there is another record, so an input that just fits is not spilled.
    fn make_room(&mut self) -> Result<()> {
        let plan = match self.plan {
            Some(plan) if !self.chunk.is_full() || self.chunk.capacity() < plan.size => plan,
            Some(plan) => self.hand_over(plan)?,
            None => self.first_chunk()?,
        };
        self.plan = Some(plan);
        if !self.chunk.is_full() {
            return Ok(());
        }
        let step = (GROWTH * self.chunk.capacity()).max(FIRST_ALLOCATION);
        let step = step.next_multiple_of(self.split.spec.record_size);
        let may_be_small = !self.has_spilled && self.split.plan.input_size.is_none();
        let is_step = may_be_small && step <= plan.size / SMALL_SHARE;
        self.chunk.grow(&self.split, if is_step { step } else { plan.size })
    }

    fn first_chunk(&mut self) -> Result<ChunkPlan> {
        let (mut spiller, _) = self.take_spiller()?;
        let plan = spiller.next_chunk(0);
        self.state = State::Idle(spiller);
        Ok(plan)
    }

    /// Gives the full chunk, which had this `plan`, to the spiller. Returns the plan of the next.
    fn hand_over(&mut self, plan: ChunkPlan) -> Result<ChunkPlan> {
        let (mut spiller, mut spare) = self.take_spiller()?;
        let full = std::mem::take(&mut self.chunk);
        assert!(!full.records().is_empty(), "a chunk has room for the largest record");
        let next = spiller.next_chunk(self.taken.bytes);
        self.has_spilled = true;
        let needed = (next.size + self.split.plan.chunk_slack) as u64;
        // A held chunk must take no more memory than it needs.
        if spare.memory() == needed || spare.memory() > needed && !next.is_held {
            spare.reset(next.size);
        } else {
            spare = Chunk::default();
        }
        let mut handover =
            Handover { is_held: plan.is_held && next.is_held, filling: needed.max(spare.memory()) };
        if spiller.leaves_room(&full, handover.filling) {
            self.chunk = spare;
        } else {
            drop(spare);
            handover.filling = 0;
        }

        let Split { runtime, meter, .. } = self.split.clone();
        let spill = move || {
            let chunk = runtime.drive(&meter, || spiller.take(full, handover, needed))?;
            Ok((spiller, chunk))
        };
        let spilling = self.split.runtime.thread("extsort-split").spawn(spill);
        self.state = State::Spilling(spilling.map_err(Error::no_thread)?);
        if handover.filling == 0 {
            let (spiller, chunk) = self.take_spiller()?;
            self.state = State::Idle(spiller);
            self.chunk = chunk;
        }
        Ok(next)
    }

    /// Waits for the spiller, and returns it with the chunk that it has emptied.
    fn take_spiller(&mut self) -> Result<(Box<Spiller<S>>, Chunk)> {
        match std::mem::replace(&mut self.state, State::Failed) {
            State::Idle(spiller) => Ok((spiller, Chunk::default())),
            State::Spilling(thread) => join(thread),
            State::Failed => Err(Error::already_failed("a run could not be spilled")),
        }
    }
}

/// The first pairs of `records`, as far as they fit in `size` bytes and are at `most` so many.
fn first_pairs(records: &[u8], size: usize, most: u64) -> Amount {
    let mut first = Amount::default();
    for pair in pairs(records) {
        if first.records == most || first.size() + pair.size() > size {
            break;
        }
        first += Amount { records: 1, bytes: pair.size() as u64 };
    }
    first
}

impl<S> Drop for Intake<S> {
    fn drop(&mut self) {
        if let State::Spilling(thread) = std::mem::replace(&mut self.state, State::Failed) {
            self.split.runtime.stop.abandon();
            let _ = thread.join();
        }
    }
}
