//! The leaf sort: `u64`s that fit in the cache.
//!
//! One counting pass over about as many cells as there are values leaves each value within a few
//! places of where it belongs. Sorting networks, which have no branch and work on whole vectors, do
//! the rest. A cell that is too crowded for them is a leaf of its own, so uneven values cost only
//! another pass.

#[cfg(target_arch = "aarch64")]
mod neon;
mod network;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use super::buffer::Buffer;
use super::cpu::{Supported, prefetch, vectorised};

/// The most values in a leaf. With their copy and their counters they fit in any L2 cache.
pub(crate) const LEAF_LEN: usize = 16 << 10;

/// The bytes that the leaf sort allocates for each value: a counter, and a share of the list of
/// crowded cells.
pub(super) const MEMORY_PER_VALUE: usize = size_of::<u16>() + 2;

/// A cell with more values is sorted on its own. Up to here it takes the networks four rounds.
const CROWDED: usize = 3 * network::HALF + 1;

/// Up to this many values, setting up the networks costs more than they save.
const FEW: usize = 12;

/// The counters that are summed with one multiplication.
const COUNTERS_PER_WORD: usize = 4;

/// Sorts leaves, and keeps its buffers from one to the next.
#[derive(Default)]
pub(crate) struct Leaf {
    counters: Buffer,
    /// Ranges of the output that are yet to be sorted.
    crowded: Vec<Range<u16>>,
    upcoming: Upcoming,
}

/// Memory that is needed after a leaf. It is prefetched bit by bit while the leaf is sorted, when
/// the memory would otherwise be idle.
#[derive(Clone, Copy, Default)]
pub(super) struct Upcoming {
    address: usize,
    /// The bytes to advance for each value of the leaf.
    step: usize,
}

impl Upcoming {
    /// As many bytes again as `items` has, right after them. They need not exist.
    pub fn after(items: &[u8], item_size: usize) -> Self {
        Self { address: items.as_ptr_range().end.addr(), step: item_size }
    }
}

impl Leaf {
    /// Has the next sort prefetch `upcoming`.
    pub(super) fn announce(&mut self, upcoming: Upcoming) {
        self.upcoming = upcoming;
    }

    /// Fills `to` with the values of `from` in order. `from` is left with arbitrary values.
    pub fn sort(&mut self, from: &mut [u64], to: &mut [u64]) {
        self.sort_with(Supported::best(), from, to);
    }

    fn sort_with(&mut self, vectors: Supported, from: &mut [u64], to: &mut [u64]) {
        assert!(from.len() <= LEAF_LEN, "the counters of a leaf have 16 bits");
        if from.len() <= FEW {
            to.copy_from_slice(from);
            return to.sort_unstable();
        }
        if is_sorted(from) {
            return to.copy_from_slice(from);
        }
        self.sort_all_but_crowded(vectors, from, to, 0);
        while let Some(cell) = self.crowded.pop() {
            let range = usize::from(cell.start)..usize::from(cell.end);
            let from = &mut from[range.clone()];
            let to = &mut to[range];
            if !is_sorted(to) {
                from.copy_from_slice(to);
                self.sort_all_but_crowded(vectors, from, to, cell.start);
            }
        }
    }

    /// Sorts values that are not all equal, and start at `offset` in their leaf. Crowded cells are
    /// only put in their place, and noted.
    fn sort_all_but_crowded(
        &mut self,
        vectors: Supported,
        from: &[u64],
        to: &mut [u64],
        offset: u16,
    ) {
        let fullest = vectorised!(|| self.place(from, to, offset));
        network::sort_cells(vectors, to, fullest);
    }

    /// Copies `from` to `to` cell by cell, and keeps the order within each. Returns the most values
    /// in a cell that is not crowded.
    #[inline(always)]
    fn place(&mut self, from: &[u64], to: &mut [u64], offset: u16) -> usize {
        let (min, max) =
            from.iter().fold((u64::MAX, 0), |(min, max), &value| (value.min(min), value.max(max)));
        let span = max - min;
        // The smallest shift that gives no more cells than values.
        let mut shift = span.ilog2().saturating_sub(from.len().ilog2());
        shift += u32::from(span >> shift >= from.len() as u64);
        let cell = |value: u64| ((value - min) >> shift) as usize;
        let counters: &mut [u16] =
            self.counters.take((cell(max) + 1).next_multiple_of(COUNTERS_PER_WORD));

        counters.fill(0);
        for &value in from {
            counters[cell(value)] += 1;
        }
        let mut fullest = counters.iter().fold(0, |fullest, &count| count.max(fullest));
        if usize::from(fullest) > CROWDED {
            fullest = note_crowded(counters, offset, &mut self.crowded);
        }
        counts_to_starts(counters);
        let Upcoming { mut address, step } = std::mem::take(&mut self.upcoming);
        if step == 0 {
            // A prefetch of an address that is not mapped is slow.
            address = from.as_ptr().addr();
        }
        for &value in from {
            prefetch(std::ptr::without_provenance(address));
            address = address.wrapping_add(step);
            let next = &mut counters[cell(value)];
            let place = *next;
            *next = place + 1;
            to[usize::from(place)] = value;
        }
        fullest.into()
    }
}

/// Adds the ranges of the crowded cells to `crowded`. Returns the largest of the other counts.
#[inline(always)]
fn note_crowded(counts: &[u16], mut start: u16, crowded: &mut Vec<Range<u16>>) -> u16 {
    /// The counts that are passed over at once, as a vector.
    const STRIDE: usize = 32;
    let is_crowded = |count: u16| usize::from(count) > CROWDED;
    for counts in counts.chunks(STRIDE) {
        let total: u16 = counts.iter().sum();
        if !counts.iter().fold(false, |found, &count| found | is_crowded(count)) {
            start += total;
            continue;
        }
        for &count in counts {
            if is_crowded(count) {
                crowded.push(start..start + count);
            }
            start += count;
        }
    }
    counts.iter().fold(0, |fullest, &count| fullest.max(if is_crowded(count) { 0 } else { count }))
}

/// Replaces each count by the sum of those before it. The total is below 2^16.
#[inline(always)]
fn counts_to_starts(counters: &mut [u16]) {
    /// Multiplying by it adds each counter of a word to all the later ones.
    const ONES: u64 = 0x0001_0001_0001_0001;
    let mut before = 0;
    for four in counters.as_chunks_mut::<COUNTERS_PER_WORD>().0 {
        let counts = four.iter().rfold(0, |word, &count| word << 16 | u64::from(count));
        let sums = counts.wrapping_mul(ONES);
        let starts = (sums << 16) + before * ONES;
        *four = std::array::from_fn(|i| (starts >> (16 * i)) as u16);
        before += sums >> 48;
    }
}

/// As `slice::is_sorted`, with vectors.
pub(super) fn is_sorted(values: &[u64]) -> bool {
    /// The pairs that are compared before it looks whether to stop.
    const STRIDE: usize = 32;
    let later = values.get(1..).unwrap_or_default();
    vectorised!(|| {
        for (earlier, later) in values.chunks(STRIDE).zip(later.chunks(STRIDE)) {
            if earlier.iter().zip(later).fold(false, |falls, (a, b)| falls | (a > b)) {
                return false;
            }
        }
        true
    })
}
