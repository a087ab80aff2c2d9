//! The default sort of handles that fit in the cache: a radix sort of their keys, six bytes a level.
//!
//! ```text
//! entry:  | six bytes of the key | whether it goes on | the handle's number |
//! ```
//!
//! Entries are sorted as integers. Those that tie are given their keys' next bytes, and sorted again.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::{Handle, Heaps};
use crate::pairs::{HEADER_SIZE, KeyBytes, WORD};
use crate::strategy::cpu::COMPARED;
use crate::strategy::{BucketSort, Buffer, LEAF_LEN, Leaf, prefetch, vectorised};

/// The bytes of a key in an entry.
const STEP: usize = 6;
const GOES_ON: u64 = 1 << (u64::BITS - 8 * STEP as u32 - 1);
const NUMBER: u64 = GOES_ON - 1;
const _: () = assert!(LEAF_LEN as u64 <= NUMBER);

/// How many keys ahead the heap is asked for one: a few memory latencies' worth.
const KEYS_AHEAD: usize = 48;

/// The bytes of keys that are compared first, in the search for where they part.
const FIRST_WINDOW: usize = 64;

/// The keys of a chunk, without the first bytes that they all share.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    heap: &'a [u8],
    shared: usize,
    /// All ones in a reversed sort.
    invert: u64,
}

impl<'a> Keys<'a> {
    pub fn new(heap: &'a [u8], shared: usize, is_reversed: bool) -> Self {
        Self { heap, shared, invert: if is_reversed { !0 } else { 0 } }
    }

    /// The sort of the buckets that radix passes leave of their handles.
    pub fn bucket_sort(self) -> BucketSort<'a> {
        let mut leaf = KeyLeaf::default();
        Box::new(move |handles, word| leaf.sort(self, bytemuck::cast_slice_mut(handles), word))
    }

    #[inline(always)]
    fn key(self, handle: Handle) -> KeyBytes<'a> {
        KeyBytes {
            tail: &self.heap[handle.offset() + HEADER_SIZE + self.shared..],
            size: self.size(handle),
        }
    }

    /// It seldom touches the heap.
    #[inline(always)]
    fn size(self, handle: Handle) -> usize {
        Heaps::One(self.heap).key_size(handle) - self.shared
    }

    #[inline(always)]
    fn start(self, handle: Handle) -> *const u8 {
        self.heap.as_ptr().wrapping_add(handle.offset() + HEADER_SIZE + self.shared)
    }
}

/// Up to so many entries are sorted by counting, whose time grows with their square.
const FEW: usize = 4 * ONE_VECTOR;
/// The entries in the widest vector.
const ONE_VECTOR: usize = 8;

/// Entries that are yet to be sorted.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tie {
    start: u16,
    end: u16,
    /// The first bytes of their keys, which agree. A key is taken to be padded with zeros.
    depth: u32,
}

impl Tie {
    #[inline(always)]
    fn range(self) -> std::ops::Range<usize> {
        self.start.into()..self.end.into()
    }
}

/// Sorts up to a leaf of handles, and keeps its buffers from one to the next.
#[derive(Default)]
struct KeyLeaf {
    leaf: Leaf,
    entries: Buffer,
    spare: Buffer,
    /// The ties of one level, and of the next.
    ties: [Buffer; 2],
}

impl KeyLeaf {
    /// Sorts `handles`, which are in input order, and whose keys agree before `word`.
    fn sort(&mut self, keys: Keys<'_>, handles: &mut [Handle], word: usize) {
        let len = handles.len();
        if len < 2 {
            return;
        }
        let entries = self.entries.take(len);
        let spare: &mut [Handle] = self.spare.take(len);
        let ties = self.ties.each_mut().map(|buffer| buffer.take(len / 2 + 1));
        let mut sort =
            Levels { keys, handles, leaf: &mut self.leaf, spare: bytemuck::cast_slice_mut(spare) };
        vectorised!(|| sort.all_levels(entries, ties, word));
        spare.copy_from_slice(handles);
        for (handle, entry) in handles.iter_mut().zip(entries) {
            *handle = spare[(*entry & NUMBER) as usize];
        }
    }
}

