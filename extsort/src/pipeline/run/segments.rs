//! Turns a batch of records into stored segments, in parallel.

use rayon::prelude::*;

use super::codec::{Codec, Encoder};
use super::index::Entry;
use crate::pipeline::spec::{Spec, cut_mut};

/// The entries of `records` when they are stored as they are. Runs in the pool.
pub fn describe(spec: &Spec, segment_size: usize, records: &[u8]) -> Vec<Entry> {
    let amounts = spec.pieces(records, segment_size);
    let segments = cut(records, amounts.iter().map(|amount| amount.size()));
    let entry = |(segment, amount)| Entry::new(amount, Codec::Raw, segment);
    segments.into_par_iter().zip(amounts).map(entry).collect()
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
    out: &mut [u8],
) -> Vec<Entry> {
    let amounts = spec.pieces(records, segment_size);
    let sizes = || amounts.iter().map(|amount| amount.size());
    let tasks = cut(records, sizes()).into_par_iter().zip(cut_mut(staging, sizes())).zip(&amounts);
    let (entries, stored): (Vec<_>, Vec<&[u8]>) = tasks
        .chunks(Encoder::segments_per_task(spec))
        .flat_map_iter(|task| {
            let mut encoder = Encoder::new(spec);
            task.into_iter().map(move |((segment, slot), &amount)| {
                let (codec, stored) = match encoder.encode(segment, slot) {
                    Some((codec, size)) => (codec, &slot[..size]),
                    None => (Codec::Raw, segment),
                };
                (Entry::new(amount, codec, stored), stored)
            })
        })
        .unzip();

    let places = cut_mut(out, stored.iter().map(|stored| stored.len()));
    places.into_par_iter().zip(stored).for_each(|(place, stored)| place.copy_from_slice(stored));
    entries
}

fn cut(mut bytes: &[u8], sizes: impl Iterator<Item = usize>) -> Vec<&[u8]> {
    sizes.map(|size| bytes.split_off(..size).expect("the pieces fit")).collect()
}
