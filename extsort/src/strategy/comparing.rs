//! Sorting and merging by comparisons alone, for orders that have no key words.
//!
//! The comparator may be the user's, and need not be a total order. So its answers only choose
//! which record comes next: every loop and every split is bounded by lengths.

use super::moves::{Width, with_width};
use super::{MergeStrategy, Order, RunStrategy};
use crate::parallel;
use crate::{Layout, Result};

/// Fewer records than this are not worth a task of their own.
const PARALLEL_LEN: usize = 4096;

/// From this many records on, a merge first spends a comparison on whether they are in order.
const WORTH_CHECKING: usize = 32;

/// A stable merge sort and a loser tree that call only [`Layout::compare`].
///
/// It needs as much scratch as the chunk has bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Comparing;

impl RunStrategy for Comparing {
    fn scratch_words(&self, record_size: usize, records: usize) -> usize {
        records.saturating_mul(record_size).div_ceil(8)
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        let spare = &mut bytemuck::cast_slice_mut(scratch)[..records.len()];
        with_width!(layout.record_size(), |width| {
            MergeSort { layout, width }.sort(records, spare, Target::Records);
        });
        Ok(Order::InPlace)
    }
}

/// Where a level of the merge sort leaves its result. Levels take turns, so nothing is copied back.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Records,
    Spare,
}

struct MergeSort<'a, W> {
    layout: &'a dyn Layout,
    width: W,
}

impl<W: Width> MergeSort<'_, W> {
    fn sort(&self, records: &mut [u8], spare: &mut [u8], target: Target) {
        let size = self.width.bytes();
        if records.len() <= size {
            if target == Target::Spare {
                spare.copy_from_slice(records);
            }
            return;
        }
        let len = records.len() / size;
        let middle = len / 2 * size;
        let (left, right) = records.split_at_mut(middle);
        let (left_spare, right_spare) = spare.split_at_mut(middle);
        let source = if target == Target::Records { Target::Spare } else { Target::Records };
        if len < PARALLEL_LEN {
            self.sort(left, left_spare, source);
            self.sort(right, right_spare, source);
        } else {
            let mut sort_left = || self.sort(left, left_spare, source);
            let mut sort_right = || self.sort(right, right_spare, source);
            parallel::join(&mut sort_left, &mut sort_right);
        }
        match target {
            Target::Records => self.merge(left_spare, right_spare, records),
            Target::Spare => self.merge(left, right, spare),
        }
    }

    /// Among equal records, those of `left` come first.
    fn merge(&self, left: &[u8], right: &[u8], out: &mut [u8]) {
        let size = self.width.bytes();
        let len = out.len() / size;
        let is_in_order =
            || self.layout.compare(&left[left.len() - size..], &right[..size]).is_le();
        if left.is_empty() || right.is_empty() || len >= WORTH_CHECKING && is_in_order() {
            return concatenate(left, right, out);
        }
        if len < PARALLEL_LEN {
            return self.merge_serially(left, right, out);
        }
        let from_left = self.taken_from_left(left, right, len / 2);
        let (left_low, left_high) = left.split_at(from_left * size);
        let (right_low, right_high) = right.split_at((len / 2 - from_left) * size);
        let (out_low, out_high) = out.split_at_mut(len / 2 * size);
        let mut merge_low = || self.merge(left_low, right_low, out_low);
        let mut merge_high = || self.merge(left_high, right_high, out_high);
        parallel::join(&mut merge_low, &mut merge_high);
    }

    /// How many of the first `count` merged records are of `left`, by binary search.
    fn taken_from_left(&self, left: &[u8], right: &[u8], count: usize) -> usize {
        let size = self.width.bytes();
        let mut low = count.saturating_sub(right.len() / size);
        let mut high = count.min(left.len() / size);
        while low < high {
            let middle = low.midpoint(high);
            let of_left = &left[middle * size..][..size];
            let of_right = &right[(count - middle - 1) * size..][..size];
            if self.layout.compare(of_left, of_right).is_le() {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    fn merge_serially<'r>(&self, mut left: &'r [u8], mut right: &'r [u8], out: &mut [u8]) {
        let size = self.width.bytes();
        let mut filled = 0;
        while !left.is_empty() && !right.is_empty() {
            let is_left = self.layout.compare(&left[..size], &right[..size]).is_le();
            let winner = if is_left { &mut left } else { &mut right };
            out[filled..][..size].copy_from_slice(&winner[..size]);
            *winner = &winner[size..];
            filled += size;
        }
        concatenate(left, right, &mut out[filled..]);
    }
}

fn concatenate(left: &[u8], right: &[u8], out: &mut [u8]) {
    out[..left.len()].copy_from_slice(left);
    out[left.len()..].copy_from_slice(right);
}

impl MergeStrategy for Comparing {
    fn thread_memory(&self, runs: usize) -> usize {
        runs * (size_of::<&[u8]>() + 3 * size_of::<usize>())
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        let size = layout.record_size();
        let mut runs = runs.to_vec();
        let count = runs.len();
        // The winner and the loser of two runs. One that has ended loses, and so does the later
        // of two that tie.
        let play = |runs: &[&[u8]], a: usize, b: usize| {
            let first = a.min(b);
            let second = a.max(b);
            let first_wins = match (runs[first].get(..size), runs[second].get(..size)) {
                (Some(first), Some(second)) => layout.compare(first, second).is_le(),
                (first, _) => first.is_some(),
            };
            if first_wins { (first, second) } else { (second, first) }
        };

        // Node `i` has the children `2i` and `2i + 1`, and run `r` is node `count + r`.
        let mut losers = vec![0; count];
        let mut winners: Vec<usize> = (0..count).chain(0..count).collect();
        for node in (1..count).rev() {
            (winners[node], losers[node]) = play(&runs, winners[2 * node], winners[2 * node + 1]);
        }
        let mut winner = winners.get(1).copied().unwrap_or_default();
        for place in out.chunks_exact_mut(size) {
            place.copy_from_slice(&runs[winner][..size]);
            runs[winner] = &runs[winner][size..];
            let mut node = (count + winner) / 2;
            while node > 0 {
                (winner, losers[node]) = play(&runs, winner, losers[node]);
                node /= 2;
            }
        }
        Ok(())
    }
}
