//! The pairs of an input: those that a decoder makes of its bytes, or those of a batch source.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decode::{PairReader, Portion};
use super::stretches::ByteSupply;
use crate::amount::Amount;
use crate::pairs::{PairBatch, PairCap};
use crate::pipeline::spec::Spec;
use crate::{BatchSource, Error, Result};

/// A batch is full at this size. It stays in the cache until it is copied.
const BATCH_SIZE: usize = 32 << 10;

pub struct BatchReader {
    name: PathBuf,
    /// `None` after its end, so that what it holds is freed.
    source: Option<Box<dyn BatchSource>>,
    cap: PairCap,
    batch: Arc<PairBatch>,
    ready: VecDeque<Portion>,
    pairs: Amount,
}

impl BatchReader {
    pub fn new(name: &Path, source: Box<dyn BatchSource>, spec: &Spec) -> Result<Self> {
        let Some(pairs) = &spec.pairs else {
            return Err(Error::invalid_input(
                name,
                "it has batches, which need `Schema::of_batches`",
            ));
        };
        let (batch, ready) = (Arc::new(PairBatch::of_size(BATCH_SIZE)), VecDeque::new());
        Ok(Self {
            name: name.into(),
            source: Some(source),
            cap: pairs.cap,
            batch,
            ready,
            pairs: Amount::default(),
        })
    }

    /// The next pairs, for the caller to take. There are none only at the end. Those that it took
    /// before must have been dropped.
    pub fn ready(&mut self) -> Result<&mut VecDeque<Portion>> {
        let Some(source) = self.source.as_mut().filter(|_| self.ready.is_empty()) else {
            return Ok(&mut self.ready);
        };
        let batch = Arc::get_mut(&mut self.batch).expect("its last pairs have been taken");
        batch.clear();
        source.next(batch)?;
        if let Some(size) = batch.cut_at_pair_beyond(self.cap.pair_size()) {
            let refusal = self.cap.refuse_pair(self.pairs.records + batch.amount().records, size);
            return Err(Error::invalid_input(&self.name, refusal));
        }
        self.pairs += batch.amount();
        match batch.amount().is_empty() {
            true => self.source = None,
            false => self.ready.push_back(Portion::all_of(&self.batch)),
        }
        Ok(&mut self.ready)
    }
}

pub enum PairInput<'a> {
    Decoded(Box<PairReader<Box<dyn ByteSupply + 'a>>>),
    Batched(BatchReader),
}

impl PairInput<'_> {
    /// As [`BatchReader::ready`].
    pub fn ready(&mut self) -> Result<&mut VecDeque<Portion>> {
        match self {
            Self::Decoded(reader) => reader.ready(),
            Self::Batched(reader) => reader.ready(),
        }
    }

    /// The bytes that the pairs so far were made of.
    pub fn position(&self) -> u64 {
        match self {
            Self::Decoded(reader) => reader.position(),
            Self::Batched(reader) => reader.pairs.bytes,
        }
    }
}
