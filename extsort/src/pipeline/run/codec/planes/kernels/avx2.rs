//! The kernels for AVX2: the transposes, which compilers do not find. The portable loops do the
//! rest, compiled for these instructions.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::super::block::{GROUP, Lane, Planes, STRIP_BYTES, STRIP_LANES, Strip, StripPlace};
use super::super::{Malformed, decoder, encoder};
use super::{Kernels, portable};

/// The bytes of a vector, and so the records whose plane fills one.
const VECTOR: usize = 32;
/// Selects the lower half of each of two vectors.
const LOWER_HALVES: i32 = 0x20;
/// Selects the upper half of each of two vectors.
const UPPER_HALVES: i32 = 0x31;

#[derive(Clone, Copy)]
pub(in super::super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
        present.then_some(Self(()))
    }
}

impl Kernels for Avx2 {
    fn encode(self, records: &[u8], record_size: usize, out: &mut [u8]) -> Option<usize> {
        // SAFETY: `detect` found the instructions.
        unsafe { encode(self, records, record_size, out) }
    }

    fn decode(
        self,
        stored: &[u8],
        record_size: usize,
        records: &mut [u8],
    ) -> Result<(), Malformed> {
        // SAFETY: `detect` found the instructions.
        unsafe { decode(self, stored, record_size, records) }
    }

    #[inline(always)]
    fn survey_step<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: `detect` found the instructions.
        unsafe { survey_step(work) }
    }

    #[inline(always)]
    fn gather(self, block: &[u8], place: StripPlace, count: usize, strip: &mut Strip) {
        // SAFETY: `detect` found the instructions.
        let done = unsafe { gather(block, place, strip) };
        portable::gather(block, place, done..count, strip);
    }

    #[inline(always)]
    fn scatter(self, strip: &Strip, count: usize, place: StripPlace, block: &mut [u8]) {
        // SAFETY: `detect` found the instructions.
        let done = unsafe { scatter(strip, place, block) };
        portable::scatter(strip, done..count, place, block);
    }

    #[inline(always)]
    fn to_planes(self, lane: &Lane, groups: usize, planes: &mut Planes) {
        // SAFETY: `detect` found the instructions.
        unsafe { to_planes(&lane[..groups * GROUP], planes) }
    }

    #[inline(always)]
    fn to_lane(self, planes: &Planes, groups: usize, lane: &mut Lane) {
        // SAFETY: `detect` found the instructions.
        unsafe { to_lane(planes, &mut lane[..groups * GROUP]) }
    }
}

#[target_feature(enable = "avx2,bmi2")]
fn encode(kernels: Avx2, records: &[u8], record_size: usize, out: &mut [u8]) -> Option<usize> {
    encoder::encode(kernels, records, record_size, out)
}

#[target_feature(enable = "avx2,bmi2")]
fn decode(
    kernels: Avx2,
    stored: &[u8],
    record_size: usize,
    records: &mut [u8],
) -> Result<(), Malformed> {
    decoder::decode(kernels, stored, record_size, records)
}

#[target_feature(enable = "avx2,bmi2")]
fn survey_step<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Gathers a whole strip from four records at a time, and returns how many records that covered.
#[target_feature(enable = "avx2")]
fn gather(block: &[u8], place: StripPlace, strip: &mut Strip) -> usize {
    if place.width() < STRIP_BYTES {
        return 0;
    }
    let mut done = 0;
    for records in block.chunks_exact(STRIP_LANES * place.stride) {
        let piece = |record: usize| {
            let start = record * place.stride + place.start;
            bytemuck::pod_read_unaligned(&records[start..start + STRIP_BYTES])
        };
        let lanes = transpose_values([piece(0), piece(1), piece(2), piece(3)]);
        for (lane, values) in strip.iter_mut().zip(lanes) {
            lane.as_chunks_mut::<STRIP_LANES>().0[done / STRIP_LANES] = cast(values);
        }
        done += STRIP_LANES;
    }
    done
}

