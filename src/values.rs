//! Serde values of any length. Each is one pair of the engine:
//!
//! | Ordered by | The pair's key | The pair's value |
//! |---|---|---|
//! | A key writer | What that wrote | The encoded value |
//! | A comparator | The encoded value | Empty |

use std::cmp::Ordering;
use std::sync::Arc;

use extsort_core::pairs::{Combine, Combiner, HEADER_SIZE, Pair, PairSchema};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::buffer::{Buffer, Inlet};
use crate::combine::changed_key;
use crate::encoding::{self, RoundTrip};
use crate::framing::Framing;
use crate::records::{Pushable, sealed};
use crate::{KeyWriter, Result, Sort, Sorter};

type WriteKey<T> = dyn for<'k> Fn(&T, &'k mut KeyWriter) -> &'k mut KeyWriter + Send + Sync;
type Compare<T> = dyn Fn(&T, &T) -> Ordering + Send + Sync;

/// Values of a serde type `T`, each as long as it needs to be. They are pushed, and come back
/// through an iterator. [`Sorter::values`] and [`Sorter::values_by`] sort them.
///
/// A value that would not come back equal is refused at its push. Where only certain numbers or strings
/// go wrong, it may be an error in the iterator instead. [`Serde`](crate::records::Serde) lists the
/// attributes that work, and what the checks cannot see. Here a value is always refused if
/// `skip_serializing_if` leaves out one of its fields.
pub struct Values<T>(Order<T>);

enum Order<T> {
    ByKey { write: Box<WriteKey<T>>, round_trip: RoundTrip<T> },
    ByComparator(Arc<Compare<T>>),
}

impl Sorter {
    /// Values of any serde type and any length, ordered by the key that `key` writes.
    ///
    /// `key` is called once for each value, at its push, so it may read a field that serde skips. A
    /// [`combine`](Sort::combine) also calls it to check each total. A value that encodes to more than
    /// 1/32 of the budget may be refused, with [`Error::Overflow`](crate::Error::Overflow).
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
        let values =
            Values(Order::ByKey { write: Box::new(key), round_trip: RoundTrip::default() });
        Sort::new(self, values, Framing::pairs(PairSchema::default()))
    }

    /// As [`values`](Self::values), in the order of `compare`, for an order that no key expresses.
    ///
    /// It is many times slower: a value is in about `log2(n)` comparisons, and each decodes two
    /// values. The sorter's strategies are not used. If `compare` is no total order, all values come
    /// out in some order.
    ///
    /// `compare` sees decoded values. So each value is compared with its decoded copy at the push, and
    /// refused if they differ, as they do when `compare` reads a field that serde skips.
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
        let compare = Arc::new(compare);
        let values = Values(Order::ByComparator(compare.clone()));
        let comparator = move |a: &[u8], b: &[u8]| match (encoding::decode(a), encoding::decode(b))
        {
            (Ok(a), Ok(b)) => compare(&a, &b),
            // Each value was decoded at its push. One that fails now is an error when it comes out.
            (a, b) => a.is_ok().cmp(&b.is_ok()),
        };
        let schema = PairSchema {
            comparator: Some(Arc::new(comparator)),
            extra_size: Some(0),
            ..PairSchema::default()
        };
        Sort::new(self, values, Framing::pairs(schema))
    }
}

impl<T: Serialize + DeserializeOwned> Values<T> {
    /// Appends the key and the value of a pair to `out`. Returns where the key ends.
    #[inline]
    fn encode_pair(&self, value: &T, out: &mut Vec<u8>) -> Result<usize> {
        let Order::ByKey { write, .. } = &self.0 else {
            return self.encode_value(value, out).map(|()| out.len());
        };
        KeyWriter::append_to(out, |key| write(value, key))?;
        let key_end = out.len();
        self.encode_value(value, out).map(|()| key_end)
    }

    /// Appends `value` to `out`, and refuses it if it would not come back.
    #[inline]
    fn encode_value(&self, value: &T, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        encoding::encode(value, out)?;
        let stored = &out[start..];
        match &self.0 {
            Order::ByKey { round_trip, .. } => round_trip.check(value, stored, stored.len()),
            // Beside all the decoding that comparisons take, one more for each value is little.
            Order::ByComparator(compare) => {
                let (copy, _) = encoding::read_back(value, stored, stored.len())?;
                match tells_apart(&**compare, value, &copy) {
                    true => Err(encoding::refusal::<T>(
                        "the comparator reads a field that serde skips or changes",
                    )),
                    false => Ok(()),
                }
            }
        }
    }

