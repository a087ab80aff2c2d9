//! Moves blocks to their targets, in place and on many threads.
//!
//! A thread picks up a block, swaps it with the one at its target, and goes on with that one until
//! it meets an empty slot. It holds several blocks and serves them in turn, so that it need not wait
//! for memory. Each slot has an atomic state, which also says who may touch its bytes.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::task_len;
use crate::parallel;
use crate::strategy::cpu::{prefetch, prefetch_span, vectorised};

/// The state of a slot with no block. A smaller state is the target of the block that it holds.
pub(super) const EMPTY: u64 = u64::MAX - 2;
/// A thread is taking the block out.
const BUSY: u64 = u64::MAX - 1;
/// The slot has its final block, or a thread is putting it there.
const FINAL: u64 = u64::MAX;

/// The fewest bytes of slots that are worth a task.
const TASK_SIZE: usize = 1 << 20;

/// The bytes of blocks that a thread holds, and so has on their way from memory.
const HANDS_SIZE: usize = 8192;

fn hand_count(block_size: usize) -> usize {
    HANDS_SIZE.div_ceil(block_size)
}

/// Moves the `i`th block of `bytes` to slot `targets[i]`, unless that is [`EMPTY`]. No two blocks
/// may have one target. Slots that are no target, and `targets`, are left with arbitrary values.
pub(super) fn permute(bytes: &mut [u8], block_size: usize, targets: &mut [u64]) {
    let count = targets.len();
    let slots = Slots::new(bytes, block_size, targets);
    let per_task = task_len(count, TASK_SIZE.div_ceil(block_size));
    parallel::for_each_number(count.div_ceil(per_task), &|task| {
        vectorised!(|| slots.move_from(task * per_task..count.min((task + 1) * per_task)));
    });
}

/// Blocks that threads share. Only the thread that changed a slot's state to [`BUSY`] or to
/// [`FINAL`] touches its bytes: in the first case until it stores [`EMPTY`], in the second for good.
struct Slots<'a> {
    start: *mut u8,
    block_size: usize,
    states: &'a [AtomicU64],
    borrowed: PhantomData<&'a mut [u8]>,
}

// SAFETY: the bytes are borrowed exclusively, and the states give each block to one thread at a time.
unsafe impl Sync for Slots<'_> {}

impl<'a> Slots<'a> {
    fn new(bytes: &'a mut [u8], block_size: usize, targets: &'a mut [u64]) -> Self {
        assert!(targets.len() <= bytes.len() / block_size, "every slot lies within the bytes");
        let states: *mut AtomicU64 = targets.as_mut_ptr().cast();
        assert!(states.is_aligned(), "the targets are aligned for atomic access");
        // SAFETY: an `AtomicU64` has the size and the values of a `u64`, the alignment was just
        // checked, and the exclusive borrow keeps all other access away for `'a`.
        let states = unsafe { std::slice::from_raw_parts(states, targets.len()) };
        Self { start: bytes.as_mut_ptr(), block_size, states, borrowed: PhantomData }
    }

    /// Moves the blocks in `range` that are still there, and all that they displace.
    #[inline(always)]
    fn move_from(&self, mut range: Range<usize>) {
        let count = hand_count(self.block_size);
        let mut hands = vec![0; count * self.block_size];
        // The target of the block in each hand.
        let mut targets = vec![EMPTY; count];
        loop {
            for (hand, target) in hands.chunks_exact_mut(self.block_size).zip(&mut targets) {
                if *target != EMPTY {
                    *target = self.exchange(*target as usize, hand);
                }
                if *target == EMPTY {
                    *target = range.find_map(|slot| self.pick_up(slot, hand)).unwrap_or(EMPTY);
                }
                if *target != EMPTY {
                    self.prefetch(*target as usize);
                }
            }
            if targets.iter().all(|&target| target == EMPTY) {
                return;
            }
        }
    }

    /// Takes the block at `slot` into `hand`, if it has yet to move. Returns its target.
    fn pick_up(&self, slot: usize, hand: &mut [u8]) -> Option<u64> {
        let state = &self.states[slot];
        let target = state.load(Relaxed);
        if target >= EMPTY || target == slot as u64 {
            return None;
        }
        state.compare_exchange(target, BUSY, Acquire, Relaxed).ok()?;
        // SAFETY: this thread made the slot `BUSY`, and is done with the block before it is `EMPTY`.
        hand.copy_from_slice(unsafe { &*self.block(slot) });
        state.store(EMPTY, Release);
        Some(target)
    }

    /// Puts `hand` into `slot`, and takes what was there. Returns the target of that, or [`EMPTY`].
    #[inline(always)]
    fn exchange(&self, slot: usize, hand: &mut [u8]) -> u64 {
        let target = self.claim(slot);
        // SAFETY: this thread made the slot `FINAL`, so no other touches the block again.
        hand.swap_with_slice(unsafe { &mut *self.block(slot) });
        target
    }

    /// Makes `slot` [`FINAL`]. Returns the target of the block in it, or [`EMPTY`].
    fn claim(&self, slot: usize) -> u64 {
        let state = &self.states[slot];
        loop {
            match state.load(Relaxed) {
                FINAL => panic!("two blocks have one target"),
                // The other thread has only one block to copy.
                BUSY => std::thread::yield_now(),
                old if state.compare_exchange(old, FINAL, Acquire, Relaxed).is_ok() => return old,
                _ => {}
            }
        }
    }

    /// Within the bytes if `slot` has a state.
    fn block(&self, slot: usize) -> *mut [u8] {
        let start = self.start.wrapping_add(slot * self.block_size);
        std::ptr::slice_from_raw_parts_mut(start, self.block_size)
    }

    /// Asks for the state and the block of `slot`.
    #[inline(always)]
    fn prefetch(&self, slot: usize) {
        prefetch(self.states.as_ptr().wrapping_add(slot).cast());
        prefetch_span(self.block(slot).cast(), self.block_size.min(HANDS_SIZE));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::mix;

    #[test]
    fn blocks_reach_their_targets_on_many_threads() {
        const BLOCK: usize = 1000;
        const SLOTS: usize = 5000;
        let mut targets: Vec<u64> = (0..SLOTS as u64).collect();
        targets[100..].sort_by_key(|&slot| mix(slot));
        targets.iter_mut().step_by(700).for_each(|target| *target = EMPTY);
        let block = |target: u64| target.to_ne_bytes().repeat(BLOCK / 8);
        let mut bytes: Vec<u8> = targets.iter().flat_map(|&target| block(target)).collect();

        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.install(|| permute(&mut bytes, BLOCK, &mut targets.clone()));
        for target in targets.into_iter().filter(|&target| target != EMPTY) {
            assert!(bytes[target as usize * BLOCK..][..BLOCK] == block(target), "slot {target}");
        }
    }
}