/// The inverse of [`gather`].
#[target_feature(enable = "avx2")]
fn scatter(strip: &Strip, place: StripPlace, block: &mut [u8]) -> usize {
    if place.width() < STRIP_BYTES {
        return 0;
    }
    let mut done = 0;
    for records in block.chunks_exact_mut(STRIP_LANES * place.stride) {
        let lane =
            |number: usize| cast(strip[number].as_chunks::<STRIP_LANES>().0[done / STRIP_LANES]);
        let pieces = transpose_values([lane(0), lane(1), lane(2), lane(3)]);
        for (record, piece) in pieces.iter().enumerate() {
            let start = record * place.stride + place.start;
            records[start..start + STRIP_BYTES].copy_from_slice(bytemuck::bytes_of(piece));
        }
        done += STRIP_LANES;
    }
    done
}

/// Transposes 4 by 4 values of 64 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose_values([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let front_even = _mm256_unpacklo_epi64(a, b);
    let front_odd = _mm256_unpackhi_epi64(a, b);
    let back_even = _mm256_unpacklo_epi64(c, d);
    let back_odd = _mm256_unpackhi_epi64(c, d);
    [
        _mm256_permute2x128_si256::<LOWER_HALVES>(front_even, back_even),
        _mm256_permute2x128_si256::<LOWER_HALVES>(front_odd, back_odd),
        _mm256_permute2x128_si256::<UPPER_HALVES>(front_even, back_even),
        _mm256_permute2x128_si256::<UPPER_HALVES>(front_odd, back_odd),
    ]
}

/// The lower halves of eight vectors take 16 residuals, and the upper halves the next 16. A byte's
/// position among its 128 is then 4 bits of record and 3 of plane, and four riffles swap the two.
#[target_feature(enable = "avx2")]
fn to_planes(residuals: &[u64], planes: &mut Planes) {
    for (part, residuals) in residuals.as_chunks::<VECTOR>().0.iter().enumerate() {
        let pairs = residuals.as_chunks::<2>().0;
        let mut vectors = [_mm256_setzero_si256(); 8];
        for (number, vector) in vectors.iter_mut().enumerate() {
            *vector = _mm256_setr_m128i(cast(pairs[number]), cast(pairs[number + 8]));
        }
        for (plane, bytes) in planes.iter_mut().zip(riffle(riffle(riffle(riffle(vectors))))) {
            plane.as_chunks_mut::<VECTOR>().0[part] = cast(bytes);
        }
    }
}

/// Three more riffles complete the turn that [`to_planes`] began.
#[target_feature(enable = "avx2")]
fn to_lane(planes: &Planes, residuals: &mut [u64]) {
    for (part, residuals) in residuals.as_chunks_mut::<VECTOR>().0.iter_mut().enumerate() {
        let mut vectors = [_mm256_setzero_si256(); 8];
        for (vector, plane) in vectors.iter_mut().zip(planes) {
            *vector = cast(plane.as_chunks::<VECTOR>().0[part]);
        }
        let pairs = residuals.as_chunks_mut::<2>().0;
        for (number, vector) in riffle(riffle(riffle(vectors))).into_iter().enumerate() {
            pairs[number] = cast(_mm256_castsi256_si128(vector));
            pairs[number + 8] = cast(_mm256_extracti128_si256::<1>(vector));
        }
    }
}

/// Interleaves the bytes of the first four vectors with those of the last four, each half apart.
/// That rotates the 7 bits of a byte's position to the left by one.
#[inline]
#[target_feature(enable = "avx2")]
fn riffle(vectors: [__m256i; 8]) -> [__m256i; 8] {
    let mut riffled = vectors;
    for number in 0..4 {
        riffled[2 * number] = _mm256_unpacklo_epi8(vectors[number], vectors[number + 4]);
        riffled[2 * number + 1] = _mm256_unpackhi_epi8(vectors[number], vectors[number + 4]);
    }
    riffled
}
