//! Combines the equal keys of pairs before they are spilled, but only while they are small.
//!
//! A batch is cut into pieces, and a group is combined only within one, and only if its pair takes
//! no more room than the group did. So no record ever outgrows the budget.

use std::sync::Arc;

use super::groups::{combine_piece, combine_pieces};
use super::{BoxedSequence, Sequence, Slice};
use crate::Result;
use crate::amount::Amount;
use crate::pairs::{Combine, Combiner};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::{PairSpec, Spec, close_gaps};

/// The most bytes that are combined into one pair: enough to shrink a frequent key a thousandfold.
const PIECE_SIZE: usize = 64 << 10;

pub struct CombiningEarly<'a> {
    pub inner: BoxedSequence<'a>,
    pub spec: Spec,
    pub combine: Arc<dyn Combine>,
    pub runtime: Runtime,
}

impl Sequence for CombiningEarly<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let Self { inner, spec, combine, runtime } = self;
        let size = inner.fill(out, most)?.size();
        let Some(pair_spec) = &spec.pairs else { unreachable!("only pairs are combined") };
        let pieces = spec.pieces(&out[..size], PIECE_SIZE.min(spec.largest_record()));
        let combined =
            runtime.in_pool(|| combine_pieces(&pair_spec.order, &**combine, out, &pieces))?;
        let kept = || combined.iter().map(|piece| piece.kept);
        close_gaps(out, pieces.iter().zip(kept()).map(|(piece, kept)| (piece.size(), kept.size())));
        Ok(kept().sum())
    }

    fn divide(&mut self, count: usize, largest: usize) -> Result<Option<Vec<Slice<'_>>>> {
        // A slice combines all that fits in `largest` bytes, which must then be a pair of legal size.
        let Some(spec) = self.spec.pairs.as_ref().filter(|spec| largest <= spec.cap.pair_size())
        else {
            return Ok(None);
        };
        let slices = self.inner.divide(count, largest)?;
        let combining = |inner| {
            Box::new(CombiningSlice { inner, spec, combiner: self.combine.combiner() }) as _
        };
        Ok(slices.map(|slices| slices.into_iter().map(combining).collect()))
    }

    fn most(&self) -> Amount {
        self.inner.most()
    }
}

/// The same for a slice, on the thread that pulls it.
struct CombiningSlice<'a> {
    inner: Slice<'a>,
    spec: &'a PairSpec,
    combiner: Box<dyn Combiner>,
}

impl Sequence for CombiningSlice<'_> {
    /// Goes on until `out` is half full, so that segments stay large however well the pairs combine.
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        while filled.size() <= out.len() / 2 {
            let rest = &mut out[filled.size()..];
            let size = self.inner.fill(rest, most - filled.records)?.size();
            if size == 0 {
                break;
            }
            filled += combine_piece(&self.spec.order, &mut *self.combiner, &mut rest[..size])?.kept;
        }
        Ok(filled)
    }

    fn most(&self) -> Amount {
        self.inner.most()
    }
}
