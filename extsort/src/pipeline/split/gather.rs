//! The gather, which copies the records of a sorted chunk out in order, each exactly once.

use std::borrow::BorrowMut;

use super::Split;
use super::slices;
use super::sorted::SortedChunk;
use crate::Result;
use crate::amount::Amount;
use crate::pairs::Form;
use crate::pairs::handles::Heaps;
use crate::parallel;
use crate::pipeline::sequence::{Sequence, Slice};

pub struct Gather<C> {
    sorted: C,
    remaining: Amount,
    form: Form,
}

impl<C: BorrowMut<SortedChunk>> Gather<C> {
    pub fn new(sorted: C) -> Self {
        Self { remaining: sorted.borrow().amount(), sorted, form: Form::Whole }
    }

    /// The number in order of the next record.
    fn next(&self) -> usize {
        (self.sorted.borrow().amount().records - self.remaining.records) as usize
    }
}

impl<C: BorrowMut<SortedChunk>> Sequence for Gather<C> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        self.sorted.borrow_mut().sort_buckets(|_| true)?;
        let (sorted, first, form) = (self.sorted.borrow(), self.next(), self.form);
        let Split { spec, runtime, meter, .. } = &sorted.split;
        let len = most.min(self.remaining.records);
        if len == 0 {
            return Ok(Amount::default());
        }
        let (taken, filled) = runtime.in_pool(|| {
            if spec.pairs.is_some() {
                let handles = &sorted.chunk.handles()[first..][..len as usize];
                let taken = Heaps::One(sorted.chunk.records()).gather(handles, form, out);
                return Ok((taken.amount, taken.in_output()));
            }
            let taken = spec.amount(len.min(spec.amount_in(out.len()).records));
            let task_len = spec.task_len();
            let tasks = out[..taken.size()].chunks_mut(task_len * spec.record_size);
            parallel::for_each(tasks.enumerate(), |(i, out)| {
                sorted.copy(first + i * task_len, out)
            });
            Ok((taken, taken))
        })?;
        self.remaining -= taken;
        meter.count_ordered(taken.size())?;
        Ok(filled)
    }

    fn divide(&mut self, count: usize, largest: usize) -> Result<Option<Vec<Slice<'_>>>> {
        let first = self.next();
        let sorted = self.sorted.borrow_mut();
        if sorted.split.spec.pairs.is_some() && sorted.largest > largest {
            return Ok(None);
        }
        let len = std::mem::take(&mut self.remaining).records as usize;
        let bounds: Vec<_> = (0..=count).map(|number| first + len * number / count).collect();
        slices::between(sorted, &bounds).map(Some)
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.form = form;
        true
    }

    fn most(&self) -> Amount {
        self.remaining
    }
}
