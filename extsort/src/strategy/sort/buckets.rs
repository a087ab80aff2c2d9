//! Buckets: what the radix passes leave of a chunk. Each is in its place, and fits in the cache.
//!
//! Sorting them is most of the work. If that waits until their records are written, the disk is
//! busy meanwhile, and the records are still in the cache on their way out.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::Result;
use crate::parallel;
use crate::strategy::buffer::Pool;

/// A bucket of fewer bytes is sorted at once, so that the list of the others stays short.
const SMALL_BUCKET: usize = 4 << 10;

/// The buckets in one task of a parallel loop.
const BUCKETS_PER_TASK: usize = 8;

/// Sorts one bucket after another, given the first word in which its keys may differ.
pub(crate) type BucketSort<'a> = Box<dyn FnMut(&mut [u8], usize) + Send + 'a>;

/// Makes a [`BucketSort`] for one more thread.
pub(crate) type NewBucketSort<'a, 'b> = &'b (dyn Fn() -> BucketSort<'a> + Sync);

/// Takes a bucket from the radix passes, on any thread.
pub(crate) type TakeBucket<'a> = &'a (dyn Fn(&mut [u8], usize) + Sync);

/// The radix passes over some items.
pub(crate) type Passes<'a> = &'a mut dyn FnMut(&mut [u8], TakeBucket<'_>) -> Result<()>;

/// A bucket that is yet to be sorted.
pub(crate) struct Bucket {
    /// Where it is among the items.
    pub bytes: Range<usize>,
    word: usize,
}

/// Sorts buckets on any thread, each with a [`BucketSort`] that no other is using.
pub(crate) struct SharedSort<'a, 'b> {
    new: NewBucketSort<'a, 'b>,
    idle: Pool<Option<BucketSort<'a>>>,
}

impl<'a, 'b> SharedSort<'a, 'b> {
    pub fn new(new: NewBucketSort<'a, 'b>) -> Self {
        Self { new, idle: Pool::default() }
    }

    pub fn sort(&self, items: &mut [u8], word: usize) {
        self.idle.lend(|sort| sort.get_or_insert_with(self.new)(items, word));
    }

    /// Makes the `passes` over `items`. Returns the buckets that it has not sorted, in order. Without
    /// `is_lazy` there are none.
    pub fn after(
        &self,
        passes: Passes<'_>,
        items: &mut [u8],
        is_lazy: bool,
    ) -> Result<Vec<Bucket>> {
        let base = items.as_ptr().addr();
        let left = Mutex::new(Vec::new());
        passes(items, &|items, word| {
            if !is_lazy || items.len() < SMALL_BUCKET {
                return self.sort(items, word);
            }
            let start = items.as_ptr().addr() - base;
            let bucket = Bucket { bytes: start..start + items.len(), word };
            left.lock().unwrap_or_else(PoisonError::into_inner).push(bucket);
        })?;
        let mut left = left.into_inner().unwrap_or_else(PoisonError::into_inner);
        left.sort_unstable_by_key(|bucket| bucket.bytes.start);
        Ok(left)
    }

    /// Sorts these `buckets` of `items`, which are in order. Runs in the pool.
    pub fn finish(&self, mut items: &mut [u8], buckets: &[Bucket]) {
        let mut passed = 0;
        let place = |Bucket { bytes, word }: &Bucket| {
            let up_to_end = items.split_off_mut(..bytes.end - passed).expect("they are in order");
            let start = bytes.start - std::mem::replace(&mut passed, bytes.end);
            (&mut up_to_end[start..], *word)
        };
        let mut places: Vec<_> = buckets.iter().map(place).collect();
        parallel::for_each(places.chunks_mut(BUCKETS_PER_TASK), |places| {
            places.iter_mut().for_each(|(items, word)| self.sort(items, *word));
        });
    }
}

/// Consecutive items, whose buckets one thread sorts as it gets to them.
pub(crate) struct LazySort<'a> {
    /// Those that have not been taken.
    items: &'a mut [u8],
    /// Where they start among all.
    start: usize,
    buckets: &'a [Bucket],
    sort: BucketSort<'a>,
}

impl<'a> LazySort<'a> {
    /// For `items` that are at `start` among all. None of `buckets` reaches across their ends.
    pub fn new(
        items: &'a mut [u8],
        start: usize,
        buckets: &'a [Bucket],
        sort: BucketSort<'a>,
    ) -> Self {
        let before = |at: usize| buckets.partition_point(|bucket| bucket.bytes.start < at);
        let buckets = &buckets[before(start)..before(start + items.len())];
        Self { items, start, buckets, sort }
    }

    /// The items that have not been taken, in no order.
    pub fn all(&self) -> &[u8] {
        self.items
    }

    /// The first of those, which are in order.
    pub fn sorted(&self) -> &[u8] {
        self.buckets.first().map_or(self.items, |next| &self.items[..next.bytes.start - self.start])
    }

    /// Sorts the next bucket, and returns whether there was one.
    pub fn sort_next(&mut self) -> bool {
        let Some(Bucket { bytes, word }) = self.buckets.split_off_first() else { return false };
        (self.sort)(&mut self.items[bytes.start - self.start..][..bytes.len()], *word);
        true
    }

    /// Takes the next `size` bytes of items, in order.
    pub fn take(&mut self, size: usize) -> &'a [u8] {
        while self.sorted().len() < size && self.sort_next() {}
        self.start += size;
        self.items.split_off_mut(..size).expect("no more is taken than there is")
    }
}
