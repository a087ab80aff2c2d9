//! The order of a comparator on values, as an order on their encodings.

use std::cmp::Ordering;
use std::sync::Arc;

use extsort_core::pairs::{Comparator, DecodedKeys, replay, sorted_slots};

use crate::codec::Codec;

pub type Compare<T> = dyn Comparing<T>;

/// A comparator, and a sort and a merge that are compiled for it.
pub trait Comparing<T>: Fn(&T, &T) -> Ordering + Send + Sync {
    fn sorted(&self, slots: &[Option<T>], is_reversed: bool) -> Vec<u16> {
        let value = |slot: usize| slots[slot].as_ref().expect("the slot is loaded");
        sorted_slots(slots.len(), |a, b| {
            let (a, b) = if is_reversed { (b, a) } else { (a, b) };
            self(value(a), value(b))
        })
    }

    fn replay(
        &self,
        slots: &[Option<T>],
        losers: &mut [usize],
        winner: usize,
        is_reversed: bool,
    ) -> usize {
        replay(losers, winner, |a, b| match (&slots[a], &slots[b]) {
            (Some(a), Some(b)) if is_reversed => self(b, a).is_le(),
            (Some(a), Some(b)) => self(a, b).is_le(),
            (_, b) => b.is_none(),
        })
    }
}

impl<T, F: Fn(&T, &T) -> Ordering + Send + Sync> Comparing<T> for F {}

pub struct ValueComparator<T, C> {
    pub compare: Arc<Compare<T>>,
    pub codec: Arc<C>,
}

impl<T, C: Codec<T>> Comparator for ValueComparator<T, C> {
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        match (self.codec.decode_checked(a), self.codec.decode_checked(b)) {
            (Ok(a), Ok(b)) => (self.compare)(&a, &b),
            // Each value was decoded at its push. One that fails now is an error when it comes out.
            (a, b) => a.is_ok().cmp(&b.is_ok()),
        }
    }

    fn decoded_size(&self) -> Option<usize> {
        Some(size_of::<Option<T>>())
    }

    fn slots(&self, count: usize) -> Option<Box<dyn DecodedKeys + '_>> {
        let values = (0..count).map(|_| None).collect();
        Some(Box::new(Decoded { compare: &*self.compare, codec: &*self.codec, values }))
    }
}

struct Decoded<'a, T, C> {
    compare: &'a Compare<T>,
    codec: &'a C,
    values: Vec<Option<T>>,
}

impl<T, C: Codec<T>> DecodedKeys for Decoded<'_, T, C> {
    fn load(&mut self, slot: usize, key: Option<&[u8]>) -> bool {
        // The next value can then have the memory of the last.
        self.values[slot] = None;
        self.values[slot] = key.and_then(|key| self.codec.decode_checked(key).ok());
        self.values[slot].is_some()
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        let value = |slot: usize| self.values[slot].as_ref().expect("the slot is loaded");
        (self.compare)(value(a), value(b))
    }

    fn sorted(&self, is_reversed: bool) -> Vec<u16> {
        Comparing::sorted(self.compare, &self.values, is_reversed)
    }

    fn replay(&self, losers: &mut [usize], winner: usize, is_reversed: bool) -> usize {
        Comparing::replay(self.compare, &self.values, losers, winner, is_reversed)
    }
}

/// Whether `compare` finds a difference between `a` and `b`.
///
/// A comparator need not be a total order, or even give one answer, and values must not be refused
/// for that. So a difference counts only if each value equals itself, time after time.
pub fn tells_apart<T>(compare: &Compare<T>, a: &T, b: &T) -> bool {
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
