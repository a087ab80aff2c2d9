//! The layout of handles. A key is its bytes as words, padded with zeros, and then its size.
//!
//! That orders as the bytes do: where one key is the start of another, the padding ties with zeros
//! and loses to anything else, and the size settles the tie.

use std::cmp::Ordering;

use super::{HANDLE_SIZE, Handle, Heaps, PREFETCH_AHEAD};
use crate::Layout;
use crate::pairs::HEADER_SIZE;
use crate::pipeline::spec::PairSpec;
use crate::strategy::prefetch;

const WORD: usize = size_of::<u64>();

/// The first bytes of `bytes` as a big-endian number, padded with zeros.
#[inline]
pub fn word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(whole) => u64::from_be_bytes(*whole),
        None => (0..).zip(bytes).fold(0, |word, (i, &byte)| word | u64::from(byte) << (56 - 8 * i)),
    }
}

pub struct HandleLayout<'a> {
    spec: &'a PairSpec,
    heaps: Heaps<'a>,
    /// The first bytes of the keys, which they all have in common. The words start after them.
    shared: usize,
    /// The word that has the size. All before it have the bytes of the longest key.
    size_word: usize,
    /// All ones in a reversed sort.
    invert: u64,
}

impl<'a> HandleLayout<'a> {
    pub fn new(spec: &'a PairSpec, heaps: Heaps<'a>, shared: usize, longest_key: usize) -> Self {
        let size_word = (longest_key - shared).div_ceil(WORD).max(1);
        Self { spec, heaps, shared, size_word, invert: if spec.is_reversed { !0 } else { 0 } }
    }

    #[inline]
    fn key(&self, handle: Handle) -> &'a [u8] {
        &self.heaps.key(handle)[self.shared..]
    }

    /// A word before any reversal. It touches the heap only for bytes that are there.
    #[inline]
    fn word(&self, handle: Handle, number: usize) -> u64 {
        if number == 0 {
            return handle.prefix;
        }
        let size = self.heaps.key_size(handle) - self.shared;
        match size.saturating_sub(number * WORD) {
            _ if number == self.size_word => size as u64,
            0 => 0,
            left => {
                // Loading a whole word and masking it is faster than loading the bytes one by one.
                let bytes = &self.heaps.tail(handle)[HEADER_SIZE + self.shared + number * WORD..];
                word(bytes) & !u64::MAX.unbounded_shr(8 * left.min(WORD) as u32)
            }
        }
    }
}

impl Layout for HandleLayout<'_> {
    fn record_size(&self) -> usize {
        HANDLE_SIZE
    }

    fn key_size(&self) -> usize {
        (self.size_word + 1) * WORD
    }

    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        self.word(Handle::read(record), word) ^ self.invert
    }

    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        let (handles, _) = records.as_chunks::<HANDLE_SIZE>();
        let is_in_heap = (1..self.size_word).contains(&word);
        for (i, (handle, out)) in handles.iter().zip(out).enumerate() {
            if is_in_heap && let Some(ahead) = handles.get(i + PREFETCH_AHEAD) {
                let ahead = Handle::read(ahead);
                let at = ahead.offset() + HEADER_SIZE + self.shared + word * WORD;
                prefetch(self.heaps.heap(ahead).as_ptr().wrapping_add(at));
            }
            *out = self.word(Handle::read(handle), word) ^ self.invert;
        }
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let a = Handle::read(a);
        let b = Handle::read(b);
        if a.prefix == b.prefix || self.spec.schema.comparator.is_some() {
            return self.spec.compare(self.key(a), self.key(b));
        }
        (a.prefix ^ self.invert).cmp(&(b.prefix ^ self.invert))
    }

    /// It takes no longer than the longer of the two keys, however long another key is.
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        let a = Handle::read(a);
        let b = Handle::read(b);
        let size_a = self.heaps.key_size(a) - self.shared;
        let size_b = self.heaps.key_size(b) - self.shared;
        let mut words = from..size_a.max(size_b).div_ceil(WORD);
        let by_size = (size_a != size_b && from <= self.size_word).then_some(self.size_word);
        words.find(|&number| self.word(a, number) != self.word(b, number)).or(by_size)
    }
}
