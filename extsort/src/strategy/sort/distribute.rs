//! One pass of a most-significant-digit radix sort: parallel, stable, and nearly in place.
//!
//! 1. The items are cut into stripes. Each stripe deals its items to one block for every bucket, and
//!    writes a block that fills back over the items that it has read.
//! 2. The full blocks are permuted, so that each bucket's are in order, at about its place.
//! 3. Each bucket moves its blocks to their exact place, and puts the items that were left in each
//!    stripe's open block between them. That brings it into the cache, and it is handed on.
//!
//! A key is looked at once, so no answer of a key function can make one item overwrite another.

use bytemuck::cast_slice_mut;

use super::cells::Table;
use super::permute::{EMPTY, permute};
use super::{TASK, task_len};
use crate::parallel;
use crate::strategy::cpu::{prefetch, prefetch_span};
use crate::strategy::moves::{Width, take};
use crate::strategy::prefix::BATCH;
use crate::{Error, Result};

/// With more buckets, the lines being written no longer fit in the cache.
pub(super) const MAX_BUCKETS: usize = 1024;
/// With fewer, a pass gains too little.
const MIN_BUCKETS: usize = 8;

/// The largest item. A block has at least two.
pub(super) const MAX_ITEM_SIZE: usize = 256;
/// Smaller blocks would move at the memory's latency rather than at its bandwidth.
const MIN_BLOCK_SIZE: usize = 2 * MAX_ITEM_SIZE;
/// Larger blocks are no faster.
const MAX_BLOCK_SIZE: usize = 2048;
/// The open blocks of a stripe stay in the L2 cache up to this size.
const OPEN_BLOCKS_SIZE: usize = 512 << 10;

/// More than one, so that a thread that is held up does not hold up the pass.
const STRIPES_PER_THREAD: usize = 2;

/// The bytes that a pass allocates for each thread: the counts of its stripes and its buckets'
/// places. They are doubled, since a thread that waits in one pass may begin another.
pub(super) const DISTRIBUTE_MEMORY: usize =
    2 * (STRIPES_PER_THREAD * 2 + 3) * MAX_BUCKETS * size_of::<usize>();

/// The `u64`s of spare memory for `len` items: an eighth of their size, and at least a byte each.
pub(super) fn spare_words(item_size: usize, len: usize) -> usize {
    len.saturating_mul(item_size.max(8)) / 64
}

/// Items that are yet to be sorted, and their [`spare_words`].
pub(super) struct Unsorted<'a> {
    pub items: &'a mut [u8],
    pub spare: &'a mut [u64],
    /// The first word in which their keys may differ.
    pub word: usize,
}

/// How one pass divides its items and its spare memory.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    item_size: usize,
    leaf_len: usize,
    pub buckets: usize,
    /// The items in a block, a power of two.
    block_len: usize,
    /// The items in a stripe, whole blocks.
    stripe_len: usize,
}

/// The memory of a stripe that is to be dealt.
pub(super) struct Stripe<'a> {
    items: &'a mut [u8],
    /// Receives the bucket of each block that is written back to `items`.
    buckets: &'a mut [u64],
    /// One block for each bucket.
    open_blocks: &'a mut [u8],
}

/// What [`Pass::deal`] leaves of a stripe.
pub(super) struct Dealt {
    /// The items that each bucket got. Those that fill no block are in the bucket's open block.
    counts: Vec<usize>,
}

impl Pass {
    /// For more than `leaf_len` items. A leaf's [`spare_words`] must be at least 16 KiB.
    pub fn new(item_size: usize, len: usize, leaf_len: usize) -> Self {
        // Leaves of a quarter of their limit on average leave room for an uneven sample.
        let leaves = 4 * len / leaf_len;
        let buckets = if leaves > 3 * MAX_BUCKETS {
            // Even the most buckets would be too large for leaves, so two passes share the work.
            (2 * leaves.isqrt()).min(MAX_BUCKETS)
        } else {
            leaves.clamp(MIN_BUCKETS, MAX_BUCKETS)
        };
        let wanted = (STRIPES_PER_THREAD * parallel::threads()).min(len.div_ceil(TASK));
        // The spare memory holds a target for each block, each bucket's first block, and the
        // stripes' open blocks.
        let affordable = |block_len: usize| {
            let room = 8 * (spare_words(item_size, len) - len.div_ceil(block_len));
            (room / (buckets * block_len * item_size)).saturating_sub(1)
        };
        let mut block_len = 1 << (MIN_BLOCK_SIZE / item_size.max(8)).ilog2();
        while 2 * block_len * item_size <= MAX_BLOCK_SIZE.min(OPEN_BLOCKS_SIZE / buckets)
            && affordable(2 * block_len) >= wanted
        {
            block_len *= 2;
        }
        let stripes = wanted.min(affordable(block_len));
        let stripe_len = len.div_ceil(stripes).next_multiple_of(block_len);
        Self { item_size, leaf_len, buckets, block_len, stripe_len }
    }

