//! The layout of handles. A key is its bytes as words, padded with zeros, and then its size.
//!
//! That orders as the bytes do: where one key is the start of another, the padding ties with zeros
//! and loses to anything else, and the size settles the tie.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::{HANDLE_SIZE, Handle, Heaps};
use crate::Layout;
use crate::pairs::HEADER_SIZE;
use crate::pipeline::spec::{PairSpec, shared_size};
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
    #[inline(always)]
    fn word(&self, handle: Handle, number: usize) -> u64 {
        if number == 0 {
            return handle.prefix;
        }
        let size = self.heaps.key_size(handle) - self.shared;
        if number == self.size_word {
            return size as u64;
        }
        let left = size.saturating_sub(number * WORD).min(WORD);
        // Loading a whole word and masking it is faster than loading the bytes one by one.
        let start = select_unpredictable(left > 0, self.place_of(handle, number), 0);
        word(&self.heaps.heap(handle)[start..]) & !u64::MAX.unbounded_shr(8 * left as u32)
    }

    /// Where word `number` of a key is in its heap, if the key is so long.
    #[inline(always)]
    fn place_of(&self, handle: Handle, number: usize) -> usize {
        handle.offset() + HEADER_SIZE + self.shared + number * WORD
    }

    /// Asks for a key from word `number` on, as far as ties mostly reach.
    #[inline(always)]
    fn prefetch_word(&self, handle: Handle, number: usize) {
        const REACH: usize = 4 * WORD;
        let left = self.heaps.key_size(handle).saturating_sub(self.shared + number * WORD);
        let start = select_unpredictable(left > 0, self.place_of(handle, number), 0);
        let start = self.heaps.heap(handle).as_ptr().wrapping_add(start);
        prefetch(start);
        prefetch(start.wrapping_add(left.min(REACH)));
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
        let handles = handles.iter().map(|handle| Handle::read(handle));
        if (1..self.size_word).contains(&word) {
            // The words are few, so all their misses of the cache can overlap.
            handles.clone().for_each(|handle| self.prefetch_word(handle, word));
        }
        for (handle, out) in handles.zip(out) {
            *out = self.word(handle, word) ^ self.invert;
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
        let key_a = self.key(a);
        let key_b = self.key(b);
        let start = (from * WORD).min(key_a.len()).min(key_b.len());
        let shared = start + shared_size(&key_a[start..], &key_b[start..]);
        if shared < key_a.len().min(key_b.len()) {
            return Some(shared / WORD);
        }
        // One key has ended, and its padding ties with any zeros of the other.
        let mut words = from.max(shared / WORD)..key_a.len().max(key_b.len()).div_ceil(WORD);
        let by_size =
            (key_a.len() != key_b.len() && from <= self.size_word).then_some(self.size_word);
        words.find(|&number| self.word(a, number) != self.word(b, number)).or(by_size)
    }

    fn prefetch_key(&self, record: &[u8]) -> bool {
        // The windows of a merge are in the cache already.
        let is_scattered = matches!(self.heaps, Heaps::One(_));
        if is_scattered {
            self.prefetch_word(Handle::read(record), 1);
        }
        is_scattered
    }
}
