//! The fold of values. A total stays decoded until its group ends, so a long group takes linear time.

use std::sync::Arc;

use extsort_core::pairs::{Combine, Combiner, HEADER_SIZE, Pair};

use super::comparator::tells_apart;
use super::{Order, Values};
use crate::codec::Codec;
use crate::combine::changed_key;
use crate::{KeyWriter, Result};

type Add<T> = dyn Fn(&mut T, &T) -> Result<()> + Send + Sync;

pub enum Fold<T> {
    /// It adds each value to the first.
    Each(Arc<Add<T>>),
    All(Arc<dyn Fn(Vec<T>) -> Result<T> + Send + Sync>),
}

impl<T> Clone for Fold<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Each(add) => Self::Each(add.clone()),
            Self::All(combine) => Self::All(combine.clone()),
        }
    }
}

pub struct CombineValues<T, C>(pub Arc<Values<T, C>>);

impl<T: Send + 'static, C: Codec<T>> Combine for CombineValues<T, C> {
    fn combiner(&self) -> Box<dyn Combiner> {
        let fold = self.0.fold.clone().expect("values that are combined have a fold");
        let (group, pair, total_key) = Default::default();
        Box::new(ValueCombiner { values: self.0.clone(), fold, group, pair, total_key })
    }
}

struct ValueCombiner<T, C> {
    values: Arc<Values<T, C>>,
    fold: Fold<T>,
    /// The total so far, or all values so far.
    group: Vec<T>,
    /// The group's first pair, with its header. At the end the total takes its value's place.
    pair: Vec<u8>,
    total_key: Vec<u8>,
}

impl<T, C: Codec<T>> ValueCombiner<T, C> {
    /// Whether `total` still has the key of the group's first value.
    fn has_same_key(&mut self, total: &T) -> Result<bool> {
        let first = Pair::first_in(&self.pair);
        let write = match &self.values.order {
            Order::ByKey(write) => write,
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

impl<T: Send, C: Codec<T>> Combiner for ValueCombiner<T, C> {
    fn start(&mut self, first: Pair<'_>) -> Result<()> {
        self.group.clear();
        self.group.push(self.values.decode_pair(first)?);
        self.pair.clear();
        first.append_to(&mut self.pair);
        Ok(())
    }

    fn add(&mut self, next: Pair<'_>) -> Result<()> {
        let next = self.values.decode_pair(next)?;
        match &self.fold {
            Fold::Each(add) => add(&mut self.group[0], &next)?,
            Fold::All(_) => self.group.push(next),
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Pair<'_>> {
        let total = match &self.fold {
            Fold::Each(_) => self.group.pop().expect("the group has started"),
            Fold::All(combine) => combine(std::mem::take(&mut self.group))?,
        };
        if !self.has_same_key(&total)? {
            return Err(changed_key());
        }
        // A written key stays, since a decoded value may lack what it was made from.
        let kept_key_size = match self.values.order {
            Order::ByKey(_) => Pair::first_in(&self.pair).key.len(),
            Order::ByComparator(_) => 0,
        };
        self.pair.truncate(HEADER_SIZE + kept_key_size);
        self.values.encode_value(&total, &mut self.pair)?;
        let (kept_key, encoded) = self.pair[HEADER_SIZE..].split_at(kept_key_size);
        Ok(match self.values.order {
            Order::ByKey(_) => Pair { key: kept_key, value: encoded },
            Order::ByComparator(_) => Pair { key: encoded, value: &[] },
        })
    }
}
