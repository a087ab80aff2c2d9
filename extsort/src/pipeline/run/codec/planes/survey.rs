//! Chooses each lane's transform, by trying them all on a few records.
//!
//! It works on 64 bytes of a record at once, where they lie, so one vector tries eight lanes.

use super::block::{Aligned, LANE_BYTES, ROW};
use super::kernels::Kernels;
use super::transform::Transform;

/// The records that are tried. Random bytes show their full range in this many.
const SAMPLES: usize = 16;
/// The bytes of a record that are tried at once.
pub(super) const SPAN: usize = 64;
const SPAN_LANES: usize = SPAN / LANE_BYTES;

/// One span of each sampled record.
pub(super) type Samples = [[u64; SPAN_LANES]; SAMPLES];

/// Fills `transforms`, one for each lane, and returns an estimate of the stored size. The estimate
/// tends to be low, since a sample has a narrower range than the whole.
#[inline(always)]
pub(super) fn survey(
    kernels: impl Kernels,
    records: &[u8],
    stride: usize,
    transforms: &mut [Transform],
) -> usize {
    let count = records.len() / stride;
    let mut values = Aligned([[0; SPAN_LANES]; SAMPLES]);
    let mut previous = Aligned([[0; SPAN_LANES]; SAMPLES]);
    let mut sampled_size = 0;
    for (span, transforms) in transforms.chunks_mut(SPAN_LANES).enumerate() {
        let start = span * SPAN;
        let width = (stride - start).min(SPAN);
        for sample in 0..SAMPLES {
            let record = position(sample, count);
            let before = record.saturating_sub(1);
            values.0[sample] = kernels.span(&records[record * stride + start..], width);
            previous.0[sample] = kernels.span(&records[before * stride + start..], width);
        }
        let mut best = [u8::MAX; SPAN_LANES];
        let mut chosen = [0; SPAN_LANES];
        for transform in Transform::ALL {
            let sizes = kernels.trial(transform, &values.0, &previous.0);
            for lane in 0..SPAN_LANES {
                let better = sizes[lane] < best[lane];
                chosen[lane] = if better { transform as u8 } else { chosen[lane] };
                best[lane] = best[lane].min(sizes[lane]);
            }
        }
        for (lane, transform) in transforms.iter_mut().enumerate() {
            *transform = Transform::ALL[usize::from(chosen[lane])];
            sampled_size += usize::from(best[lane]);
        }
    }
    sampled_size * count / SAMPLES
}

/// The record to take from the `sample`th part of `count`. The place within the part varies, so
/// that data with a period is not always met in the same phase.
#[inline(always)]
fn position(sample: usize, count: usize) -> usize {
    let place = (sample * 7 + 5) % SAMPLES;
    (sample * SAMPLES + place) * count / (SAMPLES * SAMPLES)
}

/// The stored size of the samples in each lane under `transform`, as the encoder would choose
/// their planes' forms. Repeats are left out.
#[inline(always)]
pub(super) fn trial(
    kernels: impl Kernels,
    transform: Transform,
    values: &Samples,
    previous: &Samples,
) -> [u8; SPAN_LANES] {
    let mut residuals = Aligned([0; SPAN_LANES * SAMPLES]);
    let pairs = values.as_flattened().iter().zip(previous.as_flattened());
    for (residual, (&value, &previous)) in residuals.0.iter_mut().zip(pairs) {
        *residual = transform.residual(value, previous);
    }
    let stats = kernels.column_stats(&residuals.0);
    let mut sizes = [0; SPAN];
    for (column, size) in sizes.iter_mut().enumerate() {
        let range = stats.max[column].wrapping_sub(stats.min[column]);
        // Comparisons vectorise on every processor, and a count of leading zeros does not.
        let mut width = 0_u8;
        for bit in 0..u8::BITS {
            width = width.wrapping_add(u8::from(range >= 1 << bit));
        }
        let packed = width.wrapping_mul((SAMPLES / ROW) as u8);
        *size = packed.min(stats.nonzero[column].wrapping_mul(2));
    }
    let mut sums = [0; SPAN_LANES];
    for (sum, planes) in sums.iter_mut().zip(sizes.as_chunks().0) {
        // The product's top byte is the sum of all eight, which is at most 128.
        *sum = (u64::from_le_bytes(*planes).wrapping_mul(0x0101_0101_0101_0101) >> 56) as u8;
    }
    sums
}
