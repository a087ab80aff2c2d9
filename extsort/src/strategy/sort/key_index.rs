//! The key+index strategy: sort one `u64` for each record, and leave the records where they are.

use bytemuck::cast_slice_mut;

use super::distribute::{DISTRIBUTE_MEMORY, Unsorted, by_levels, spare_words};
use super::{TASK, integers, task_len};
use crate::parallel;
use crate::strategy::buffer::Pool;
use crate::strategy::index::{Index, IndexLeaf, Resume, number};
use crate::strategy::integer::{Integer, IntegerLeaf};
use crate::strategy::leaf::LEAF_LEN;
use crate::strategy::prefix::{BATCH, Bounds, Prefix, sample_positions};
use crate::strategy::{Order, RunStrategy};
use crate::{Error, Layout, Result};

const ENTRY_SIZE: usize = size_of::<u64>();

/// The words from which the bounds of a prefix are guessed.
const SAMPLES: usize = 256;

/// With this many bits more than a tie has records, few of them tie again.
const SPARE_BITS: u32 = 2;

/// The fewest entries that are worth a task which reads their records.
const RECORDS_PER_TASK: usize = TASK / 4;

/// Orders a chunk through an index, so that each record moves once, when it is gathered.
///
/// It needs 9 bytes of scratch for each record.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyIndex;

impl RunStrategy for KeyIndex {
    fn scratch_words(&self, _: usize, records: usize) -> usize {
        records.saturating_add(spare_words(ENTRY_SIZE, records))
    }

    fn thread_memory(&self, _: usize) -> usize {
        // Entries of 8 bytes are sorted where they lie, so the integer leaf needs one buffer.
        let per_entry = IntegerLeaf::MEMORY_PER_VALUE - ENTRY_SIZE + IndexLeaf::MEMORY_PER_ENTRY;
        DISTRIBUTE_MEMORY + LEAF_LEN * per_entry
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        let (entries, spare) = scratch.split_at_mut(records.len() / layout.record_size());
        let index = Index::new(layout, records);
        sort_index(&index, entries, spare)?;
        Ok(Order::Indexed { mask: index.mask })
    }
}

/// Fills `entries` for all records of `index`, in order.
pub(in crate::strategy) fn sort_index(
    index: &Index<'_>,
    entries: &mut [u64],
    spare: &mut [u64],
) -> Result<()> {
    if entries.len() <= LEAF_LEN {
        number(entries, 0);
        IndexLeaf::default().sort(index, entries, 0);
        return Ok(());
    }
    let sort = IndexSort { index, integer_leaves: Pool::default(), index_leaves: Pool::default() };
    let per_task = task_len(entries.len(), 4 * TASK);
    let tasks = entries.chunks_mut(per_task).enumerate();
    parallel::for_each(tasks, |(i, task)| number(task, i * per_task));
    by_levels(Unsorted { items: cast_slice_mut(entries), spare, word: 0 }, &|tie| sort.step(tie))
}

struct IndexSort<'a> {
    index: &'a Index<'a>,
    integer_leaves: Pool<IntegerLeaf>,
    index_leaves: Pool<IndexLeaf>,
}

