//! Slices: consecutive records in the order of a chunk, each of which one thread gathers.

use std::ops::Range;

use super::Split;
use super::sorted::{SortedChunk, bucket_sort};
use crate::Result;
use crate::amount::Amount;
use crate::pairs::Form;
use crate::pairs::handles::{HANDLE_SIZE, Handle, Heaps};
use crate::parallel;
use crate::pipeline::sequence::{Sequence, Slice};
use crate::pipeline::spec::cut_mut;
use crate::strategy::{LazySort, Order};

/// The slices of `sorted` from each of `bounds` to the next. Those count records.
pub fn between<'a>(sorted: &'a mut SortedChunk, bounds: &[usize]) -> Result<Vec<Slice<'a>>> {
    if sorted.order != Order::InPlace {
        let sorted = &*sorted;
        let slice = |ends: &[usize]| -> Slice<'a> {
            Box::new(IndexedSlice { sorted, records: ends[0]..ends[1] })
        };
        return Ok(bounds.windows(2).map(slice).collect());
    }
    let bounds: Vec<_> = bounds.iter().map(|at| at * sorted.split.spec.record_size).collect();
    // A bucket that a bound divides belongs to no one slice.
    sorted.sort_buckets(|bucket| {
        let next_bound = bounds.partition_point(|&at| at <= bucket.bytes.start);
        bounds.get(next_bound).is_some_and(|&at| at < bucket.bytes.end)
    })?;

    let SortedChunk { split, chunk, buckets, shared, .. } = sorted;
    let (split, buckets, shared) = (&*split, &**buckets, *shared);
    let (heap, items) = chunk.heap_and_items(&split.spec);
    let pieces = cut_mut(&mut items[bounds[0]..], bounds.windows(2).map(|ends| ends[1] - ends[0]));
    let slice = |(items, &start): (&'a mut [u8], &usize)| -> Slice<'a> {
        let items = LazySort::new(items, start, buckets, bucket_sort(&split.spec, heap, shared));
        match split.spec.pairs {
            Some(_) => Box::new(PairSlice::new(split, Heaps::One(heap), items)),
            None => Box::new(RecordSlice { split, records: items }),
        }
    };
    split.runtime.in_pool(|| Ok(parallel::map(pieces.into_iter().zip(&bounds), slice).collect()))
}

/// As many of the `left` fixed-width records as fit in `size` bytes, up to `most`. They count as done.
fn next_records(split: &Split, left: Amount, size: usize, most: u64) -> Result<Amount> {
    let next = split.spec.amount(split.spec.amount_in(size).records.min(most).min(left.records));
    if !next.is_empty() {
        split.meter.count_ordered(next.size())?;
    }
    Ok(next)
}

/// Fixed-width records, whose order an index has.
struct IndexedSlice<'a> {
    sorted: &'a SortedChunk,
    records: Range<usize>,
}

impl Sequence for IndexedSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let next = next_records(&self.sorted.split, self.most(), out.len(), most)?;
        self.sorted.copy(self.records.start, &mut out[..next.size()]);
        self.records.start += next.records as usize;
        Ok(next)
    }

    fn most(&self) -> Amount {
        self.sorted.split.spec.amount(self.records.len() as u64)
    }
}

/// Fixed-width records that are ordered where they are.
struct RecordSlice<'a> {
    split: &'a Split,
    records: LazySort<'a>,
}

impl Sequence for RecordSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let next = next_records(self.split, self.most(), out.len(), most)?;
        // Each bucket is copied while it is in the cache.
        let mut out = &mut out[..next.size()];
        while !out.is_empty() {
            let size = self.records.sorted().len().min(out.len());
            out.split_off_mut(..size).expect("it fits").copy_from_slice(self.records.take(size));
            if !out.is_empty() {
                self.records.sort_next();
            }
        }
        Ok(next)
    }

    fn lend_or_fill<'a>(&'a mut self, buffer: &'a mut [u8]) -> Result<(Amount, &'a [u8])> {
        let next = next_records(self.split, self.most(), buffer.len(), u64::MAX)?;
        Ok((next, self.records.take(next.size())))
    }

    fn work_ahead(&mut self) -> bool {
        self.records.sort_next()
    }

    fn most(&self) -> Amount {
        self.split.spec.amount_in(self.records.all().len())
    }
}

/// Pairs, in the order of their handles.
struct PairSlice<'a> {
    split: &'a Split,
    heap: Heaps<'a>,
    handles: LazySort<'a>,
    remaining: Amount,
    /// What an output has of all pairs of the slice.
    in_output: Amount,
    form: Form,
}

impl<'a> PairSlice<'a> {
    fn new(split: &'a Split, heap: Heaps<'a>, handles: LazySort<'a>) -> Self {
        let all = heap.measure(bytemuck::cast_slice(handles.all()), split.spec.form(), u64::MAX);
        let (remaining, in_output) = (all.amount, all.in_output());
        Self { split, heap, handles, remaining, in_output, form: Form::Whole }
    }
}

impl Sequence for PairSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        let mut skipped = 0;
        loop {
            let sorted: &[Handle] = bytemuck::cast_slice(self.handles.sorted());
            let wanted = &sorted[..(most - filled.records).min(sorted.len() as u64) as usize];
            let copied = self.heap.copy(wanted, self.form, &mut out[filled.size()..]);
            let count = copied.records as usize;
            let is_stopped = count < sorted.len();
            skipped += self.heap.skipped(&sorted[..count], self.form);
            filled += copied;
            self.handles.take(count * HANDLE_SIZE);
            if is_stopped || !self.handles.sort_next() {
                break;
            }
        }
        self.remaining -= Amount { bytes: filled.bytes + skipped as u64, ..filled };
        self.split.meter.count_ordered(filled.size() + skipped)?;
        Ok(filled)
    }

    fn work_ahead(&mut self) -> bool {
        self.handles.sort_next()
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.form = form;
        true
    }

    fn most(&self) -> Amount {
        self.remaining
    }

    fn in_output(&self) -> Amount {
        self.in_output
    }
}
