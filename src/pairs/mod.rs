//! Byte pairs: a key and a value, each of any length.
//!
//! They take the same three steps as other records, with types of their own, since a pair is pushed
//! as two slices and lent out as two. [`Sorter::pairs`] starts.

mod combine;

use std::cmp::Ordering;
use std::convert::Infallible;
use std::ops::RangeBounds;
use std::path::Path;
use std::sync::Arc;

use extsort_core::pairs::{Comparator, Pair, PairSchema};
use extsort_core::pipeline::Splitters;

use self::combine::{CombineAll, CombineEach};
use crate::framing::Framing;
use crate::records::sealed::Kind;
use crate::sorted_file::{FileCursor, SortedFile, SortedInput};
use crate::{Error, Iter, Lane, Pusher, Report, Result, Sort, Sorted, Sorter};

/// The kind of records of the types that are wrapped here.
struct Pairs(Option<Arc<dyn Comparator>>);

impl Kind for Pairs {
    fn pair_schema(&self) -> Option<PairSchema> {
        Some(PairSchema {
            comparator: self.0.clone(),
            extra_size: Some(0),
            ..PairSchema::default()
        })
    }
}

type AnyError = Box<dyn std::error::Error + Send + Sync>;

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
    /// It is several times slower, since a key is in about `log2(n)` comparisons. The sorter's
    /// strategies are not used. If `compare` is no total order, all pairs come out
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
    fn new(sorter: &Sorter, comparator: Option<Arc<dyn Comparator>>) -> Self {
        Self(Sort::new(sorter, Pairs(comparator), Framing::pairs(PairSchema::default())))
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
        self.try_combine(move |key, total, next| {
            combine(key, total, next);
            Ok::<_, Infallible>(())
        })
    }

    /// As [`combine`](Self::combine), for a fold that can fail. Its error ends the sort, as an
    /// [`Error::Other`].
    pub fn try_combine<E: Into<AnyError>>(
        self,
        combine: impl Fn(&[u8], &mut Vec<u8>, &[u8]) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        let combine = move |key: &[u8], total: &mut Vec<u8>, next: &[u8]| {
            combine(key, total, next).map_err(Error::other)
        };
        Self(self.0.combine_pairs(CombineEach(Arc::new(combine))))
    }

    /// As [`try_combine`](Self::try_combine), but `combine` gets the key and all its values at once, in
    /// input order, and returns their total. So a long list is not decoded again for each value.
    ///
    /// It also gets parts of a group, and then their totals. The values of one key are held outside the
    /// budget.
    ///
    /// ```
    /// let longest = extsort::Sorter::new().pairs().combine_all(|_, values| {
    ///     values.iter().max_by_key(|value| value.len()).map(|value| value.to_vec()).ok_or("none")
    /// });
    /// let mut sorted = longest.sort_iter([("a", "x"), ("a", "xyz"), ("a", "xy")]).cursor();
    /// assert_eq!(sorted.next()?, Some((&b"a"[..], &b"xyz"[..])));
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn combine_all<E: Into<AnyError>>(
        self,
        combine: impl Fn(&[u8], &[&[u8]]) -> Result<Vec<u8>, E> + Send + Sync + 'static,
    ) -> Self {
        let combine =
            move |key: &[u8], values: &[&[u8]]| combine(key, values).map_err(Error::other);
        Self(self.0.combine_pairs(CombineAll(Arc::new(combine))))
    }

    /// Keeps only the first `pairs` of the result, counted after any fold. A small limit needs no
    /// scratch, unless values are combined.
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

    /// Merges sorted files, ranges of them, and sorted iterators. Among equal keys, an earlier input goes
    /// first. An input that is out of order is an error.
    ///
    /// It needs no scratch, unless the budget has less than about 512 KiB for each input.
    pub fn merge_sorted(
        &self,
        inputs: impl IntoIterator<Item: Into<SortedInput>>,
    ) -> SortedPairs<'static> {
        SortedPairs(self.0.merge_inputs(inputs, |(key, value): &(Vec<u8>, Vec<u8>), out| {
            out.extend(key.iter().chain(value));
            Ok(key.len())
        }))
    }

    /// As [`SortedFile::range`], in the order of this sort's comparator.
    pub fn read_sorted<K: AsRef<[u8]>>(
        &self,
        file: &SortedFile,
        keys: impl RangeBounds<K>,
    ) -> Result<FileCursor> {
        let own = |key: &K| key.as_ref().to_vec();
        self.0.cursor_in(file, keys.start_bound().map(own), keys.end_bound().map(own))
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
    /// [`Error::Overflow`], which has the number of the push and the budget that
    /// it needs, and the sort goes on. After any other error the sort has failed.
    #[inline]
    pub fn push(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.0.push_pair(Pair { key: key.as_ref(), value: value.as_ref() })
    }

    /// A way in for one more thread, as [`Pusher::lane`] gives.
    pub fn lane(&self) -> PairLane<'_> {
        PairLane(self.0.lane())
    }

    /// A lane that can move into a task, as [`Pusher::owned_lane`] gives.
    pub fn owned_lane(&self) -> PairLane<'static> {
        PairLane(self.0.owned_lane())
    }

    /// Ends the input. It is an error if the sort has failed on any lane, or if a lane is still open.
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

/// Byte pairs in order, waiting to be read or written. It is `Send`, as a [`Sorted`] is.
#[must_use = "nothing is sorted until the result has a cursor"]
pub struct SortedPairs<'a>(Sorted<'a, Pairs>);

impl SortedPairs<'_> {
    /// Takes in and splits the whole input. If that fails, the cursor's first step gives the error.
    pub fn cursor(self) -> PairCursor {
        PairCursor(self.0.start_iter())
    }

    /// Writes the pairs to one file, whole or not at all, and opens it.
    pub fn write_sorted_file(self, path: impl AsRef<Path>) -> Result<SortedFile> {
        self.0.write_pairs(path.as_ref())
    }

    /// As [`Sorted::known_len`].
    pub fn known_len(&self) -> Option<u64> {
        self.0.known_len()
    }

    /// As [`Sorted::split_at`]: each of the `keys` starts another cursor.
    pub fn split_at(self, keys: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Vec<PairCursor>> {
        let pair = |key: &[u8]| [&Pair::header(key.len(), 0), key].concat();
        self.split_by(Splitters::At(keys.into_iter().map(|key| pair(key.as_ref())).collect()))
    }

    /// As [`Sorted::split_evenly`].
    pub fn split_evenly(self, parts: usize) -> Result<Vec<PairCursor>> {
        self.split_by(Splitters::Even(parts))
    }

    fn split_by(self, splitters: Splitters) -> Result<Vec<PairCursor>> {
        Ok(self.0.split_by(splitters)?.into_iter().map(PairCursor).collect())
    }
}

/// Lends out sorted pairs one at a time, with no allocation for each.
///
/// A large merge runs ahead of it in the background. Dropping it stops the sort and frees its scratch.
pub struct PairCursor(Iter<Pairs>);

impl PairCursor {
    /// The next key and value. There is none at the end, or after an error.
    #[allow(clippy::should_implement_trait, reason = "an `Iterator` cannot lend")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        let pair = self.0.next_record().transpose()?.map(|(_, bytes)| Pair::first_in(bytes));
        Ok(pair.map(|pair| (pair.key, pair.value)))
    }

    /// As [`Iter::known_len`].
    pub fn known_len(&self) -> Option<u64> {
        self.0.known_len()
    }

    /// Ends the sort wherever it is, and returns its report. It is an error if the sort has failed.
    pub fn finish(self) -> Result<Report> {
        self.0.finish()
    }
}
