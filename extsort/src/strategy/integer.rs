//! Records that are their own key. Equal ones cannot be told apart, so they need no index.

use std::ops::Range;

use super::buffer::Buffer;
use super::cpu::vectorised;
use super::leaf::{self, Leaf, Upcoming};
use crate::Layout;

/// Native-endian integers of `BYTES` bytes, which order as unsigned once `mask` is flipped in them.
#[derive(Clone, Copy)]
pub(super) struct Integer<const BYTES: usize> {
    pub mask: u64,
}

impl Integer<8> {
    /// An entry of an index.
    pub const ENTRY: Self = Self { mask: 0 };
}

impl<const BYTES: usize> Integer<BYTES> {
    /// Where a `u64` has its lowest `BYTES` bytes.
    const LOW_BYTES: Range<usize> =
        if cfg!(target_endian = "little") { 0..BYTES } else { 8 - BYTES..8 };

    /// `None` unless the layout's records are such integers.
    pub fn of(layout: &dyn Layout) -> Option<Self> {
        let mask = layout.integer_mask().filter(|_| layout.record_size() == BYTES)?;
        Some(Self { mask: mask & u64::MAX >> (64 - 8 * BYTES) })
    }

    /// The unsigned number that orders as `record` does.
    #[inline(always)]
    pub fn value(self, record: &[u8; BYTES]) -> u64 {
        let mut bytes = [0; 8];
        bytes[Self::LOW_BYTES].copy_from_slice(record);
        u64::from_ne_bytes(bytes) ^ self.mask
    }

    #[inline(always)]
    pub fn load(self, records: &[[u8; BYTES]], values: &mut [u64]) {
        for (record, value) in records.iter().zip(values) {
            *value = self.value(record);
        }
    }

    #[inline(always)]
    pub fn store(self, values: &[u64], records: &mut [[u8; BYTES]]) {
        for (value, record) in values.iter().zip(records) {
            record.copy_from_slice(&(value ^ self.mask).to_ne_bytes()[Self::LOW_BYTES]);
        }
    }
}

/// Sorts up to a leaf of integers, and keeps its buffers from one to the next.
#[derive(Default)]
pub(super) struct IntegerLeaf {
    leaf: Leaf,
    /// The values to sort.
    pub unsorted: Buffer,
    sorted: Buffer,
}

impl IntegerLeaf {
    /// The bytes that it allocates for each integer.
    pub const MEMORY_PER_VALUE: usize = leaf::MEMORY_PER_VALUE + 2 * size_of::<u64>();

    pub fn sort<const BYTES: usize>(&mut self, integer: Integer<BYTES>, records: &mut [u8]) {
        let values = self.unsorted.take(records.len() / BYTES);
        vectorised!(|| integer.load(records.as_chunks().0, values));
        self.leaf.announce(Upcoming::after(records, BYTES));
        self.sort_loaded(integer, records);
    }

    /// Fills `out` with the first values of `unsorted`, in order.
    pub fn sort_loaded<const BYTES: usize>(&mut self, integer: Integer<BYTES>, out: &mut [u8]) {
        let len = out.len() / BYTES;
        let unsorted = self.unsorted.take(len);
        if let (8, 0, Ok(out)) = (BYTES, integer.mask, bytemuck::try_cast_slice_mut(out)) {
            return self.leaf.sort(unsorted, out);
        }
        let sorted = self.sorted.take(len);
        self.leaf.sort(unsorted, sorted);
        vectorised!(|| integer.store(sorted, out.as_chunks_mut().0));
    }
}
