//! The first records of a sequence.

use super::{BoxedSequence, Sequence};
use crate::Result;
use crate::amount::Amount;
use crate::pairs::Form;
use crate::pipeline::spec::Spec;

pub struct Limited<'a> {
    inner: BoxedSequence<'a>,
    /// The records that the limit still allows.
    left: u64,
    largest_record: u64,
}

impl<'a> Limited<'a> {
    pub fn new(inner: BoxedSequence<'a>, limit: u64, spec: &Spec) -> Self {
        Self { inner, left: limit, largest_record: spec.largest_record() as u64 }
    }
}

impl Sequence for Limited<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        if self.left > 0 {
            filled = self.inner.fill(out, most.min(self.left))?;
            self.left -= filled.records;
        }
        if self.left == 0 {
            self.inner.skip_rest()?;
        }
        Ok(filled)
    }

    fn take_form(&mut self, form: Form) -> bool {
        self.inner.take_form(form)
    }

    fn most(&self) -> Amount {
        let inner = self.inner.most();
        Amount {
            records: inner.records.min(self.left),
            bytes: inner.bytes.min(self.left.saturating_mul(self.largest_record)),
        }
    }

    fn estimate(&mut self) -> Result<u64> {
        // Asking a fold makes it read on, which it must not do past the limit.
        match self.left {
            0 => Ok(0),
            left => Ok(self.inner.estimate()?.min(left)),
        }
    }
}
