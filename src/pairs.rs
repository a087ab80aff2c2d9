//! Byte pairs: a key and a value, each of any length.
//!
//! They take the same three steps as other records, with types of their own, since a pair is pushed
//! as two slices and lent out as two. [`Sorter::pairs`] starts.

use std::cmp::Ordering;
use std::sync::Arc;

use extsort_core::pairs::{Combine, Combiner, Comparator, Pair, PairSchema};

use crate::framing::Framing;
use crate::{Iter, Lane, Pusher, Report, Result, Sort, Sorted, Sorter};

/// The kind of records of the types that are wrapped here.
struct Pairs;

impl Sorter {
    /// Pairs of a key and a value, both bytes of any length, in the order of the keys' bytes.
    ///
    /// ```
    /// let mut index = extsort::Sorter::new().pairs().combine(|_, list, more| list.extend(more)).start()?;
    /// for (word, page) in [("sort", 1), ("merge", 2), ("sort", 3)] {
    ///     index.push(word, [page])?;
    /// }
    /// let mut sorted = index.finish()?.cursor();
    /// assert_eq!(sorted.next()?, Some((&b"merge"[..], &[2][..])));
    /// assert_eq!(sorted.next()?, Some((&b"sort"[..], &[1, 3][..])));
    /// assert_eq!(sorted.next()?, None);
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn pairs(&self) -> PairSort {
        PairSort::new(self, None)
    }

    /// As [`pairs`](Self::pairs), with the keys in the order of `compare`.
    ///
    /// It is several times slower: a key is in about `log2(n)` comparisons, and most of them miss the
    /// cache. The sorter's strategies are not used. If `compare` is no total order, all pairs come out
    /// in some order.
    ///
    /// ```
    /// let by_length = extsort::Sorter::new().pairs_by(|a, b| a.len().cmp(&b.len()));
    /// let mut sorted = by_length.sort_iter([("three", "3"), ("ten", "10")]).cursor();
    /// assert_eq!(sorted.next()?, Some((&b"ten"[..], &b"10"[..])));
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn pairs_by(
        &self,
        compare: impl Fn(&[u8], &[u8]) -> Ordering + Send + Sync + 'static,
    ) -> PairSort {
        PairSort::new(self, Some(Arc::new(compare)))
    }
}

/// An order on byte pairs, with the resources to sort them. It serves any number of sorts.
#[derive(Clone)]
#[must_use]
pub struct PairSort(Sort<Pairs>);

impl PairSort {
    fn new(sorter: &Sorter, comparator: Option<Comparator>) -> Self {
        let schema = PairSchema { comparator, extra_size: Some(0), ..PairSchema::default() };
        Self(Sort::new(sorter, Pairs, Framing::pairs(schema)))
    }

    /// Puts the largest key first. Equal keys still keep their input order.
    pub fn reverse(self) -> Self {
        Self(self.0.reverse())
    }

    /// Keeps only the first pair of each key. It replaces a [`combine`](Self::combine).
    pub fn unique(self) -> Self {
        Self(self.0.unique())
    }

    /// Folds the values of each key into the first, in input order. It replaces a
    /// [`unique`](Self::unique).
    ///
    /// `combine` gets the key, the value so far, and the next one. It must be associative: it also runs
    /// before pairs are spilled, so the next value may be a fold of several itself. A key that has one
    /// value keeps it without a call.
    ///
    /// A value may grow to 4 GiB. It is finished on the way out, where the value of one key is held
    /// outside the budget, up to three times.
    pub fn combine(
        self,
        combine: impl Fn(&[u8], &mut Vec<u8>, &[u8]) + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.combine_pairs(CombineBytes(Arc::new(combine))))
    }

    /// Keeps only the first `pairs` of the result, counted after any fold. A large input is spilled
    /// all the same.
    pub fn limit(self, pairs: u64) -> Self {
        Self(self.0.limit(pairs))
    }

    /// Sorts the keys and values of an iterator, which runs on the calling thread. A pair that
    /// [`push`](PairPusher::push) would refuse ends the sort.
    pub fn sort_iter<'a>(
        &self,
        pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)> + 'a,
    ) -> SortedPairs<'a> {
        SortedPairs(self.0.sort_pushes(|buffer, intake| {
            pairs.into_iter().try_for_each(|(key, value)| {
                buffer.push_pair(Pair { key: key.as_ref(), value: value.as_ref() }, &mut *intake)
            })
        }))
    }

    /// Starts a sort that takes its pairs one at a time.
    pub fn start(&self) -> Result<PairPusher> {
        self.0.start().map(PairPusher)
    }
}

