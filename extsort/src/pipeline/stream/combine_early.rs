//! Combines the equal keys of pairs before they are spilled, but only while they are small.
//!
//! A batch is cut into pieces, and a group is combined only within one, and only if its pair takes
//! no more room than the group did. So no record ever outgrows the budget.

use std::sync::Arc;

use rayon::prelude::*;

use super::{BoxedStream, Slice, Stream};
use crate::Result;
use crate::pairs::{Combine, Combiner, Pair, pairs};
use crate::pipeline::runtime::Runtime;
use crate::pipeline::spec::{Amount, PairSpec, Spec, close_gaps, cut_mut};

/// The most bytes that are combined into one pair: enough to shrink a frequent key a thousandfold.
const PIECE_SIZE: usize = 64 << 10;

pub struct CombiningEarly<'a> {
    pub inner: BoxedStream<'a>,
    pub spec: Spec,
    pub combine: Arc<dyn Combine>,
    pub runtime: Runtime,
}

impl Stream for CombiningEarly<'_> {
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let Self { inner, spec, combine, runtime } = self;
        let size = inner.fill(out, most)?.size();
        let Some(pair_spec) = &spec.pairs else { unreachable!("only pairs are combined") };
        runtime.in_pool(|| {
            let pieces = spec.pieces(&out[..size], PIECE_SIZE.min(spec.largest_record()));
            let sizes = || pieces.iter().map(|piece| piece.size());
            let kept: Vec<Amount> = (cut_mut(out, sizes()).into_par_iter())
                .map_init(
                    || combine.combiner(),
                    |combiner, piece| combine_groups(pair_spec, &mut **combiner, piece),
                )
                .collect::<Result<_>>()?;
            close_gaps(out, sizes().zip(kept.iter().map(|kept| kept.size())));
            Ok(kept.into_iter().sum())
        })
    }

    fn divide(&mut self, count: usize, largest: usize) -> Option<Vec<Slice<'_>>> {
        // A slice combines all that fits in `largest` bytes, which must then be a pair of legal size.
        let spec = self.spec.pairs.as_ref().filter(|spec| largest <= spec.limit.pair_size())?;
        let slices = self.inner.divide(count, largest)?.into_iter();
        let combining = |inner| {
            Box::new(CombiningSlice { inner, spec, combiner: self.combine.combiner() }) as _
        };
        Some(slices.map(combining).collect())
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

impl Stream for CombiningSlice<'_> {
    /// Goes on until `out` is half full, so that segments stay large however well the pairs combine.
    fn fill(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        let mut filled = Amount::default();
        while filled.size() <= out.len() / 2 {
            let rest = &mut out[filled.size()..];
            let size = self.inner.fill(rest, most - filled.records)?.size();
            if size == 0 {
                break;
            }
            filled += combine_groups(self.spec, &mut *self.combiner, &mut rest[..size])?;
        }
        Ok(filled)
    }

    fn most(&self) -> Amount {
        self.inner.most()
    }
}

/// Combines the groups in `piece`, moves what is left to the front, and returns that.
fn combine_groups(
    spec: &PairSpec,
    combiner: &mut dyn Combiner,
    piece: &mut [u8],
) -> Result<Amount> {
    let mut kept = Amount::default();
    let mut start = 0;
    while start < piece.len() {
        let first = Pair::first_in(&piece[start..]);
        let mut group = Amount { records: 1, bytes: first.size() as u64 };
        let rest = pairs(&piece[start + first.size()..]);
        for next in rest.take_while(|next| spec.is_same_key(first.key, next.key)) {
            if group.records == 1 {
                combiner.start(first)?;
            }
            combiner.add(next)?;
            group += Amount { records: 1, bytes: next.size() as u64 };
        }
        let combined = (group.records > 1).then(|| combiner.finish()).transpose()?;
        kept += match combined.filter(|pair| pair.size() <= group.size()) {
            Some(pair) => {
                Amount { records: 1, bytes: pair.write_to(&mut piece[kept.size()..]) as u64 }
            }
            None => {
                piece.copy_within(start..start + group.size(), kept.size());
                group
            }
        };
        start += group.size();
    }
    Ok(kept)
}