    #[inline(always)]
    fn decode_pair(&self, pair: Pair<'_>) -> Result<T> {
        match self.0 {
            Order::ByKey { .. } => encoding::decode_unchanged(pair.value),
            Order::ByComparator(_) => encoding::decode(pair.key),
        }
    }
}

/// Whether `compare` finds a difference between `a` and `b`.
///
/// A comparator need not be a total order, or even give one answer, and values must not be refused
/// for that. So a difference counts only if each value equals itself, time after time.
fn tells_apart<T>(compare: &Compare<T>, a: &T, b: &T) -> bool {
    /// A comparator that answers at random passes a round once in 81 times.
    const ROUNDS: usize = 16;
    let order = compare(a, b);
    let is_confirmed = || {
        compare(a, a).is_eq()
            && compare(b, b).is_eq()
            && compare(a, b) == order
            && compare(b, a) == order.reverse()
    };
    order.is_ne() && (0..ROUNDS).all(|_| is_confirmed())
}

impl<T: Serialize + DeserializeOwned + Send + 'static> Pushable for Values<T> {
    type Record = T;
    type Item = T;
}

impl<T: Serialize + DeserializeOwned + Send + 'static> sealed::Convert<T, T> for Values<T> {
    #[inline]
    fn push(&self, value: &T, buffer: &mut Buffer, inlet: impl Inlet) -> Result<()> {
        buffer.push_encoded_pair(|out| self.encode_pair(value, out), inlet)
    }

    #[inline(always)]
    fn decode(&self, bytes: &[u8]) -> Result<T> {
        self.decode_pair(Pair::first_in(bytes))
    }

    fn with_combine(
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
        Box::new(ValueCombiner {
            values: self.values.clone(),
            combine: self.combine.clone(),
            total: None,
            pair: Vec::new(),
            total_key: Vec::new(),
        })
    }
}

/// The total stays decoded until its group ends, so a long group takes linear time.
struct ValueCombiner<T, F> {
    values: Arc<Values<T>>,
    combine: Arc<F>,
    total: Option<T>,
    /// The group's first pair, with its header. At the end the total takes its value's place.
    pair: Vec<u8>,
    total_key: Vec<u8>,
}

impl<T: Serialize + DeserializeOwned, F> ValueCombiner<T, F> {
    /// Whether `total` still has the key of the group's first value.
    fn has_same_key(&mut self, total: &T) -> Result<bool> {
        let first = Pair::first_in(&self.pair);
        let write = match &self.values.0 {
            Order::ByKey { write, .. } => write,
            Order::ByComparator(compare) => {
                return Ok(!tells_apart(&**compare, &self.values.decode_pair(first)?, total));
            }
        };
        self.total_key.clear();
        KeyWriter::append_to(&mut self.total_key, |key| write(total, key))?;
        if self.total_key == first.key {
            return Ok(true);
        }
        // It may be decoding that changed the key, and not `combine`.
        let decoded = self.values.decode_pair(first)?;
        let end = self.total_key.len();
        KeyWriter::append_to(&mut self.total_key, |key| write(&decoded, key))?;
        Ok(self.total_key[..end] == self.total_key[end..])
    }
}

impl<T, F> Combiner for ValueCombiner<T, F>
where
    T: Serialize + DeserializeOwned + Send,
    F: Fn(&mut T, &T) + Send + Sync,
{
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        self.total = Some(self.values.decode_pair(first)?);
        self.pair.clear();
        first.append_to(&mut self.pair);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        let total = self.total.as_mut().expect("the group has started");
        (self.combine)(total, &self.values.decode_pair(next)?);
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        let total = self.total.take().expect("the group has started");
        if !self.has_same_key(&total)? {
            return Err(changed_key());
        }
        // A written key stays, since a decoded value may lack what it was made from.
        let kept_key_size = match self.values.0 {
            Order::ByKey { .. } => Pair::first_in(&self.pair).key.len(),
            Order::ByComparator(_) => 0,
        };
        self.pair.truncate(HEADER_SIZE + kept_key_size);
        self.values.encode_value(&total, &mut self.pair)?;
        let (kept_key, encoded) = self.pair[HEADER_SIZE..].split_at(kept_key_size);
        Ok(match self.values.0 {
            Order::ByKey { .. } => Pair { key: kept_key, value: encoded },
            Order::ByComparator(_) => Pair { key: encoded, value: &[] },
        })
    }
}
