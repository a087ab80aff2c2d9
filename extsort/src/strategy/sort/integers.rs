//! Sorts integers of any number: radix passes until they fit in a leaf.

use rayon::prelude::*;

use super::cells::{Cells, SAMPLES_PER_BUCKET};
use super::distribute::{Pass, Unsorted, by_levels};
use super::{TASK, task_len};
use crate::Result;
use crate::strategy::buffer::Pool;
use crate::strategy::cpu::vectorised;
use crate::strategy::integer::{Integer, IntegerLeaf};
use crate::strategy::leaf::LEAF_LEN;
use crate::strategy::moves::Fixed;
use crate::strategy::prefix::sample_positions;

/// `spare` has the [`spare_words`](super::distribute::spare_words) of `items`.
pub(super) fn sort<const BYTES: usize>(
    integer: Integer<BYTES>,
    items: &mut [u8],
    spare: &mut [u64],
    leaves: &Pool<IntegerLeaf>,
) -> Result<()> {
    if items.len() <= LEAF_LEN * BYTES {
        leaves.lend(|leaf| leaf.sort(integer, items));
        return Ok(());
    }
    by_levels(Unsorted { items, spare, word: 0 }, &|whole| step(integer, whole, leaves))
}

/// Takes one step with more items than a leaf has. Returns what is left to do.
fn step<'a, const BYTES: usize>(
    integer: Integer<BYTES>,
    whole: Unsorted<'a>,
    leaves: &Pool<IntegerLeaf>,
) -> Result<Vec<Unsorted<'a>>> {
    let items = whole.items.as_chunks::<BYTES>().0;
    let pass = Pass::new(BYTES, items.len(), LEAF_LEN);
    let sample = &mut whole.spare[..SAMPLES_PER_BUCKET * pass.buckets];
    for (position, value) in sample_positions(items.len(), sample.len()).zip(sample.iter_mut()) {
        *value = integer.value(&items[position]);
    }
    if sample.is_sorted() && is_sorted(integer, items) {
        return Ok(Vec::new());
    }
    let cells = Cells::new(sample, pass.buckets);
    pass.run(
        whole,
        &|stripe| {
            vectorised(
                #[inline(always)]
                || {
                    pass.deal(
                        stripe,
                        Fixed::<BYTES>,
                        &cells.table,
                        #[inline(always)]
                        |items, out| {
                            for (item, cell) in items.as_chunks().0.iter().zip(out) {
                                *cell = cells.cell(integer.value(item));
                            }
                        },
                    )
                },
            )
        },
        &|_| 0,
        &|items, _| leaves.lend(|leaf| leaf.sort(integer, items)),
    )
}

fn is_sorted<const BYTES: usize>(integer: Integer<BYTES>, items: &[[u8; BYTES]]) -> bool {
    let per_task = task_len(items.len(), TASK);
    items.par_chunks(per_task).zip(items[1..].par_chunks(per_task)).all(|(earlier, later)| {
        let falls = |(a, b)| integer.value(a) > integer.value(b);
        vectorised(
            #[inline(always)]
            || !earlier.iter().zip(later).fold(false, |found, pair| found | falls(pair)),
        )
    })
}
