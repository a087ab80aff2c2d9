//! The sorting networks with AVX2 and AVX-512. Blocks are transposed into rows, and back.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::network::{BLOCK, Block, Round, apply, for_each_tile};
use crate::strategy::cpu::{Supported, Vectors};

/// Applies `round` to every block of `values`.
pub(super) fn round(vectors: Supported, values: &mut [u64], round: Round) {
    match vectors.vectors() {
        // SAFETY: a `Supported` is made only for features that the processor has.
        Vectors::Avx512 => unsafe { avx512_round(values, round) },
        // SAFETY: as above.
        Vectors::Avx2 => unsafe { avx2_round(values, round) },
        Vectors::Portable => unreachable!("the portable round is not here"),
    }
}

#[target_feature(enable = "avx512f")]
fn avx512_round(values: &mut [u64], round: Round) {
    const LANES: usize = 8;
    /// A block, as vectors.
    type Parts = [__m512i; BLOCK / LANES];
    for_each_tile(values, |tile: &mut [Block; LANES]| {
        // SAFETY: the two types have one size, and any bits are valid in both.
        let mut blocks = unsafe { transmute::<[Block; LANES], [Parts; LANES]>(*tile) };
        let mut rows = [_mm512_setzero_si512(); BLOCK];
        for (part, rows) in rows.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            for lane in 0..LANES {
                rows[lane] = blocks[lane][part];
            }
            transpose_8(rows);
        }
        apply(round, &mut rows, |a, b| (_mm512_min_epu64(a, b), _mm512_max_epu64(a, b)));
        for (part, rows) in rows.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            transpose_8(rows);
            for lane in 0..LANES {
                blocks[lane][part] = rows[lane];
            }
        }
        // SAFETY: as above.
        *tile = unsafe { transmute::<[Parts; LANES], [Block; LANES]>(blocks) };
    });
}

/// Three times, rows `2i` and `2i + 1` give their even pieces to row `i` and their odd ones to row
/// `i + 4`. The pieces are values the first time, and pairs of values after that.
#[inline]
#[target_feature(enable = "avx512f")]
fn transpose_8(rows: &mut [__m512i; 8]) {
    const EVEN_PAIRS: i32 = 0b10_00_10_00;
    const ODD_PAIRS: i32 = 0b11_01_11_01;
    let old = *rows;
    for i in 0..4 {
        rows[i] = _mm512_unpacklo_epi64(old[2 * i], old[2 * i + 1]);
        rows[i + 4] = _mm512_unpackhi_epi64(old[2 * i], old[2 * i + 1]);
    }
    for _ in 0..2 {
        let old = *rows;
        for i in 0..4 {
            rows[i] = _mm512_shuffle_i64x2::<EVEN_PAIRS>(old[2 * i], old[2 * i + 1]);
            rows[i + 4] = _mm512_shuffle_i64x2::<ODD_PAIRS>(old[2 * i], old[2 * i + 1]);
        }
    }
}

#[target_feature(enable = "avx2")]
fn avx2_round(values: &mut [u64], round: Round) {
    const LANES: usize = 4;
    /// A block, as vectors.
    type Parts = [__m256i; BLOCK / LANES];
    // AVX2 compares only signed numbers, which order as the unsigned do once this bit is flipped.
    let sign = _mm256_set1_epi64x(i64::MIN);
    for_each_tile(values, |tile: &mut [Block; LANES]| {
        // SAFETY: the two types have one size, and any bits are valid in both.
        let mut blocks = unsafe { transmute::<[Block; LANES], [Parts; LANES]>(*tile) };
        let mut rows = [_mm256_setzero_si256(); BLOCK];
        for (part, rows) in rows.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            for lane in 0..LANES {
                rows[lane] = _mm256_xor_si256(blocks[lane][part], sign);
            }
            transpose_4(rows);
        }
        apply(round, &mut rows, |a, b| {
            let swap = _mm256_cmpgt_epi64(a, b);
            (_mm256_blendv_epi8(a, b, swap), _mm256_blendv_epi8(b, a, swap))
        });
        for (part, rows) in rows.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            transpose_4(rows);
            for lane in 0..LANES {
                blocks[lane][part] = _mm256_xor_si256(rows[lane], sign);
            }
        }
        // SAFETY: as above.
        *tile = unsafe { transmute::<[Parts; LANES], [Block; LANES]>(blocks) };
    });
}

#[inline]
#[target_feature(enable = "avx2")]
fn transpose_4(rows: &mut [__m256i; 4]) {
    const LOW_HALVES: i32 = 0x20;
    const HIGH_HALVES: i32 = 0x31;
    let even_of_first = _mm256_unpacklo_epi64(rows[0], rows[1]);
    let odd_of_first = _mm256_unpackhi_epi64(rows[0], rows[1]);
    let even_of_last = _mm256_unpacklo_epi64(rows[2], rows[3]);
    let odd_of_last = _mm256_unpackhi_epi64(rows[2], rows[3]);
    *rows = [
        _mm256_permute2x128_si256::<LOW_HALVES>(even_of_first, even_of_last),
        _mm256_permute2x128_si256::<LOW_HALVES>(odd_of_first, odd_of_last),
        _mm256_permute2x128_si256::<HIGH_HALVES>(even_of_first, even_of_last),
        _mm256_permute2x128_si256::<HIGH_HALVES>(odd_of_first, odd_of_last),
    ];
}
