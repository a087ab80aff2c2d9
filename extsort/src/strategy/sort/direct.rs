//! The direct strategy: radix passes move the records themselves, until they fit in the cache.

use super::buckets::{Bucket, BucketSort, SharedSort, TakeBucket};
use super::cells::{Cells, SAMPLES_PER_BUCKET, Table};
use super::distribute::{DISTRIBUTE_MEMORY, MAX_ITEM_SIZE, Pass, Unsorted, by_levels, spare_words};
use super::key_index::{KeyIndex, sort_index};
use super::monotone::order_if_monotone;
use super::permute::permute;
use super::{TASK, integers, task_len};
use crate::parallel;
use crate::strategy::buffer::Buffer;
use crate::strategy::cpu::vectorised;
use crate::strategy::index::{Index, RecordLeaf};
use crate::strategy::integer::{Integer, IntegerLeaf};
use crate::strategy::leaf::{LEAF_LEN, Upcoming};
use crate::strategy::moves::with_width;
use crate::strategy::pivot::{self, Pivot};
use crate::strategy::prefix::{BATCH, sample_positions, word_count};
use crate::strategy::{Order, RunStrategy};
use crate::{Layout, Result};

/// The most bytes of records in a leaf.
const LEAF_SIZE: usize = 16 * LEAF_LEN;

/// Orders a chunk in place, stably. It suits small records, for which an index would be as large as
/// they are and a gather would waste most of each cache line.
///
/// It needs an eighth of the chunk's size as scratch, and at least a byte for each record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Direct;

fn leaf_len(record_size: usize) -> usize {
    (LEAF_SIZE / record_size).min(LEAF_LEN)
}

impl RunStrategy for Direct {
    fn scratch_words(&self, record_size: usize, records: usize) -> usize {
        match record_size {
            ..=MAX_ITEM_SIZE => spare_words(record_size, records),
            _ => KeyIndex.scratch_words(record_size, records).saturating_add(records),
        }
    }

    fn thread_memory(&self, record_size: usize) -> usize {
        let per_record = record_size + RecordLeaf::MEMORY_PER_RECORD;
        match record_size {
            ..=MAX_ITEM_SIZE => DISTRIBUTE_MEMORY + leaf_len(record_size) * per_record,
            _ => KeyIndex.thread_memory(record_size) + record_size,
        }
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        if layout.record_size() > MAX_ITEM_SIZE {
            sort_large_records(layout, records, scratch)?;
        } else {
            let new_sort = || Self::bucket_sort(layout);
            Self::distribute(layout, records, scratch, &SharedSort::new(&new_sort), false)?;
        }
        Ok(Order::InPlace)
    }
}

impl Direct {
    /// Makes radix passes over small `records`, and has `sort` finish each bucket. If it `is_lazy`,
    /// it returns most buckets unsorted.
    pub(crate) fn distribute(
        layout: &dyn Layout,
        records: &mut [u8],
        scratch: &mut [u64],
        sort: &SharedSort<'_, '_>,
        is_lazy: bool,
    ) -> Result<Vec<Bucket>> {
        let passes = &mut |records: &mut [u8], take: TakeBucket<'_>| {
            if let Some(integer) = Integer::<8>::of(layout) {
                integers::distribute(integer, records, scratch, take)
            } else if let Some(integer) = Integer::<4>::of(layout) {
                integers::distribute(integer, records, scratch, take)
            } else {
                DirectSort { layout, size: layout.record_size(), take }.run(records, scratch)
            }
        };
        sort.after(passes, records, is_lazy)
    }

    /// The sort of the buckets of small records.
    pub(crate) fn bucket_sort(layout: &dyn Layout) -> BucketSort<'_> {
        let mut integers = IntegerLeaf::default();
        if let Some(integer) = Integer::<8>::of(layout) {
            return Box::new(move |records, _| integers.sort(integer, records));
        } else if let Some(integer) = Integer::<4>::of(layout) {
            return Box::new(move |records, _| integers.sort(integer, records));
        }
        let (mut leaf, mut copy) = (RecordLeaf::default(), Buffer::default());
        Box::new(move |records, word| {
            let copy = copy.take(records.len());
            copy.copy_from_slice(records);
            leaf.announce(Upcoming::after(records, layout.record_size()));
            leaf.sort(layout, copy, records, word);
        })
    }
}

/// Records that are too large for a radix pass are ordered by an index, and then move once.
fn sort_large_records(layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<()> {
    let len = records.len() / layout.record_size();
    let (targets, scratch) = scratch.split_at_mut(len);
    let (entries, spare) = scratch.split_at_mut(len);
    let index = Index::new(layout, records);
    sort_index(&index, entries, spare)?;
    for (target, entry) in (0..).zip(entries) {
        targets[(*entry & index.mask) as usize] = target;
    }
    permute(records, layout.record_size(), targets);
    Ok(())
}

struct DirectSort<'a> {
    layout: &'a dyn Layout,
    size: usize,
    take: TakeBucket<'a>,
}