    fn block_size(&self) -> usize {
        self.block_len * self.item_size
    }

    /// Orders `whole` by bucket, and returns the buckets that are too large for a leaf.
    ///
    /// - `deal` calls [`Pass::deal`], compiled for the items at hand.
    /// - `word_of` gives the first word in which the keys of a bucket may differ.
    /// - `sort_leaf` takes the items of a bucket that fits in a leaf, and that word.
    pub fn run<'a>(
        &self,
        whole: Unsorted<'a>,
        deal: &(dyn Fn(Stripe<'_>) -> Dealt + Sync),
        word_of: &(dyn Fn(usize) -> usize + Sync),
        sort_leaf: &(dyn Fn(&mut [u8], usize) + Sync),
    ) -> Result<Vec<Unsorted<'a>>> {
        let Unsorted { mut items, mut spare, word } = whole;
        let size = self.item_size;
        let total_size = items.len();
        let block_size = self.block_size();
        let (targets, blocks) = spare.split_at_mut(total_size.div_ceil(block_size));
        let (first_blocks, open_blocks) =
            cast_slice_mut(blocks).split_at_mut(self.buckets * block_size);

        let stripes = (items.chunks_mut(self.stripe_len * size))
            .zip(targets.chunks_mut(self.stripe_len / self.block_len))
            .zip(open_blocks.chunks_mut(self.buckets * block_size))
            .map(|((items, buckets), open_blocks)| Stripe { items, buckets, open_blocks });
        let dealt: Vec<Dealt> = parallel::map(stripes, deal).collect();

        let starts = self.aim_blocks(&dealt, targets);
        permute(items, block_size, &mut targets[..total_size / block_size]);

        // A bucket's first block may begin in the buckets before it, which are about to change.
        for (start, saved) in starts.iter().zip(first_blocks.chunks_mut(block_size)) {
            if let Some(block) = items.chunks_exact(block_size).nth(start / self.block_len) {
                saved.copy_from_slice(block);
            }
        }
        let mut places: Vec<&mut [u8]> =
            starts.windows(2).map(|ends| take(&mut items, (ends[1] - ends[0]) * size)).collect();
        let len = total_size / size;
        let per_task = (self.buckets * task_len(len, TASK / 2)).div_ceil(len);
        parallel::for_each(places.chunks_mut(per_task).enumerate(), |(task, places)| {
            for (bucket, place) in (task * per_task..).zip(places) {
                let first_block = &first_blocks[bucket * block_size..][..block_size];
                self.assemble(bucket, starts[bucket], place, first_block, open_blocks, &dealt);
                if (2 * size..=self.leaf_len * size).contains(&place.len()) {
                    sort_leaf(place, word_of(bucket));
                }
            }
        });

        let mut large = Vec::new();
        for (bucket, items) in places.into_iter().enumerate() {
            if items.len() == total_size && word_of(bucket) == word {
                // The sample that the buckets were made for was in more than one.
                return Err(Error::InconsistentKey);
            }
            if items.len() > self.leaf_len * size {
                let share = spare_words(size, items.len() / size);
                let spare = spare.split_off_mut(..share).expect("the shares are rounded down");
                large.push(Unsorted { items, spare, word: word_of(bucket) });
            }
        }
        Ok(large)
    }

