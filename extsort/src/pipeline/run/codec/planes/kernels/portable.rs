//! The kernels in plain Rust. They work on eight bytes at once, in loops that compilers vectorise.

use std::ops::Range;

use super::super::block::{BLOCK, LANE_BYTES, Plane, Planes, ROW, Strip, StripPlace};
use super::super::survey::SPAN;
use super::super::transform::Transform;

/// Calls `$function::<N>`, where `N` is `$width` or a whole lane, whichever is less.
macro_rules! for_width {
    ($width:expr, $function:ident $arguments:tt) => {
        match $width {
            1 => $function::<1> $arguments,
            2 => $function::<2> $arguments,
            3 => $function::<3> $arguments,
            4 => $function::<4> $arguments,
            5 => $function::<5> $arguments,
            6 => $function::<6> $arguments,
            7 => $function::<7> $arguments,
            _ => $function::<LANE_BYTES> $arguments,
        }
    };
}

#[inline(always)]
pub(super) fn span(bytes: &[u8], width: usize) -> [u64; SPAN / LANE_BYTES] {
    let mut padded = [[0; LANE_BYTES]; SPAN / LANE_BYTES];
    padded.as_flattened_mut()[..width].copy_from_slice(&bytes[..width]);
    padded.map(u64::from_le_bytes)
}

pub(super) fn gather(block: &[u8], place: StripPlace, records: Range<usize>, strip: &mut Strip) {
    fn gather_lane<const N: usize>(bytes: &[u8], stride: usize, start: usize, values: &mut [u64]) {
        for (value, record) in values.iter_mut().zip(bytes.chunks_exact(stride)) {
            let mut padded = [0; LANE_BYTES];
            padded[..N].copy_from_slice(&record[start..start + N]);
            *value = u64::from_le_bytes(padded);
        }
    }
    let bytes = &block[records.start * place.stride..];
    for (number, lane) in strip[..place.lanes()].iter_mut().enumerate() {
        let start = place.start + number * LANE_BYTES;
        let values = &mut lane[records.clone()];
        for_width!(place.stride - start, gather_lane(bytes, place.stride, start, values));
    }
}

pub(super) fn scatter(strip: &Strip, records: Range<usize>, place: StripPlace, block: &mut [u8]) {
    fn scatter_lane<const N: usize>(values: &[u64], stride: usize, start: usize, bytes: &mut [u8]) {
        for (value, record) in values.iter().zip(bytes.chunks_exact_mut(stride)) {
            record[start..start + N].copy_from_slice(&value.to_le_bytes()[..N]);
        }
    }
    let bytes = &mut block[records.start * place.stride..];
    for (number, lane) in strip[..place.lanes()].iter().enumerate() {
        let start = place.start + number * LANE_BYTES;
        let values = &lane[records.clone()];
        for_width!(place.stride - start, scatter_lane(values, place.stride, start, bytes));
    }
}

#[inline(always)]
pub(super) fn differ(transform: Transform, values: &mut [u64]) {
    let mut previous = values[0];
    for slot in values {
        let value = *slot;
        *slot = transform.residual(value, previous);
        previous = value;
    }
}

#[inline(always)]
pub(super) fn accumulate(transform: Transform, first: u64, residuals: &mut [u64]) {
    let mut previous = first;
    for slot in residuals {
        previous = transform.value(*slot, previous);
        *slot = previous;
    }
}

pub(super) fn to_planes(residuals: &[u64], planes: &mut Planes) {
    for (row, residuals) in residuals.as_chunks().0.iter().enumerate() {
        for (plane, bytes) in planes.iter_mut().zip(transpose(*residuals)) {
            plane.as_chunks_mut().0[row] = bytes.to_le_bytes();
        }
    }
}

pub(super) fn to_lane(planes: &Planes, residuals: &mut [u64]) {
    for (row, residuals) in residuals.as_chunks_mut::<ROW>().0.iter_mut().enumerate() {
        for (bytes, plane) in residuals.iter_mut().zip(planes) {
            *bytes = u64::from_le_bytes(plane.as_chunks().0[row]);
        }
        *residuals = transpose(*residuals);
    }
}

