//! An order on records, and the things that can be done with it.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::ops::{Range, RangeBounds};
use std::path::Path;
use std::sync::Arc;

use extsort_core::pairs::{Combine, Unique};
use extsort_core::pipeline::{self, Intake, Job, Probe, Settings};
use extsort_core::{Accumulator, Fold};

use crate::buffer::Buffer;
use crate::framing::Framing;
use crate::records::{Pushable, Records};
use crate::{CheckReport, Error, Input, Pusher, Report, Result, Sorted, Sorter};

/// An order on records of kind `R`, with the resources to sort them. It serves any number of sorts.
///
/// [`Sorter::records`] and its kin make one.
#[must_use]
pub struct Sort<R> {
    sorter: Sorter,
    records: Arc<R>,
    framing: Framing,
    reverse: bool,
    fold: Option<Arc<dyn Fold>>,
    /// The fold, should the records vary in length.
    combine: Option<Arc<dyn Combine>>,
    limit: Option<u64>,
}

impl<R> Clone for Sort<R> {
    fn clone(&self) -> Self {
        Self {
            sorter: self.sorter.clone(),
            records: self.records.clone(),
            framing: self.framing.clone(),
            fold: self.fold.clone(),
            combine: self.combine.clone(),
            ..*self
        }
    }
}

impl<R: 'static> Sort<R> {
    pub(crate) fn new(sorter: &Sorter, records: R, framing: Framing) -> Self {
        let sorter = sorter.clone();
        let records = Arc::new(records);
        Self { sorter, records, framing, reverse: false, fold: None, combine: None, limit: None }
    }

    /// Puts the largest key first. Equal keys still keep their input order.
    pub fn reverse(self) -> Self {
        Self { reverse: true, ..self }
    }

    /// Keeps only the first record of each key. It replaces a [`combine`](Self::combine).
    pub fn unique(self) -> Self {
        self.fold(|_, _| Ok(())).combine_pairs(Unique::First)
    }

    /// Keeps only the first `records` of the result, counted after any fold. Nothing is spilled if
    /// they fit in a fifth of the budget, for a budget of 16 MiB or more, and no format sums them.
    /// Records of varying length are spilled all the same.
    pub fn limit(self, records: u64) -> Self {
        Self { limit: Some(records), ..self }
    }

    /// Starts a sort that takes its records one at a time.
    pub fn start(&self) -> Result<Pusher<R>> {
        Ok(Pusher::new(self.records.clone(), Intake::open(self.settings(None))?))
    }

    pub(crate) fn fold(
        self,
        add: impl Fn(&mut [u8], &[u8]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { fold: Some(Arc::new(Pairwise(Arc::new(add)))), combine: None, ..self }
    }

    pub(crate) fn records(&self) -> &Arc<R> {
        &self.records
    }

    /// The fold of records of any length.
    pub(crate) fn combine_pairs(self, combine: impl Combine + 'static) -> Self {
        Self { combine: Some(Arc::new(combine)), ..self }
    }

    /// Sorts what `push` pushes, once the result has a place to go.
    pub(crate) fn filled_by<'a>(
        &self,
        push: impl FnOnce(&mut Buffer, &mut Intake) -> Result<()> + 'a,
    ) -> Sorted<'a, R> {
        let fill = |intake: &mut Intake| {
            let mut buffer = Buffer::new(intake);
            push(&mut buffer, intake)?;
            buffer.flush(intake)
        };
        self.later(|settings| Ok(Job::pushed(Intake::open(settings)?, fill)))
    }
}

fn collect<'a>(inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Vec<Input<'a>> {
    inputs.into_iter().map(Into::into).collect()
}

/// A fold that needs no state but the group's first record.
struct Pairwise<F>(Arc<F>);

impl<F: Fn(&mut [u8], &[u8]) -> Result<()> + Send + Sync + 'static> Fold for Pairwise<F> {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Self(self.0.clone()))
    }
    fn is_associative(&self) -> bool {
        true
    }
}

impl<F: Fn(&mut [u8], &[u8]) -> Result<()> + Send + Sync> Accumulator for Pairwise<F> {
    fn add(&mut self, first: &mut [u8], next: &[u8]) -> Result<()> {
        self.0(first, next)
    }
}
