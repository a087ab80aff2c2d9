//! The direct strategy: radix passes move the records themselves, until they fit in the cache.

use rayon::prelude::*;

use super::distribute::{Bucket, DISTRIBUTE_MEMORY, by_levels, distribute};
use super::key_index::{Index, LEAF_MEMORY, Leaf};
use super::radix::{LEAF, at_least};
use crate::strategy::moves::{gather, with_width};
use crate::strategy::prefix::{BATCH, Bounds, TASK, first_difference};
use crate::strategy::{Order, RunStrategy};
use crate::{Layout, Result};

/// The most bytes of records in a leaf.
const LEAF_SIZE: usize = 16 * LEAF;

/// Orders a chunk in place, stably. It suits small records, for which an index would be as large as
/// they are and a gather would waste most of each cache line.
///
/// It needs as much scratch as the chunk has bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Direct;

fn leaf_len(record_size: usize) -> usize {
    (LEAF_SIZE / record_size).clamp(1, LEAF)
}

impl RunStrategy for Direct {
    fn scratch_words(&self, record_size: usize, records: usize) -> usize {
        records.saturating_mul(record_size).div_ceil(8)
    }

    fn thread_memory(&self, record_size: usize) -> usize {
        DISTRIBUTE_MEMORY + LEAF_MEMORY + leaf_len(record_size) * (record_size + size_of::<u64>())
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        let size = layout.record_size();
        if records.len() / size <= leaf_len(size) {
            RecordLeaf::default().sort(layout, records, 0);
        } else {
            let spare = &mut bytemuck::cast_slice_mut(scratch)[..records.len()];
            let whole = Bucket { items: records, spare };
            by_levels((whole, 0), |(bucket, word)| sort_large(layout, bucket, word))?;
        }
        Ok(Order::InPlace)
    }
}

/// Takes one step with records whose keys agree before `word`. Returns what is left to do.
fn sort_large<'a>(
    layout: &dyn Layout,
    bucket: Bucket<'a>,
    word: usize,
) -> Result<Vec<(Bucket<'a>, usize)>> {
    let size = layout.record_size();
    let load = |start: usize, word, out: &mut [u64]| {
        layout.key_words(&bucket.items[start * size..][..out.len() * size], word, out);
    };
    let Some(word) = first_difference(layout, bucket.items.len() / size, word, &load) else {
        return Ok(Vec::new());
    };
    let bounds_of = |records: &[u8]| {
        let mut words = [0; BATCH];
        records.chunks(BATCH * size).fold(Bounds::EMPTY, |bounds, records| {
            let words = &mut words[..records.len() / size];
            layout.key_words(records, word, words);
            bounds.join(Bounds::of(words))
        })
    };
    let bounds =
        bucket.items.par_chunks(TASK * size).map(bounds_of).reduce(|| Bounds::EMPTY, Bounds::join);
    let prefix = bounds.prefix().ok_or(crate::Error::InconsistentKey)?;

    let prefixes = |records: &[u8], out: &mut [u64]| {
        layout.key_words(records, word, out);
        out.iter_mut().for_each(|word| *word = prefix.of(*word));
    };
    let sort_leaf = |leaf: &mut RecordLeaf, records: &mut [u8]| leaf.sort(layout, records, word);
    let large =
        with_width!(size, |width| distribute(bucket, width, leaf_len(size), prefixes, sort_leaf))?;
    Ok(large.into_iter().map(|bucket| (bucket, word)).collect())
}

/// Within the cache an index is cheap, and it brings the handling of ties.
#[derive(Default)]
struct RecordLeaf {
    leaf: Leaf,
    entries: Vec<u64>,
    sorted: Vec<u8>,
}

impl RecordLeaf {
    fn sort(&mut self, layout: &dyn Layout, records: &mut [u8], word: usize) {
        let size = layout.record_size();
        let entries = at_least(&mut self.entries, records.len() / size);
        let index = Index::new(layout, records);
        index.sort_small(entries, word, &mut self.leaf);
        let sorted = at_least(&mut self.sorted, records.len());
        gather(records, size, entries, index.mask, sorted);
        records.copy_from_slice(sorted);
    }
}
