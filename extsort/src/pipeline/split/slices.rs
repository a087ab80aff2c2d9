//! Slices: consecutive records in the order of a chunk, each of which one thread gathers.

use std::ops::Range;

use super::Split;
use super::gather::SortedChunk;
use crate::Result;
use crate::amount::Amount;
use crate::pairs::Form;
use crate::pairs::handles::{Handle, Heaps};
use crate::pipeline::sequence::Sequence;
use crate::strategy::Order;

/// Fixed-width records.
pub struct RecordSlice<'a> {
    pub sorted: &'a SortedChunk,
    pub records: Range<usize>,
}

impl RecordSlice<'_> {
    /// Takes as many records as fit in `size` bytes, up to `most`. Returns the first, and all.
    fn take(&mut self, size: usize, most: u64) -> Result<(usize, Amount)> {
        let Split { spec, meter, .. } = &self.sorted.split;
        let first = self.records.start;
        let taken =
            spec.amount(spec.amount_in(size).records.min(most).min(self.records.len() as u64));
        self.records.start += taken.records as usize;
        if !taken.is_empty() {
            meter.count_ordered(taken.size())?;
        }
        Ok((first, taken))
    }
}

impl Sequence for RecordSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let (first, taken) = self.take(out.len(), most)?;
        self.sorted.copy(first, &mut out[..taken.size()]);
        Ok(taken)
    }

    fn lend_or_fill<'a>(&'a mut self, buffer: &'a mut [u8]) -> Result<(Amount, &'a [u8])> {
        let (first, taken) = self.take(buffer.len(), u64::MAX)?;
        let records = self.sorted.chunk.records();
        if self.sorted.order == Order::InPlace {
            let start = first * self.sorted.split.spec.record_size;
            return Ok((taken, &records[start..][..taken.size()]));
        }
        self.sorted.copy(first, &mut buffer[..taken.size()]);
        Ok((taken, &buffer[..taken.size()]))
    }

    fn most(&self) -> Amount {
        self.sorted.split.spec.amount(self.records.len() as u64)
    }
}

/// Pairs, whose handles are in order.
pub struct PairSlice<'a> {
    sorted: &'a SortedChunk,
    handles: &'a [Handle],
    remaining: Amount,
    /// What an output has of all pairs of the slice.
    in_output: Amount,
    form: Form,
}

impl<'a> PairSlice<'a> {
    pub fn new(sorted: &'a SortedChunk, records: Range<usize>) -> Self {
        let handles = &sorted.chunk.handles()[records];
        let heap = Heaps::One(sorted.chunk.records());
        let all = heap.measure(handles, sorted.split.spec.form(), u64::MAX);
        Self {
            sorted,
            handles,
            remaining: all.amount,
            in_output: all.in_output(),
            form: Form::Whole,
        }
    }
}

impl Sequence for PairSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let len = most.min(self.handles.len() as u64) as usize;
        let heap = Heaps::One(self.sorted.chunk.records());
        let filled = heap.copy(&self.handles[..len], self.form, out);
        let handles = self.handles.split_off(..filled.records as usize).expect("they were copied");
        let size = filled.size() + heap.skipped(handles, self.form);
        self.remaining -= Amount { bytes: size as u64, ..filled };
        self.sorted.split.meter.count_ordered(size)?;
        Ok(filled)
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
