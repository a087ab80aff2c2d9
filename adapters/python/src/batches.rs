//! A sort whose result comes back in batches, and whose input may come in them.

use std::path::PathBuf;

use crossbeam_channel::{Sender, bounded};
use extsort::options::Options;
use extsort::records::Bytes;
use extsort::{Error, Pusher, Result, Sorted};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::error::exception;
use crate::format::{Recording, of_one_size};
use crate::spool::{SPOOL_ALLOWANCE, Spool};
use crate::task::{Callback, Link, Task};

/// The bytes of records that pass between Python and the sort at once. Up to three such batches are
/// in memory, outside the budget. Smaller ones would cost more in switches between the threads.
pub const BATCH_SIZE: usize = 2 << 20;

/// A smaller copy takes less time than getting the GIL back may.
const COPY_WITHOUT_GIL: usize = 64 << 10;

/// A result that is spooled stays in memory if it is at most this share of the budget. The rest is
/// then enough to sort it without scratch.
const SPOOL_SHARE: u64 = 3;

/// Where the records of a sort come from.
pub enum Origin {
    Files(Vec<PathBuf>),
    Pushed,
    /// They are pushed from an array of this size, which the result will overwrite.
    Overwritten {
        size: u64,
    },
}

enum Message {
    /// The sort is ready for more records. `None` ends its input.
    Ready(Sender<Option<Vec<u8>>>),
    /// The next records of the result.
    Batch(Vec<u8>),
}

/// A sort that is running. Records go in and come out as bytes.
#[pyclass(module = "extsort._native")]
pub struct Batches {
    /// It ends with the warnings of the sort.
    task: Task<Message, Vec<String>>,
    format: Recording,
    /// Records that were pushed, and that the sort has yet to get.
    gathered: Vec<u8>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

impl Batches {
    pub fn start(options: &Options, origin: Origin, progress: Callback) -> PyResult<Self> {
        let format = Recording::new(of_one_size(options.format.clone(), "sort_batches"));
        let twin = format.clone();
        let work = move |options, link| sort(&options, origin, &twin, &link);
        let task = Task::start(options, progress, work)?;
        Ok(Self { task, format, gathered: Vec::new(), warnings: Vec::new() })
    }

    /// Gives the sort what has been gathered. It fails if the sort has.
    fn flush(&mut self, py: Python<'_>) -> PyResult<()> {
        let Some(Message::Ready(reply)) = self.task.next(py)? else {
            return Err(exception(self.task.outcome(py).err().unwrap_or(Error::Cancelled)));
        };
        // If the sort is gone, the next call says why.
        let _ = reply.send(Some(std::mem::take(&mut self.gathered)));
        Ok(())
    }
}

#[pymethods]
impl Batches {
    /// Adds a copy of whole records. They should be no more than a batch.
    fn push(&mut self, py: Python<'_>, records: PyReadonlyArray1<'_, u8>) -> PyResult<()> {
        let records = records.as_slice()?;
        if self.gathered.len() + records.len() > BATCH_SIZE {
            self.flush(py)?;
        }
        let gathered = &mut self.gathered;
        gathered.reserve_exact(BATCH_SIZE.saturating_sub(gathered.len()));
        match records.len() < COPY_WITHOUT_GIL {
            true => gathered.extend_from_slice(records),
            false => py.detach(|| gathered.extend_from_slice(records)),
        }
        Ok(())
    }

    /// Ends the input, and returns the next records of the result, if there are any.
    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray1<u8>>>> {
        if !self.gathered.is_empty() {
            self.flush(py)?;
        }
        while let Some(message) = self.task.next(py)? {
            match message {
                Message::Ready(reply) => drop(reply.send(None)),
                Message::Batch(records) => return Ok(Some(records.into_pyarray(py))),
            }
        }
        self.warnings = self.task.outcome(py).map_err(exception)?;
        Ok(None)
    }

    /// The size of a record, and the header of an output that has none. Call it after `take`.
    fn layout(&self) -> (usize, Vec<u8>) {
        let schema = self.format.schema();
        (schema.layout().record_size(), schema.header_for(0))
    }

