//! Serde values of any length. Each is one pair of the engine:
//!
//! | Ordered by | The pair's key | The pair's value |
//! |---|---|---|
//! | A key writer | What that wrote | The encoded value |
//! | A comparator | The encoded value | Empty |

use std::cmp::Ordering;
use std::sync::Arc;

use extsort_core::pairs::{Combine, Combiner, Pair, PairSchema};
use extsort_formats::{RoundTrip, decode_value, encode_value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::buffer::{Buffer, Inlet};
use crate::framing::Framing;
use crate::records::{Pushable, sealed};
use crate::{KeyWriter, Result, Sort, Sorter};

type WriteKey<T> = dyn for<'k> Fn(&T, &'k mut KeyWriter) -> &'k mut KeyWriter + Send + Sync;

/// Values of a serde type `T`, each as long as it needs to be. They are pushed, and come back
/// through an iterator. [`Sorter::values`] and [`Sorter::values_by`] sort them.
///
/// A value that would not come back equal is refused when it is pushed.
/// [`Serde`](crate::records::Serde) lists the attributes that work, and what the check cannot see. Here a
/// value is always refused if `skip_serializing_if` leaves out one of its fields.
pub struct Values<T> {
    /// `None` under a comparator.
    write_key: Option<Box<WriteKey<T>>>,
    round_trip: RoundTrip<T>,
}

impl Sorter {
    /// Values of any serde type and any length, ordered by the key that `key` writes.
    ///
    /// `key` is called once for each value, and for each combined total. Values are decoded only on the way out, and for a
    /// [`combine`](Sort::combine). One that encodes to more than 1/32 of the budget may be refused,
    /// with [`Error::Overflow`](crate::Error::Overflow).
    ///
    /// ```
    /// type City = (String, u32);
    /// let cities = [("Lyon", 520), ("Graz", 300), ("Lyon", 2300)].map(|(n, p)| (n.to_owned(), p));
    /// let sort = extsort::Sorter::new().values(|c: &City, key| key.add(&c.0).add_desc(&c.1));
    /// let sorted: Vec<City> = sort.sort_iter(&cities).into_iter().collect::<Result<_, _>>()?;
    /// assert!(sorted.iter().map(|city| city.1).eq([300, 2300, 520]));
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn values<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        key: impl for<'k> Fn(&T, &'k mut KeyWriter) -> &'k mut KeyWriter + Send + Sync + 'static,
    ) -> Sort<Values<T>> {
        let values = Values { write_key: Some(Box::new(key)), round_trip: RoundTrip::default() };
        Sort::new(self, values, Framing::pairs(PairSchema::default()))
    }

    /// As [`values`](Self::values), in the order of `compare`, for an order that no key expresses.
    ///
    /// It is many times slower: a value is in about `log2(n)` comparisons, and each decodes two
    /// values. The sorter's strategies are not used. If `compare` is no total order, all values come
    /// out in some order.
    ///
    /// ```
    /// // Fractions, by cross-multiplying.
    /// let sort = extsort::Sorter::new().values_by(|a: &(i64, i64), b| (a.0 * b.1).cmp(&(b.0 * a.1)));
    /// let sorted = sort.unique().sort_iter([(2, 3), (1, 2), (2, 4)]).into_iter();
    /// assert_eq!(sorted.collect::<Result<Vec<_>, _>>()?, [(1, 2), (2, 3)]);
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn values_by<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    ) -> Sort<Values<T>> {
        let comparator = move |a: &[u8], b: &[u8]| match (decode_value(a), decode_value(b)) {
            (Ok(a), Ok(b)) => compare(&a, &b),
            // Such a value is an error when it comes out.
            (a, b) => a.is_ok().cmp(&b.is_ok()),
        };
        let schema = PairSchema {
            comparator: Some(Arc::new(comparator)),
            extra_size: Some(0),
            framer: None,
        };
        let values = Values { write_key: None, round_trip: RoundTrip::default() };
        Sort::new(self, values, Framing::pairs(schema))
    }
}

impl<T: Serialize + DeserializeOwned> Values<T> {
    /// Appends the key and the value of a pair to `out`. Returns where the key ends.
    #[inline]
    fn encode(&self, value: &T, out: &mut KeyWriter) -> Result<usize> {
        if let Some(write_key) = &self.write_key {
            out.append(|key| write_key(value, key))?;
        }
        let out = out.buffer();
        let key_end = out.len();
        encode_value(value, &self.round_trip, out)?;
        Ok(if self.write_key.is_some() { key_end } else { out.len() })
    }

    #[inline(always)]
    fn decode(&self, pair: Pair<'_>) -> Result<T> {
        decode_value(if self.write_key.is_some() { pair.value } else { pair.key })
    }
}

impl<T> sealed::Sealed for Values<T> {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Pushable for Values<T> {
    type Record = T;
    type Item = T;

    #[inline]
    fn push(&self, value: &T, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_encoding(|out| self.encode(value, out), inlet)
    }

    #[inline(always)]
    fn item(&self, bytes: &[u8]) -> Result<T> {
        self.decode(Pair::first_in(bytes))
    }

    fn combining(
        sort: Sort<Self>,
        combine: impl Fn(&mut T, &T) + Send + Sync + 'static,
    ) -> Sort<Self> {
        let values = sort.records().clone();
        sort.combine_pairs(CombineValues { values, combine: Arc::new(combine) })
    }
}

struct CombineValues<T, F> {
    values: Arc<Values<T>>,
    combine: Arc<F>,
}

impl<T, F> Combine for CombineValues<T, F>
where
    T: Serialize + DeserializeOwned + Send + 'static,
    F: Fn(&mut T, &T) + Send + Sync + 'static,
{
    fn combiner(&self) -> Box<dyn Combiner> {
        Box::new(Group {
            values: self.values.clone(),
            combine: self.combine.clone(),
            total: None,
            encoded: KeyWriter::empty(),
        })
    }
}

/// The total stays decoded until its group ends, so a long group takes linear time.
struct Group<T, F> {
    values: Arc<Values<T>>,
    combine: Arc<F>,
    total: Option<T>,
    encoded: KeyWriter,
}

impl<T, F> Combiner for Group<T, F>
where
    T: Serialize + DeserializeOwned + Send,
    F: Fn(&mut T, &T) + Send + Sync,
{
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        self.total = Some(self.values.decode(first)?);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        let total = self.total.as_mut().expect("the group has started");
        (self.combine)(total, &self.values.decode(next)?);
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        let total = self.total.take().expect("the group has started");
        self.encoded.buffer().clear();
        let key_size = self.values.encode(&total, &mut self.encoded)?;
        let (key, value) = self.encoded.buffer().split_at(key_size);
        Ok(Pair { key, value })
    }
}