/// A sort that is taking in byte pairs. Full chunks are sorted and spilled in the background.
///
/// An input that fits the budget stays in memory. Dropping it abandons the sort.
#[must_use = "call `finish` to get the sorted pairs"]
pub struct PairPusher(Pusher<Pairs>);

impl PairPusher {
    /// Adds a pair. It waits only when pairs arrive faster than they can be spilled.
    ///
    /// Key and value together may take 1/32 of the budget, up to 64 MiB. A larger pair is refused with
    /// [`Error::Overflow`](crate::Error::Overflow), which has the number of the push and the budget that
    /// it needs, and the sort goes on. After any other error the sort has failed.
    #[inline]
    pub fn push(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.0.push_pair(Pair { key: key.as_ref(), value: value.as_ref() })
    }

    /// A way in for one more thread, as [`Pusher::lane`] gives.
    pub fn lane(&self) -> PairLane<'_> {
        PairLane(self.0.lane())
    }

    /// Ends the input. It is an error if the sort has failed, on any lane.
    pub fn finish(self) -> Result<SortedPairs<'static>> {
        self.0.finish().map(SortedPairs)
    }
}

/// One thread's way into a [`PairPusher`]. It buffers 32 KiB, and hands the rest over when dropped.
pub struct PairLane<'a>(Lane<'a, Pairs>);

impl PairLane<'_> {
    /// As [`PairPusher::push`]. Each lane numbers its own pushes.
    #[inline]
    pub fn push(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.0.push_pair(Pair { key: key.as_ref(), value: value.as_ref() })
    }
}

/// Byte pairs in order, waiting to be read. It may hold an iterator of yours, so it is not `Send`;
/// its [`PairCursor`] is.
#[must_use = "nothing is sorted until the result has a cursor"]
pub struct SortedPairs<'a>(Sorted<'a, Pairs>);

impl SortedPairs<'_> {
    /// Takes in and splits the whole input. If that fails, the cursor's first step gives the error.
    pub fn cursor(self) -> PairCursor {
        PairCursor(self.0.start_iter())
    }
}

/// Lends out sorted pairs one at a time, with no allocation for each.
///
/// The merge runs ahead of it in the background. Dropping it stops the sort and frees its scratch.
pub struct PairCursor(Iter<Pairs>);

impl PairCursor {
    /// The next key and value. There is none at the end, or after an error.
    #[allow(clippy::should_implement_trait, reason = "an `Iterator` cannot lend")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        let pair = self.0.next_record().transpose()?.map(|(_, bytes)| Pair::first_in(bytes));
        Ok(pair.map(|pair| (pair.key, pair.value)))
    }

    /// Ends the sort wherever it is, and returns its report. It is an error if the sort has failed.
    pub fn finish(self) -> Result<Report> {
        self.0.finish()
    }
}

struct CombineBytes<F>(Arc<F>);

impl<F: Fn(&[u8], &mut Vec<u8>, &[u8]) + Send + Sync + 'static> Combine for CombineBytes<F> {
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(BytesCombiner { combine: self.0.clone(), key: Vec::new(), value: Vec::new() })
    }
}

struct BytesCombiner<F> {
    combine: Arc<F>,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl<F: Fn(&[u8], &mut Vec<u8>, &[u8]) + Send + Sync> Combiner for BytesCombiner<F> {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        first.key.clone_into(&mut self.key);
        first.value.clone_into(&mut self.value);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        (self.combine)(&self.key, &mut self.value, next.value);
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        Ok(Pair { key: &self.key, value: &self.value })
    }
}
