//! Regions of one output file, each written by a thread of its own, with no barrier between them.

use std::sync::Mutex;

use super::Output;
use crate::amount::Amount;
use crate::io::Stripes;
use crate::pipeline::runtime::{Batches, PageWriter, Runtime};
use crate::pipeline::sequence::{BoxedSequence, Sequence};
use crate::{Error, Result};

/// Writes `regions` one after another from `start`, all at once. Each has its size, and a way to
/// open its records. Returns their writers, which have yet to be joined.
pub fn write<'a>(
    file: &Stripes,
    mut start: u64,
    output: &Output,
    runtime: &Runtime,
    regions: Vec<(Amount, impl FnOnce() -> Result<BoxedSequence<'a>> + Send)>,
) -> Result<Vec<PageWriter>> {
    let plan = output.plan.for_one_of(regions.len());
    let mut tasks = Vec::new();
    for (amount, open) in regions {
        let pages = PageWriter::new(plan, file.clone(), start, amount.bytes, Batches::default());
        tasks.push(Mutex::new(Some((pages, open, start + amount.bytes))));
        start += amount.bytes;
    }
    let outcomes = runtime.on_every_thread(|thread| {
        let (mut pages, open, end) = tasks.get(thread)?.lock().ok()?.take()?;
        // If this region fails or panics, the others need not go on.
        let failure = runtime.stop.abandon_on_drop();
        let outcome = open().and_then(|mut records| {
            let room = plan.batch_for(records.most().bytes);
            let mut records = output.encode(&mut *records)?;
            while pages.append(room, |batch| Ok(records.fill(batch, u64::MAX)?.size()))? > 0 {
                while pages.would_wait() && records.work_ahead() {}
            }
            assert_eq!(pages.end(), end, "a region's records fill it");
            pages.flush()
        });
        if outcome.is_ok() {
            failure.disarm();
        }
        Some(outcome.map(|()| pages))
    })?;

    let mut writers = Vec::new();
    let mut is_cancelled = false;
    for outcome in outcomes.into_iter().flatten() {
        match outcome {
            // Another region may have the cause.
            Err(Error::Cancelled) => is_cancelled = true,
            outcome => writers.push(outcome?),
        }
    }
    if is_cancelled { Err(Error::Cancelled) } else { Ok(writers) }
}
