//! Work on a lane: running sums, tallies, and the turn into planes.

use std::arch::x86_64::*;

use super::super::super::block::{GROUP, LANE_BYTES, Lane, Planes, ROW};
use super::super::super::stats::ColumnStats;
use super::super::super::transform::Transform;
use super::memory::{VECTOR, array, load, table};
use super::{EVEN_QUARTERS, ODD_QUARTERS, avx512};

const SWAP_BYTES: [u8; VECTOR] = table!(|byte| byte ^ (LANE_BYTES - 1));
/// Transposes the 8 by 8 bytes of a vector.
const TRANSPOSE: [u8; VECTOR] = table!(|byte| byte % 8 * 8 + byte / 8);

avx512! {
    pub(super) fn accumulate(transform: Transform, first: u64, residuals: &mut [u64]) {
        let same = |vector| vector;
        let add = |a, b| _mm512_add_epi64(a, b);
        match transform {
            Transform::Identity => {}
            Transform::Xor => scan(first, residuals, same, |a, b| _mm512_xor_si512(a, b), same),
            Transform::Rise => scan(first, residuals, same, add, same),
            Transform::Step => {
                let unzigzag = |vector| {
                    let half = _mm512_srli_epi64::<1>(vector);
                    _mm512_xor_si512(half, _mm512_srai_epi64::<63>(_mm512_slli_epi64::<63>(vector)))
                };
                scan(first, residuals, unzigzag, add, same);
            }
            Transform::HalfSteps => {
                let unzigzag = |vector| {
                    let half = _mm512_srli_epi32::<1>(vector);
                    _mm512_xor_si512(half, _mm512_srai_epi32::<31>(_mm512_slli_epi32::<31>(vector)))
                };
                scan(first, residuals, unzigzag, |a, b| _mm512_add_epi32(a, b), same);
            }
            Transform::BigEndianRise => {
                let swap = |vector| _mm512_shuffle_epi8(vector, load(&SWAP_BYTES));
                scan(first.swap_bytes(), residuals, same, add, swap);
            }
        }
    }

    /// Replaces each residual by `finish` of the sum of `first` and every `step` so far.
    ///
    /// It sums the last 2, 4 and 8 steps at each place, and adds that to the sum 8 places before.
    /// So a row waits for only one addition of the row before it.
    fn scan(
        first: u64,
        residuals: &mut [u64],
        step: impl Fn(__m512i) -> __m512i,
        add: impl Fn(__m512i, __m512i) -> __m512i,
        finish: impl Fn(__m512i) -> __m512i,
    ) {
        let mut before = [_mm512_setzero_si512(); 3];
        let mut sums = _mm512_set1_epi64(first.cast_signed());
        for row in residuals.as_chunks_mut::<ROW>().0 {
            let ones = step(load(row));
            let twos = add(ones, _mm512_alignr_epi64::<7>(ones, before[0]));
            let fours = add(twos, _mm512_alignr_epi64::<6>(twos, before[1]));
            let eights = add(fours, _mm512_alignr_epi64::<4>(fours, before[2]));
            before = [ones, twos, fours];
            sums = add(sums, eights);
            *row = array(finish(sums));
        }
    }

    pub(super) fn column_stats(residuals: &[u64]) -> ColumnStats<VECTOR> {
        let [min, max, nonzero] = row_stats(residuals);
        ColumnStats { min: array(min), max: array(max), nonzero: array(nonzero) }
    }

    pub(super) fn plane_stats(residuals: &[u64]) -> ColumnStats<LANE_BYTES> {
        let [min, max, nonzero] = row_stats(residuals);
        ColumnStats {
            min: fold(min, |a, b| _mm512_min_epu8(a, b)),
            max: fold(max, |a, b| _mm512_max_epu8(a, b)),
            nonzero: fold(nonzero, |a, b| _mm512_adds_epu8(a, b)),
        }
    }

    /// The minimum, the maximum and the count that are not zero, of each byte of a row.
    fn row_stats(residuals: &[u64]) -> [__m512i; 3] {
        let of_row = |row: &[u64; ROW]| {
            let row = load(row);
            [row, row, _mm512_min_epu8(row, _mm512_set1_epi8(1))]
        };
        let join = |a: [__m512i; 3], b: [__m512i; 3]| {
            [_mm512_min_epu8(a[0], b[0]), _mm512_max_epu8(a[1], b[1]), _mm512_adds_epu8(a[2], b[2])]
        };
        let empty = [_mm512_set1_epi8(-1), _mm512_setzero_si512(), _mm512_setzero_si512()];
        // Two tallies, so that a row need not wait for the one before it.
        let mut even = empty;
        let mut odd = empty;
        let (pairs, last) = residuals.as_chunks::<ROW>().0.as_chunks();
        for [first, second] in pairs {
            even = join(even, of_row(first));
            odd = join(odd, of_row(second));
        }
        if let [last] = last {
            even = join(even, of_row(last));
        }
        join(even, odd)
    }

    /// Joins the eight values of a vector into one.
    fn fold(vector: __m512i, join: impl Fn(__m512i, __m512i) -> __m512i) -> [u8; LANE_BYTES] {
        let four = join(vector, _mm512_alignr_epi64::<4>(vector, vector));
        let two = join(four, _mm512_alignr_epi64::<2>(four, four));
        let one = join(two, _mm512_unpackhi_epi64(two, two));
        _mm_cvtsi128_si64(_mm512_castsi512_si128(one)).to_le_bytes()
    }

    pub(super) fn to_planes(lane: &Lane, groups: usize, planes: &mut Planes) {
        for (group, residuals) in lane.as_chunks::<GROUP>().0[..groups].iter().enumerate() {
            let mut rows = [_mm512_setzero_si512(); 8];
            for (row, residuals) in rows.iter_mut().zip(residuals.as_chunks::<ROW>().0) {
                *row = _mm512_permutexvar_epi8(load(&TRANSPOSE), load(residuals));
            }
            for (plane, bytes) in planes.iter_mut().zip(transpose_values(rows)) {
                plane.as_chunks_mut::<GROUP>().0[group] = array(bytes);
            }
        }
    }

    pub(super) fn to_lane(planes: &Planes, groups: usize, lane: &mut Lane) {
        for (group, residuals) in lane.as_chunks_mut::<GROUP>().0[..groups].iter_mut().enumerate() {
            let mut rows = [_mm512_setzero_si512(); 8];
            for (row, plane) in rows.iter_mut().zip(planes) {
                *row = load(&plane.as_chunks::<GROUP>().0[group]);
            }
            let residuals = residuals.as_chunks_mut::<ROW>().0;
            for (residuals, row) in residuals.iter_mut().zip(transpose_values(rows)) {
                *residuals = array(_mm512_permutexvar_epi8(load(&TRANSPOSE), row));
            }
        }
    }

    /// Transposes 8 by 8 values of 64 bits.
    fn transpose_values(rows: [__m512i; 8]) -> [__m512i; 8] {
        let mut next = rows;
        for pair in 0..4 {
            next[pair] = _mm512_unpacklo_epi64(rows[2 * pair], rows[2 * pair + 1]);
            next[pair + 4] = _mm512_unpackhi_epi64(rows[2 * pair], rows[2 * pair + 1]);
        }
        for _ in 0..2 {
            let rows = next;
            for pair in 0..4 {
                next[pair] =
                    _mm512_shuffle_i64x2::<EVEN_QUARTERS>(rows[2 * pair], rows[2 * pair + 1]);
                next[pair + 4] =
                    _mm512_shuffle_i64x2::<ODD_QUARTERS>(rows[2 * pair], rows[2 * pair + 1]);
            }
        }
        next
    }
}
