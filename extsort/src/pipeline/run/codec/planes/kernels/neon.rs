//! The kernels for NEON: the transposes, which compilers do not find. The portable loops do the rest.

#![allow(unsafe_code)]

use std::arch::aarch64::*;

use bytemuck::cast;

use super::super::block::{GROUP, Lane, Planes, STRIP_BYTES, STRIP_LANES, Strip, StripPlace};
use super::{Kernels, portable};

/// The bytes of a vector, and so the records whose plane fills one.
const VECTOR: usize = 16;
/// The values of a lane that fill a vector.
const PAIR: usize = 2;
/// The records that are moved at once. Two vectors of a lane are one load or store.
const STEP: usize = 2 * PAIR;

#[derive(Clone, Copy)]
pub(in super::super) struct Neon;

impl Kernels for Neon {
    #[inline(always)]
    fn gather(self, block: &[u8], place: StripPlace, count: usize, strip: &mut Strip) {
        // SAFETY: every 64-bit ARM that has std has NEON.
        let done = unsafe { gather(block, place, strip) };
        portable::gather(block, place, done..count, strip);
    }

    #[inline(always)]
    fn scatter(self, strip: &Strip, count: usize, place: StripPlace, block: &mut [u8]) {
        // SAFETY: as in `gather`.
        let done = unsafe { scatter(strip, place, block) };
        portable::scatter(strip, done..count, place, block);
    }

    #[inline(always)]
    fn to_planes(self, lane: &Lane, groups: usize, planes: &mut Planes) {
        // SAFETY: as in `gather`.
        unsafe { to_planes(&lane[..groups * GROUP], planes) }
    }

    #[inline(always)]
    fn to_lane(self, planes: &Planes, groups: usize, lane: &mut Lane) {
        // SAFETY: as in `gather`.
        unsafe { to_lane(planes, &mut lane[..groups * GROUP]) }
    }
}

/// Gathers a whole strip, and returns how many records that covered.
#[target_feature(enable = "neon")]
fn gather(block: &[u8], place: StripPlace, strip: &mut Strip) -> usize {
    if place.width() < STRIP_BYTES {
        return 0;
    }
    let mut done = 0;
    for records in block.chunks_exact(STEP * place.stride) {
        let piece = |record: usize| {
            let start = record * place.stride + place.start;
            bytemuck::pod_read_unaligned(&records[start..start + STRIP_BYTES])
        };
        let lanes = transpose_values([piece(0), piece(1), piece(2), piece(3)]);
        for (lane, values) in strip.iter_mut().zip(lanes) {
            lane.as_chunks_mut::<STEP>().0[done / STEP] = cast(values);
        }
        done += STEP;
    }
    done
}

/// The inverse of [`gather`].
#[target_feature(enable = "neon")]
fn scatter(strip: &Strip, place: StripPlace, block: &mut [u8]) -> usize {
    if place.width() < STRIP_BYTES {
        return 0;
    }
    let mut done = 0;
    for records in block.chunks_exact_mut(STEP * place.stride) {
        let lane = |number: usize| cast(strip[number].as_chunks::<STEP>().0[done / STEP]);
        let pieces = transpose_values([lane(0), lane(1), lane(2), lane(3)]);
        for (record, piece) in pieces.iter().enumerate() {
            let start = record * place.stride + place.start;
            records[start..start + STRIP_BYTES].copy_from_slice(bytemuck::bytes_of(piece));
        }
        done += STEP;
    }
    done
}

/// Transposes 4 by 4 values of 64 bits, with two vectors for each row.
#[inline]
#[target_feature(enable = "neon")]
fn transpose_values([a, b, c, d]: [[uint64x2_t; 2]; STRIP_LANES]) -> [[uint64x2_t; 2]; STEP] {
    [
        [vzip1q_u64(a[0], b[0]), vzip1q_u64(c[0], d[0])],
        [vzip2q_u64(a[0], b[0]), vzip2q_u64(c[0], d[0])],
        [vzip1q_u64(a[1], b[1]), vzip1q_u64(c[1], d[1])],
        [vzip2q_u64(a[1], b[1]), vzip2q_u64(c[1], d[1])],
    ]
}

/// Eight vectors take 16 residuals. A byte's position among their 128 is 4 bits of record and 3 of
/// plane, and three deals swap the two.
#[target_feature(enable = "neon")]
fn to_planes(residuals: &[u64], planes: &mut Planes) {
    for (part, residuals) in residuals.as_chunks::<VECTOR>().0.iter().enumerate() {
        for (plane, bytes) in planes.iter_mut().zip(deal(deal(deal(cast(*residuals))))) {
            plane.as_chunks_mut::<VECTOR>().0[part] = cast(bytes);
        }
    }
}

/// The inverse of [`to_planes`].
#[target_feature(enable = "neon")]
fn to_lane(planes: &Planes, residuals: &mut [u64]) {
    for (part, residuals) in residuals.as_chunks_mut::<VECTOR>().0.iter_mut().enumerate() {
        let mut vectors = [vdupq_n_u8(0); 8];
        for (vector, plane) in vectors.iter_mut().zip(planes) {
            *vector = cast(plane.as_chunks::<VECTOR>().0[part]);
        }
        *residuals = cast(riffle(riffle(riffle(vectors))));
    }
}

/// Puts the even bytes into the first four vectors, and the odd ones into the last four. That rotates
/// the 7 bits of a byte's position to the right by one.
#[inline]
#[target_feature(enable = "neon")]
fn deal(vectors: [uint8x16_t; 8]) -> [uint8x16_t; 8] {
    let mut dealt = vectors;
    for number in 0..4 {
        dealt[number] = vuzp1q_u8(vectors[2 * number], vectors[2 * number + 1]);
        dealt[number + 4] = vuzp2q_u8(vectors[2 * number], vectors[2 * number + 1]);
    }
    dealt
}

/// The inverse of [`deal`].
#[inline]
#[target_feature(enable = "neon")]
fn riffle(vectors: [uint8x16_t; 8]) -> [uint8x16_t; 8] {
    let mut riffled = vectors;
    for number in 0..4 {
        riffled[2 * number] = vzip1q_u8(vectors[number], vectors[number + 4]);
        riffled[2 * number + 1] = vzip2q_u8(vectors[number], vectors[number + 4]);
    }
    riffled
}
