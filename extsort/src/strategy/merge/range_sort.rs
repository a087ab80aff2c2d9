//! Merging by sorting again.
//!
//! A sample cuts the keys into ranges that each fit in a leaf. Every run's records of one range are
//! copied side by side, earlier runs first, and the stable leaf sort orders them.

use super::loser_tree::Losers;
use super::{first_differing_word, tournament};
use crate::strategy::MergeStrategy;
use crate::strategy::buffer::Buffer;
use crate::strategy::cpu::{prefetch, vectorised};
use crate::strategy::index::RecordLeaf;
use crate::strategy::integer::{Integer, IntegerLeaf};
use crate::strategy::leaf::LEAF_LEN;
use crate::strategy::moves::{concatenate, take};
use crate::strategy::pivot::is_long;
use crate::strategy::prefix::sample_positions;
use crate::{Layout, Result};

/// The bytes of a leaf for each run. Every range visits every run, so more runs need larger ranges.
const LEAF_MEMORY_PER_RUN: usize = 4 << 10;

/// The most bytes of a leaf, which is to stay in the L2 cache.
const MAX_LEAF_MEMORY: usize = 384 << 10;

/// The fewest runs of integers that are merged faster than by the loser tree.
const MIN_INTEGER_RUNS: usize = 3;

/// The same for other records, which need an index. Larger records need more runs still: one for
/// this many of their bytes.
const MIN_RECORD_RUNS: usize = 8;
const BYTES_PER_RUN: usize = 3;

/// The same for long keys, whose words are fetched more often than by the loser tree.
const MIN_LONG_KEY_RUNS: usize = 24;

/// The most ranges that one sample cuts. If they are too large for a leaf, each is cut again.
const MAX_RANGES: usize = 64;

/// With these a range seldom gets twice its share.
const SAMPLES_PER_RANGE: usize = 12;

/// A range that is still too large after this many cuts has keys that mostly tie, and is left to
/// the loser tree.
const MAX_DEPTH: usize = 4;

/// Merges by sorting small ranges of keys again, in the cache and with vector instructions.
///
/// Its cost for each record hardly grows with the number of runs. It copies each record twice, so it
/// suits small records. Very few runs, and keys that mostly tie, it merges as the
/// [`LoserTree`](super::LoserTree) does.
#[derive(Clone, Copy, Debug, Default)]
pub struct RangeSort;

impl MergeStrategy for RangeSort {
    fn thread_memory(&self, runs: usize) -> usize {
        let slices = MAX_DEPTH * runs * (2 * size_of::<&[u8]>() + size_of::<usize>());
        leaf_memory(runs) + slices + tournament::memory(runs)
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        let memory = leaf_memory(runs.len());
        if let Some(integer) = Integer::<8>::of(layout) {
            merge(layout, &mut IntegerRange::new(integer, memory), runs, out, 0, 0);
        } else if let Some(integer) = Integer::<4>::of(layout) {
            merge(layout, &mut IntegerRange::new(integer, memory), runs, out, 0, 0);
        } else {
            merge(layout, &mut RecordRange::new(layout, memory), runs, out, 0, 0);
        }
        Ok(())
    }
}

fn leaf_memory(runs: usize) -> usize {
    runs.saturating_mul(LEAF_MEMORY_PER_RUN).min(MAX_LEAF_MEMORY)
}

/// Collects the records of one range of keys, and sorts them.
trait Range {
    /// The most records that it holds.
    fn capacity(&self) -> usize;

    /// With fewer runs, the loser tree is faster.
    fn min_runs(&self) -> usize;

    /// A number that orders as the `word` of `record` does.
    fn value(&self, record: &[u8], word: usize) -> u64;

    /// Collects the records at the start of each run whose value is at most `limit`, and notes
    /// their bytes in `taken`. Returns `false`, and stops, if they are too many.
    fn collect(&mut self, runs: &[&[u8]], word: usize, limit: u64, taken: &mut [usize]) -> bool;

    /// Fills `out` with the collected records, in order.
    fn sort(&mut self, word: usize, out: &mut [u8]);
}

