//! The gather of pairs: copies them out of their heaps, in the order of their handles.

use std::ops::Range;

use super::{Handle, Heaps, TASK_LEN};
use crate::amount::Amount;
use crate::pairs::{Form, HEADER_SIZE, MEDIUM, Measure, copy_over, with_block};
use crate::parallel;
use crate::strategy::prefetch;

/// The pairs that are looked at to learn their usual size.
const SAMPLES: usize = 16;

/// How many handles ahead a pair is announced: about one memory latency's worth.
const PREFETCH_AHEAD: usize = 24;

impl Heaps<'_> {
    /// Puts the pairs of the first `handles` into `out`, as many as fit. Returns their amount, and what
    /// `form` has left out of them. Runs in the pool.
    pub fn gather(self, handles: &[Handle], form: Form, mut out: &mut [u8]) -> Measure {
        let mut all = Measure::default();
        let mut tasks = Vec::new();
        for task in handles.chunks(TASK_LEN) {
            let fitting = self.measure(task, form, out.len() as u64);
            let place = out.split_off_mut(..fitting.in_output().size()).expect("they fit");
            tasks.push((&task[..fitting.amount.records as usize], place));
            all = all.and(fitting);
            if (fitting.amount.records as usize) < task.len() {
                break;
            }
        }
        parallel::for_each(tasks, |(task, out)| _ = self.copy(task, form, out));
        all
    }

    /// The pairs of the first `handles`, as far as they take at most `size` bytes in `form`.
    pub fn measure(self, handles: &[Handle], form: Form, size: u64) -> Measure {
        let mut first = Measure::default();
        for &handle in handles {
            let amount = Amount::one(self.pair_size(handle));
            let skipped = amount.bytes - self.kept(handle, form).len() as u64;
            let more = first.and(Measure { amount, skipped });
            if more.in_output().bytes > size {
                break;
            }
            first = more;
        }
        first
    }

    /// The bytes that `form` leaves out of the pairs of `handles`.
    pub fn skipped(self, handles: &[Handle], form: Form) -> usize {
        let skipped = |&handle| match form {
            // The handle alone tells this.
            Form::Value => HEADER_SIZE + self.key_size(handle),
            _ => {
                let (kept, size) = form.kept_of_first(self.tail(handle));
                size - kept.len()
            }
        };
        match form.skipped_of_each() {
            Some(each) => handles.len() * each,
            None => handles.iter().map(skipped).sum(),
        }
    }

    #[inline(always)]
    fn kept(self, handle: Handle, form: Form) -> Range<usize> {
        form.kept(self.tail(handle), self.key_size(handle), self.pair_size(handle))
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
            let kept = self.kept(handle, form);
            let size = kept.len();
            let place = &mut out[filled.size()..];
            if size > place.len() {
                break;
            }
            copy_over::<BLOCK>(place, &self.tail(handle)[kept.start..], size);
            filled += Amount { records: 1, bytes: size as u64 };
        }
        filled
    }
}
