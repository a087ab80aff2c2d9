//! Ordered blocks for a consumer that sets its own pace: a stream, a callback or an iterator.
//!
//! A thread fills batches ahead of the consumer. There are only as many as the writer's depth, so a
//! slow consumer makes that thread wait; the pool's tasks never do.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};

use super::Output;
use crate::amount::Amount;
use crate::io::Block;
use crate::pipeline::runtime::join;
use crate::pipeline::sequence::{BoxedSequence, Sequence};
use crate::strategy::prefetch;
use crate::{Error, Report, Result};

/// A consumer of single records is this many bytes behind what is fetched for it.
const READ_AHEAD: usize = 1 << 10;

/// Takes one block of whole records.
pub type Consume<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

impl Output {
    /// Gives `consume` each block of `records`, which only this thread may pull.
    pub fn pull_blocks(&self, records: &mut dyn Sequence, consume: Consume<'_>) -> Result<()> {
        let mut records = self.encode(records)?;
        let mut batch = Block::new(self.plan.batch_for(records.most().bytes))?;
        loop {
            let filled = records.fill(&mut batch, u64::MAX)?;
            if filled.is_empty() {
                return Ok(());
            }
            self.meter.report().records_out += filled.records;
            batch[..filled.size()].chunks(self.plan.block_size).try_for_each(&mut *consume)?;
        }
    }
}

/// What blocks have.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// The bytes of an output.
    Encoded,
    /// Records as the engine has them, for a consumer that takes [one at a time](Blocks::record_at).
    Records,
}

/// The result of a sort, a block at a time.
pub struct Blocks {
    output: Output,
    batch: Batch,
    /// The current block, within `batch`.
    block: Range<usize>,
    /// `None` once the records have ended.
    supply: Option<Supply>,
    /// The records in all blocks, if that is known ahead.
    pub records: Option<u64>,
}

type Open = Box<dyn FnOnce() -> Result<BoxedSequence<'static>> + Send>;

/// The locks are never waited for. They make it `Sync`.
enum Supply {
    Ahead(Producer),
    Unopened(Mutex<Open>),
    OnDemand(Mutex<BoxedSequence<'static>>),
}

#[derive(Default)]
struct Batch {
    memory: Block,
    filled: Amount,
}

struct Producer {
    full: Receiver<Batch>,
    empty: Sender<Block>,
    thread: JoinHandle<Result<()>>,
}

impl Producer {
    /// Closing the channels ends the thread wherever it waits.
    fn close(self) -> JoinHandle<Result<()>> {
        self.thread
    }
}

impl Blocks {
    /// Starts a thread that calls `open`, and then pulls its records.
    pub(in crate::pipeline) fn start(
        output: Output,
        content: Content,
        open: impl FnOnce() -> Result<BoxedSequence<'static>> + Send + 'static,
    ) -> Result<Self> {
        let (full_sender, full) = crossbeam_channel::unbounded();
        let (empty, empty_receiver) = crossbeam_channel::unbounded();
        let plan = output.plan;
        let producing = output.clone();
        let produce = move || {
            let _serial = producing.meter.serial_work();
            let mut records = open()?;
            let mut encoded;
            let records: &mut dyn Sequence = match content {
                Content::Records => &mut *records,
                Content::Encoded => {
                    encoded = producing.encode(&mut *records)?;
                    &mut encoded
                }
            };
            let room = plan.batch_for(records.most().bytes);
            let new = (0..plan.depth).map(|_| Block::new(room));
            for memory in new.chain(empty_receiver.iter().map(Ok)) {
                let mut memory = memory?;
                let filled = records.fill(&mut memory, u64::MAX)?;
                if filled.is_empty() || full_sender.send(Batch { memory, filled }).is_err() {
                    break;
                }
            }
            Ok(())
        };
        let thread = output.runtime.thread("extsort-output").spawn(produce);
        let producer = Producer { full, empty, thread: thread.map_err(Error::no_thread)? };
        Ok(Self::new(output, Supply::Ahead(producer)))
    }

    /// Blocks of [records](Content::Records) that need no thread: `open` is called for the first, and
    /// each is pulled when it is asked for.
    pub(in crate::pipeline) fn on_demand(
        output: Output,
        open: impl FnOnce() -> Result<BoxedSequence<'static>> + Send + 'static,
    ) -> Self {
        Self::new(output, Supply::Unopened(Mutex::new(Box::new(open))))
    }