impl IndexSort<'_> {
    /// Sorts more entries than a leaf has on one prefix. Returns the ties that are as large.
    fn step<'t>(&self, tie: Unsorted<'t>) -> Result<Vec<Unsorted<'t>>> {
        let Unsorted { items, mut spare, word } = tie;
        let entries: &mut [u64] = cast_slice_mut(items);
        let len = entries.len();
        let resume = self.renew_prefixes(entries, word);
        integers::distribute(Integer::ENTRY, cast_slice_mut(entries), spare, &|bucket, _| {
            self.integer_leaves.lend(|leaf| leaf.sort(Integer::ENTRY, bucket));
        })?;
        if self.index.is_final(resume) {
            return Ok(Vec::new());
        }
        let large = parallel::map(self.tasks(entries), |task| self.settle_ties(task, resume));
        let with_spare = |(entries, next_word): (&'t mut [u64], usize)| {
            if entries.len() == len && next_word == word {
                // The prefixes were made for words that differ.
                return Err(Error::InconsistentKey);
            }
            let share = spare_words(ENTRY_SIZE, entries.len());
            let spare = spare.split_off_mut(..share).expect("the shares are rounded down");
            Ok(Unsorted { items: cast_slice_mut(entries), spare, word: next_word })
        };
        large.flatten().map(with_spare).collect()
    }

    /// Gives `entries`, whose keys agree before `word`, prefixes from there on.
    fn renew_prefixes(&self, entries: &mut [u64], word: usize) -> Resume {
        let index = self.index;
        let sample = self.sample(entries, word);
        if index.pivot_pays(entries, word, &sample) {
            let pivot = index.pivot(entries, word);
            self.for_each_batch(entries, word, &|entries, words| {
                index.rank(entries, words, &pivot)
            });
            return Resume::Ranked;
        }
        let prefix = guess_prefix(&sample);
        let bounds = self.pack(entries, word, prefix, 0);
        let width = prefix.width_for(bounds);
        if bounds.are_equal() {
            return Resume::At(word + 1);
        }
        let is_exact = prefix.covers(bounds.min) && prefix.covers(bounds.max);
        if !is_exact || !index.has_room_after(word, width) {
            return index.resume_after(word, bounds, prefix, 0);
        }
        let next_sample = self.sample(entries, word + 1);
        let prefix = guess_prefix(&next_sample);
        // A part of the next word that only cuts large ties into small ones saves no visit.
        let room = index.prefix_bits() - width;
        let fits = prefix.width_for(Bounds::of(&next_sample)) <= room;
        if !fits && typical_tie(sample, entries.len()).unbounded_shr(room - SPARE_BITS) > 0 {
            return Resume::At(word + 1);
        }
        let bounds = self.pack(entries, word + 1, prefix, width);
        index.resume_after(word + 1, bounds, prefix, width)
    }

    fn sample(&self, entries: &[u64], word: usize) -> Vec<u64> {
        let records =
            sample_positions(entries.len(), SAMPLES).map(|i| self.index.record(entries[i]));
        records.map(|record| self.index.layout.key_word(record, word)).collect()
    }

    /// [`Index::pack`] for all of `entries`. Returns the true bounds of their words.
    fn pack(&self, entries: &mut [u64], word: usize, prefix: Prefix, used: u32) -> Bounds {
        let pack =
            |entries: &mut [u64], words: &[u64]| self.index.pack(entries, words, prefix, used);
        self.for_each_batch(entries, word, &pack)
    }

    /// Shows `visit` each batch of entries, and their `word`. Returns the bounds of all those words.
    fn for_each_batch(
        &self,
        entries: &mut [u64],
        word: usize,
        visit: &(dyn Fn(&mut [u64], &[u64]) + Sync),
    ) -> Bounds {
        let task = |entries: &mut [u64]| {
            let mut words = [0; BATCH];
            let mut bounds = Bounds::EMPTY;
            for start in (0..entries.len()).step_by(BATCH) {
                let words = &mut words[..BATCH.min(entries.len() - start)];
                self.index.load(&entries[start..], word, words);
                visit(&mut entries[start..][..words.len()], words);
                bounds = bounds.join(Bounds::of(words));
            }
            bounds
        };
        let per_task = task_len(entries.len(), RECORDS_PER_TASK);
        parallel::map(entries.chunks_mut(per_task), task).fold(Bounds::EMPTY, Bounds::join)
    }

    /// Cuts sorted entries into tasks, between ties.
    fn tasks<'t>(&self, mut entries: &'t mut [u64]) -> Vec<&'t mut [u64]> {
        let per_task = task_len(entries.len(), RECORDS_PER_TASK);
        let mut tasks = Vec::new();
        while !entries.is_empty() {
            let least = per_task.min(entries.len());
            let len = least - 1 + self.tie_len(&entries[least - 1..]);
            tasks.extend(entries.split_off_mut(..len));
        }
        tasks
    }

    /// The number of sorted entries that tie with the first, by a galloping search.
    fn tie_len(&self, entries: &[u64]) -> usize {
        let ties = |&other: &u64| self.index.tie(entries[0], other);
        let mut reach = 1;
        while entries.get(reach).is_some_and(ties) {
            reach *= 2;
        }
        let known = reach / 2 + 1;
        known + entries[known..reach.min(entries.len())].partition_point(ties)
    }

    /// Sorts the ties that fit in a leaf. Returns the others, and the word at which each resumes.
    fn settle_ties<'t>(
        &self,
        mut entries: &'t mut [u64],
        resume: Resume,
    ) -> Vec<(&'t mut [u64], usize)> {
        let index = self.index;
        let mut large = Vec::new();
        if !index.prefetch_ties(entries) {
            return large;
        }
        self.index_leaves.lend(|leaf| {
            while let Some(start) = entries.windows(2).position(|pair| index.tie(pair[0], pair[1]))
            {
                entries = &mut std::mem::take(&mut entries)[start..];
                let len = self.tie_len(entries);
                let tie = entries.split_off_mut(..len).expect("a tie lies within its entries");
                match index.resume_word(resume, tie[0]) {
                    word if word == index.words => {}
                    word if len <= LEAF_LEN => {
                        index.prefetch_after_tie(entries, len, word);
                        leaf.sort(index, tie, word);
                    }
                    word => large.push((tie, word)),
                }
            }
        });
        large
    }
}

/// How many of `len` words one of them equals on average, if `sample` was drawn from them.
fn typical_tie(mut sample: Vec<u64>, len: usize) -> u64 {
    sample.sort_unstable();
    let equal_pairs: usize = sample.chunk_by(u64::eq).map(|tie| tie.len() * (tie.len() - 1)).sum();
    (len / sample.len()) as u64 * equal_pairs as u64 / sample.len() as u64
}

/// A prefix for all the words that `sample` was drawn from. A margin of half its range on each side
/// costs one bit, and leaves few words outside.
fn guess_prefix(sample: &[u64]) -> Prefix {
    let bounds = Bounds::of(sample);
    Prefix::around(bounds, (bounds.max - bounds.min) / 2)
}
