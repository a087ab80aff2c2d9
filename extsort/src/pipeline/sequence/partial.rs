//! Folds what can be folded ahead of the rest, for a fold that is not associative.

use std::sync::Arc;

use super::{BoxedSequence, Sequence};
use crate::amount::Amount;
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::Spec;
use crate::{Fold, Layout, PartialFold, Result};

/// Equal keys may be left apart anywhere, so nothing is carried from one piece to the next.
pub struct PartialFolding<'a> {
    pub inner: BoxedSequence<'a>,
    pub spec: Spec,
    pub fold: Arc<dyn Fold>,
    pub runtime: Runtime,
}

impl Sequence for PartialFolding<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let Self { inner, spec, fold, runtime } = self;
        let filled = inner.fill(out, most)?;
        let Some(fold) = fold.partial() else { return Ok(filled) };
        let fold_piece = |piece: &mut [u8]| fold_neighbours(&*spec.layout, fold, piece);
        let kept = runtime.in_pool(|| Ok(spec.shrink(&mut out[..filled.size()], fold_piece)))?;
        Ok(spec.amount_in(kept))
    }

    fn most(&self) -> Amount {
        self.inner.most()
    }
}

/// Folds `records`, moves what is left to the front, and returns its size.
fn fold_neighbours(layout: &dyn Layout, fold: &dyn PartialFold, records: &mut [u8]) -> usize {
    let size = layout.record_size();
    let mut open = 0;
    for at in (size..records.len()).step_by(size) {
        let (kept, rest) = records.split_at_mut(at);
        let first = &mut kept[open..open + size];
        let next = &rest[..size];
        if layout.compare(first, next).is_ne() || !fold.try_add(first, next) {
            open += size;
            records.copy_within(at..at + size, open);
        }
    }
    open + size
}
