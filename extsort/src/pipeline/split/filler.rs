//! The filler: fills chunks on the caller's thread, while the last full one is spilled on another.

use std::thread::JoinHandle;

use super::Split;
use super::chunk::Chunk;
use super::spill::{Outcome, Purpose, Spiller};
use crate::amount::Amount;
use crate::pairs::{Pair, first_pairs, pairs};
use crate::pipeline::input::{Decoding, InputReader, PairInput};
use crate::pipeline::run::RunSink;
use crate::pipeline::runtime::join;
use crate::plan::ChunkPlan;
use crate::{Error, Result, Source};

/// What an input of unknown size gets at first.
const FIRST_ALLOCATION: usize = 64 << 10;
/// One with a forecast gets so many times what that says.
const FORECAST_ROOM: u64 = 2;

/// What all inputs are known to have, of which a forecast is made.
#[derive(Clone, Copy)]
enum Total {
    Bytes(u64),
    Pairs(u64),
}
/// Its chunk then grows by this factor...
const GROWTH: usize = 4;
/// ...up to this share of its full size, and from there in one step. While the records are copied
/// both chunks are resident, but the pages of the last step cost nothing until they are filled.
const SMALL_SHARE: usize = 8;

/// Takes in the records of one sort.
pub struct Filler<S> {
    split: Split,
    chunk: Chunk,
    /// The capacity that `chunk` may grow to, and what becomes of it then. `None` before the first record.
    plan: Option<ChunkPlan>,
    taken: Amount,
    /// All pairs of the input, as far as its size and those so far tell.
    forecast: Option<Amount>,
    /// Whether a chunk has been handed over.
    has_spilled: bool,
    state: State<S>,
}

enum State<S> {
    Idle(Box<Spiller<S>>),
    /// The thread has the spiller and a full chunk.
    Spilling(JoinHandle<Result<Box<Spiller<S>>>>),
    /// An error has been returned, and records are lost.
    Failed,
}

impl<S: RunSink> Filler<S> {
    pub fn new(split: Split, sink: S) -> Self {
        Self {
            chunk: Chunk::default(),
            plan: None,
            taken: Amount::default(),
            forecast: None,
            has_spilled: false,
            state: State::Idle(Box::new(Spiller::new(&split, sink))),
            split,
        }
    }

    /// Lets `change` at the sink, once it has taken the last full chunk.
    pub fn with_sink(&mut self, change: impl FnOnce(&mut S)) -> Result<()> {
        self.with_spiller(|spiller| change(&mut spiller.sink))
    }

    /// Appends one pair.
    pub fn push_pair(&mut self, pair: Pair<'_>) -> Result<()> {
        let amount = Amount::one(pair.size());
        self.make_room()?;
        while !self.chunk.has_room_for(&self.split, amount) {
            self.chunk.close();
            self.make_room()?;
        }
        self.chunk.push_pairs(amount, |out| _ = pair.write_to(out));
        self.taken += amount;
        self.split.meter.count_input(amount.size())
    }

