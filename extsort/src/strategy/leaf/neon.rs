//! The sorting networks with NEON. Two blocks make 16 rows, which take half of its registers.

#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::cast;

use super::network::{BLOCK, Block, Round, apply, for_each_tile};

/// Applies `round` to every block of `values`.
pub(super) fn round(values: &mut [u64], round: Round) {
    // SAFETY: every 64-bit ARM that has std has NEON.
    unsafe { neon_round(values, round) }
}

#[target_feature(enable = "neon")]
fn neon_round(values: &mut [u64], round: Round) {
    const LANES: usize = 2;
    for_each_tile(values, |[first, second]: &mut [Block; LANES]| {
        let first = first.as_chunks_mut::<LANES>().0;
        let second = second.as_chunks_mut::<LANES>().0;
        let mut rows = [vdupq_n_u64(0); BLOCK];
        for (part, rows) in rows.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            *rows = transpose([cast(first[part]), cast(second[part])]);
        }
        // NEON has no minimum of 64-bit numbers.
        apply(round, &mut rows, |a, b| {
            let swap = vcgtq_u64(a, b);
            (vbslq_u64(swap, b, a), vbslq_u64(swap, a, b))
        });
        for (part, rows) in rows.as_chunks::<LANES>().0.iter().enumerate() {
            [first[part], second[part]] = cast(transpose(*rows));
        }
    });
}

#[inline]
#[target_feature(enable = "neon")]
fn transpose([a, b]: [uint64x2_t; 2]) -> [uint64x2_t; 2] {
    [vzip1q_u64(a, b), vzip2q_u64(a, b)]
}
