//! Turns the records of one input into pairs, on as many threads as are free.
//!
//! It goes in rounds. A round cuts a few stretches of records, has each decoded into a batch of its
//! own, and hands the batches on in order. A batch that is full before its stretch ends holds up the
//! later ones, until the next round has decoded the rest.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::stretches::{ByteSupply, Next, RecordCutter, Stretch};
use crate::amount::Amount;
use crate::pairs::{PairBatch, PairCap, first_pairs};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Spec;
use crate::plan::DecodePlan;
use crate::{Decoder, Error, Result};

/// Until some are decoded, pairs are taken to be so many times as large as their records.
const FIRST_GROWTH: f64 = 2.0;
/// A stretch is cut to fill at most this share of a batch, so that it seldom overflows.
const EXPECTED_FILL: f64 = 0.9;
/// A shorter stretch is not worth handing to another thread.
const SHORT_STRETCH: usize = 8 << 10;

/// What it takes to decode an input.
#[derive(Clone, Copy)]
pub struct Decoding<'a> {
    pub spec: &'a Spec,
    pub plan: DecodePlan,
    pub runtime: &'a Runtime,
}

/// Consecutive pairs of a batch.
pub struct Portion {
    batch: Arc<PairBatch>,
    start: usize,
    pub amount: Amount,
}

impl Portion {
    pub fn all_of(batch: &Arc<PairBatch>) -> Self {
        Self { batch: batch.clone(), start: 0, amount: batch.amount() }
    }

    /// Fills `out` with as many pairs as fit. `ready` gives the next portions of a `reader`.
    pub fn read<R>(
        reader: &mut R,
        ready: impl Fn(&mut R) -> Result<&mut VecDeque<Self>>,
        out: &mut [u8],
    ) -> Result<Amount> {
        let mut filled = Amount::default();
        loop {
            let room = &mut out[filled.size()..];
            let fit = |pairs: Amount| pairs.size() <= room.len();
            let Some(portion) = Self::take_first(ready(reader)?, fit) else { return Ok(filled) };
            room[..portion.amount.size()].copy_from_slice(portion.bytes());
            filled += portion.amount;
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.batch.bytes()[self.start..][..self.amount.size()]
    }

    /// At least the size of its largest pair.
    pub fn largest_pair(&self) -> usize {
        self.batch.largest_pair()
    }

    /// Takes the first pairs off the first of `portions`, as far as they `fit` together.
    pub fn take_first(portions: &mut VecDeque<Self>, fit: impl Fn(Amount) -> bool) -> Option<Self> {
        let first = portions.front_mut()?;
        if fit(first.amount) {
            return portions.pop_front();
        }
        let amount = first_pairs(first.bytes(), fit);
        let taken = Self { batch: first.batch.clone(), start: first.start, amount };
        first.start += amount.size();
        first.amount -= amount;
        (!amount.is_empty()).then_some(taken)
    }
}

/// A stretch of records, and the batch for their pairs.
struct Task {
    undecoded: Stretch,
    batch: Arc<PairBatch>,
    /// The size of the records whose pairs are in the batch, until those are handed on.
    decoded: Option<usize>,
    /// Why the record after them has no pair.
    refusal: Option<Refusal>,
}

enum Refusal {
    Invalid(String),
    PairOfSize(usize),
}

impl Task {
    /// Fills the batch, unless its pairs are still waiting.
    fn decode(&mut self, decoder: &dyn Decoder, cap: PairCap) {
        if self.decoded.is_some() {
            return;
        }
        let batch = Arc::get_mut(&mut self.batch).expect("its last pairs have been taken");
        batch.clear();
        let size = self.undecoded.bytes().len();
        while !self.undecoded.is_empty() && !batch.is_full() && self.refusal.is_none() {
            match decoder.decode(self.undecoded.bytes(), batch) {
                Ok(0) => self.refusal = Some(Refusal::Invalid("its decoder took nothing".into())),
                Ok(taken) => self.undecoded.drop_front(taken),
                Err(cause) => self.refusal = Some(Refusal::Invalid(cause)),
            }
        }
        if let Some(size) = batch.cut_at_pair_beyond(cap.pair_size()) {
            self.refusal = Some(Refusal::PairOfSize(size));
        }
        self.decoded = Some(size - self.undecoded.bytes().len());
    }
}

pub struct PairReader<B> {
    name: PathBuf,
    cutter: RecordCutter<B>,
    decoder: Arc<dyn Decoder>,
    cap: PairCap,
    plan: DecodePlan,
    runtime: Runtime,
    /// In the order of the input.
    tasks: Vec<Task>,
    idle_batches: Vec<Arc<PairBatch>>,
    /// The pairs that have been handed on, and not taken.
    ready: VecDeque<Portion>,
    /// It is returned once the pairs before it have been taken.
    failure: Option<Error>,
    /// The pairs that have been handed on, and the records that they were made from.
    pairs: Amount,
    records: Amount,
    /// The records that the format has taken off the input's start.
    skipped: u64,
    /// The bytes of pairs for each byte of records, in the last round.
    growth: f64,
}

impl<B: ByteSupply> PairReader<B> {
    /// Reads the input `name` from `supply`, which starts after `skipped` records.
    pub fn new(
        name: &Path,
        skipped: u64,
        supply: B,
        Decoding { spec, plan, runtime }: Decoding<'_>,
    ) -> Self {
        let pairs = spec.pairs.as_ref().expect("only pairs are decoded");
        let decoder = pairs.decoder.clone().expect("only records with a decoder are read");
        let batch = |_| Arc::new(PairBatch::of_size(plan.batch_size));
        Self {
            name: name.into(),
            cutter: RecordCutter::new(supply, decoder.clone(), pairs.cap.record_size()),
            decoder,
            cap: pairs.cap,
            plan,
            runtime: runtime.clone(),
            tasks: Vec::new(),
            idle_batches: (0..plan.batches).map(batch).collect(),
            ready: VecDeque::new(),
            failure: None,
            pairs: Amount::default(),
            records: Amount::default(),
            skipped,
            growth: FIRST_GROWTH,
        }
    }

