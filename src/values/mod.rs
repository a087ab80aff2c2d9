//! Values of any length. Each is one pair of the engine:
//!
//! | Ordered by | The pair's key | The pair's value |
//! |---|---|---|
//! | A key writer | What that wrote | The encoded value |
//! | A comparator | The encoded value | Empty |

mod combine;
mod comparator;
mod files;

use std::cmp::Ordering;
use std::sync::Arc;

use extsort_core::pairs::{HEADER_SIZE, Pair, PairSchema};

use self::combine::{CombineValues, Fold};
use self::comparator::{Compare, ValueComparator, tells_apart};
pub use self::files::FileIter;
use crate::buffer::{Buffer, Inlet};
use crate::codec::{Codec, Encoding, Postcard};
use crate::framing::Framing;
use crate::records::{Pushable, sealed};
use crate::{Error, KeyWriter, Result, Sort, Sorter};

type WriteKey<T> = dyn for<'k> Fn(&T, &'k mut KeyWriter) -> &'k mut KeyWriter + Send + Sync;

/// Values of type `T` in the codec `C`, each as long as it needs to be. They are pushed, and come back
/// through an iterator or a sorted file. [`Sorter::values`], [`Sorter::ord`] and [`Sorter::values_by`]
/// sort them.
pub struct Values<T, C = Postcard> {
    order: Order<T>,
    codec: Arc<C>,
    fold: Option<Fold<T>>,
}

enum Order<T> {
    ByKey(Arc<WriteKey<T>>),
    ByComparator(Arc<Compare<T>>),
}

impl Sorter {
    /// Values of any type and any length, ordered by the key that `key` writes. This is the fastest way
    /// to sort them. They need the feature `serde`, or a [`codec`](Sort::codec).
    ///
    /// `key` is called once for each value, at its push, so it may read a field that serde skips. A
    /// [`combine`](Sort::combine) also calls it to check each total. A value that encodes to more than
    /// 1/32 of the budget may be refused, with [`Error::Overflow`].
    ///
    /// ```
    /// # #[cfg(feature = "serde")] {
    /// type City = (String, u32);
    /// let cities = [("Lyon", 520), ("Graz", 300), ("Lyon", 2300)].map(|(n, p)| (n.to_owned(), p));
    /// let sort = extsort::Sorter::new().values(|c: &City, key| key.add(&c.0).add_desc(&c.1));
    /// let sorted: Vec<City> = sort.sort_iter(&cities).into_iter().collect::<Result<_, _>>()?;
    /// assert!(sorted.iter().map(|city| city.1).eq([300, 2300, 520]));
    /// # }
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn values<T: Send + 'static>(
        &self,
        key: impl for<'k> Fn(&T, &'k mut KeyWriter) -> &'k mut KeyWriter + Send + Sync + 'static,
    ) -> Sort<Values<T>> {
        self.values_in(Order::ByKey(Arc::new(key)))
    }

    /// As [`values`](Self::values), in the order of their `Ord`. It is short for
    /// [`values_by`](Self::values_by) with `T::cmp`.
    ///
    /// ```
    /// # #[cfg(feature = "serde")] {
    /// let words = ["pear", "fig", "plum"].map(String::from);
    /// let sorted = extsort::Sorter::new().ord::<String>().sort_iter(words).into_iter();
    /// assert_eq!(sorted.collect::<Result<Vec<_>, _>>()?, ["fig", "pear", "plum"]);
    /// # }
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn ord<T: Ord + Send + 'static>(&self) -> Sort<Values<T>> {
        self.values_by(T::cmp)
    }

    /// As [`values`](Self::values), in the order of `compare`.
    ///
    /// A value is decoded about five times on its way, so a key is faster. The sorter's strategies are
    /// not used, and the budget allows for a decoded value to be eight times as large as its
    /// encoding. If `compare` is not a total order, all values come out in some order.
    ///
    /// `compare` sees decoded values. So each value is compared with its decoded copy at the push, and
    /// refused if they differ, as they do when `compare` reads a field that serde skips.
    ///
    /// ```
    /// # #[cfg(feature = "serde")] {
    /// // Fractions, by cross-multiplying.
    /// let sort = extsort::Sorter::new().values_by(|a: &(i64, i64), b| (a.0 * b.1).cmp(&(b.0 * a.1)));
    /// let sorted = sort.unique().sort_iter([(2, 3), (1, 2), (2, 4)]).into_iter();
    /// assert_eq!(sorted.collect::<Result<Vec<_>, _>>()?, [(1, 2), (2, 3)]);
    /// # }
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn values_by<T: Send + 'static>(
        &self,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Sort<Values<T>> {
        self.values_in(Order::ByComparator(Arc::new(compare)))
    }

    fn values_in<T: 'static>(&self, order: Order<T>) -> Sort<Values<T>> {
        let values = Values { order, codec: Arc::default(), fold: None };
        Sort::new(self, values, Framing::pairs(PairSchema::default()))
    }
}

