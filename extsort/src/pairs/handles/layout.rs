//! The layout of handles. A key is its bytes as words, padded with zeros, and then its size.
//!
//! That orders as the bytes do: where one key is the start of another, the padding ties with zeros
//! and loses to anything else, and the size settles the tie.

use std::cmp::Ordering;

use super::{HANDLE_SIZE, Handle, Heaps};
use crate::Layout;
use crate::pairs::{HEADER_SIZE, KeyBytes, KeyOrder, WORD};
use crate::strategy::prefetch;

pub struct HandleLayout<'a> {
    order: &'a KeyOrder,
    heaps: Heaps<'a>,
    /// The first bytes of the keys, which they all have in common. The words start after them.
    shared: usize,
    /// The word that has the size. All before it have the bytes of the longest key.
    size_word: usize,
    /// All ones in a reversed sort.
    invert: u64,
}

impl<'a> HandleLayout<'a> {
    pub fn new(order: &'a KeyOrder, heaps: Heaps<'a>, shared: usize, longest_key: usize) -> Self {
        let size_word = (longest_key - shared).div_ceil(WORD).max(1);
        Self { order, heaps, shared, size_word, invert: if order.is_reversed { !0 } else { 0 } }
    }

    /// A key, without what all share.
    #[inline(always)]
    fn key(&self, handle: Handle) -> KeyBytes<'a> {
        let tail = &self.heaps.tail(handle)[HEADER_SIZE + self.shared..];
        KeyBytes { tail, size: self.key_size_of(handle) }
    }

    /// The size of the [`key`](Self::key). It seldom touches the heap.
    #[inline(always)]
    fn key_size_of(&self, handle: Handle) -> usize {
        self.heaps.key_size(handle) - self.shared
    }

    /// The first bytes that all keys have in common.
    pub fn shared(&self) -> usize {
        self.shared
    }

    /// A word before any reversal.
    #[inline(always)]
    fn word(&self, handle: Handle, number: usize) -> u64 {
        match number {
            0 => handle.head,
            _ if number == self.size_word => self.key_size_of(handle) as u64,
            _ => self.key(handle).word_at(number * WORD),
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
        let handles = handles.iter().map(|handle| Handle::read(handle));
        if word == 0 {
            return handles.zip(out).for_each(|(handle, out)| *out = handle.head ^ self.invert);
        }
        // The words are few, so all their misses of the cache can overlap.
        for handle in handles.clone() {
            let start = self.key_size_of(handle).min(word * WORD);
            prefetch(self.key(handle).tail.as_ptr().wrapping_add(start));
        }
        for (handle, out) in handles.zip(out) {
            *out = self.word(handle, word) ^ self.invert;
        }
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self.order.compare(self.key(Handle::read(a)).bytes(), self.key(Handle::read(b)).bytes())
    }

    /// It takes no longer than the longer of the two keys, however long another key is.
    fn first_difference(&self, a: &[u8], b: &[u8], from: usize) -> Option<usize> {
        let a = self.key(Handle::read(a));
        let b = self.key(Handle::read(b));
        let shared = a.shared_with(b, from * WORD);
        if shared < a.size.min(b.size) {
            return Some(shared / WORD);
        }
        // One key has ended, and its padding ties with any zeros of the other.
        let mut words = from.max(shared / WORD)..a.size.max(b.size).div_ceil(WORD);
        let by_size = (a.size != b.size && from <= self.size_word).then_some(self.size_word);
        words.find(|&number| a.word_at(number * WORD) != b.word_at(number * WORD)).or(by_size)
    }
}
