//! Turns a batch of records into stored segments, in parallel.

use rayon::prelude::*;

use super::codec::Codec;
use super::index::Entry;
use crate::pipeline::spec::Spec;

/// The entries of `records` when they are stored as they are. Runs in the pool.
pub fn describe(spec: &Spec, segment_size: usize, records: &[u8]) -> Vec<Entry> {
    let entry = |segment| Entry::new(spec.amount_in(<[u8]>::len(segment)), Codec::Raw, segment);
    records.par_chunks(segment_size).map(entry).collect()
}

/// Puts the segments of `records` one after another into `out`, and returns their entries. `out`
/// and `staging` are at least as long as the records. Runs in the pool.
///
/// A segment's place depends on the sizes of all before it. So each is first encoded into a slot of
/// `staging`, and then copied.
pub fn compress(
    spec: &Spec,
    segment_size: usize,
    records: &[u8],
    staging: &mut [u8],
    mut out: &mut [u8],
) -> Vec<Entry> {
    let codec = Codec::for_records(spec);
    let encoded: Vec<(Entry, &[u8])> = (records.par_chunks(segment_size))
        .zip(staging.par_chunks_mut(segment_size))
        .map(|(segment, slot)| {
            let (codec, stored) = match codec.encode(spec, segment, slot) {
                Some(size) => (codec, &slot[..size]),
                None => (Codec::Raw, segment),
            };
            (Entry::new(spec.amount_in(segment.len()), codec, stored), stored)
        })
        .collect();

    let mut place = |size| out.split_off_mut(..size).expect("no segment grows");
    let copies: Vec<_> = encoded.iter().map(|&(_, stored)| (stored, place(stored.len()))).collect();
    copies.into_par_iter().for_each(|(stored, place)| place.copy_from_slice(stored));
    encoded.into_iter().map(|(entry, _)| entry).collect()
}
