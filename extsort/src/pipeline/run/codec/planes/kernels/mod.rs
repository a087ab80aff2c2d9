//! The loops over a block's bytes, for each kind of processor.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod portable;

#[cfg(target_arch = "x86_64")]
pub(super) use {avx2::Avx2, avx512::Avx512};

#[cfg(not(all(target_arch = "aarch64", target_endian = "little")))]
pub(super) use Portable as Baseline;
/// The best kernels that every processor of this kind runs.
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub(super) use neon::Neon as Baseline;

use super::block::{GROUP, LANE_BYTES, Lane, Plane, Planes, Strip, StripPlace};
use super::stats::ColumnStats;
use super::survey::{self, SPAN, Samples};
use super::transform::{Transform, specialised};
use super::{Malformed, decoder, encoder};

/// Evaluates `$body` with `$kernels` as the fastest that this processor runs.
macro_rules! with_best_kernels {
    (|$kernels:ident| $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        if let Some($kernels) = kernels::Avx512::detect() {
            return $body;
        } else if let Some($kernels) = kernels::Avx2::detect() {
            return $body;
        }
        let $kernels = kernels::Baseline;
        $body
    }};
}
pub(super) use with_best_kernels;

/// Plain Rust, for any processor. It defines what the others must give.
#[derive(Clone, Copy)]
#[cfg_attr(not(test), allow(dead_code, reason = "on ARM only the tests use it"))]
pub(super) struct Portable;

impl Kernels for Portable {}

/// A value of such a type is proof that the processor runs its instructions.
///
/// Each method is portable unless a processor has a better one. `len` is a number of records that
/// is a multiple of 8, and what lanes and planes hold beyond it means nothing.
pub(super) trait Kernels: Copy {
    /// [`encoder::encode`], compiled for these instructions.
    #[inline(never)]
    fn encode(self, records: &[u8], record_size: usize, out: &mut [u8]) -> Option<usize> {
        encoder::encode(self, records, record_size, out)
    }

    /// [`decoder::decode`], compiled for these instructions.
    #[inline(never)]
    fn decode(
        self,
        stored: &[u8],
        record_size: usize,
        records: &mut [u8],
    ) -> Result<(), Malformed> {
        decoder::decode(self, stored, record_size, records)
    }

    /// Runs a part of the survey. What is inlined into `work` is compiled for these instructions.
    #[inline(never)]
    fn survey_step<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    /// The first `width` of `bytes` as lanes, with zeros after them.
    #[inline(always)]
    fn span(self, bytes: &[u8], width: usize) -> [u64; SPAN / LANE_BYTES] {
        portable::span(bytes, width)
    }

    /// See [`survey::trial`].
    #[inline(always)]
    fn trial(self, transform: Transform, values: &Samples, previous: &Samples) -> [u8; 8] {
        specialised!(transform, |fixed| self.survey_step(
            #[inline(always)]
            || survey::trial(self, fixed, values, previous)
        ))
    }

    /// Copies a strip out of the `count` records of `block`. A short lane is padded with zeros.
    #[inline(always)]
    fn gather(self, block: &[u8], place: StripPlace, count: usize, strip: &mut Strip) {
        portable::gather(block, place, 0..count, strip);
    }

    /// The inverse of [`gather`](Self::gather).
    #[inline(always)]
    fn scatter(self, strip: &Strip, count: usize, place: StripPlace, block: &mut [u8]) {
        portable::scatter(strip, 0..count, place, block);
    }

    /// Turns values into residuals. The first value stands in for the one before it.
    #[inline(always)]
    fn differ(self, transform: Transform, lane: &mut Lane, groups: usize) {
        specialised!(transform, |fixed| portable::differ(fixed, &mut lane[..groups * GROUP]));
    }

    /// Turns residuals into values.
    #[inline(always)]
    fn accumulate(self, transform: Transform, first: u64, residuals: &mut [u64]) {
        specialised!(transform, |fixed| portable::accumulate(fixed, first, residuals));
    }

    /// The statistics of the bytes of `residuals` in rows of eight residuals, as they lie in memory.
    #[inline(always)]
    fn column_stats(self, residuals: &[u64]) -> ColumnStats<SPAN> {
        ColumnStats::of(bytemuck::cast_slice(residuals))
    }

    /// The statistics of each plane of `residuals`.
    #[inline(always)]
    fn plane_stats(self, residuals: &[u64]) -> ColumnStats<LANE_BYTES> {
        let mut stats = self.column_stats(residuals).fold::<32>().fold::<16>().fold();
        if cfg!(target_endian = "big") {
            stats.min.reverse();
            stats.max.reverse();
            stats.nonzero.reverse();
        }
        stats
    }

    /// Puts byte `n` of each residual into plane `n`.
    #[inline(always)]
    fn to_planes(self, lane: &Lane, groups: usize, planes: &mut Planes) {
        portable::to_planes(&lane[..groups * GROUP], planes);
    }

    /// The inverse of [`to_planes`](Self::to_planes).
    #[inline(always)]
    fn to_lane(self, planes: &Planes, groups: usize, lane: &mut Lane) {
        portable::to_lane(planes, &mut lane[..groups * GROUP]);
    }

    #[inline(always)]
    fn equal(self, plane: &Plane, other: &Plane, len: usize) -> bool {
        // The first row settles most cases without a call.
        plane[..8] == other[..8] && plane[..len] == other[..len]
    }

    /// Copies at most a plane between slices of one length.
    #[inline(always)]
    fn copy(self, from: &[u8], to: &mut [u8]) {
        to.copy_from_slice(from);
    }

    /// Packs a plane into 1 to 7 bits a byte. `out` has room, and its rest may be overwritten.
    #[inline(always)]
    fn pack(self, plane: &Plane, len: usize, base: u8, width: u8, out: &mut [u8]) {
        portable::pack(plane, len, base, width, out);
    }

    /// The inverse of [`pack`](Self::pack). `stored` starts with the whole packed plane.
    #[inline(always)]
    fn unpack(self, stored: &[u8], len: usize, base: u8, width: u8, plane: &mut Plane) {
        portable::unpack(stored, len, base, width, plane);
    }

    /// Lists the bytes that are not zero. The lists have exactly the room for them.
    #[inline(always)]
    fn list_nonzero(self, plane: &Plane, len: usize, positions: &mut [u8], bytes: &mut [u8]) {
        portable::list_nonzero(&plane[..len], positions, bytes);
    }
}
