//! Combines the groups within one piece of sorted pairs, where they are.

use std::ops::Range;

use crate::Result;
use crate::amount::Amount;
use crate::pairs::{Combine, Combiner, KeyOrder, Pair, pairs};
use crate::parallel;
use crate::pipeline::spec::cut_mut;

/// What is left of a piece, at its front.
#[derive(Default)]
pub struct Combined {
    pub kept: Amount,
    /// The pairs that nothing is left to do for. The first and the last group may go on in other pieces.
    pub finished: Range<Amount>,
}

/// Combines each of these consecutive `pieces` of `bytes`. Runs in the pool.
pub fn combine_pieces(
    order: &KeyOrder,
    combine: &dyn Combine,
    bytes: &mut [u8],
    pieces: &[Amount],
) -> Result<Vec<Combined>> {
    let pieces = cut_mut(bytes, pieces.iter().map(|piece| piece.size()));
    parallel::map(pieces, |piece| combine_piece(order, &mut *combine.combiner(), piece)).collect()
}

/// A group is combined only if its pair takes no more room than the group did.
pub fn combine_piece(
    order: &KeyOrder,
    combiner: &mut dyn Combiner,
    piece: &mut [u8],
) -> Result<Combined> {
    let mut kept = Amount::default();
    let mut finished = Range::default();
    let mut is_any_left = false;
    let mut start = 0;
    while start < piece.len() {
        let first = Pair::first_in(&piece[start..]);
        let mut group = Amount::one(first.size());
        let rest = pairs(&piece[start + first.size()..]);
        for next in rest.take_while(|next| order.is_same_key(first.key, next.key)) {
            if group.records == 1 {
                combiner.start(first)?;
            }
            combiner.add(next)?;
            group += Amount::one(next.size());
        }
        let combined = match group.records {
            1 => None,
            _ => Some(order.finish_group(first.key, combiner)?),
        };
        if !is_any_left {
            finished.end = kept;
        }
        kept += match combined.filter(|pair| pair.size() <= group.size()) {
            Some(pair) => Amount::one(pair.write_to(&mut piece[kept.size()..])),
            None => {
                is_any_left |= group.records > 1;
                if start != kept.size() {
                    piece.copy_within(start..start + group.size(), kept.size());
                }
                group
            }
        };
        if start == 0 {
            finished = kept..kept;
        }
        start += group.size();
    }
    Ok(Combined { kept, finished })
}
