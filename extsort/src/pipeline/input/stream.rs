//! Reads a stream of sorted records into buffers of the caller's, whatever their kind.

use super::batches::{BatchReader, PairInput};
use super::decode::{Decoding, Portion};
use super::reader::InputReader;
use crate::amount::Amount;
use crate::pairs::Pair;
use crate::pipeline::spec::Spec;
use crate::thread_bound::ThreadBound;
use crate::{Result, Source};

/// Only the thread that opened a reader of the caller's may read it.
pub enum StreamReader<'a> {
    Fixed(ThreadBound<InputReader<'a>>),
    Pairs(ThreadBound<PairInput<'a>>),
    Batches(BatchReader),
}

impl<'a> StreamReader<'a> {
    pub fn open(source: Source<'a>, decoding: Decoding<'_>) -> Result<Self> {
        let input = InputReader::open(source, decoding.spec, &decoding.runtime.io)?;
        match decoding.spec.pairs {
            Some(_) => Ok(Self::Pairs(ThreadBound::new(input.into_pairs(decoding)?))),
            None => Ok(Self::Fixed(ThreadBound::new(input))),
        }
    }

    /// The size of the next record, if there is one.
    pub fn next_size(&mut self, spec: &Spec) -> Result<Option<usize>> {
        let ready = match self {
            Self::Fixed(input) => {
                return Ok(input.get_mut()?.has_more()?.then_some(spec.record_size));
            }
            Self::Pairs(pairs) => pairs.get_mut()?.ready()?,
            Self::Batches(batches) => batches.ready()?,
        };
        Ok(ready.front().map(|portion| Pair::size_of_first(portion.bytes())))
    }

    /// Fills `out` with as many records as fit.
    pub fn read(&mut self, spec: &Spec, out: &mut [u8]) -> Result<Amount> {
        match self {
            Self::Fixed(input) => {
                let room = spec.amount_in(out.len()).size();
                Ok(spec.amount_in(input.get_mut()?.read_stream(&mut out[..room])?))
            }
            Self::Pairs(pairs) => Portion::read(pairs.get_mut()?, PairInput::ready, out),
            Self::Batches(batches) => Portion::read(batches, BatchReader::ready, out),
        }
    }
}
