//! Sorts and merges handles in the order of a comparator.
//!
//! A chunk is sorted in blocks that fit the cache, which are then merged at once. A key is decoded once
//! for its block, and once for each merge.
//!
//! The comparator is the user's, and need not be a total order. So its answers only choose which pair
//! comes next: every loop and every split is bounded by lengths.

use std::cmp::Ordering;
use std::ops::Range;

use super::{HANDLE_SIZE, Handle, Heaps, TASK_LEN};
use crate::Result;
use crate::cut::{InMemory, cut};
use crate::pairs::{DecodedKeys, KeyOrder, Pair};
use crate::parallel;
use crate::plan::DECODED_GROWTH;
use crate::strategy::prefetch;

/// The most bytes of keys in a block, and the most keys.
const BLOCK_SIZE: usize = 256 << 10;
const BLOCK_LEN: usize = 4096;

/// A piece of a merge has this many pairs of each block on average, or it is not worth its cut.
const PAIRS_PER_BLOCK: usize = 64;

/// Some keys, by their slots. Those that there is room for are decoded.
struct Contestants<'a> {
    order: &'a KeyOrder,
    keys: Vec<Option<&'a [u8]>>,
    slots: Option<Box<dyn DecodedKeys + 'a>>,
    is_decoded: Vec<bool>,
    /// The slots that have a key which is not decoded.
    undecoded: usize,
    room: usize,
}

impl<'a> Contestants<'a> {
    fn new(order: &'a KeyOrder, count: usize) -> Self {
        let slots = order.comparator.as_ref().and_then(|comparator| comparator.slots(count));
        Self {
            order,
            keys: vec![None; count],
            slots,
            is_decoded: vec![false; count],
            undecoded: 0,
            room: order.decoded_room,
        }
    }

    #[inline(always)]
    fn set(&mut self, slot: usize, key: &'a [u8]) {
        self.forget(slot);
        self.keys[slot] = Some(key);
        let fitting = Some(key).filter(|key| key.len() <= self.room);
        self.is_decoded[slot] = self.slots.as_mut().is_some_and(|slots| slots.load(slot, fitting));
        match self.is_decoded[slot] {
            true => self.room -= key.len(),
            false => self.undecoded += 1,
        }
    }

    fn clear(&mut self, slot: usize) {
        self.forget(slot);
        self.slots.iter_mut().for_each(|slots| _ = slots.load(slot, None));
    }

    /// Takes the key of `slot` out of the counts.
    #[inline(always)]
    fn forget(&mut self, slot: usize) {
        match (self.keys[slot].take(), self.is_decoded[slot]) {
            (Some(old), true) => self.room += old.len(),
            (Some(_), false) => self.undecoded -= 1,
            (None, _) => {}
        }
    }

    /// The slots, if they hold every key. They can then compare without a call for each pair.
    #[inline(always)]
    fn all_decoded(&self) -> Option<&dyn DecodedKeys> {
        self.slots.as_deref().filter(|_| self.undecoded == 0)
    }

    #[inline(always)]
    fn compare(&self, a: usize, b: usize) -> Ordering {
        match &self.slots {
            Some(slots) if self.is_decoded[a] && self.is_decoded[b] => match self.order.is_reversed
            {
                true => slots.compare(b, a),
                false => slots.compare(a, b),
            },
            _ => self.order.compare(self.keys[a].unwrap_or(&[]), self.keys[b].unwrap_or(&[])),
        }
    }
}

#[inline(always)]
fn key_of(heaps: Heaps<'_>, handle: Handle) -> &[u8] {
    Pair::first_in(heaps.tail(handle)).key
}

