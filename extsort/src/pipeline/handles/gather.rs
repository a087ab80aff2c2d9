//! The gather of pairs: copies them out of their heaps, in the order of their handles.

use rayon::prelude::*;

use super::{Handle, Heaps};
use crate::pairs::{Form, MEDIUM, copy_over, with_block};
use crate::pipeline::spec::Amount;
use crate::strategy::prefetch;

/// The handles in one task.
const TASK_LEN: usize = 2048;

/// The pairs that are looked at to learn their usual size.
const SAMPLES: usize = 16;

/// How many handles ahead a pair is announced: about one memory latency's worth.
const PREFETCH_AHEAD: usize = 24;

impl Heaps<'_> {
    /// Fills `out` with the pairs of `handles`, which have exactly its size. Runs in the pool.
    pub fn gather(self, handles: &[Handle], mut out: &mut [u8]) {
        let size = |task: &[Handle]| task.iter().map(|&handle| self.pair_size(handle)).sum();
        let sizes: Vec<usize> = handles.par_chunks(TASK_LEN).map(size).collect();
        let place = |size| out.split_off_mut(..size).expect("the output is as long as the pairs");
        let places: Vec<_> = sizes.into_iter().map(place).collect();
        handles.par_chunks(TASK_LEN).zip(places).for_each(|(task, out)| {
            self.copy(task, Form::Whole, out);
        });
    }

    /// The bytes that `form` leaves out of the pairs of `handles`.
    pub fn skipped(self, handles: &[Handle], form: Form) -> usize {
        match form {
            Form::Value => handles.iter().map(|&handle| form.skipped(self.key_size(handle))).sum(),
            _ => handles.len() * form.skipped(0),
        }
    }

    /// Puts the pairs of the first `handles` into `out`, as many as fit. The rest of `out` may be
    /// overwritten too.
    pub fn copy(self, handles: &[Handle], form: Form, out: &mut [u8]) -> Amount {
        let sample = handles.iter().take(SAMPLES).map(|&handle| self.pair_size(handle));
        let average = sample.sum::<usize>() / handles.len().clamp(1, SAMPLES);
        with_block!(average, |BLOCK| self.copy_in_blocks::<BLOCK>(handles, form, out))
    }

    #[inline(always)]
    fn copy_in_blocks<const BLOCK: usize>(
        self,
        handles: &[Handle],
        form: Form,
        out: &mut [u8],
    ) -> Amount {
        let mut filled = Amount::default();
        for (i, &handle) in handles.iter().enumerate() {
            // The windows of a merge are read in order, which the processor sees by itself.
            if let (Self::One(heap), Some(&ahead)) = (self, handles.get(i + PREFETCH_AHEAD)) {
                let start = heap.as_ptr().wrapping_add(ahead.offset());
                let last = self.pair_size(ahead).max(BLOCK.min(MEDIUM)) - 1;
                for line in 0..=BLOCK.div_ceil(MEDIUM) {
                    prefetch(start.wrapping_add(last.min(line * MEDIUM)));
                }
            }
            let skipped = form.skipped(self.key_size(handle));
            let size = self.pair_size(handle) - skipped;
            let place = &mut out[filled.size()..];
            if size > place.len() {
                break;
            }
            copy_over::<BLOCK>(place, &self.tail(handle)[skipped..], size);
            filled += Amount { records: 1, bytes: size as u64 };
        }
        filled
    }
}
