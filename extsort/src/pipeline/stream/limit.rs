//! The first records of a stream.

use super::{BoxedStream, Stream};
use crate::Result;
use crate::pipeline::spec::Amount;

pub struct Limited<'a> {
    inner: BoxedStream<'a>,
    /// What the limit still allows.
    left: Amount,
}

impl<'a> Limited<'a> {
    pub fn new(inner: BoxedStream<'a>, limit: Amount) -> Self {
        Self { inner, left: limit }
    }
}

impl Stream for Limited<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        if !self.left.is_empty() {
            filled = self.inner.fill(out, most.min(self.left.records))?;
            self.left -= filled;
        }
        if self.left.is_empty() {
            self.inner.skip_rest()?;
        }
        Ok(filled)
    }

    fn most(&self) -> Amount {
        let inner = self.inner.most();
        Amount {
            records: inner.records.min(self.left.records),
            bytes: inner.bytes.min(self.left.bytes),
        }
    }

    fn estimate(&mut self) -> Result<u64> {
        // Asking a fold makes it read on, which it must not do past the limit.
        match self.left.records {
            0 => Ok(0),
            left => Ok(self.inner.estimate()?.min(left)),
        }
    }
}