    pub fn supply_mut(&mut self) -> &mut B {
        self.cutter.supply_mut()
    }

    /// The pairs that have been [`ready`](Self::ready) so far.
    pub fn pairs(&self) -> Amount {
        self.pairs
    }

    /// The size of their records.
    pub fn position(&self) -> u64 {
        self.records.bytes
    }

    /// The next pairs, for the caller to take. There are none only at the end. Those that it took
    /// before must have been dropped.
    pub fn ready(&mut self) -> Result<&mut VecDeque<Portion>> {
        while self.ready.is_empty() && self.round()? {}
        Ok(&mut self.ready)
    }

    pub fn has_more(&mut self) -> Result<bool> {
        Ok(!self.ready()?.is_empty())
    }

    /// Fills `out` with as many pairs as fit.
    pub fn read(&mut self, out: &mut [u8]) -> Result<Amount> {
        Portion::read(self, Self::ready, out)
    }

    /// Decodes some records, and returns whether there were any.
    fn round(&mut self) -> Result<bool> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.cut()?;
        if self.tasks.is_empty() {
            return Ok(false);
        }
        let (decoder, cap) = (self.decoder.clone(), self.cap);
        let tasks = std::mem::take(&mut self.tasks);
        self.tasks = self.runtime.share(tasks, move |task| task.decode(&*decoder, cap))?;
        self.hand_on();
        Ok(true)
    }

    /// Gives each batch that is free a stretch, as far as the block in hand has any.
    fn cut(&mut self) -> Result<()> {
        let is_done = |task: &mut Task| task.decoded.is_none() && task.undecoded.is_empty();
        for Task { mut batch, .. } in self.tasks.extract_if(.., is_done) {
            Arc::get_mut(&mut batch).expect("its last pairs have been taken").clear();
            self.idle_batches.push(batch);
        }
        while !self.idle_batches.is_empty() {
            let undecoded = match self.cutter.next_in_block(self.stretch_size()) {
                Some(records) => records,
                None if !self.tasks.is_empty() => break,
                None => match self.cutter.next_across_blocks()? {
                    Next::Records(records) => records,
                    Next::End => break,
                    Next::TooLong(size) => return Err(self.too_long(size)),
                    Next::CutOff(size) => {
                        return Err(self.invalid(&format!("the input ends {size} bytes into it")));
                    }
                },
            };
            let batch = self.idle_batches.pop().expect("there is one");
            self.tasks.push(Task { undecoded, batch, decoded: None, refusal: None });
        }
        Ok(())
    }

    /// The size that divides the rest of the block evenly, so that no round leaves a thread idle.
    fn stretch_size(&self) -> usize {
        let most = ((self.plan.batch_size as f64 * EXPECTED_FILL / self.growth) as usize).max(1);
        let (rest, idle) = (self.cutter.left_in_block(), self.idle_batches.len());
        let later = rest.div_ceil(most).saturating_sub(idle).next_multiple_of(self.plan.batches);
        rest.div_ceil(idle + later).max(SHORT_STRETCH).min(most)
    }

    /// Makes the batches ready that no undecoded record comes before.
    fn hand_on(&mut self) {
        let (pairs_before, records_before) = (self.pairs, self.records);
        let mut refusal = None;
        for task in &mut self.tasks {
            let amount = task.batch.amount();
            if !amount.is_empty() {
                self.ready.push_back(Portion::all_of(&task.batch));
            }
            self.pairs += amount;
            let bytes = task.decoded.take().expect("the round has decoded it") as u64;
            self.records += Amount { records: task.batch.records(), bytes };
            refusal = task.refusal.take();
            if refusal.is_some() || !task.undecoded.is_empty() {
                break;
            }
        }
        let growth =
            (self.pairs - pairs_before).bytes as f64 / (self.records - records_before).bytes as f64;
        self.growth = growth.max(1.0);
        self.failure = refusal.map(|refusal| match refusal {
            Refusal::Invalid(cause) => self.invalid(&cause),
            Refusal::PairOfSize(size) => {
                Error::invalid_input(&self.name, self.cap.refuse_pair(self.records.records, size))
            }
        });
    }

    /// The error for the next record.
    fn invalid(&self, cause: &str) -> Error {
        let record = self.decoder.name_record(self.skipped + self.records.records);
        Error::invalid_input(&self.name, format!("{record}: {cause}"))
    }

    fn too_long(&self, size: Option<usize>) -> Error {
        if let Some(size) = size {
            let refusal = self.cap.refuse_record(self.records.records, size);
            return Error::invalid_input(&self.name, refusal);
        }
        let cause = self.decoder.explain_long_record(self.cutter.long_record());
        self.invalid(&format!(
            "it does not end within {} bytes, the most that a record may have in this memory \
             budget{}",
            self.cap.record_size(),
            cause.map_or(String::new(), |cause| format!("; {cause}"))
        ))
    }
}