    /// Deals a stripe. `cells` gives the cell of each of a batch of items, and `table` its bucket.
    #[inline(always)]
    pub fn deal(
        &self,
        stripe: Stripe<'_>,
        width: impl Width,
        table: &Table,
        cells: impl Fn(&[u8], &mut [u16]),
    ) -> Dealt {
        let Stripe { items, buckets, open_blocks } = stripe;
        let size = width.bytes();
        let block_len = self.block_len;
        let block_size = self.block_size();
        let mut counts = vec![0; self.buckets];
        // Where each bucket's next item goes in `open_blocks`, counted in items.
        let mut next: [u32; MAX_BUCKETS] =
            std::array::from_fn(|bucket| (bucket * block_len) as u32);
        let mut full_blocks = 0;
        let mut batch = [0; BATCH];
        for start in (0..items.len()).step_by(BATCH * size) {
            let batch = &mut batch[..BATCH.min((items.len() - start) / size)];
            cells(&items[start..][..batch.len() * size], batch);
            let mut done = 0;
            // The inner loop only reads `items`, and stops whenever a block must be written to them.
            while done < batch.len() {
                let unread = items[start + done * size..].chunks_exact(size);
                let mut full = None;
                for (item, &cell) in unread.zip(&batch[done..]) {
                    prefetch(item.as_ptr().wrapping_add(2 * BATCH * size));
                    let bucket = table.bucket(cell) % MAX_BUCKETS;
                    let place = next[bucket] as usize;
                    next[bucket] += 1;
                    width.copy(item, &mut open_blocks[place * size..place * size + size]);
                    done += 1;
                    if (place + 1) & (block_len - 1) == 0 {
                        full = Some(bucket);
                        break;
                    }
                }
                let Some(bucket) = full else { break };
                next[bucket] -= block_len as u32;
                counts[bucket] += block_len;
                let block = &open_blocks[bucket * block_size..][..block_size];
                items[full_blocks * block_size..][..block_size].copy_from_slice(block);
                buckets[full_blocks] = bucket as u64;
                full_blocks += 1;
            }
        }
        buckets[full_blocks..].fill(EMPTY);
        for (count, next) in counts.iter_mut().zip(next) {
            *count += next as usize % block_len;
        }
        Dealt { counts }
    }

    /// Turns the bucket of each block into its target: a bucket's blocks go side by side, from the
    /// slot in which it starts. Returns the first item of each bucket, and the end of the last.
    fn aim_blocks(&self, dealt: &[Dealt], targets: &mut [u64]) -> Vec<usize> {
        let mut starts = vec![0; self.buckets + 1];
        for bucket in 0..self.buckets {
            let count: usize = dealt.iter().map(|stripe| stripe.counts[bucket]).sum();
            starts[bucket + 1] = starts[bucket] + count;
        }
        let mut next: Vec<usize> = starts.iter().map(|start| start / self.block_len).collect();
        for target in targets.iter_mut().filter(|target| **target != EMPTY) {
            let slot = &mut next[*target as usize];
            *target = *slot as u64;
            *slot += 1;
        }
        starts
    }

    /// Puts the items of `bucket`, which starts at item `start`, into `place` in their input order.
    fn assemble(
        &self,
        bucket: usize,
        start: usize,
        place: &mut [u8],
        first_block: &[u8],
        open_blocks: &[u8],
        dealt: &[Dealt],
    ) {
        let block_size = self.block_size();
        let size_in = |stripe: &Dealt| stripe.counts[bucket] * self.item_size;
        let open_size = |stripe: &Dealt| size_in(stripe) % block_size;
        // The blocks begin this far before `place`. So they only move up, and the last goes first.
        let overhang = start % self.block_len * self.item_size;
        let mut blocks_end = place.len() - dealt.iter().map(open_size).sum::<usize>();
        let mut end = place.len();
        for (number, stripe) in dealt.iter().enumerate().rev() {
            let open = &open_blocks[(number * self.buckets + bucket) * block_size..];
            // That of the next bucket.
            prefetch_span(open.as_ptr().wrapping_add(block_size), MIN_BLOCK_SIZE);
            let open = &open[..open_size(stripe)];
            let full_size = size_in(stripe) - open.len();
            let blocks_start = blocks_end - full_size;
            let to = end - size_in(stripe);
            place[to + full_size..end].copy_from_slice(open);
            if full_size > 0 && blocks_start == 0 {
                place.copy_within(block_size - overhang..blocks_end - overhang, to + block_size);
                place[to..][..block_size].copy_from_slice(first_block);
            } else if full_size > 0 {
                place.copy_within(blocks_start - overhang..blocks_end - overhang, to);
            }
            blocks_end = blocks_start;
            end = to;
        }
    }
}

/// Takes `step`s in parallel, each of which may give more, until none is left. A loop, because a
/// long key may need any number of levels.
pub(super) fn by_levels<'a>(
    whole: Unsorted<'a>,
    step: &(dyn Fn(Unsorted<'a>) -> Result<Vec<Unsorted<'a>>> + Sync),
) -> Result<()> {
    let mut level = vec![whole];
    while !level.is_empty() {
        for unsorted in parallel::map(std::mem::take(&mut level), step) {
            level.append(&mut unsorted?);
        }
    }
    Ok(())
}
