//! Memory that a thread reuses from one leaf to the next.

use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;

use super::cpu::CACHE_LINE;

/// A buffer that grows to the most that was asked of it.
#[derive(Default)]
pub(crate) struct Buffer(Vec<u64>);

impl Buffer {
    /// The first `len` items. They keep their values until the buffer has to grow.
    #[inline]
    pub fn take<T: Pod>(&mut self, len: usize) -> &mut [T] {
        // It starts at a cache line, so that no vector straddles two.
        let words = (len * size_of::<T>() + CACHE_LINE).div_ceil(8);
        if self.0.len() < words {
            self.grow(words);
        }
        let skipped = self.0.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.0);
        bytemuck::cast_slice_mut(&mut bytes[skipped..][..len * size_of::<T>()])
    }

    #[cold]
    fn grow(&mut self, words: usize) {
        // The old memory goes first, so that the two are never held together.
        self.0 = Vec::new();
        self.0 = vec![0; words];
    }
}

/// Lends buffers to tasks. There are only ever as many as tasks that run at one time, and the one
/// that was used last, and so is in a cache, is lent first.
#[derive(Default)]
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    /// `task` must not wait for rayon, which would start another task on this thread.
    pub fn lend<R>(&self, task: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut lent = idle().pop().unwrap_or_default();
        let result = task(&mut lent);
        idle().push(lent);
        result
    }
}
