//! Owned, page-aligned memory that splits into pieces and joins again without a copy.
//!
//! A chunk is filled by many reads at once, and each request must own its buffer. Blocks are
//! anonymous mappings rather than heap allocations: a refusal is an error and not an abort,
//! untouched pages cost nothing, and dropping one returns its memory to the system at once.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use memmap2::{MmapMut, MmapRaw};

use crate::{Error, Result};

/// A range of a mapping. No two blocks overlap: `new` makes the only block of a mapping,
/// `split_off` divides a range, and `join` consumes one of two neighbours.
#[derive(Debug, Default)]
pub struct Block {
    /// `None` in the empty default block, which is aligned for words all the same.
    map: Option<Arc<MmapRaw>>,
    start: usize,
    len: usize,
}

impl Block {
    /// Maps `len` zeroed bytes.
    pub fn new(len: usize) -> Result<Self> {
        let map = MmapMut::map_anon(len)
            .map_err(|cause| Error::OutOfMemory { what: format!("{len} bytes"), cause })?;
        // Huge pages make the first touch several times faster, and spare the gather its TLB
        // misses. A kernel without them refuses, which is harmless.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        // A fork would make the pages copy-on-write, and a direct read that is in flight could
        // then fill the child's copy instead of ours: see open(2).
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::DontFork);
        Ok(Self { map: Some(Arc::new(map.into())), start: 0, len })
    }

    /// `count` blocks of `len` bytes. One mapping gets huge pages where several small ones would not.
    pub(crate) fn several(count: usize, len: usize) -> Result<Vec<Self>> {
        let mut all = Self::new(count * len)?;
        Ok((0..count).map(|_| all.split_to(len)).collect())
    }

    /// Keeps the bytes before `at` and returns the rest.
    pub fn split_off(&mut self, at: usize) -> Self {
        assert!(at <= self.len, "a block is split within its length");
        let rest = Self { map: self.map.clone(), start: self.start + at, len: self.len - at };
        self.len = at;
        rest
    }

    /// Returns the bytes before `at` and keeps the rest.
    pub fn split_to(&mut self, at: usize) -> Self {
        let rest = self.split_off(at);
        std::mem::replace(self, rest)
    }

    /// Appends the block that follows this one in its mapping. An empty block joins any.
    pub fn join(&mut self, next: Self) {
        if self.len == 0 {
            *self = next;
        } else if next.len > 0 {
            let same_map = self.map.as_ref().map(Arc::as_ptr) == next.map.as_ref().map(Arc::as_ptr);
            assert!(same_map && self.start + self.len == next.start, "only neighbours join");
            self.len += next.len;
        }
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let Some(map) = &self.map else { return bytemuck::cast_slice::<u64, u8>(&[]) };
        // SAFETY: the range lies in the mapping, which the kernel zeroed and the `Arc` keeps alive.
        // No other block covers it, so only a `&mut self` could write to it.
        unsafe { std::slice::from_raw_parts(map.as_ptr().add(self.start), self.len) }
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        let Some(map) = &self.map else { return bytemuck::cast_slice_mut::<u64, u8>(&mut []) };
        // SAFETY: as in `deref`, and `&mut self` makes this the only reference to the range.
        unsafe { std::slice::from_raw_parts_mut(map.as_mut_ptr().add(self.start), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_written_apart_and_join_again() {
        let mut first = Block::new(10).unwrap();
        let mut rest = first.split_off(3);
        let mut second = rest.split_to(5);
        std::thread::scope(|scope| {
            scope.spawn(|| first.fill(1));
            scope.spawn(|| second.fill(2));
        });
        let mut whole = Block::default();
        [first, second, rest, Block::default()].into_iter().for_each(|piece| whole.join(piece));
        assert_eq!(*whole, [1, 1, 1, 2, 2, 2, 2, 2, 0, 0]);
    }

    #[test]
    fn a_piece_outlives_the_block_it_came_from() {
        let mut piece = Block::new(8192).unwrap().split_off(8191);
        piece[0] = 7;
        assert_eq!(*piece, [7]);
    }

    #[test]
    #[should_panic = "only neighbours join"]
    fn pieces_of_different_mappings_do_not_join() {
        Block::new(4).unwrap().join(Block::new(8).unwrap().split_off(4));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_forked_child_does_not_inherit_a_block() {
        let block = Block::new(8192).unwrap();
        let holds_block = |line: &str| {
            let (start, rest) = line.split_once('-')?;
            let start = usize::from_str_radix(start, 16).ok()?;
            let end = usize::from_str_radix(rest.split(' ').next()?, 16).ok()?;
            Some((start..end).contains(&block.as_ptr().addr()))
        };
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut lines = maps.lines().skip_while(|line| holds_block(line) != Some(true));
        let flags = lines.find_map(|line| line.strip_prefix("VmFlags:")).unwrap();
        // "Do not copy".
        assert!(flags.split(' ').any(|flag| flag == "dc"), "{flags}");
    }

    #[test]
    fn a_refused_mapping_is_an_error() {
        assert!(matches!(Block::new(usize::MAX / 4), Err(Error::OutOfMemory { .. })));
    }
}
