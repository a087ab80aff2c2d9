//! One parallel, stable pass of a most-significant-digit radix sort.
//!
//! Each stripe of the items is scattered into its own part of the spare memory, so threads share no
//! counter. Each bucket then collects its piece of every stripe, and is sorted while it is still in
//! the cache.

use rayon::prelude::*;

use crate::strategy::cpu::{prefetch, vectorised};
use crate::strategy::moves::{CACHE_LINE, Width};
use crate::strategy::prefix::{BATCH, TASK};
use crate::{Error, Result};

/// With more buckets, the lines being written no longer fit in the cache.
const MAX_BUCKETS: usize = 2048;
/// Several, so that a thread that is held up does not hold up the pass.
const STRIPES_PER_THREAD: usize = 4;

/// The memory of one thread's stripes.
pub(super) const DISTRIBUTE_MEMORY: usize =
    (STRIPES_PER_THREAD + 1) * MAX_BUCKETS * size_of::<usize>();

/// Items, and as much spare memory.
pub(super) struct Bucket<'a> {
    pub items: &'a mut [u8],
    pub spare: &'a mut [u8],
}

/// Orders `whole` by the top bits of what `prefixes` gives for its items, and has `sort_leaf` finish
/// each bucket of up to `leaf_len` items. Returns the larger buckets.
pub(super) fn distribute<'a, State: Default>(
    whole: Bucket<'a>,
    width: impl Width,
    leaf_len: usize,
    prefixes: impl Fn(&[u8], &mut [u64]) + Sync,
    sort_leaf: impl Fn(&mut State, &mut [u8]) + Sync,
) -> Result<Vec<Bucket<'a>>> {
    let Bucket { mut items, mut spare } = whole;
    let (size, len) = (width.bytes(), items.len() / width.bytes());
    // Leaves of an eighth of their limit on average leave room for uneven keys.
    let buckets = (8 * len / leaf_len).next_power_of_two().clamp(16, MAX_BUCKETS);
    let stripe_size =
        len.div_ceil(STRIPES_PER_THREAD * rayon::current_num_threads()).max(TASK) * size;
    let stripes = items.par_chunks(stripe_size).zip(spare.par_chunks_mut(stripe_size));
    let bounds: Vec<Vec<usize>> = stripes
        .map(|(from, to)| {
            vectorised(
                #[inline(always)]
                || scatter(from, to, width, buckets, &prefixes),
            )
        })
        .collect::<Result<_>>()?;

    let bucket_size =
        |i: usize| bounds.iter().map(|stripe| stripe[i + 1] - stripe[i]).sum::<usize>();
    let mut places: Vec<&mut [u8]> = (0..buckets)
        .map(|i| items.split_off_mut(..bucket_size(i)).expect("the buckets add up to the items"))
        .collect();
    if places.iter().any(|place| place.len() == len * size) {
        // The smallest and the largest prefix differ in their top bit.
        return Err(Error::InconsistentKey);
    }
    places.par_iter_mut().enumerate().for_each_init(State::default, |state, (i, place)| {
        let mut filled = 0;
        for (stripe, bounds) in spare.chunks(stripe_size).zip(&bounds) {
            let piece = &stripe[bounds[i]..bounds[i + 1]];
            place[filled..filled + piece.len()].copy_from_slice(piece);
            filled += piece.len();
        }
        if (2 * size..=leaf_len * size).contains(&filled) {
            sort_leaf(state, place);
        }
    });
    let large = places.into_iter().filter(|items| items.len() > leaf_len * size);
    let with_spare =
        |items: &'a mut [u8]| Some(Bucket { spare: spare.split_off_mut(..items.len())?, items });
    Ok(large.filter_map(with_spare).collect())
}

/// Copies `from` to `to` bucket by bucket. Returns each bucket's offset, and the end of the last.
#[inline(always)]
fn scatter(
    from: &[u8],
    to: &mut [u8],
    width: impl Width,
    buckets: usize,
    prefixes: &impl Fn(&[u8], &mut [u64]),
) -> Result<Vec<usize>> {
    let size = width.bytes();
    let shift = 64 - buckets.ilog2();
    let bucket = |prefix: u64| (prefix >> shift) as usize % MAX_BUCKETS;
    let mut batch = [0; BATCH];
    let mut next = [0; MAX_BUCKETS];
    for items in from.chunks(BATCH * size) {
        let batch = &mut batch[..items.len() / size];
        prefixes(items, batch);
        batch.iter().for_each(|&prefix| next[bucket(prefix)] += size);
    }
    let mut bounds = vec![0; buckets + 1];
    for i in 0..buckets {
        bounds[i + 1] = bounds[i] + std::mem::replace(&mut next[i], bounds[i]);
    }
    for items in from.chunks(BATCH * size) {
        prefixes(items, &mut batch[..items.len() / size]);
        for (item, &prefix) in items.chunks_exact(size).zip(&batch) {
            let at = next[bucket(prefix)];
            next[bucket(prefix)] = at + size;
            prefetch(to, at + CACHE_LINE);
            if let Some(place) = to.get_mut(at..at + size) {
                place.copy_from_slice(item);
            }
        }
    }
    // Had a key changed between the two looks at it, one record would have overwritten another.
    if next[..buckets] == bounds[1..] { Ok(bounds) } else { Err(Error::InconsistentKey) }
}

/// Takes `step`s in parallel, each of which may give more, until none is left. A loop, because a
/// long key may need any number of levels.
pub(super) fn by_levels<T: Send>(
    first: T,
    step: impl Fn(T) -> Result<Vec<T>> + Sync,
) -> Result<()> {
    let mut level = vec![first];
    while !level.is_empty() {
        let next: Vec<Vec<T>> = level.into_par_iter().map(&step).collect::<Result<_>>()?;
        level = next.into_iter().flatten().collect();
    }
    Ok(())
}