/// Merges runs whose keys agree before `word`.
fn merge(
    layout: &dyn Layout,
    range: &mut dyn Range,
    runs: &[&[u8]],
    mut out: &mut [u8],
    word: usize,
    depth: usize,
) {
    let is_leaf_too_small = range.capacity() < 2 * SAMPLES_PER_RANGE;
    if runs.len() < range.min_runs() || depth == MAX_DEPTH || is_leaf_too_small {
        return tournament::merge::<Losers>(layout, runs, out, word);
    }
    let Some((word, _)) = first_differing_word(layout, runs, word) else {
        return concatenate(runs, out);
    };
    let size = layout.record_size();
    let len = out.len() / size;
    // Ranges of half the capacity on average leave room for an uneven sample.
    let wanted = if len <= range.capacity() { 1 } else { (2 * len).div_ceil(range.capacity()) };
    let should_fit = wanted <= MAX_RANGES;
    let ranges = if should_fit { wanted } else { wanted.div_ceil(MAX_RANGES / 2).min(MAX_RANGES) };

    let mut rest = runs.to_vec();
    let mut taken = vec![0; runs.len()];
    for limit in limits(range, runs, size, word, ranges) {
        if should_fit && range.collect(&rest, word, limit, &mut taken) {
            range.sort(word, take(&mut out, taken.iter().sum()));
        } else {
            let mut slices = Vec::new();
            for (run, taken) in rest.iter().zip(&mut taken) {
                *taken = size_up_to(range, run, size, word, limit);
                slices.extend(Some(&run[..*taken]).filter(|slice| !slice.is_empty()));
            }
            merge(layout, range, &slices, take(&mut out, taken.iter().sum()), word, depth + 1);
        }
        for (run, &taken) in rest.iter_mut().zip(&taken) {
            *run = &run[taken..];
        }
    }
}

/// The largest value of each of about `ranges` ranges. The last is `u64::MAX`, so it takes all that
/// is left, whatever the layout answers. A value that is common gets a range to itself.
fn limits(range: &dyn Range, runs: &[&[u8]], size: usize, word: usize, ranges: usize) -> Vec<u64> {
    let len = runs.iter().map(|run| run.len()).sum::<usize>() / size;
    let count = if ranges == 1 { 0 } else { ranges * SAMPLES_PER_RANGE };
    let mut sample = Vec::with_capacity(count);
    let mut runs = runs;
    let mut passed = 0;
    for position in sample_positions(len, count) {
        while position * size - passed >= runs[0].len() {
            passed += runs[0].len();
            runs = &runs[1..];
        }
        sample.push(range.value(&runs[0][position * size - passed..][..size], word));
    }
    sample.sort_unstable();

    let mut limits = Vec::new();
    for share in sample.chunks(SAMPLES_PER_RANGE) {
        let limit = share[SAMPLES_PER_RANGE - 1];
        if share[SAMPLES_PER_RANGE / 2] == limit && limits.last() != Some(&limit) {
            limits.extend(limit.checked_sub(1));
            limits.push(limit);
        } else if limit < sample[count - 1] {
            limits.push(limit);
        }
    }
    limits.push(u64::MAX);
    limits.dedup();
    limits
}

