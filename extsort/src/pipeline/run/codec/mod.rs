//! The codecs of scratch. A new one is a module here, and an arm in each `match` of this file.

pub mod planes;

use crate::pipeline::spec::Spec;

/// A codec must save this share of a segment, or decoding costs more than the bytes would.
const WORTHWHILE_SHARE: usize = 8;

/// Stored bytes that are not those of any records.
pub(super) struct Malformed;

/// How a segment is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    /// The records as they are.
    Raw,
    Planes,
}

impl Codec {
    /// In the order of their numbers in an index.
    pub const ALL: [Self; 2] = [Self::Raw, Self::Planes];

    /// The codec that suits these records.
    pub(super) fn for_records(_: &Spec) -> Self {
        Self::Planes
    }

    /// Puts `records` into the start of `out`, which is as long. Returns their stored size, unless
    /// that would save too little.
    pub(super) fn encode(self, spec: &Spec, records: &[u8], out: &mut [u8]) -> Option<usize> {
        let out = &mut out[..records.len() - records.len().div_ceil(WORTHWHILE_SHARE)];
        match self {
            Self::Raw => None,
            Self::Planes => planes::encode(records, spec.record_size, out),
        }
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
        }
    }
}
