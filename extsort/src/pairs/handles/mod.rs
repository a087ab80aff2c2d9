//! Handles: fixed-width stand-ins for pairs, so that every strategy sorts and merges those too.
//!
//! The pairs stay where they are, in a *heap*: a chunk, or the window of a run. Their handles are
//! ordered, and then the gather copies each pair once.

mod codes;
pub(crate) mod comparing;
mod gather;
mod layout;
mod leaf;
pub(crate) mod tree;

pub(crate) use self::layout::HandleLayout;
pub(crate) use self::leaf::Keys;
use crate::pairs::{KeyBytes, Pair};
use crate::parallel;
use bytemuck::{Pod, Zeroable};

pub(crate) const HANDLE_SIZE: usize = size_of::<Handle>();

/// The handles in one task of a parallel loop.
const TASK_LEN: usize = 2048;

const OFFSET_BITS: u32 = 34;
const KEY_SIZE_BITS: u32 = 12;
const TAG_BITS: u32 = u64::BITS - OFFSET_BITS - KEY_SIZE_BITS;
/// The largest heap.
pub(crate) const MAX_HEAP_SIZE: u64 = 1 << OFFSET_BITS;
/// The most heaps of one layout.
pub(crate) const MAX_HEAPS: usize = 1 << TAG_BITS;
/// A size field with this value stands for any larger size, which the pair's header has.
const LONG_KEY: usize = (1 << KEY_SIZE_BITS) - 1;
const LARGE_PAIR: usize = (1 << TAG_BITS) - 1;

/// ```text
/// | head | tag | key size | offset in the heap |
/// ```
///
/// The head is the key's first word. The tag is the number of the heap if there are several, and
/// otherwise the size of the pair.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Handle {
    pub head: u64,
    place: u64,
}

impl Handle {
    /// The handle of the pair of `size` bytes at `offset` in the only heap. Its head leaves out the
    /// `shared` first bytes of the key.
    #[inline(always)]
    pub fn in_only_heap(key: KeyBytes<'_>, size: usize, offset: usize, shared: usize) -> Self {
        Self::new(key.word_at(shared), size.min(LARGE_PAIR), key.size, offset)
    }

    /// The handle of the pair at `offset` in heap number `heap`.
    #[inline(always)]
    pub fn in_heap(key: KeyBytes<'_>, offset: usize, heap: usize) -> Self {
        Self::new(key.word_at(0), heap, key.size, offset)
    }

    #[inline(always)]
    fn new(head: u64, tag: usize, key_size: usize, offset: usize) -> Self {
        let sizes = (tag << KEY_SIZE_BITS | key_size.min(LONG_KEY)) as u64;
        Self { head, place: sizes << OFFSET_BITS | offset as u64 }
    }

    /// The same pair, once its heap has lost its first `bytes`.
    #[inline]
    pub fn moved_down(self, bytes: usize) -> Self {
        Self { place: self.place - bytes as u64, ..self }
    }

    /// Puts `handles` into the order of `index`, whose entries have their numbers under `mask`. Their
    /// heads are lost, and the index is overwritten. Runs in the pool.
    pub fn permute(handles: &mut [Self], index: &mut [u64], mask: u64) {
        let index = &mut index[..handles.len()];
        parallel::for_each(index.chunks_mut(TASK_LEN), |entries| {
            entries.iter_mut().for_each(|entry| *entry = handles[(*entry & mask) as usize].place);
        });
        let tasks = handles.chunks_mut(TASK_LEN).zip(index.chunks(TASK_LEN));
        parallel::for_each(tasks, |(handles, places)| {
            handles.iter_mut().zip(places).for_each(|(handle, &place)| handle.place = place);
        });
    }

    /// The first `len` of `buffer`, which grows to exactly that if it must.
    pub fn at_least(buffer: &mut Vec<Self>, len: usize) -> &mut [Self] {
        if buffer.len() < len {
            buffer.reserve_exact(len - buffer.len());
            buffer.resize(len, Self::zeroed());
        }
        &mut buffer[..len]
    }

    #[inline]
    pub fn read(bytes: &[u8]) -> Self {
        bytemuck::pod_read_unaligned(&bytes[..HANDLE_SIZE])
    }

    #[inline]
    pub fn offset(self) -> usize {
        (self.place % MAX_HEAP_SIZE) as usize
    }

    #[inline]
    fn tag(self) -> usize {
        (self.place >> (OFFSET_BITS + KEY_SIZE_BITS)) as usize
    }
}

/// Where the pairs of some handles are.
#[derive(Clone, Copy)]
pub(crate) enum Heaps<'a> {
    One(&'a [u8]),
    Several(&'a [&'a [u8]]),
}

impl<'a> Heaps<'a> {
    #[inline(always)]
    fn heap(self, handle: Handle) -> &'a [u8] {
        match self {
            Self::One(heap) => heap,
            Self::Several(heaps) => heaps[handle.tag()],
        }
    }

    /// The heap from the handle's pair on.
    #[inline(always)]
    fn tail(self, handle: Handle) -> &'a [u8] {
        &self.heap(handle)[handle.offset()..]
    }

    #[inline(always)]
    pub fn key_size(self, handle: Handle) -> usize {
        match (handle.place >> OFFSET_BITS) as usize & LONG_KEY {
            LONG_KEY => Pair::first_in(self.tail(handle)).key.len(),
            size => size,
        }
    }

    #[inline(always)]
    pub fn pair_size(self, handle: Handle) -> usize {
        match self {
            Self::One(_) if handle.tag() < LARGE_PAIR => handle.tag(),
            _ => Pair::size_of_first(self.tail(handle)),
        }
    }
}
