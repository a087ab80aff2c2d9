//! Records that are in order already, or in the opposite order, need no sort.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{TASK, task_len};
use crate::Layout;
use crate::parallel;
use crate::strategy::moves::{Width, take, with_width};
use crate::strategy::prefix::sample_positions;

/// So many neighbours are compared first. Records in any other order all but never pass.
const SAMPLES: usize = 64;

/// Puts `records` in order if they only ascend or only descend, and returns whether they did. There
/// are two at least. Runs in the pool.
pub(super) fn order_if_monotone(layout: &dyn Layout, records: &mut [u8]) -> bool {
    let size = layout.record_size();
    let neighbours = records.len() / size - 1;
    let has_ties = AtomicBool::new(false);
    let never = |wrong: Ordering| {
        let is_right = |first: usize| {
            let order = compare_with_next(layout, records, first);
            if order.is_eq() && !has_ties.load(Relaxed) {
                has_ties.store(true, Relaxed);
            }
            order != wrong
        };
        let per_task = task_len(neighbours, TASK / 4);
        sample_positions(neighbours, SAMPLES).all(is_right)
            && parallel::all(neighbours.div_ceil(per_task), &|task| {
                (task * per_task..neighbours.min((task + 1) * per_task)).all(is_right)
            })
    };
    if never(Ordering::Greater) {
        return true;
    } else if !never(Ordering::Less) {
        return false;
    }
    if has_ties.into_inner() {
        reverse_each_tie(layout, records);
    }
    reverse(records, size);
    true
}

fn compare_with_next(layout: &dyn Layout, records: &[u8], first: usize) -> Ordering {
    let size = layout.record_size();
    let (this, next) = records[first * size..][..2 * size].split_at(size);
    layout.compare(this, next)
}

/// Turns each group of equal keys round, so that it has its order again once the whole is.
fn reverse_each_tie(layout: &dyn Layout, mut records: &mut [u8]) {
    let size = layout.record_size();
    // The size of the records up to the end of the tie that has record `at`.
    let through_tie = |records: &[u8], at: usize| {
        let last = records.len() / size - 1;
        let end = (at..last).find(|&first| compare_with_next(layout, records, first).is_ne());
        (end.unwrap_or(last) + 1) * size
    };
    let mut tasks = Vec::new();
    while !records.is_empty() {
        let task_size = through_tie(records, TASK / 4);
        tasks.push(take(&mut records, task_size));
    }
    parallel::for_each(tasks, |mut records| {
        while !records.is_empty() {
            let tie_size = through_tie(records, 0);
            let (front, back) = halves(take(&mut records, tie_size), size);
            swap_mirrored(front, back, size);
        }
    });
}

/// Reverses records of `size` bytes. Runs in the pool.
pub(super) fn reverse(records: &mut [u8], size: usize) {
    let (front, back) = halves(records, size);
    let tasks = front.chunks_mut(TASK * size).zip(back.rchunks_mut(TASK * size));
    parallel::for_each(tasks, |(front, back)| swap_mirrored(front, back, size));
}

/// The records before the middle, and as many after it.
fn halves(records: &mut [u8], size: usize) -> (&mut [u8], &mut [u8]) {
    let half = records.len() / size / 2 * size;
    let (front, back) = records.split_at_mut(records.len() - half);
    (&mut front[..half], back)
}

fn swap_mirrored(front: &mut [u8], back: &mut [u8], size: usize) {
    with_width!(size, |width| {
        let backwards = back.rchunks_exact_mut(width.bytes());
        let mirrored = front.chunks_exact_mut(width.bytes()).zip(backwards);
        mirrored.for_each(|(early, late)| early.swap_with_slice(late));
    });
}
