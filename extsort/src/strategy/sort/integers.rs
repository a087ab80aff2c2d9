//! Sorts integers of any number: radix passes until they fit in a leaf.

use super::buckets::TakeBucket;
use super::cells::{Cells, SAMPLES_PER_BUCKET};
use super::distribute::{Pass, Unsorted, by_levels};
use super::{TASK, monotone, task_len};
use crate::Result;
use crate::parallel;
use crate::strategy::cpu::vectorised;
use crate::strategy::integer::Integer;
use crate::strategy::leaf::LEAF_LEN;
use crate::strategy::moves::Fixed;
use crate::strategy::prefix::sample_positions;

/// Makes radix passes over `items`, until each bucket fits in a leaf. `spare` has their
/// [`spare_words`](super::distribute::spare_words).
pub(super) fn distribute<const BYTES: usize>(
    integer: Integer<BYTES>,
    items: &mut [u8],
    spare: &mut [u64],
    take: TakeBucket<'_>,
) -> Result<()> {
    if items.len() <= LEAF_LEN * BYTES {
        take(items, 0);
        return Ok(());
    }
    by_levels(Unsorted { items, spare, word: 0 }, &|whole| step(integer, whole, take))
}

/// Takes one step with more items than a leaf has. Returns what is left to do.
fn step<'a, const BYTES: usize>(
    integer: Integer<BYTES>,
    whole: Unsorted<'a>,
    take: TakeBucket<'_>,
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
    let backwards = Integer::<BYTES> { mask: integer.mask ^ u64::MAX >> (64 - 8 * BYTES) };
    if sample.iter().rev().is_sorted() && is_sorted(backwards, items) {
        monotone::reverse(whole.items, BYTES);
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
        take,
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
