//! The codecs of scratch. A new one is a module here, and a variant of [`Codec`].

mod column;
pub mod planes;
pub mod prefixes;

use crate::Decoder;
use crate::pairs::{PairBatch, first_pairs};
use crate::pipeline::spec::Spec;

/// A codec must save this share of a segment, or decoding costs more than the bytes would.
const WORTHWHILE_SHARE: usize = 8;

/// A longer segment of pairs is one large record. It is stored as it is, since a codec would need
/// as much memory again on every thread.
const LARGEST_CODED_PAIRS: usize = crate::plan::LARGE_SEGMENT as usize;

/// The pairs of each run that show whether a format can read its output back.
const SAMPLE_SIZE: usize = 16 << 10;

pub use planes::Malformed;

/// How much time the codecs spend on a byte that they save.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Effort {
    /// Less than a fast disk would take for it.
    Fastest,
    /// Several times that, with LZ4. It is for a disk that is slow or nearly full.
    #[default]
    Smallest,
}

/// How a segment is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    /// The records as they are.
    Raw,
    /// Fixed-width records, by columns.
    Planes,
    /// Pairs, without what neighbouring keys share.
    Prefixes,
    /// Pairs, as an output has their records. The format's decoder makes the pairs again.
    Output,
}

impl Codec {
    /// In the order of their numbers in an index.
    pub(super) const ALL: [Self; 4] = [Self::Raw, Self::Planes, Self::Prefixes, Self::Output];

    /// Fills `records` from `stored`, whose checksum has been verified.
    pub(super) fn decode(
        self,
        spec: &Spec,
        stored: &[u8],
        records: &mut [u8],
    ) -> Result<(), Malformed> {
        match self {
            Self::Raw if stored.len() == records.len() => {
                records.copy_from_slice(stored);
                Ok(())
            }
            Self::Raw => Err(Malformed),
            Self::Planes => planes::decode(stored, spec.record_size, records),
            Self::Prefixes => prefixes::decode(stored, records),
            Self::Output => decode_output(spec.decoder().ok_or(Malformed)?, stored, records),
        }
    }
}

/// Whether the first of `pairs` come back from what an output has of them. They do not if the format
/// makes its values of only a part of each record, or turns them into something else. Where
/// the first pair is too large for a sample, nothing shows that they do.
pub(in crate::pipeline) fn can_read_back(spec: &Spec, pairs: &[u8]) -> bool {
    let Some(decoder) = spec.decoder() else { return true };
    let amount = first_pairs(pairs, |first| first.size() <= SAMPLE_SIZE);
    let sample = &pairs[..amount.size()];
    if sample.is_empty() {
        return false;
    }
    let stored = spec.copy_as_in_file(sample, spec.measure(sample, amount));
    let mut decoded = vec![0; sample.len()];
    decoder.whole_records(&stored, true) == stored.len()
        && decode_output(decoder, &stored, &mut decoded).is_ok()
        && decoded == sample
}

fn decode_output(
    decoder: &dyn Decoder,
    mut stored: &[u8],
    pairs: &mut [u8],
) -> Result<(), Malformed> {
    let mut batch = PairBatch::of_size(pairs.len());
    while !stored.is_empty() && !batch.is_full() {
        let taken = decoder.decode(stored, &mut batch).map_err(|_| Malformed)?;
        stored = stored.get(taken..).filter(|_| taken > 0).ok_or(Malformed)?;
    }
    if !stored.is_empty() || batch.bytes().len() != pairs.len() {
        return Err(Malformed);
    }
    pairs.copy_from_slice(batch.bytes());
    Ok(())
}

/// Encodes one segment after another, on one thread.
pub(super) struct Compressor {
    /// `None` for pairs.
    record_size: Option<usize>,
    pairs: prefixes::PairCompressor,
}

impl Compressor {
    pub fn new(spec: &Spec) -> Self {
        let record_size = spec.pairs.is_none().then_some(spec.record_size);
        Self { record_size, pairs: prefixes::PairCompressor::default() }
    }

    /// The consecutive segments that one encoder should get, since it learns from the first.
    pub fn segments_per_task(spec: &Spec) -> usize {
        if spec.pairs.is_some() { column::SEGMENTS_PER_TRIAL } else { 1 }
    }

    /// Puts `records` into the start of `out`, which is as long. Returns the codec and the stored
    /// size, unless none would save enough.
    pub fn encode(
        &mut self,
        records: &[u8],
        effort: Effort,
        out: &mut [u8],
    ) -> Option<(Codec, usize)> {
        self.pairs.effort = effort;
        let out = &mut out[..records.len() - records.len().div_ceil(WORTHWHILE_SHARE)];
        match self.record_size {
            Some(size) => Some((Codec::Planes, planes::encode(records, size, out)?)),
            None if records.len() > LARGEST_CODED_PAIRS => None,
            None => Some((Codec::Prefixes, self.pairs.encode(records, out)?)),
        }
    }
}
