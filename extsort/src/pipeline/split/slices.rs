//! Slices: consecutive records in the order of a chunk, each of which one thread gathers.

use std::ops::Range;

use super::Split;
use super::gather::SortedChunk;
use crate::Result;
use crate::pairs::Form;
use crate::pipeline::handles::{Handle, Heaps};
use crate::pipeline::spec::Amount;
use crate::pipeline::stream::Stream;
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

impl Stream for RecordSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let (first, taken) = self.take(out.len(), most)?;
        self.sorted.copy(self.sorted.chunk.records(), first, &mut out[..taken.size()]);
        Ok(taken)
    }

    fn lend_or_fill<'a>(&'a mut self, buffer: &'a mut [u8]) -> Result<(Amount, &'a [u8])> {
        let (first, taken) = self.take(buffer.len(), u64::MAX)?;
        let records = self.sorted.chunk.records();
        if self.sorted.order == Order::InPlace {
            let start = first * self.sorted.split.spec.record_size;
            return Ok((taken, &records[start..][..taken.size()]));
        }
        self.sorted.copy(records, first, &mut buffer[..taken.size()]);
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
    /// The size of their pairs.
    bytes: u64,
    form: Form,
}

impl<'a> PairSlice<'a> {
    pub fn new(sorted: &'a SortedChunk, records: Range<usize>) -> Self {
        let handles = &bytemuck::cast_slice(sorted.chunk.handles())[records];
        let heap = Heaps::One(sorted.chunk.records());
        let bytes = handles.iter().map(|&handle| heap.pair_size(handle) as u64).sum();
        Self { sorted, handles, bytes, form: Form::Whole }
    }
}

impl Stream for PairSlice<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let len = most.min(self.handles.len() as u64) as usize;
        let heap = Heaps::One(self.sorted.chunk.records());
        let taken = heap.copy(&self.handles[..len], self.form, out);
        let handles = self.handles.split_off(..taken.records as usize).expect("they were copied");
        let size = taken.size() + heap.skipped(handles, self.form);
        self.bytes -= size as u64;
        self.sorted.split.meter.count_ordered(size)?;
        Ok(taken)
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.form = form;
        true
    }

    fn most(&self) -> Amount {
        Amount { records: self.handles.len() as u64, bytes: self.bytes }
    }
}
