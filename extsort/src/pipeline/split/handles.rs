//! The handles of a chunk of pairs.

use crate::Result;
use crate::io::Block;
use crate::pairs::pairs;
use crate::pipeline::handles::{HANDLE_SIZE, Handle, HandleLayout, Heaps};
use crate::pipeline::spec::{PairSpec, shared_size};

/// What the keys of a chunk have in common, as far as it has been filled.
#[derive(Clone, Copy, Default)]
pub struct Keys {
    /// The first bytes that are the same in all. Real keys often share many, as URLs and paths do.
    shared: usize,
    longest: usize,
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
        }
    }

    /// A comparator must see whole keys.
    fn skipped(self, spec: &PairSpec) -> usize {
        if spec.schema.comparator.is_some() { 0 } else { self.shared }
    }

    pub fn layout<'a>(self, spec: &'a PairSpec, heap: &'a [u8]) -> HandleLayout<'a> {
        HandleLayout::new(spec, Heaps::One(heap), self.skipped(spec), self.longest)
    }

    /// A handle for each of the `len` pairs of `heap`, in order.
    pub fn handles(self, spec: &PairSpec, heap: &[u8], len: usize) -> Result<Block> {
        let mut block = Block::new(len * HANDLE_SIZE)?;
        let skipped = self.skipped(spec);
        let mut offset = 0;
        for (handle, pair) in bytemuck::cast_slice_mut(&mut block).iter_mut().zip(pairs(heap)) {
            *handle = Handle::in_only_heap(pair, offset, skipped);
            offset += pair.size();
        }
        Ok(block)
    }
}
