//! Records that arrive one at a time, from one thread or from several.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use extsort_core::pairs::Pair;
use extsort_core::pipeline::Intake;

use crate::buffer::{Buffer, Inlet};
use crate::failure::Failure;
use crate::records::{Bytes, Plain, Pushable};
use crate::{Error, Result, Sort, Sorted};

/// A sort that is taking in records. Full chunks are sorted and spilled in the background.
///
/// An input that fits the budget stays in memory. Dropping it abandons the sort.
#[must_use = "call `finish` to get the sorted records"]
pub struct Pusher<R> {
    sort: Sort<R>,
    shared: Arc<Shared<R>>,
    buffer: Buffer,
    /// The size of a fixed-width record.
    record_size: usize,
}

struct Shared<R> {
    records: Arc<R>,
    intake: Mutex<Result<Intake, Failure>>,
}

impl<R> Inlet for &Shared<R> {
    fn enter(&mut self, push: impl FnOnce(&mut Intake) -> Result<()>) -> Result<()> {
        let mut state = self.intake.lock().map_err(|_| Failure::panic().report())?;
        let intake = state.as_mut().map_err(Failure::report)?;
        push(intake).inspect_err(|error| *state = Err(Failure::reported(error)))
    }
}

impl<R: Pushable> Pusher<R> {
    /// Adds a record. It waits only when records arrive faster than they can be spilled.
    ///
    /// A record that has the wrong size, is too large or cannot be encoded is refused, and the sort goes
    /// on. After any other error the sort has failed.
    #[inline]
    pub fn push(&mut self, record: impl Borrow<R::Record>) -> Result<()> {
        self.shared.records.push(record.borrow(), &mut self.buffer, &*self.shared)
    }
}

impl<T: Pod, K: 'static> Pusher<Plain<T, K>> {
    /// Adds many records at once, which spares each a copy. It takes a lock, so for a few records
    /// [`push`](Self::push) is faster.
    pub fn push_block(&mut self, records: &[T]) -> Result<()> {
        self.push_unbuffered(bytemuck::cast_slice(records))
    }
}

impl Pusher<Bytes> {
    /// Adds many records that lie one after another, which spares each a copy. If the last one is
    /// not whole, all are refused and the sort goes on.
    pub fn push_block(&mut self, records: &[u8]) -> Result<()> {
        if !records.len().is_multiple_of(self.record_size) {
            return Err(Error::invalid_option(format!(
                "a block of {} bytes is no whole number of records of {}",
                records.len(),
                self.record_size
            )));
        }
        self.push_unbuffered(records)
    }
}

impl<R: 'static> Pusher<R> {
    pub(crate) fn new(sort: Sort<R>, intake: Intake) -> Self {
        let buffer = Buffer::new(&intake);
        let record_size = intake.record_size();
        let shared = Shared { records: sort.records().clone(), intake: Mutex::new(Ok(intake)) };
        Self { sort, shared: Arc::new(shared), buffer, record_size }
    }

    #[inline]
    pub(crate) fn push_pair(&mut self, pair: Pair<'_>) -> Result<()> {
        self.buffer.push_pair(pair, &*self.shared)
    }

    /// Adds whole fixed-width records, after those that wait in the buffer.
    fn push_unbuffered(&mut self, records: &[u8]) -> Result<()> {
        self.buffer.flush(&*self.shared)?;
        (&*self.shared).enter(|intake| intake.push(records))
    }

    /// A way in for one more thread.
    ///
    /// Equal keys keep their order within a lane. Between lanes, and between a lane and the pusher
    /// itself, their order is unspecified.
    ///
    /// ```
    /// let numbers = extsort::Sorter::new().records::<u32>().start()?;
    /// std::thread::scope(|scope| {
    ///     for thread in 0..4 {
    ///         let mut lane = numbers.lane();
    ///         scope.spawn(move || (0..1000).try_for_each(|n| lane.push(4 * n + thread)));
    ///     }
    /// });
    /// assert!(numbers.finish()?.into_iter().map(Result::unwrap).eq(0..4000));
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn lane(&self) -> Lane<'_, R> {
        self.owned_lane()
    }

    /// A [`lane`](Self::lane) that borrows nothing, and so can move into a task. It must be dropped before
    /// [`finish`](Self::finish).
    pub fn owned_lane(&self) -> Lane<'static, R> {
        Lane { shared: self.shared.clone(), buffer: self.buffer.another(), pusher: PhantomData }
    }

    /// Ends the input. It is an error if the sort has failed on any lane, or if a lane is still open.
    pub fn finish(mut self) -> Result<Sorted<'static, R>> {
        self.buffer.flush(&*self.shared)?;
        let Some(Shared { intake, .. }) = Arc::into_inner(self.shared) else {
            let cause = "a lane is still open, and may hold records; drop it before `finish`";
            return Err(Error::invalid_option(cause));
        };
        let intake = intake.into_inner().unwrap_or_else(|_| Err(Failure::panic()));
        let intake = intake.map_err(|mut failure| failure.report())?;
        Ok(Sorted::pushed(self.sort, intake))
    }
}

/// One thread's way into a [`Pusher`]. It buffers 32 KiB, and hands the rest over when dropped.
pub struct Lane<'a, R> {
    shared: Arc<Shared<R>>,
    buffer: Buffer,
    pusher: PhantomData<&'a ()>,
}

impl<R: Pushable> Lane<'_, R> {
    /// As [`Pusher::push`].
    #[inline]
    pub fn push(&mut self, record: impl Borrow<R::Record>) -> Result<()> {
        self.shared.records.push(record.borrow(), &mut self.buffer, &*self.shared)
    }
}

impl<R> Lane<'_, R> {
    #[inline]
    pub(crate) fn push_pair(&mut self, pair: Pair<'_>) -> Result<()> {
        self.buffer.push_pair(pair, &*self.shared)
    }
}

impl<R> Drop for Lane<'_, R> {
    fn drop(&mut self) {
        // A push may continue a panic of the key function, which must not happen during another.
        let outcome = match std::thread::panicking() {
            true => Err(Failure::panic()),
            false => self.buffer.flush(&*self.shared).map_err(Failure::unreported),
        };
        if let (Err(failure), Ok(mut state)) = (outcome, self.shared.intake.lock()) {
            match &mut *state {
                Ok(_) => *state = Err(failure),
                // Nobody saw what the flush returned.
                Err(first) => first.unreported = first.unreported.take().or(failure.unreported),
            }
        }
    }
}
