//! Ordered blocks for a consumer that sets its own pace: a stream, a callback or an iterator.
//!
//! A thread fills batches ahead of the consumer. There are only `writer_depth` of them, so a slow
//! consumer makes that thread wait; the pool's tasks never do.

use std::ops::Range;
use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};

use super::context::Context;
use super::ordered::Ordered;
use super::workers::{join, thread};
use crate::io::Block;
use crate::{Error, Report, Result};

/// The result of a sort, a block at a time.
pub struct Blocks {
    context: Arc<Context>,
    batch: Block,
    /// The current block, within `batch`.
    block: Range<usize>,
    /// Where the records in `batch` end.
    filled: usize,
    producer: Option<Producer>,
}

struct Producer {
    full: Receiver<(Block, usize)>,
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
    pub(super) fn new(context: &Arc<Context>, mut records: Ordered<'static>) -> Result<Self> {
        let (full_sender, full) = crossbeam_channel::unbounded();
        let (empty, empty_receiver) = crossbeam_channel::unbounded();
        let size = context.bytes(records.most().min(context.plan.batch_len as u64)) as usize;
        let depth = context.plan.writer_depth;
        let produce = move || {
            for batch in (0..depth).map(|_| Block::new(size)).chain(empty_receiver.iter().map(Ok)) {
                let mut batch = batch?;
                let filled = records.fill(&mut batch)?;
                if filled == 0 || full_sender.send((batch, filled)).is_err() {
                    break;
                }
            }
            Ok(())
        };
        let thread = thread("extsort-output", context.record_size)
            .spawn(produce)
            .map_err(Error::no_thread)?;
        let producer = Some(Producer { full, empty, thread });
        Ok(Self {
            context: context.clone(),
            batch: Block::default(),
            block: 0..0,
            filled: 0,
            producer,
        })
    }

    /// Moves to the next block, and returns whether there is one. After an error there is none.
    pub fn advance(&mut self) -> Result<bool> {
        if self.block.end == self.filled {
            (self.block, self.filled) = (0..0, 0);
            let Some(producer) = &self.producer else { return Ok(false) };
            if !self.batch.is_empty() {
                // The producer may have ended already.
                let _ = producer.empty.send(std::mem::take(&mut self.batch));
            }
            match producer.full.recv() {
                Ok(batch) => (self.batch, self.filled) = batch,
                Err(_) => {
                    return self
                        .producer
                        .take()
                        .map_or(Ok(()), |p| join(p.close()))
                        .map(|()| false);
                }
            }
        }
        if let Err(cancelled) = self.context.check_cancelled() {
            self.stop();
            return Err(cancelled);
        }
        let size = self.context.plan.block_len * self.context.record_size;
        self.block = self.block.end..self.filled.min(self.block.end + size);
        self.context.report().records_out += (self.block.len() / self.context.record_size) as u64;
        Ok(true)
    }

    /// The current block: whole records, aligned as an array of them is. Empty before the first.
    #[inline]
    pub fn block(&self) -> &[u8] {
        &self.batch[self.block.clone()]
    }

    /// The bytes in one record.
    #[inline]
    pub fn record_size(&self) -> usize {
        self.context.record_size
    }

    /// Ends the sort where it is.
    pub fn finish(mut self) -> Report {
        self.stop();
        self.context.finish()
    }

    fn stop(&mut self) {
        (self.block, self.filled) = (0..0, 0);
        if let Some(producer) = self.producer.take() {
            self.context.abandoned.cancel();
            let _ = producer.close().join();
        }
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.stop();
    }
}
