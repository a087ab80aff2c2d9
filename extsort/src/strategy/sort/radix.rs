//! Sorts a leaf: `u64`s that fit in the cache.
//!
//! One counting pass over about as many cells as there are values leaves each value within a place
//! or two of where it belongs, and an insertion sweep does the rest.

use std::ops::Range;

use crate::strategy::cpu::{min_max, vectorised};
use crate::strategy::prefix::Bounds;

/// The most values in a leaf. With their copy and their counters they fit in any L2 cache.
pub(super) const LEAF: usize = 16 << 10;

/// A cell with more values is sorted on its own before the sweep.
const CROWDED: usize = 16;

/// The memory of [`Radix`].
pub(super) const RADIX_MEMORY: usize = LEAF * (size_of::<u64>() + size_of::<u16>());

/// Buffers that one thread reuses from leaf to leaf.
#[derive(Default)]
pub(super) struct Radix {
    copy: Vec<u64>,
    counts: Vec<u16>,
}

impl Radix {
    /// Room for `len` values, free to use between sorts.
    pub fn spare(&mut self, len: usize) -> &mut [u64] {
        at_least(&mut self.copy, len)
    }

    pub fn sort(&mut self, values: &mut [u64]) {
        assert!(values.len() <= LEAF, "the counters of a leaf have 16 bits");
        sort(values, at_least(&mut self.copy, values.len()), &mut self.counts);
    }
}

/// The first `len` items of `buffer`, which grows to exactly that if it must.
pub(super) fn at_least<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.reserve_exact(len - buffer.len());
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

fn sort(values: &mut [u64], copy: &mut [u64], counts: &mut Vec<u16>) {
    if values.len() <= CROWDED {
        return values.sort_unstable();
    }
    if values.is_sorted() {
        return;
    }
    let starts = at_least(counts, values.len().next_power_of_two());
    for cell in vectorised(
        #[inline(always)]
        || count_and_place(values, copy, starts),
    ) {
        sort(&mut copy[cell.clone()], &mut values[cell], counts);
    }
    sweep(copy, values);
}

/// Copies `values` to `to` cell by cell, and returns the cells that are crowded.
#[inline(always)]
fn count_and_place(values: &[u64], to: &mut [u64], starts: &mut [u16]) -> Vec<Range<usize>> {
    let Bounds { min, max } = Bounds::of(values);
    let last = starts.len() - 1;
    let shift = (last as u64).leading_zeros().saturating_sub((max - min).leading_zeros());
    let cell = |value: u64| ((value - min) >> shift) as usize & last;
    let starts = &mut starts[..=last];

    starts.fill(0);
    values.iter().for_each(|&value| starts[cell(value)] += 1);
    let fullest = starts.iter().fold(0, |fullest, &count| count.max(fullest));
    starts.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));
    for &value in values {
        let place = starts[cell(value)];
        starts[cell(value)] = place + 1;
        to[usize::from(place)] = value;
    }
    if usize::from(fullest) <= CROWDED {
        return Vec::new();
    }
    let mut start = 0;
    let cells = starts.iter().map(|&end| std::mem::replace(&mut start, end.into())..end.into());
    cells.filter(|cell| cell.len() > CROWDED).collect()
}

/// Insertion sort from `from` into `to`. The two largest values so far stay in registers, so only
/// a value that moves three places or more costs a branch.
fn sweep(from: &[u64], to: &mut [u64]) {
    let (mut second, mut top) = min_max(from[0], from[1]);
    let mut third = 0;
    for (i, &value) in from[2..].iter().enumerate() {
        let (rest, low);
        (rest, top) = min_max(top, value);
        (low, second) = min_max(second, rest);
        let mut place = i;
        if low < third {
            while place > 0 && to[place - 1] > low {
                to[place] = to[place - 1];
                place -= 1;
            }
        } else {
            third = low;
        }
        to[place] = low;
    }
    to[from.len() - 2..].copy_from_slice(&[second, top]);
}