    /// Appends `count` whole pairs.
    pub fn push_pairs(&mut self, mut pairs: &[u8], count: u64) -> Result<()> {
        let mut left = Amount { records: count, bytes: pairs.len() as u64 };
        while !left.is_empty() {
            self.make_room()?;
            let fit = |pairs| self.chunk.has_room_for(&self.split, pairs);
            let added = if fit(left) { left } else { first_pairs(pairs, fit) };
            let bytes = pairs.split_off(..added.size()).expect("they are its first");
            self.chunk.push_pairs(added, |out| out.copy_from_slice(bytes));
            self.taken += added;
            left -= added;
            if !left.is_empty() {
                self.chunk.close();
            }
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
        let bytes = sources.iter().map(Source::size).sum::<Option<u64>>().map(Total::Bytes);
        let pairs = sources.iter().map(|source| source.batches.as_ref()?.expected_len());
        let size = bytes.or(pairs.sum::<Option<u64>>().map(Total::Pairs));
        let mut decoded = 0;
        for source in sources {
            let Split { spec, plan, runtime, .. } = &self.split;
            let reader = InputReader::open(source, spec, &runtime.io)?;
            if spec.pairs.is_some() {
                let reader = reader.into_pairs(Decoding { spec, plan: plan.decode, runtime })?;
                self.read_pairs(reader, &mut decoded, size)?;
            } else {
                self.read_fixed(reader)?;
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

    /// Counts the bytes that it has `decoded`, of the `size` that all inputs have.
    fn read_pairs(
        &mut self,
        mut reader: PairInput<'_>,
        decoded: &mut u64,
        size: Option<Total>,
    ) -> Result<()> {
        loop {
            let position = reader.position();
            let mut portions = std::mem::take(reader.ready()?);
            *decoded += reader.position() - position;
            self.split.meter.count_input((reader.position() - position) as usize)?;
            if portions.is_empty() {
                return Ok(());
            }
            let mut so_far = self.taken;
            so_far += portions.iter().map(|portion| portion.amount).sum();
            self.forecast = size.map(|size| match size {
                Total::Bytes(all) => so_far.times(all as f64 / *decoded as f64),
                Total::Pairs(all) => so_far.times(all as f64 / so_far.records.max(1) as f64),
            });
            while !portions.is_empty() {
                self.make_room()?;
                self.taken += self.chunk.take_pairs(&self.split, &mut portions)?;
            }
        }
    }

    /// The records that it has taken in.
    pub fn records(&self) -> u64 {
        self.taken.records
    }

    /// Ends the input.
    pub fn finish(self, purpose: Purpose) -> Result<Outcome<S>> {
        let _serial = self.split.meter.serial_work();
        let (spiller, last) = self.end()?;
        spiller.finish(last, purpose)
    }

    /// Ends the input, and hands all of it to the sink, which gets one run at least.
    pub fn into_sink(self) -> Result<S> {
        let (spiller, last) = self.end()?;
        spiller.into_sink(last)
    }

    fn end(mut self) -> Result<(Box<Spiller<S>>, Chunk)> {
        let spiller = self.take_spiller()?;
        self.split.meter.report().records = self.taken.records;
        Ok((spiller, std::mem::take(&mut self.chunk)))
    }

    /// Called only when there is another record, so an input that just fits is not spilled.
    fn make_room(&mut self) -> Result<()> {
        let plan = match self.plan {
            Some(plan) if !self.chunk.is_full() || self.chunk.capacity() < plan.size => plan,
            Some(plan) => self.hand_over(plan)?,
            None => {
                let forecast = self.forecast;
                self.with_spiller(|spiller| spiller.next_chunk(0, forecast))?
            }
        };
        self.plan = Some(plan);
        if !self.chunk.is_full() {
            return Ok(());
        }
        let expected = self.forecast.map_or(0, |all| self.split.plan.in_chunk(all));
        let expected = expected.saturating_mul(FORECAST_ROOM).min(plan.size as u64) as usize;
        let step = (GROWTH * self.chunk.capacity()).max(FIRST_ALLOCATION).max(expected);
        let step = step.next_multiple_of(self.split.spec.record_size);
        let may_be_small = !self.has_spilled && self.split.plan.input_size.is_none();
        let is_step = may_be_small && step <= plan.size / SMALL_SHARE;
        self.chunk.grow(&self.split, if is_step { step } else { plan.size })
    }

    /// Gives the full chunk, which had this `plan`, to the spiller. Returns the plan of the next.
    fn hand_over(&mut self, plan: ChunkPlan) -> Result<ChunkPlan> {
        let mut spiller = self.take_spiller()?;
        let full = std::mem::take(&mut self.chunk);
        assert!(!full.records().is_empty(), "a chunk has room for the largest record");
        let next = spiller.next_chunk(self.taken.bytes, self.forecast);
        self.has_spilled = true;
        let lent = spiller.lend(next, &full);

        let runtime = self.split.runtime.clone();
        let spill = move || {
            runtime.in_pool(|| spiller.take(full, plan.is_held && next.is_held, next))?;
            Ok(spiller)
        };
        let spilling = self.split.runtime.thread("extsort-split").spawn(spill);
        self.state = State::Spilling(spilling.map_err(Error::no_thread)?);
        self.chunk = match lent {
            Some(chunk) => chunk,
            None => self.with_spiller(|spiller| spiller.pool.take_spare())?,
        };
        Ok(next)
    }

    /// Lets `work` at the spiller, once that has taken the last full chunk.
    fn with_spiller<T>(&mut self, work: impl FnOnce(&mut Spiller<S>) -> T) -> Result<T> {
        let mut spiller = self.take_spiller()?;
        let outcome = work(&mut spiller);
        self.state = State::Idle(spiller);
        Ok(outcome)
    }

    /// Waits for the spiller.
    fn take_spiller(&mut self) -> Result<Box<Spiller<S>>> {
        match std::mem::replace(&mut self.state, State::Failed) {
            State::Idle(spiller) => Ok(spiller),
            State::Spilling(thread) => join(thread),
            State::Failed => Err(Error::already_failed("a run could not be spilled")),
        }
    }
}

impl<S> Drop for Filler<S> {
    fn drop(&mut self) {
        if let State::Spilling(thread) = std::mem::replace(&mut self.state, State::Failed) {
            self.split.runtime.stop.abandon();
            let _ = thread.join();
        }
    }
}
