//! The codecs of scratch. A new one is a module here, and a variant of [`Codec`].

pub mod planes;
pub mod prefixes;

use crate::pipeline::spec::Spec;

/// A codec must save this share of a segment, or decoding costs more than the bytes would.
const WORTHWHILE_SHARE: usize = 8;
/// LZ4 is several times as slow as the others, so it must save this share of what they leave.
const LZ4_SHARE: usize = 3;
/// It is tried on this many bytes from the middle of a segment first.
const LZ4_SAMPLE: usize = 4 << 10;
/// A longer segment of pairs is one large record. It is stored as it is, since a codec would need
/// as much memory again on every thread.
const LARGEST_CODED_PAIRS: usize = 256 << 10;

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
    /// The same, and then LZ4.
    PrefixesLz4,
}

impl Codec {
    /// In the order of their numbers in an index.
    pub(super) const ALL: [Self; 4] = [Self::Raw, Self::Planes, Self::Prefixes, Self::PrefixesLz4];

    /// Puts `records` into the start of `out`, which is as long. Returns the codec and the stored
    /// size, unless none would save enough.
    pub(super) fn encode(spec: &Spec, records: &[u8], out: &mut [u8]) -> Option<(Self, usize)> {
        let out = &mut out[..records.len() - records.len().div_ceil(WORTHWHILE_SHARE)];
        if spec.pairs.is_none() {
            return Some((Self::Planes, planes::encode(records, spec.record_size, out)?));
        } else if records.len() > LARGEST_CODED_PAIRS {
            return None;
        }
        let shortened = prefixes::encode(records);
        let middle = shortened.len().saturating_sub(LZ4_SAMPLE) / 2;
        let sample = &shortened[middle..shortened.len().min(middle + LZ4_SAMPLE)];
        let (codec, stored) = match lz4(sample).and_then(|_| lz4(&shortened)) {
            Some(stored) => (Self::PrefixesLz4, stored),
            None => (Self::Prefixes, shortened),
        };
        out.get_mut(..stored.len())?.copy_from_slice(&stored);
        Some((codec, stored.len()))
    }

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
            Self::PrefixesLz4 => {
                let shortened = lz4_flex::decompress_size_prepended(stored);
                prefixes::decode(&shortened.map_err(|_| Malformed)?, records)
            }
        }
    }
}

/// `bytes` in LZ4, if that saves enough.
fn lz4(bytes: &[u8]) -> Option<Vec<u8>> {
    let stored = lz4_flex::compress_prepend_size(bytes);
    (stored.len() <= bytes.len() - bytes.len() / LZ4_SHARE).then_some(stored)
}
