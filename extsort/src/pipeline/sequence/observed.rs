//! A sequence that shows each batch to an observer, as the engine has it.

use super::Sequence;
use crate::Result;
use crate::amount::Amount;

pub struct Observed<'a> {
    pub inner: &'a mut dyn Sequence,
    /// It gets whole records, and one at least.
    pub observe: &'a mut dyn FnMut(&[u8]) -> Result<()>,
}

impl Sequence for Observed<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let filled = self.inner.fill(out, most)?;
        if !filled.is_empty() {
            (self.observe)(&out[..filled.size()])?;
        }
        Ok(filled)
    }

    fn most(&self) -> Amount {
        self.inner.most()
    }
}