    /// Stops the sort wherever it is, and frees its memory and its scratch.
    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        self.task.stop(py)?;
        // An error in work that nobody waits for any more is no news.
        self.warnings.extend(self.task.outcome(py).unwrap_or_default());
        Ok(())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.task.traverse(&visit)
    }

    fn __clear__(&mut self) {
        self.task.clear();
    }
}

/// Sends the result to the caller, and returns the warnings.
fn sort(
    options: &Options,
    origin: Origin,
    format: &Recording,
    link: &Link<Message>,
) -> Result<Vec<String>> {
    let sort = options.sort_as(format.clone())?;
    match origin {
        Origin::Files(inputs) => send_as_sorted(sort.sort(inputs), format, link),
        Origin::Pushed => send_as_sorted(push_all(sort.start()?, link)?, format, link),
        Origin::Overwritten { size } => {
            let (pusher, mut spool) = start_with_spool(options, format, size)?;
            let report = push_all(pusher, link)?.for_each_block(|_, block| spool.append(block))?;
            let send = |batch| link.send(Message::Batch(batch));
            spool.drain(batch_size(report.record_size), send)?;
            Ok(report.warnings)
        }
    }
}

/// Divides the budget between a sort of `size` bytes and the spool for its result.
fn start_with_spool(
    options: &Options,
    format: &Recording,
    size: u64,
) -> Result<(Pusher<Bytes>, Spool)> {
    let budget = options.sorter.budget();
    if size > SPOOL_ALLOWANCE as u64 && size <= budget / SPOOL_SHARE {
        let mut rest = options.clone();
        rest.sorter = rest.sorter.memory(budget - size);
        match rest.sort_as(format.clone())?.start() {
            // Very large records may need all of the budget.
            Err(Error::BudgetTooSmall { .. }) => {}
            started => return Ok((started?, Spool::new(options, size as usize))),
        }
    }
    Ok((options.sort_as(format.clone())?.start()?, Spool::new(options, SPOOL_ALLOWANCE)))
}

fn push_all(mut pusher: Pusher<Bytes>, link: &Link<Message>) -> Result<Sorted<'static, Bytes>> {
    while let Some(records) = ask_for_records(link)? {
        pusher.push_block(&records)?;
    }
    pusher.finish()
}

/// Sends each batch as soon as it is merged, and returns the warnings.
fn send_as_sorted(
    sorted: Sorted<'_, Bytes>,
    format: &Recording,
    link: &Link<Message>,
) -> Result<Vec<String>> {
    let mut records = sorted.into_iter();
    let mut batcher = Batcher { link, format, batch: Vec::new() };
    let mut send_all = || {
        while let Some(block) = records.next_block() {
            batcher.add(block?)?;
        }
        batcher.flush()
    };
    match (send_all(), records.into_report()) {
        // A caller that stops early still gets the warnings.
        (Ok(()) | Err(Error::Cancelled), Some(report)) => Ok(report.warnings),
        (outcome, _) => outcome.map(|()| Vec::new()),
    }
}

fn ask_for_records(link: &Link<Message>) -> Result<Option<Vec<u8>>> {
    let (reply, replied) = bounded(1);
    link.send(Message::Ready(reply))?;
    replied.recv().map_err(|_| Error::Cancelled)
}

/// The bytes in a full batch, which has whole records.
fn batch_size(record_size: usize) -> usize {
    (BATCH_SIZE / record_size).max(1) * record_size
}

/// Makes batches of one size from the engine's blocks, whose size follows the budget.
struct Batcher<'a> {
    link: &'a Link<Message>,
    format: &'a Recording,
    batch: Vec<u8>,
}

impl Batcher<'_> {
    fn add(&mut self, mut records: &[u8]) -> Result<()> {
        let size = batch_size(self.format.schema().layout().record_size());
        while !records.is_empty() {
            let room = size - self.batch.len();
            let (fitting, rest) = records.split_at(room.min(records.len()));
            self.batch.reserve_exact(room);
            self.batch.extend_from_slice(fitting);
            records = rest;
            if self.batch.len() == size {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        self.batch.shrink_to_fit();
        self.link.send(Message::Batch(std::mem::take(&mut self.batch)))
    }
}