struct Levels<'a> {
    keys: Keys<'a>,
    handles: &'a [Handle],
    leaf: &'a mut Leaf,
    spare: &'a mut [u64],
}

impl Levels<'_> {
    #[inline(always)]
    fn all_levels(&mut self, entries: &mut [u64], ties: [&mut [Tie]; 2], word: usize) {
        let [mut ties, mut next] = ties;
        let whole = Tie { start: 0, end: entries.len() as u16, depth: (word * WORD) as u32 };
        let mut count = 1;
        ties[0] = whole;
        if word == 0 {
            let depth = self.pack_heads(entries);
            self.order(entries);
            count = find_ties(entries, Tie { depth: depth as u32, ..whole }, ties);
        } else {
            // No key is known to have ended.
            let flag = (GOES_ON ^ self.keys.invert) & GOES_ON;
            (0..).zip(&mut *entries).for_each(|(number, entry)| *entry = flag | number);
        }
        // The keys of the first level's ties are prefetched, a few ahead of their turn. Later levels find
        // theirs in the cache, so this range is never refilled.
        let mut unfetched = 0..count;
        while count > 0 {
            let mut found = 0;
            let mut fetched = 0_usize;
            for &tie in &ties[..count] {
                while fetched < tie.range().len() + KEYS_AHEAD
                    && let Some(number) = unfetched.next()
                {
                    fetched += self.prefetch_keys(&entries[ties[number].range()], ties[number]);
                }
                fetched = fetched.saturating_sub(tie.range().len());
                found += self.step(&mut entries[tie.range()], tie, &mut next[found..]);
            }
            count = found;
            std::mem::swap(&mut ties, &mut next);
        }
    }

    #[inline(always)]
    fn handle(&self, entry: u64) -> Handle {
        self.handles[(entry & NUMBER) as usize]
    }

    #[inline(always)]
    fn goes_on(&self, entry: u64) -> bool {
        (entry ^ self.keys.invert) & GOES_ON != 0
    }

    /// The entry of handle `number`, whose key has `word` next.
    #[inline(always)]
    fn entry(&self, word: u64, goes_on: bool, number: u64) -> u64 {
        let order = word & !(GOES_ON | NUMBER) | (u64::from(goes_on) * GOES_ON);
        (order ^ self.keys.invert) & !NUMBER | number
    }

    /// Makes the first entries from the words in the handles. Returns the depth that they reach.
    #[inline(always)]
    fn pack_heads(&self, entries: &mut [u64]) -> usize {
        let first = self.handles[0].head;
        let differing = self.handles.iter().fold(0, |bits, handle| bits | handle.head ^ first);
        let shared = (differing.leading_zeros() as usize / 8).min(WORD - STEP);
        let depth = shared + STEP;
        for ((number, entry), &handle) in (0..).zip(entries).zip(self.handles) {
            let goes_on = self.keys.size(handle) > depth;
            *entry = self.entry(handle.head << (8 * shared), goes_on, number);
        }
        depth
    }

    /// Prefetches the key that comes a little after entry `at`, from `depth` on. A long tie would not
    /// stay in the cache if all its keys were asked for at once.
    #[inline(always)]
    fn prefetch_ahead(&self, entries: &[u64], at: usize, depth: usize) {
        if let Some(&ahead) = entries.get(at + KEYS_AHEAD) {
            let start = self.keys.start(self.handle(ahead)).wrapping_add(depth);
            prefetch(start);
            prefetch(start.wrapping_add(2 * WORD));
        }
    }

    /// Prefetches the next bytes of the first keys of a tie. Returns the number of its keys.
    #[inline(always)]
    fn prefetch_keys(&self, entries: &[u64], tie: Tie) -> usize {
        if self.goes_on(entries[0]) {
            for &entry in entries.iter().take(KEYS_AHEAD) {
                let start = self.keys.start(self.handle(entry));
                prefetch(start.wrapping_add(tie.depth as usize));
                prefetch(start.wrapping_add(tie.depth as usize + 2 * WORD));
            }
        }
        entries.len()
    }

    /// Sorts the `entries` of `tie` a level further. Puts the ties that are left into `found`, and
    /// returns their number.
    #[inline(always)]
    fn step(&mut self, entries: &mut [u64], tie: Tie, found: &mut [Tie]) -> usize {
        if !self.goes_on(entries[0]) {
            self.order_by_size(entries);
            return 0;
        }
        let mut depth = tie.depth as usize + STEP;
        for at in 0..entries.len() {
            self.prefetch_ahead(entries, at, tie.depth as usize);
            let key = self.keys.key(self.handle(entries[at]));
            entries[at] =
                self.entry(key.word_at(depth - STEP), key.size > depth, entries[at] & NUMBER);
        }
        self.order(entries);
        let (first, last) = (entries[0], entries[entries.len() - 1]);
        if first ^ last <= NUMBER && self.goes_on(first) {
            depth = self.shared_by(entries, depth);
        }
        find_ties(entries, Tie { depth: depth as u32, ..tie }, found)
    }

    /// How far the keys of `entries` agree, given that they do up to `known`. Keys that have agreed
    /// for a whole level may do so for very long.
    #[inline(always)]
    fn shared_by(&self, entries: &[u64], mut known: usize) -> usize {
        let first = self.keys.key(self.handle(entries[0]));
        // The window doubles, so that no key is read much further than all of them agree.
        let mut window = FIRST_WINDOW;
        loop {
            let end = known + window;
            let mut common = KeyBytes { size: first.size.min(end), ..first };
            for (at, &entry) in entries.iter().enumerate().skip(1) {
                self.prefetch_ahead(entries, at, known + COMPARED);
                common.size = common.shared_with(self.keys.key(self.handle(entry)), known);
                if common.size == known {
                    return known;
                }
            }
            if common.size < end {
                return common.size;
            }
            known = end;
            window *= 2;
        }
    }

    /// Keys that tie and have ended differ only in the zeros at their ends.
    #[inline(always)]
    fn order_by_size(&self, entries: &mut [u64]) {
        let size = |&entry: &u64| self.keys.size(self.handle(entry)) as u64;
        let first = size(&entries[0]);
        if entries.iter().any(|entry| size(entry) != first) {
            entries.sort_unstable_by_key(|entry| (size(entry) ^ self.keys.invert, *entry));
        }
    }

    #[inline(always)]
    fn order(&mut self, entries: &mut [u64]) {
        match entries.len() {
            len if len <= ONE_VECTOR => order_by_counting::<ONE_VECTOR>(entries),
            len if len <= FEW => order_by_counting::<FEW>(entries),
            // The leaf sort suits evenly spread values, and the keys within a tie are seldom that.
            len if len < self.handles.len() => entries.sort_unstable(),
            len => {
                self.spare[..len].copy_from_slice(entries);
                self.leaf.sort(&mut self.spare[..len], entries);
            }
        }
    }
}