/// The bytes at the start of `run` whose value is at most `limit`, by binary search.
fn size_up_to(range: &dyn Range, run: &[u8], size: usize, word: usize, limit: u64) -> usize {
    let mut low = 0;
    let mut high = run.len() / size;
    while low < high {
        let middle = low.midpoint(high);
        if range.value(&run[middle * size..][..size], word) <= limit {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low * size
}

/// The values that are copied and compared with the limit at once: two of the widest vectors.
const STRIDE: usize = 16;

struct IntegerRange<const BYTES: usize> {
    integer: Integer<BYTES>,
    leaf: IntegerLeaf,
    capacity: usize,
}

impl<const BYTES: usize> IntegerRange<BYTES> {
    fn new(integer: Integer<BYTES>, memory: usize) -> Self {
        let capacity = (memory / IntegerLeaf::MEMORY_PER_VALUE).min(LEAF_LEN);
        Self { integer, leaf: IntegerLeaf::default(), capacity }
    }
}

impl<const BYTES: usize> Range for IntegerRange<BYTES> {
    fn capacity(&self) -> usize {
        self.capacity
    }

    fn min_runs(&self) -> usize {
        MIN_INTEGER_RUNS
    }

    fn value(&self, record: &[u8], _: usize) -> u64 {
        self.integer.value(&record.as_chunks().0[0])
    }

    fn collect(&mut self, runs: &[&[u8]], _: usize, limit: u64, taken: &mut [usize]) -> bool {
        let Self { integer, capacity, .. } = *self;
        let values: &mut [u64] = self.leaf.unsorted.take(capacity + STRIDE);
        vectorised!(|| {
            let mut len = 0;
            for (run, taken) in runs.iter().zip(taken) {
                let start = len;
                let mut records = run.as_chunks::<BYTES>().0;
                // All of a stride is copied, and only those within the limit are kept.
                loop {
                    let count = if let Some(stride) = records.first_chunk::<STRIDE>() {
                        prefetch(stride.as_ptr().wrapping_add(4 * STRIDE).cast());
                        prefetch(stride.as_ptr().wrapping_add(4 * STRIDE + STRIDE / 2).cast());
                        let stride: [u64; STRIDE] =
                            std::array::from_fn(|i| integer.value(&stride[i]));
                        values[len..][..STRIDE].copy_from_slice(&stride);
                        count_up_to(&stride, limit)
                    } else {
                        let values = &mut values[len..][..records.len()];
                        integer.load(records, values);
                        count_up_to(values, limit)
                    };
                    len += count;
                    if len > capacity {
                        return false;
                    }
                    if count < STRIDE {
                        break;
                    }
                    records = &records[STRIDE..];
                }
                *taken = (len - start) * BYTES;
            }
            true
        })
    }

    fn sort(&mut self, _: usize, out: &mut [u8]) {
        self.leaf.sort_loaded(self.integer, out);
    }
}

#[inline(always)]
fn count_up_to(values: &[u64], limit: u64) -> usize {
    values.iter().map(|&value| usize::from(value <= limit)).sum()
}

struct RecordRange<'a> {
    layout: &'a dyn Layout,
    leaf: RecordLeaf,
    records: Buffer,
    capacity: usize,
}

impl<'a> RecordRange<'a> {
    fn new(layout: &'a dyn Layout, memory: usize) -> Self {
        let per_record = layout.record_size() + RecordLeaf::MEMORY_PER_RECORD;
        let capacity = (memory / per_record).min(LEAF_LEN);
        Self { layout, leaf: RecordLeaf::default(), records: Buffer::default(), capacity }
    }
}

impl Range for RecordRange<'_> {
    fn capacity(&self) -> usize {
        self.capacity
    }

    fn min_runs(&self) -> usize {
        let for_key = if is_long(self.layout, 0) { MIN_LONG_KEY_RUNS } else { MIN_RECORD_RUNS };
        for_key.max(self.layout.record_size() / BYTES_PER_RUN)
    }

    fn value(&self, record: &[u8], word: usize) -> u64 {
        self.layout.key_word(record, word)
    }

    fn collect(&mut self, runs: &[&[u8]], word: usize, limit: u64, taken: &mut [usize]) -> bool {
        let size = self.layout.record_size();
        let mut room: &mut [u8] = self.records.take(self.capacity * size);
        // Words past the limit are fetched in vain, so a stride is about what a run has in a range.
        let stride = (self.capacity / 2 / runs.len()).clamp(STRIDE / 2, 2 * STRIDE);
        let mut words = [0; 2 * STRIDE];
        for (run, taken) in runs.iter().zip(taken) {
            *taken = 0;
            for records in run.chunks(stride * size) {
                let words = &mut words[..records.len() / size];
                self.layout.key_words(records, word, words);
                let count = count_up_to(words, limit);
                *taken += count * size;
                if count < stride {
                    break;
                }
                if *taken > room.len() {
                    return false;
                }
            }
            let Some(place) = room.split_off_mut(..*taken) else { return false };
            place.copy_from_slice(&run[..*taken]);
        }
        true
    }

    fn sort(&mut self, word: usize, out: &mut [u8]) {
        self.leaf.sort(self.layout, self.records.take(out.len()), out, word);
    }
}