/// Sorts the `handles` of `heap`. `spare` has a word for each. Runs in the pool.
pub fn sort(
    order: &KeyOrder,
    heap: &[u8],
    handles: &mut [Handle],
    spare: &mut [u64],
) -> Result<()> {
    let heaps = Heaps::One(heap);
    let inline_size = order.comparator.as_ref().and_then(|comparator| comparator.decoded_size());
    let most = inline_size.map_or(BLOCK_SIZE, |_| BLOCK_SIZE.min(order.decoded_room));
    let overhead = inline_size.unwrap_or(0) / DECODED_GROWTH as usize;
    let (mut size, mut len) = (0, 0);
    let mut blocks: Vec<_> = handles
        .chunk_by_mut(|&last, &next| {
            (size, len) = (size + heaps.key_size(last) + overhead, len + 1);
            let fits = size + heaps.key_size(next) <= most && len < BLOCK_LEN;
            (size, len) = if fits { (size, len) } else { (0, 0) };
            fits
        })
        .collect();
    parallel::for_each(&mut blocks, |block| sort_block(order, heaps, block));
    if blocks.len() < 2 {
        return Ok(());
    }
    let blocks: Vec<&[Handle]> = blocks.into_iter().map(|block| &*block).collect();
    let windows: Vec<_> = blocks.iter().map(|block| 0..block.len() as u64).collect();
    let len = blocks.iter().map(|block| block.len()).sum();
    let pieces = parallel::threads().min(len / (PAIRS_PER_BLOCK * blocks.len()));
    merge_pieces(order, heaps, &blocks, windows, &mut spare[..len], pieces)?;
    parallel::for_each(
        handles.chunks_mut(TASK_LEN).zip(spare.chunks(TASK_LEN)),
        |(handles, places)| {
            handles.iter_mut().zip(places).for_each(|(handle, &place)| handle.place = place);
        },
    );
    Ok(())
}

fn sort_block(order: &KeyOrder, heaps: Heaps<'_>, block: &mut [Handle]) {
    let mut keys = Contestants::new(order, block.len());
    block.iter().enumerate().for_each(|(slot, &handle)| keys.set(slot, key_of(heaps, handle)));
    let sorted = match keys.all_decoded() {
        Some(slots) => slots.sorted(order.is_reversed),
        None => sorted_slots(block.len(), |a, b| keys.compare(a, b)),
    };
    let unsorted = block.to_vec();
    block.iter_mut().zip(sorted).for_each(|(handle, slot)| *handle = unsorted[usize::from(slot)]);
}

/// The numbers of `count` slots, in the order of `compare`. It is a stable merge sort, from the bottom up.
#[inline]
pub fn sorted_slots(count: usize, compare: impl Fn(usize, usize) -> Ordering) -> Vec<u16> {
    let mut sorted: Vec<u16> = (0..count as u16).collect();
    if (1..count).all(|slot| compare(slot - 1, slot).is_le()) {
        return sorted;
    }
    let mut merged = sorted.clone();
    let mut width = 1;
    while width < count {
        for (both, out) in sorted.chunks(2 * width).zip(merged.chunks_mut(2 * width)) {
            let (left, right) = both.split_at(width.min(both.len()));
            let (mut l, mut r) = (0, 0);
            while l < left.len() && r < right.len() {
                // A branch lets the processor start on the next comparison, which a select would not.
                if compare(left[l].into(), right[r].into()).is_le() {
                    out[l + r] = left[l];
                    l += 1;
                } else {
                    out[l + r] = right[r];
                    r += 1;
                }
            }
            out[l + r..].copy_from_slice(if l < left.len() { &left[l..] } else { &right[r..] });
        }
        std::mem::swap(&mut sorted, &mut merged);
        width *= 2;
    }
    sorted
}