impl DirectSort<'_> {
    fn run(&self, records: &mut [u8], scratch: &mut [u64]) -> Result<()> {
        if records.len() / self.size <= leaf_len(self.size) {
            self.sort_leaf(records, 0);
            return Ok(());
        } else if order_if_monotone(self.layout, records) {
            return Ok(());
        }
        by_levels(Unsorted { items: records, spare: scratch, word: 0 }, &|whole| self.step(whole))
    }

    fn sort_leaf(&self, records: &mut [u8], word: usize) {
        if word < word_count(self.layout) {
            (self.take)(records, word);
        }
    }

    /// Takes one step with more records than a leaf has. Returns what is left to do.
    fn step<'t>(&self, whole: Unsorted<'t>) -> Result<Vec<Unsorted<'t>>> {
        let Self { layout, size, .. } = *self;
        let word = whole.word;
        if word == word_count(layout) {
            return Ok(Vec::new());
        }
        let len = whole.items.len() / size;
        let pass = Pass::new(size, len, leaf_len(size));
        let sample = &mut whole.spare[..SAMPLES_PER_BUCKET * pass.buckets];
        for (position, value) in sample_positions(len, sample.len()).zip(sample.iter_mut()) {
            *value = layout.key_word(&whole.items[position * size..][..size], word);
        }
        if pivot::pays(layout, word, sample, len, |position| {
            &whole.items[position * size..][..size]
        }) {
            return self.distribute_by_rank(pass, whole);
        }
        let sole_value = Some(sample[0]).filter(|first| sample.iter().all(|other| other == first));
        if sole_value.is_some() && self.all_neighbours(whole.items, word, |a, b| a == b) {
            return Ok(vec![Unsorted { word: word + 1, ..whole }]);
        }
        if sole_value.is_none() && sample.is_sorted() && self.is_sorted(whole.items, word) {
            return Ok(Vec::new());
        }

        let cells = Cells::new(sample, pass.buckets);
        let sole_bucket = sole_value.map(|value| cells.table.bucket(cells.cell(value)));
        let cells_of = |_: &[u8], words: &[u64], out: &mut [u16]| cells.of_each(words, out);
        let word_of = |bucket| word + usize::from(Some(bucket) == sole_bucket);
        self.distribute(pass, whole, &cells.table, &cells_of, &word_of)
    }

    /// Distributes long keys that mostly tie, by their ranks against a pivot.
    fn distribute_by_rank<'t>(&self, pass: Pass, whole: Unsorted<'t>) -> Result<Vec<Unsorted<'t>>> {
        let Self { layout, size, .. } = *self;
        let word = whole.word;
        let words = word_count(layout);
        let len = whole.items.len() / size;
        let record = |position: usize| &whole.items[position * size..][..size];
        let pivot_record = record(pivot::choose(layout, len, word, record)).to_vec();
        let pivot = Pivot::new(layout, &pivot_record, word);

        // The lowest rank of each bucket but the first. The pivot's rank and the sampled ranks get
        // buckets of their own, since those are the ranks that are common.
        let sampled = sample_positions(len, (pass.buckets - 3) / 2)
            .map(|position| pivot.rank(record(position), layout.key_word(record(position), word)));
        let mut starts: Vec<u64> =
            sampled.chain([words as u64]).flat_map(|rank| [rank, rank + 1]).collect();
        starts.sort_unstable();
        starts.dedup();

        let cells_of = |records: &[u8], values: &[u64], out: &mut [u16]| {
            for ((record, &value), cell) in records.chunks_exact(size).zip(values).zip(out) {
                let rank = pivot.rank(record, value);
                *cell = starts.partition_point(|&start| start <= rank) as u16;
            }
        };
        // A bucket's keys agree as far as those of the rank that is furthest from the pivot's.
        let word_of = |bucket: usize| match (bucket.checked_sub(1), starts.get(bucket)) {
            (Some(before), Some(end)) => {
                let of_lowest = pivot::word_of_rank(starts[before], words);
                of_lowest.min(pivot::word_of_rank(end - 1, words))
            }
            _ => word,
        };
        self.distribute(pass, whole, &Table::identity(), &cells_of, &word_of)
    }

    /// [`Pass::run`]. `cells_of` is given a batch of records, and the first word that may differ.
    fn distribute<'t>(
        &self,
        pass: Pass,
        whole: Unsorted<'t>,
        table: &Table,
        cells_of: &CellsOf<'_>,
        word_of: &(dyn Fn(usize) -> usize + Sync),
    ) -> Result<Vec<Unsorted<'t>>> {
        let word = whole.word;
        let cells = |records: &[u8], out: &mut [u16]| {
            let words = &mut [0; BATCH][..out.len()];
            self.layout.key_words(records, word, words);
            cells_of(records, words, out);
        };
        pass.run(
            whole,
            &|stripe| {
                with_width!(self.size, |width| {
                    vectorised!(|| pass.deal(stripe, width, table, cells))
                })
            },
            word_of,
            &|records, word| self.sort_leaf(records, word),
        )
    }

    /// Whether records that agree before `word` are in order. It may say no where they tie on it.
    fn is_sorted(&self, records: &[u8], word: usize) -> bool {
        let is_last = word + 1 == word_count(self.layout);
        self.all_neighbours(records, word, |a, b| a < b || is_last && a == b)
    }

    /// Whether `holds` for the `word` of every record and that of the next.
    fn all_neighbours(
        &self,
        records: &[u8],
        word: usize,
        holds: impl Fn(u64, u64) -> bool + Sync,
    ) -> bool {
        let pairs = records.len() / self.size - 1;
        let per_task = task_len(pairs, TASK);
        parallel::all(pairs.div_ceil(per_task), &|task| {
            let mut words = [0; BATCH + 1];
            (task * per_task..pairs.min((task + 1) * per_task)).step_by(BATCH).all(|start| {
                let words = &mut words[..=BATCH.min(pairs - start)];
                let records = &records[start * self.size..][..words.len() * self.size];
                self.layout.key_words(records, word, words);
                words.windows(2).all(|pair| holds(pair[0], pair[1]))
            })
        })
    }
}

type CellsOf<'a> = dyn Fn(&[u8], &[u64], &mut [u16]) + Sync + 'a;
