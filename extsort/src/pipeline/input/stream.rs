//! Reads a stream of sorted records into buffers of the caller's, whatever their kind.

use super::cut::ByteSupply;
use super::decode::{Decoding, PairReader};
use super::reader::InputReader;
use crate::amount::Amount;
use crate::pipeline::spec::Spec;
use crate::{Result, Source};

pub enum StreamReader<'a> {
    Fixed(Box<InputReader<'a>>),
    Pairs(Box<PairReader<Box<dyn ByteSupply + 'a>>>),
}

impl<'a> StreamReader<'a> {
    pub fn open(source: Source<'a>, decoding: Decoding<'_>) -> Result<Self> {
        let input = InputReader::open(source, decoding.spec, &decoding.runtime.io)?;
        match decoding.spec.pairs {
            Some(_) => Ok(Self::Pairs(Box::new(input.into_pairs(decoding)?))),
            None => Ok(Self::Fixed(Box::new(input))),
        }
    }

    pub fn has_more(&mut self) -> Result<bool> {
        match self {
            Self::Fixed(input) => input.has_more(),
            Self::Pairs(pairs) => pairs.has_more(),
        }
    }

    /// Fills `out` with as many records as fit.
    pub fn read(&mut self, spec: &Spec, out: &mut [u8]) -> Result<Amount> {
        match self {
            Self::Fixed(input) => {
                let room = spec.amount_in(out.len()).size();
                Ok(spec.amount_in(input.read_stream(&mut out[..room])?))
            }
            Self::Pairs(pairs) => pairs.read(out),
        }
    }
}
