//! Sorts integers of any number: radix passes until they fit in a leaf.

use super::cells::{Cells, SAMPLES_PER_BUCKET};
use super::distribute::{Pass, Unsorted, by_levels};
use super::{TASK, task_len};
use crate::Result;
use crate::parallel;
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
            vectorised!(|| {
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
            })
        },
        &|_| 0,
        &|items, _| leaves.lend(|leaf| leaf.sort(integer, items)),
    )
}

fn is_sorted<const BYTES: usize>(integer: Integer<BYTES>, items: &[[u8; BYTES]]) -> bool {
    let per_task = task_len(items.len(), TASK);
    let pairs = items.len() - 1;
    parallel::all(pairs.div_ceil(per_task), &|task| {
        let items = &items[task * per_task..=pairs.min((task + 1) * per_task)];
        let falls = |(a, b)| integer.value(a) > integer.value(b);
        let neighbours = items.iter().zip(&items[1..]);
        vectorised!(|| !neighbours.fold(false, |found, pair| found | falls(pair)))
    })
}
