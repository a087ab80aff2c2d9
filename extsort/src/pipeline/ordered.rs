//! Records in order, pulled a batch at a time: what every writer and sink consumes.

use std::sync::Arc;

use super::context::Context;
use super::folding::Folding;
use crate::Result;

/// A gather, a merge, or a fold of either.
pub(super) trait Stream: Send {
    /// Puts the next records at the start of `out`, which has room for at least one, and returns
    /// their size. It may leave room; 0 means the end.
    fn fill(&mut self, out: &mut [u8]) -> Result<usize>;

    /// The records to come. After a fold it is an estimate.
    fn remaining(&mut self) -> Result<u64>;

    /// Hears that the limit is reached, and checks what could still make the result wrong. No
    /// record is asked for after this.
    fn skip_rest(&mut self) -> Result<()> {
        Ok(())
    }
}

pub(super) struct Ordered<'a> {
    context: Arc<Context>,
    stream: Box<dyn Stream + 'a>,
    /// The most records to come. Without a fold, exactly so many do.
    most: u64,
}

impl<'a> Ordered<'a> {
    pub fn new(context: &Arc<Context>, records: u64, stream: impl Stream + 'a) -> Self {
        Self { context: context.clone(), stream: Box::new(stream), most: records }
    }

    /// Applies the sort's fold, and then its limit.
    pub fn reduced(mut self) -> Self {
        if let Some(fold) = &self.context.fold {
            self.stream =
                Box::new(Folding::new(&self.context, fold.clone(), self.stream, self.most));
        }
        self.most = self.most.min(self.context.settings.limit.unwrap_or(u64::MAX));
        self
    }

    /// Reduces some of the records ahead of the rest, if that cannot change the result.
    pub fn reduced_early(self) -> Self {
        match self.context.fold.as_ref().is_none_or(|fold| fold.is_associative()) {
            true => self.reduced(),
            false => self,
        }
    }

    pub fn most(&self) -> u64 {
        self.most
    }

    /// The records to come, or an estimate.
    pub fn remaining(&mut self) -> Result<u64> {
        // Asking a fold makes it read on, which it must not do past the limit.
        if self.most == 0 { Ok(0) } else { Ok(self.stream.remaining()?.min(self.most)) }
    }

    /// As [`Stream::fill`]. An `out` without room gets nothing.
    pub fn fill(&mut self, out: &mut [u8]) -> Result<usize> {
        let room = self.context.bytes(self.most).min(out.len() as u64) as usize;
        let size = if room == 0 { 0 } else { self.stream.fill(&mut out[..room])? };
        self.most -= (size / self.context.record_size) as u64;
        if self.most == 0 {
            self.stream.skip_rest()?;
        }
        Ok(size)
    }
}
