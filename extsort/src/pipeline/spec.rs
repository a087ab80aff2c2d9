//! What is sorted: the records, their order, and what is kept of them.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::amount::Amount;
use crate::pairs::{Combine, Form, KeyOrder, Measure, Pair, PairCap, pairs};
use crate::parallel;
use crate::{Container, Decoder, Encoder, Envelope, Fold, Layout};

/// The bytes in one task of a parallel scan: enough to be worth a task.
pub(super) const TASK_SIZE: usize = 256 << 10;

/// It never changes during a sort.
#[derive(Clone)]
pub(super) struct Spec {
    /// The schema's layout, reversed if that was asked for. Pairs have one for each heap instead.
    pub layout: Arc<dyn Layout>,
    /// The bytes in a record, or in the handle of a pair.
    pub record_size: usize,
    /// `None` for fixed-width records.
    pub pairs: Option<PairSpec>,
    /// It inspects the records of the inputs.
    pub envelope: Arc<dyn Envelope>,
    pub fold: Option<Arc<dyn Fold>>,
    pub limit: Option<u64>,
    /// What the bytes of each output go through.
    pub container: Option<Arc<dyn Container>>,
    pub is_reversed: bool,
}

/// Records of any length.
#[derive(Clone)]
pub(super) struct PairSpec {
    pub order: KeyOrder,
    /// The schema's decoder, for the direction of this sort.
    pub decoder: Option<Arc<dyn Decoder>>,
    pub encoder: Option<Arc<dyn Encoder>>,
    /// The part of a pair that is the record which it came from.
    pub form: Form,
    pub combine: Option<Arc<dyn Combine>>,
    pub cap: PairCap,
}

impl Spec {
    /// Whether equal keys become one record.
    pub fn folds(&self) -> bool {
        self.fold.is_some() || self.pairs.as_ref().is_some_and(|pairs| pairs.combine.is_some())
    }

    /// The key of the pairs that the limit does not count, if it has to look for any.
    pub fn uncounted_key(&self) -> Option<&[u8]> {
        self.limit.and(self.decoder())?.uncounted_key()
    }

    /// The most records or pairs that the limit lets through, if it says that.
    pub fn most_records(&self) -> Option<u64> {
        self.limit.filter(|_| self.uncounted_key().is_none())
    }

    /// Whether the result's length follows from the input's.
    pub fn has_known_length(&self) -> bool {
        !self.folds() && self.uncounted_key().is_none()
    }

    /// Whether any records can be folded to their end ahead of the rest, in the memory that they have.
    pub fn folds_early(&self) -> bool {
        let combine = self.pairs.as_ref().and_then(|pairs| pairs.combine.as_ref());
        self.fold.as_ref().is_none_or(|fold| fold.is_associative())
            && combine.is_none_or(|combine| combine.keeps_one())
    }

    pub fn decoder(&self) -> Option<&dyn Decoder> {
        self.pairs.as_ref()?.decoder.as_deref()
    }

    pub fn encoder(&self) -> Option<&dyn Encoder> {
        self.pairs.as_ref()?.encoder.as_deref()
    }

    /// The part of each record or pair that its file has.
    #[inline]
    pub fn form(&self) -> Form {
        self.pairs.as_ref().map_or(Form::Whole, |pairs| pairs.form)
    }