/// Transposes 8 by 8 bytes: swaps the corners of squares of 2, then of 4, then of 8.
#[inline(always)]
fn transpose(mut rows: [u64; 8]) -> [u64; 8] {
    swap_corners::<1>(&mut rows);
    swap_corners::<2>(&mut rows);
    swap_corners::<4>(&mut rows);
    rows
}

/// In each square of twice `SIDE`, swaps the upper right quarter with the lower left.
#[inline(always)]
fn swap_corners<const SIDE: usize>(rows: &mut [u64; 8]) {
    let bits = 8 * SIDE;
    let mask = low_bits(bits, 2 * bits);
    for pair in 0..4 {
        let upper = pair / SIDE * 2 * SIDE + pair % SIDE;
        let swapped = (rows[upper] >> bits ^ rows[upper + SIDE]) & mask;
        rows[upper] ^= swapped << bits;
        rows[upper + SIDE] ^= swapped;
    }
}

/// The lowest `bits` of every field of `field_bits`.
#[inline(always)]
fn low_bits(bits: usize, field_bits: usize) -> u64 {
    let lowest_of_each = u64::MAX / (u64::MAX >> (64 - field_bits));
    ((1 << bits) - 1) * lowest_of_each
}

/// Packs a row by joining neighbours three times: bytes, then pairs, then fours.
#[inline(always)]
pub(super) fn pack(plane: &Plane, len: usize, base: u8, width: u8, out: &mut [u8]) {
    let width = usize::from(width);
    let bases = u64::from_le_bytes([base; ROW]);
    let mut rows = [0; BLOCK / ROW];
    for (row, bytes) in rows.iter_mut().zip(plane.as_chunks().0) {
        // No byte is below the base, so none borrows from its neighbour.
        let bytes = u64::from_le_bytes(*bytes).wrapping_sub(bases);
        *row = join::<4>(join::<2>(join::<1>(bytes, width), width), width);
    }
    for (number, row) in rows[..len / ROW].iter().enumerate() {
        let out = &mut out[number * width..];
        match out.first_chunk_mut() {
            Some(word) => *word = row.to_le_bytes(),
            None => out[..width].copy_from_slice(&row.to_le_bytes()[..width]),
        }
    }
}

#[inline(always)]
pub(super) fn unpack(stored: &[u8], len: usize, base: u8, width: u8, plane: &mut Plane) {
    let width = usize::from(width);
    let rows = plane.as_chunks_mut::<ROW>().0;
    for (number, row) in rows[..len / ROW].iter_mut().enumerate() {
        let stored = &stored[number * width..];
        match stored.first_chunk() {
            Some(word) => *row = *word,
            None => row[..width].copy_from_slice(&stored[..width]),
        }
    }
    for bytes in rows {
        let row = u64::from_le_bytes(*bytes);
        *bytes = part::<1>(part::<2>(part::<4>(row, width), width), width).to_le_bytes();
    }
    for byte in plane {
        *byte = byte.wrapping_add(base);
    }
}

/// Closes the gap between each two fields of `BYTES`, which hold as many values of `width` bits.
#[inline(always)]
fn join<const BYTES: usize>(row: u64, width: usize) -> u64 {
    let lower = row & low_bits(8 * BYTES, 16 * BYTES);
    lower | (row ^ lower) >> ((8 - width) * BYTES)
}

/// The inverse of [`join`]. It drops any bits beyond the values.
#[inline(always)]
fn part<const BYTES: usize>(row: u64, width: usize) -> u64 {
    let mask = low_bits(width * BYTES, 16 * BYTES);
    row & mask | (row >> (width * BYTES) & mask) << (8 * BYTES)
}

#[inline(always)]
pub(super) fn list_nonzero(plane: &[u8], positions: &mut [u8], bytes: &mut [u8]) {
    let mut listed = 0;
    for (number, row) in plane.as_chunks::<ROW>().0.iter().enumerate() {
        let mut rest = u64::from_le_bytes(*row);
        while rest != 0 {
            let place = rest.trailing_zeros() as usize / 8;
            positions[listed] = (number * ROW + place) as u8;
            bytes[listed] = row[place];
            listed += 1;
            rest &= !(0xFF << (8 * place));
        }
    }
}