/// Sorts up to `MOST` distinct values by counting the smaller ones of each, which takes no branch.
#[inline(always)]
fn order_by_counting<const MOST: usize>(entries: &mut [u64]) {
    let mut values = [0; MOST];
    for (i, value) in values.iter_mut().enumerate() {
        *value = entries.get(i).copied().unwrap_or(0);
    }
    let mut places = [0_u64; MOST];
    for &entry in &*entries {
        for (place, &value) in places.iter_mut().zip(&values) {
            *place += u64::from(entry < value);
        }
    }
    for (place, value) in places.into_iter().zip(values).take(entries.len()) {
        entries[place as usize] = value;
    }
}

/// Puts the ties among the sorted `entries` of `whole` into `found`, and returns their number. It
/// may overwrite one more.
#[inline(always)]
fn find_ties(entries: &[u64], whole: Tie, found: &mut [Tie]) -> usize {
    let mut count = 0;
    let mut start = whole.start;
    for (end, pair) in (whole.start + 1..).zip(entries.windows(2)) {
        let is_end = pair[0] ^ pair[1] > NUMBER;
        found[count] = Tie { start, end, ..whole };
        count += usize::from(is_end & (end - start > 1));
        start = select_unpredictable(is_end, end, start);
    }
    found[count] = Tie { start, ..whole };
    count + usize::from(whole.end - start > 1)
}
