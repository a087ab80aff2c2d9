//! Sorting networks that finish values which are nearly in order.
//!
//! The values are taken as blocks of 16. The first round sorts every block. Each later round moves
//! the blocks by half their length, and merges their two sorted halves:
//!
//! ```text
//! round 1   [ sort  ][ sort  ][ sort  ]
//! round 2       [ merge ][ merge ][ merge ]
//! round 3   [ merge ][ merge ][ merge ]
//! ```
//!
//! This is an odd-even transposition sort of half blocks, so `n` rounds sort any stretch that
//! touches `n` halves. Each lane of a vector holds another block, so a comparator is a minimum and
//! a maximum of two whole vectors, with no shuffle.

use crate::strategy::cpu::{Supported, Vectors, min_max};

pub(super) const BLOCK: usize = 16;
pub(super) const HALF: usize = BLOCK / 2;

pub(super) type Block = [u64; BLOCK];

/// What a round does to each block.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Round {
    Sort,
    MergeHalves,
}

/// Sorts each cell of up to `fullest` values. Cells lie side by side, and all values of one are
/// below all of the next. Longer cells keep their values, and stay sorted if they are.
pub(super) fn sort_cells(vectors: Supported, values: &mut [u64], fullest: usize) {
    if fullest <= 1 {
        return;
    }
    let rounds = (fullest - 1).div_ceil(HALF) + 1;
    for number in 0..rounds {
        let round = if number == 0 { Round::Sort } else { Round::MergeHalves };
        let values = values.get_mut(number % 2 * HALF..).unwrap_or_default();
        match vectors.vectors() {
            Vectors::Portable => portable_round(values, round),
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2 | Vectors::Avx512 => super::x86::round(vectors, values, round),
            #[cfg(target_arch = "aarch64")]
            Vectors::Neon => super::neon::round(values, round),
        }
    }
}

/// Two blocks at once, which is what the 128-bit vectors of most processors hold.
fn portable_round(values: &mut [u64], round: Round) {
    for_each_tile(
        values,
        #[inline(always)]
        |[first, second]: &mut [Block; 2]| {
            let mut rows = std::array::from_fn(|i| [first[i], second[i]]);
            apply(round, &mut rows, |a, b| {
                let (low_0, high_0) = min_max(a[0], b[0]);
                let (low_1, high_1) = min_max(a[1], b[1]);
                ([low_0, low_1], [high_0, high_1])
            });
            *first = rows.map(|row| row[0]);
            *second = rows.map(|row| row[1]);
        },
    );
}

/// Calls `kernel` on every `LANES` blocks. The last are padded with the largest value.
#[inline(always)]
pub(super) fn for_each_tile<const LANES: usize>(
    values: &mut [u64],
    kernel: impl Fn(&mut [Block; LANES]),
) {
    let (whole, rest) = values.split_at_mut(values.len() - values.len() % (LANES * BLOCK));
    let tiles = whole.as_chunks_mut::<BLOCK>().0.as_chunks_mut::<LANES>().0;
    let mut padded = [[u64::MAX; BLOCK]; LANES];
    padded.as_flattened_mut()[..rest.len()].copy_from_slice(rest);
    let mut last = (!rest.is_empty()).then_some(&mut padded);
    // One loop for both, so that the kernel is compiled once.
    let mut tiles = tiles.iter_mut();
    while let Some(tile) = tiles.next().or_else(|| last.take()) {
        kernel(tile);
    }
    rest.copy_from_slice(&padded.as_flattened()[..rest.len()]);
}

/// Batcher's odd-even merge sort of 16 rows, or only its last merge.
#[inline(always)]
pub(super) fn apply<Row: Copy>(
    round: Round,
    rows: &mut [Row; BLOCK],
    min_max: impl Fn(Row, Row) -> (Row, Row),
) {
    macro_rules! comparators {
        ($start:expr; $($low:literal $high:literal),*) => {$(
            (rows[$start + $low], rows[$start + $high]) =
                min_max(rows[$start + $low], rows[$start + $high]);
        )*};
    }
    macro_rules! sort_half {
        ($start:expr) => {
            comparators!($start; 0 1, 2 3, 4 5, 6 7);
            comparators!($start; 0 2, 1 3, 4 6, 5 7);
            comparators!($start; 1 2, 5 6);
            comparators!($start; 0 4, 1 5, 2 6, 3 7);
            comparators!($start; 2 4, 3 5);
            comparators!($start; 1 2, 3 4, 5 6);
        };
    }
    if round == Round::Sort {
        sort_half!(0);
        sort_half!(HALF);
    }
    comparators!(0; 0 8, 1 9, 2 10, 3 11, 4 12, 5 13, 6 14, 7 15);
    comparators!(0; 4 8, 5 9, 6 10, 7 11);
    comparators!(0; 2 4, 3 5, 6 8, 7 9, 10 12, 11 13);
    comparators!(0; 1 2, 3 4, 5 6, 7 8, 9 10, 11 12, 13 14);
}
