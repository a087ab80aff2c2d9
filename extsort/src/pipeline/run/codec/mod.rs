//! The codecs of scratch. A new one is a module here, and a variant of [`Codec`].

mod column;
pub mod planes;
pub mod prefixes;

use crate::pipeline::spec::Spec;

/// A codec must save this share of a segment, or decoding costs more than the bytes would.
const WORTHWHILE_SHARE: usize = 8;

/// A longer segment of pairs is one large record. It is stored as it is, since a codec would need
/// as much memory again on every thread.
const LARGEST_CODED_PAIRS: usize = 128 << 10;

/// Stored bytes that are not those of any records.
#[derive(Debug)]
pub struct Malformed;

/// How a segment is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    /// The records as they are.
    Raw,
    /// Fixed-width records, by columns.
    Planes,
    /// Pairs, without what neighbouring keys share.
    Prefixes,
}

impl Codec {
    /// In the order of their numbers in an index.
    pub(super) const ALL: [Self; 3] = [Self::Raw, Self::Planes, Self::Prefixes];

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
            Self::Planes => {
                planes::decode(stored, spec.record_size, records).map_err(|_| Malformed)
            }
            Self::Prefixes => prefixes::decode(stored, records),
        }
    }
}

/// Encodes one segment after another, on one thread.
pub(super) struct Encoder<'a> {
    spec: &'a Spec,
    pairs: prefixes::Encoder,
}

impl<'a> Encoder<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self { spec, pairs: prefixes::Encoder::default() }
    }

    /// The consecutive segments that one encoder should get, since it learns from the first.
    pub fn segments_per_task(spec: &Spec) -> usize {
        if spec.pairs.is_some() { column::SEGMENTS_PER_TRIAL } else { 1 }
    }

    /// Puts `records` into the start of `out`, which is as long. Returns the codec and the stored
    /// size, unless none would save enough.
    pub fn encode(&mut self, records: &[u8], out: &mut [u8]) -> Option<(Codec, usize)> {
        let out = &mut out[..records.len() - records.len().div_ceil(WORTHWHILE_SHARE)];
        match self.spec.pairs {
            None => Some((Codec::Planes, planes::encode(records, self.spec.record_size, out)?)),
            Some(_) if records.len() > LARGEST_CODED_PAIRS => None,
            Some(_) => Some((Codec::Prefixes, self.pairs.encode(records, out)?)),
        }
    }
}
