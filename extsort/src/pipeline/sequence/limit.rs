//! The first records of a sequence.

use super::{BoxedSequence, Sequence};
use crate::Result;
use crate::amount::Amount;
use crate::pairs::{Form, pairs};
use crate::pipeline::spec::Spec;

pub struct Limited<'a> {
    inner: BoxedSequence<'a>,
    /// The records that the limit still allows.
    left: u64,
    largest_record: u64,
    /// The key of the pairs that are let through besides.
    uncounted_key: Option<Box<[u8]>>,
}

impl<'a> Limited<'a> {
    pub fn new(inner: BoxedSequence<'a>, limit: u64, spec: &Spec) -> Self {
        Self {
            inner,
            left: limit,
            largest_record: spec.largest_record() as u64,
            uncounted_key: spec.uncounted_key().map(Into::into),
        }
    }
}

impl Sequence for Limited<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        if self.left > 0 {
            filled = self.inner.fill(out, most.min(self.left))?;
            self.left -= match self.uncounted_key.as_deref() {
                None => filled.records,
                Some(key) => {
                    pairs(&out[..filled.size()]).filter(|pair| pair.key != key).count() as u64
                }
            };
        }
        if self.left == 0 {
            self.inner.skip_rest()?;
        }
        Ok(filled)
    }

    fn take_form(&mut self, form: Form) -> bool {
        // Other forms do not show the keys.
        self.uncounted_key.is_none() && self.inner.take_form(form)
    }

    fn most(&self) -> Amount {
        let inner = self.inner.most();
        if self.uncounted_key.is_some() && self.left > 0 {
            return inner;
        }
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
