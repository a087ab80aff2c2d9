//! The kernels for AVX-512 with byte permutes, as on Zen 4, Ice Lake and later.

#![allow(unsafe_code)]

mod lanes;
mod memory;
mod planes;
mod strips;

use super::super::block::{LANE_BYTES, Lane, Plane, Planes, Strip, StripPlace};
use super::super::stats::ColumnStats;
use super::super::survey::SPAN;
use super::super::transform::Transform;
use super::super::{Malformed, decoder, encoder};
use super::Kernels;

/// Selects quarters 0 and 2 of each of two vectors.
const EVEN_QUARTERS: i32 = 0b10_00_10_00;
/// Selects quarters 1 and 3 of each of two vectors.
const ODD_QUARTERS: i32 = 0b11_01_11_01;

#[derive(Clone, Copy)]
pub(in super::super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }
}

/// Compiles functions for the instructions that [`Avx512::detect`] looks for.
macro_rules! avx512 {
    ($($function:item)*) => {$(
        #[inline]
        #[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi2,lzcnt,popcnt")]
        $function
    )*};
}
use avx512;

avx512! {
    fn encode(kernels: Avx512, records: &[u8], record_size: usize, out: &mut [u8]) -> Option<usize> {
        encoder::encode(kernels, records, record_size, out)
    }

    fn decode(
        kernels: Avx512,
        stored: &[u8],
        record_size: usize,
        records: &mut [u8],
    ) -> Result<(), Malformed> {
        decoder::decode(kernels, stored, record_size, records)
    }

    fn survey_step<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}

/// Implements each method by the function of that name in a module.
macro_rules! forward {
    ($($module:ident::$name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: the function needs only the instructions, and `detect` found them.
            unsafe { $module::$name($($argument),*) }
        }
    )*};
}

impl Kernels for Avx512 {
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

    forward! {
        strips::span(bytes: &[u8], width: usize) -> [u64; SPAN / LANE_BYTES];
        strips::gather(block: &[u8], place: StripPlace, count: usize, strip: &mut Strip);
        strips::scatter(strip: &Strip, count: usize, place: StripPlace, block: &mut [u8]);
        lanes::accumulate(transform: Transform, first: u64, residuals: &mut [u64]);
        lanes::column_stats(residuals: &[u64]) -> ColumnStats<SPAN>;
        lanes::plane_stats(residuals: &[u64]) -> ColumnStats<LANE_BYTES>;
        lanes::to_planes(lane: &Lane, groups: usize, planes: &mut Planes);
        lanes::to_lane(planes: &Planes, groups: usize, lane: &mut Lane);
        planes::equal(plane: &Plane, other: &Plane, len: usize) -> bool;
        planes::copy(from: &[u8], to: &mut [u8]);
        planes::pack(plane: &Plane, len: usize, base: u8, width: u8, out: &mut [u8]);
        planes::unpack(stored: &[u8], len: usize, base: u8, width: u8, plane: &mut Plane);
        planes::list_nonzero(plane: &Plane, len: usize, positions: &mut [u8], bytes: &mut [u8]);
    }
}