    /// A whole record or pair, as its file has it.
    #[inline]
    pub fn as_in_file<'a>(&self, record: &'a [u8]) -> &'a [u8] {
        self.pairs.as_ref().map_or(record, |pairs| pairs.form.of_first(record))
    }

    /// Records or pairs of this `measure`, as their file has them.
    pub fn copy_as_in_file(&self, records: &[u8], measure: Measure) -> Vec<u8> {
        let mut copy = vec![0; measure.in_output().size()];
        self.form().copy(records, &mut copy);
        copy
    }

    /// The measure of `records`, which have this `amount`.
    pub fn measure(&self, records: &[u8], amount: Amount) -> Measure {
        Measure { amount, skipped: self.form().skipped_in(records, amount.records) }
    }

    /// The order of two whole records or pairs.
    #[inline]
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        match &self.pairs {
            Some(pairs) => pairs.order.compare(Pair::first_in(a).key, Pair::first_in(b).key),
            None => self.layout.compare(a, b),
        }
    }

    /// The size of the record or pair that `records` start with.
    #[inline]
    pub fn first_size(&self, records: &[u8]) -> usize {
        if self.pairs.is_some() { Pair::size_of_first(records) } else { self.record_size }
    }

    /// The last of `records`, which are not empty. Only a walk through all of them finds a pair.
    pub fn last_record<'a>(&self, records: &'a [u8]) -> &'a [u8] {
        let last = self.pairs.as_ref().and_then(|_| pairs(records).last());
        &records[records.len() - last.map_or(self.record_size, Pair::size)..]
    }

    /// The size of the largest record.
    pub fn largest_record(&self) -> usize {
        self.pairs.as_ref().map_or(self.record_size, |pairs| pairs.cap.pair_size())
    }

    /// Cuts `records` into pieces of whole records, each of at most `size` bytes or else of one record.
    pub fn pieces(&self, records: &[u8], size: usize) -> Vec<Amount> {
        if self.pairs.is_none() {
            let size = (size / self.record_size).max(1) * self.record_size;
            return records.chunks(size).map(|piece| self.amount_in(piece.len())).collect();
        }
        let mut pieces: Vec<Amount> = Vec::new();
        for pair in pairs(records) {
            let one = Amount::one(pair.size());
            match pieces.last_mut().filter(|piece| piece.size() + pair.size() <= size) {
                Some(piece) => *piece += one,
                None => pieces.push(one),
            }
        }
        pieces
    }

    /// This many records, with the most bytes that they can have.
    pub fn amount(&self, records: u64) -> Amount {
        Amount { records, bytes: records.saturating_mul(self.largest_record() as u64) }
    }

    /// The fixed-width records in this many bytes.
    pub fn amount_in(&self, bytes: usize) -> Amount {
        self.amount((bytes / self.record_size) as u64)
    }

    /// The records in one task of a parallel scan.
    pub fn task_len(&self) -> usize {
        (TASK_SIZE / self.record_size).max(1)
    }

    /// Has `keep` move the records that it keeps of each piece to the front of the piece, and return
    /// their size. Then it closes the gaps, and returns the size of all. Runs in the pool.
    pub fn shrink(&self, records: &mut [u8], keep: impl Fn(&mut [u8]) -> usize + Sync) -> usize {
        let piece_size = self.task_len() * self.record_size;
        let kept: Vec<usize> = parallel::map(records.chunks_mut(piece_size), keep).collect();
        close_gaps(records, kept.into_iter().map(|kept| (piece_size, kept)))
    }
}

/// Consecutive pieces of `bytes`, of these sizes.
pub(super) fn cut(mut bytes: &[u8], sizes: impl Iterator<Item = usize>) -> Vec<&[u8]> {
    sizes.map(|size| bytes.split_off(..size).expect("the pieces fit")).collect()
}

/// The same, to write to.
pub(super) fn cut_mut(mut bytes: &mut [u8], sizes: impl Iterator<Item = usize>) -> Vec<&mut [u8]> {
    sizes.map(|size| bytes.split_off_mut(..size).expect("the pieces fit")).collect()
}

/// Moves together the fronts of consecutive pieces of `bytes`, given the size of each piece and of its
/// front. Returns the size of all fronts.
pub(super) fn close_gaps(bytes: &mut [u8], pieces: impl Iterator<Item = (usize, usize)>) -> usize {
    let mut start = 0;
    let mut end = 0;
    for (size, front) in pieces {
        if start != end {
            bytes.copy_within(start..start + front, end);
        }
        start += size;
        end += front;
    }
    end
}