impl<T: Send + 'static, C: 'static> Sort<Values<T, C>> {
    /// Stores the values in `codec`.
    pub fn codec<D: Codec<T>>(self, codec: D) -> Sort<Values<T, D>> {
        let values = self.records().with(Arc::new(codec), self.records().fold.clone());
        let is_combined = self.combines_pairs();
        let sort = self.with_records(values);
        if is_combined { sort.combine_values() } else { sort }
    }
}

impl<T: Send + 'static, C: Codec<T>> Sort<Values<T, C>> {
    /// Replaces the values of each key by what `combine` makes of all of them at once. They come in
    /// input order. Otherwise it is as [`try_combine`](Self::try_combine): it also gets parts of a group,
    /// and then their results.
    pub fn combine_all<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        self,
        combine: impl Fn(Vec<T>) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        self.fold_values(Fold::All(Arc::new(move |all| combine(all).map_err(Error::other))))
    }

    fn fold_values(self, fold: Fold<T>) -> Self {
        let values = self.records().with(self.records().codec.clone(), Some(fold));
        self.with_records(values).combine_values()
    }

    fn combine_values(self) -> Self {
        let values = self.records().clone();
        self.combine_pairs(CombineValues(values))
    }
}

impl<T, C> Values<T, C> {
    fn with<D>(&self, codec: Arc<D>, fold: Option<Fold<T>>) -> Values<T, D> {
        let order = match &self.order {
            Order::ByKey(write) => Order::ByKey(write.clone()),
            Order::ByComparator(compare) => Order::ByComparator(compare.clone()),
        };
        Values { order, codec, fold }
    }
}

impl<T, C: Codec<T>> Values<T, C> {
    /// Appends the key and the value of a pair to `out`. Returns where the key ends.
    #[inline]
    fn encode_pair(&self, value: &T, out: &mut Vec<u8>) -> Result<usize> {
        let Order::ByKey(write) = &self.order else {
            return self.encode_value(value, out).map(|()| out.len());
        };
        KeyWriter::append_to(out, |key| write(value, key))?;
        let key_end = out.len();
        self.encode_value(value, out).map(|()| key_end)
    }

    /// Appends `value` to `out`, and refuses it if it would not come back.
    #[inline]
    fn encode_value(&self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        let out = &mut Encoding::new(out);
        let Order::ByComparator(compare) = &self.order else {
            return self.codec.encode(value, out);
        };
        match tells_apart(&**compare, value, &self.codec.encode_and_copy(value, out)?) {
            false => Ok(()),
            true => Err(Error::other(format!(
                "a value of type {} would not come back from the sort as it is: the comparator \
                 reads a field that serde skips or changes, or that its codec does; sort a copy of \
                 the type without that",
                std::any::type_name::<T>()
            ))),
        }
    }

    #[inline(always)]
    fn decode_pair(&self, pair: Pair<'_>) -> Result<T> {
        match self.order {
            Order::ByKey(_) => self.codec.decode(pair.value),
            Order::ByComparator(_) => self.codec.decode_checked(pair.key),
        }
    }
}

impl<T: Send + 'static, C: Codec<T>> Pushable for Values<T, C> {
    type Record = T;
    type Item = T;
}

impl<T: Send + 'static, C: Codec<T>> sealed::Kind for Values<T, C> {
    fn pair_schema(&self) -> Option<PairSchema> {
        let Order::ByComparator(compare) = &self.order else { return Some(PairSchema::default()) };
        let comparator = ValueComparator { compare: compare.clone(), codec: self.codec.clone() };
        Some(PairSchema {
            comparator: Some(Arc::new(comparator)),
            extra_size: Some(0),
            ..PairSchema::default()
        })
    }
}

impl<T: Send + 'static, C: Codec<T>> sealed::Convert<T, T> for Values<T, C> {
    #[inline]
    fn push(&self, value: &T, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_encoded_pair(|out| self.encode_pair(value, out), inlet)
    }

    fn encode(&self, value: &T) -> Result<Vec<u8>> {
        let mut contents = Vec::new();
        let key_size = self.encode_pair(value, &mut contents)?;
        let (key, value) = contents.split_at(key_size);
        let mut pair = Vec::with_capacity(HEADER_SIZE + contents.len());
        Pair { key, value }.append_to(&mut pair);
        Ok(pair)
    }

    #[inline(always)]
    fn decode(&self, bytes: &[u8]) -> Result<T> {
        self.decode_pair(Pair::first_in(bytes))
    }

    fn with_combine(
        sort: Sort<Self>,
        combine: impl Fn(&mut T, &T) -> Result<()> + Send + Sync + 'static,
    ) -> Sort<Self> {
        sort.fold_values(Fold::Each(Arc::new(combine)))
    }
}
