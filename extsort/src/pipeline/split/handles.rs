//! The handles of a chunk of pairs.

use crate::pairs::pairs;
use crate::pipeline::handles::{Handle, HandleLayout, Heaps};
use crate::pipeline::spec::{PairSpec, shared_size};

/// What the keys of a chunk have in common, as far as it has been filled.
#[derive(Clone, Copy, Default)]
pub struct Keys {
    /// The first bytes that are the same in all. Real keys often share many, as URLs and paths do.
    shared: usize,
    longest: usize,
    /// The size of the largest pair.
    pub largest_pair: usize,
}

impl Keys {
    /// Takes in the pairs of `heap` from `start` on, while they are in the cache.
    pub fn add(&mut self, heap: &[u8], start: usize) {
        let Some(first) = pairs(heap).next() else { return };
        if start == 0 {
            self.shared = first.key.len();
        }
        for pair in pairs(&heap[start..]) {
            self.shared = shared_size(&first.key[..self.shared], pair.key);
            self.longest = self.longest.max(pair.key.len());
            self.largest_pair = self.largest_pair.max(pair.size());
        }
    }

    /// A comparator must see whole keys.
    fn skipped(self, spec: &PairSpec) -> usize {
        if spec.schema.comparator.is_some() { 0 } else { self.shared }
    }

    pub fn layout<'a>(self, spec: &'a PairSpec, heap: &'a [u8]) -> HandleLayout<'a> {
        HandleLayout::new(spec, Heaps::One(heap), self.skipped(spec), self.longest)
    }

    /// Fills `handles` with one for each pair of `heap`, in order.
    pub fn make_handles(self, spec: &PairSpec, heap: &[u8], handles: &mut [u8]) {
        let skipped = self.skipped(spec);
        let mut offset = 0;
        for (handle, pair) in bytemuck::cast_slice_mut(handles).iter_mut().zip(pairs(heap)) {
            *handle = Handle::in_only_heap(pair, offset, skipped);
            offset += pair.size();
        }
    }
}
