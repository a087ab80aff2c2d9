//! What the engine is told about pairs: their order, and how files hold them.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Combiner, Pair};
use crate::{Decoder, Encoder, Error, Result};

/// An order on keys.
pub trait Comparator: Send + Sync {
    /// The order of two keys.
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering;

    /// If keys must be decoded to be compared, the size of a decoded one, without what it points to.
    fn decoded_size(&self) -> Option<usize> {
        None
    }

    /// Room for so many decoded keys.
    fn slots(&self, _count: usize) -> Option<Box<dyn DecodedKeys + '_>> {
        None
    }
}

impl<F: Fn(&[u8], &[u8]) -> Ordering + Send + Sync> Comparator for F {
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        self(a, b)
    }
}

/// Keys that are decoded once, and then compared many times.
pub trait DecodedKeys {
    /// Puts `key` into a slot, or with `None` empties it. Returns whether it holds a key now.
    fn load(&mut self, slot: usize, key: Option<&[u8]>) -> bool;

    /// The order of the keys in two slots.
    fn compare(&self, a: usize, b: usize) -> Ordering;

    /// What [`sorted_slots`](super::sorted_slots) gives for all slots, which all hold keys. A sort that is
    /// compiled with its comparator spares two indirect calls for each comparison.
    fn sorted(&self, is_reversed: bool) -> Vec<u16>;

    /// Calls [`replay`](super::replay) on a tree with a run for each slot. An empty slot loses.
    fn replay(&self, losers: &mut [usize], winner: usize, is_reversed: bool) -> usize;
}

/// A kind of pairs.
#[derive(Clone, Default)]
pub struct PairSchema {
    /// The order of the keys, if it is not that of their bytes.
    pub comparator: Option<Arc<dyn Comparator>>,
    /// The most bytes that a pair has beyond its header and the record that it stands for, such as
    /// a key that was made from the record. `None` allows as many as the record may have.
    pub extra_size: Option<usize>,
    /// How files hold the records. Without one they can only be pushed, and taken as blocks.
    pub decoder: Option<Arc<dyn Decoder>>,
    /// Whether inputs give the pairs in batches, and an output gets their values.
    pub is_batched: bool,
    /// What an output gets, if not the records that the pairs came from.
    pub encoder: Option<Arc<dyn Encoder>>,
}

/// The order of the keys in one sort.
#[derive(Clone)]
pub(crate) struct KeyOrder {
    pub comparator: Option<Arc<dyn Comparator>>,
    pub is_reversed: bool,
    /// The bytes of keys that one thread may keep decoded.
    pub decoded_room: usize,
}

impl KeyOrder {
    #[inline]
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let (a, b) = if self.is_reversed { (b, a) } else { (a, b) };
        self.comparator.as_ref().map_or_else(|| a.cmp(b), |order| order.compare(a, b))
    }

    #[inline]
    pub fn is_same_key(&self, a: &[u8], b: &[u8]) -> bool {
        self.comparator.as_ref().map_or_else(|| a == b, |order| order.compare(a, b).is_eq())
    }

    /// The pair that `combiner` has made of a group with this `key`, which it must have kept.
    pub fn finish_group<'a>(&self, key: &[u8], combiner: &'a mut dyn Combiner) -> Result<Pair<'a>> {
        let pair = combiner.finish()?;
        match self.is_same_key(key, pair.key) {
            true => Ok(pair),
            false => Err(Error::other("a combine changed the key of its group")),
        }
    }
}