/// Merges these `windows` of `blocks` in so many `pieces`, and puts the place of each pair into `out`.
fn merge_pieces(
    order: &KeyOrder,
    heaps: Heaps<'_>,
    blocks: &[&[Handle]],
    windows: Vec<Range<u64>>,
    out: &mut [u64],
    pieces: usize,
) -> Result<()> {
    if pieces < 2 {
        let mut out = out.iter_mut();
        let emit = |handle: Handle| *out.next().expect("each has a place") = handle.place;
        let runs = blocks
            .iter()
            .zip(windows)
            .map(|(block, at)| &block[at.start as usize..at.end as usize]);
        merge(order, heaps, runs.collect(), emit);
        return Ok(());
    }
    let mut runs: Vec<_> = blocks
        .iter()
        .map(|block| InMemory { records: bytemuck::cast_slice(block), record_size: HANDLE_SIZE })
        .collect();
    let compare = |a: &[u8], b: &[u8]| {
        order.compare(key_of(heaps, Handle::read(a)), key_of(heaps, Handle::read(b)))
    };
    let rank = (out.len() / pieces * (pieces / 2)) as u64;
    let middle =
        cut(&compare, &mut runs, windows.clone(), rank - rank / PAIRS_PER_BLOCK as u64..=rank)?;
    let places = || windows.iter().zip(&middle);
    let left: Vec<_> = places().map(|(window, &at)| window.start..at).collect();
    let right = places().map(|(window, &at)| at..window.end).collect();
    let (left_out, right_out) =
        out.split_at_mut(left.iter().map(|window| window.end - window.start).sum::<u64>() as usize);
    let halves = [(left, left_out, pieces / 2), (right, right_out, pieces - pieces / 2)];
    parallel::map(halves, |(windows, out, pieces)| {
        merge_pieces(order, heaps, blocks, windows, out, pieces)
    })
    .collect()
}

/// Whether run `a` beats the later run `b`. One that has ended loses.
#[inline(always)]
fn goes_first(keys: &Contestants<'_>, runs: &[&[Handle]], a: usize, b: usize) -> bool {
    runs[b].is_empty() || !runs[a].is_empty() && keys.compare(a, b).is_le()
}

/// The winner and the loser of the runs `a` and `b`.
#[inline(always)]
fn play(a: usize, b: usize, goes_first: impl Fn(usize, usize) -> bool) -> (usize, usize) {
    let (first, second) = (a.min(b), a.max(b));
    if goes_first(first, second) { (first, second) } else { (second, first) }
}

/// Gives `emit` the handles of `runs` in order, from a loser tree. Of two that tie, the earlier run's
/// goes first.
pub fn merge(
    order: &KeyOrder,
    heaps: Heaps<'_>,
    mut runs: Vec<&[Handle]>,
    mut emit: impl FnMut(Handle),
) {
    runs.retain(|run| !run.is_empty());
    let count = runs.len();
    if count < 2 {
        return runs.into_iter().flatten().copied().for_each(emit);
    }
    let mut keys = Contestants::new(order, count);
    runs.iter().enumerate().for_each(|(slot, run)| keys.set(slot, key_of(heaps, run[0])));
    // Node `i` has the children `2i` and `2i + 1`, and run `r` is node `count + r`.
    let mut losers = vec![0; count];
    let mut winners: Vec<usize> = (0..count).chain(0..count).collect();
    for node in (1..count).rev() {
        (winners[node], losers[node]) =
            play(winners[2 * node], winners[2 * node + 1], |a, b| goes_first(&keys, &runs, a, b));
    }
    let mut winner = winners[1];
    while let Some(&handle) = runs[winner].split_off_first() {
        emit(handle);
        if let [next, later @ ..] = runs[winner] {
            later.iter().take(1).for_each(|&handle| prefetch(heaps.tail(handle).as_ptr()));
            keys.set(winner, key_of(heaps, *next));
        } else {
            keys.clear(winner);
        }
        winner = match keys.all_decoded() {
            Some(slots) => slots.replay(&mut losers, winner, order.is_reversed),
            None => replay(&mut losers, winner, |a, b| goes_first(&keys, &runs, a, b)),
        };
    }
}

/// Plays the run that has won again, from its leaf to the root of the tree of `losers`. Returns the new
/// winner. `goes_first` tells whether a run beats one with a higher number.
#[inline(always)]
pub fn replay(
    losers: &mut [usize],
    mut winner: usize,
    goes_first: impl Fn(usize, usize) -> bool,
) -> usize {
    let mut node = (losers.len() + winner) / 2;
    while node > 0 {
        (winner, losers[node]) = play(winner, losers[node], &goes_first);
        node /= 2;
    }
    winner
}