    fn new(output: Output, supply: Supply) -> Self {
        Self { output, batch: Batch::default(), block: 0..0, supply: Some(supply), records: None }
    }

    /// Moves to the next block, and returns whether there is one. After an error there is none.
    pub fn advance(&mut self) -> Result<bool> {
        if self.block.end == self.batch.filled.size() && !self.next_batch()? {
            return Ok(false);
        }
        if let Err(cancelled) = self.output.runtime.stop.check() {
            self.stop();
            return Err(cancelled);
        }
        let start = self.block.end;
        self.block = start..self.batch.filled.size().min(start + self.output.plan.block_size);
        // A batch of pairs is one block.
        let is_whole = self.block.len() == self.batch.filled.size();
        let records =
            if is_whole { self.batch.filled } else { self.output.spec.amount_in(self.block.len()) }
                .records;
        self.output.meter.report().records_out += records;
        Ok(true)
    }

    /// Gives back the current batch, and returns whether another came.
    fn next_batch(&mut self) -> Result<bool> {
        self.block = 0..0;
        let emptied = std::mem::take(&mut self.batch).memory;
        let producer = match self.supply.take() {
            None => return Ok(false),
            Some(Supply::Ahead(producer)) => producer,
            Some(Supply::Unopened(open)) => {
                let records = open.into_inner().unwrap_or_else(PoisonError::into_inner)()?;
                let memory = Block::new(self.output.plan.batch_for(records.most().bytes))?;
                return self.pull(records, memory);
            }
            Some(Supply::OnDemand(records)) => {
                return self
                    .pull(records.into_inner().unwrap_or_else(PoisonError::into_inner), emptied);
            }
        };
        if !emptied.is_empty() {
            // The producer may have ended already.
            let _ = producer.empty.send(emptied);
        }
        let Ok(batch) = producer.full.recv() else {
            return join(producer.close()).map(|()| false);
        };
        self.batch = batch;
        self.supply = Some(Supply::Ahead(producer));
        Ok(true)
    }

    fn pull(&mut self, mut records: BoxedSequence<'static>, mut memory: Block) -> Result<bool> {
        let filled = records.fill(&mut memory, u64::MAX)?;
        if !filled.is_empty() {
            self.batch = Batch { memory, filled };
            self.supply = Some(Supply::OnDemand(Mutex::new(records)));
        }
        Ok(!filled.is_empty())
    }

    /// The current block: whole records, aligned as an array of them is. Empty before the first.
    #[inline]
    pub fn block(&self) -> &[u8] {
        &self.batch.memory[self.block.clone()]
    }

    /// The size of the record that starts at `offset` in the current block. Only a pair that has been
    /// combined may go on in the next blocks.
    #[inline]
    pub fn record_size_at(&self, offset: usize) -> usize {
        self.output.spec.first_size(&self.block()[offset..])
    }

    /// Where the record that starts at `offset` is, if the current block has all of it. Of a pair that
    /// came from a file, that is the part which the file had. It also returns where the next one starts.
    #[inline(always)]
    pub fn record_at(&self, offset: usize) -> Option<(Range<usize>, usize)> {
        let rest = self.block().get(offset..).filter(|rest| !rest.is_empty())?;
        // Another core has written the block.
        prefetch(rest.as_ptr().wrapping_add(READ_AHEAD));
        let spec = &self.output.spec;
        let record = rest.get(..spec.first_size(rest))?;
        let kept = match &spec.pairs {
            Some(pairs) => pairs.form.kept_of_first(record).0,
            None => 0..record.len(),
        };
        Some((offset + kept.start..offset + kept.end, offset + record.len()))
    }

    /// Ends the sort where it is.
    pub fn finish(mut self) -> Report {
        self.stop();
        self.output.meter.finish(&self.output.runtime.io)
    }

    fn stop(&mut self) {
        self.block = 0..0;
        self.batch = Batch::default();
        if let Some(Supply::Ahead(producer)) = self.supply.take() {
            self.output.runtime.stop.abandon();
            let _ = producer.close().join();
        }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.stop();
    }
}
