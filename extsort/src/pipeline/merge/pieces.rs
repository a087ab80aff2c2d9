//! Cuts the records of one round into even pieces, and merges those in parallel.

use std::ops::Range;

use super::Merger;
use super::cut::{Slice, cut};
use crate::{Layout, Result};

/// A piece has this many records of each run on average, or its cut would cost more than its merge.
const RECORDS_PER_RUN: u64 = 32;
/// A piece may differ from its even size by this share.
const UNEVEN_SHARE: u64 = 128;

/// Merges `runs` up to `ends` into `out`, in at most `tasks` pieces. Returns the length of each.
/// Runs in the pool.
pub fn merge(
    merger: &Merger,
    layout: &dyn Layout,
    runs: &[Slice<'_>],
    ends: &[u64],
    tasks: usize,
    out: &mut [u8],
) -> Result<Vec<u64>> {
    // A run with nothing to give would only slow every cut.
    let (runs, windows): (Vec<_>, Vec<_>) = runs
        .iter()
        .zip(ends)
        .filter(|(_, end)| **end > 0)
        .map(|(&run, &end)| (run, 0..end))
        .unzip();
    let worthwhile = ends.iter().sum::<u64>() / (RECORDS_PER_RUN * runs.len() as u64);
    let pieces = merger.plan.pieces(runs.len()).min(worthwhile.max(1) as usize).min(tasks);
    let mut lengths = vec![0; pieces];
    merge_halves(merger, layout, &runs, windows, out, &mut lengths)?;
    Ok(lengths)
}

/// Merges the `windows` of `runs` as one piece for each of `lengths`, which gets its length.
fn merge_halves(
    merger: &Merger,
    layout: &dyn Layout,
    runs: &[Slice<'_>],
    windows: Vec<Range<u64>>,
    out: &mut [u8],
    lengths: &mut [u64],
) -> Result<()> {
    let size = merger.spec.record_size;
    let len = (out.len() / size) as u64;
    if let [length] = lengths {
        *length = len;
        let slices = runs.iter().zip(windows).filter(|(_, window)| !window.is_empty());
        let slices: Vec<_> = slices.map(|(run, window)| run.records_in(window)).collect();
        return merger.plan.strategy.merge(layout, &slices, out);
    }
    let piece_len = len / lengths.len() as u64;
    let (left_lengths, right_lengths) = lengths.split_at_mut(lengths.len() / 2);
    let rank = piece_len * left_lengths.len() as u64;
    let tolerance = piece_len / UNEVEN_SHARE + runs.len() as u64 / 2;
    let ranks = rank - tolerance..=rank + tolerance;
    let middle = cut(layout, &mut runs.to_vec(), windows.clone(), ranks)?;

    let left: Vec<_> = windows.iter().zip(&middle).map(|(window, &at)| window.start..at).collect();
    let right = windows.iter().zip(&middle).map(|(window, &at)| at..window.end).collect();
    let left_len: u64 = left.iter().map(|window| window.end - window.start).sum();
    let (left_out, right_out) = out.split_at_mut(left_len as usize * size);
    let (left, right) = rayon::join(
        || merge_halves(merger, layout, runs, left, left_out, left_lengths),
        || merge_halves(merger, layout, runs, right, right_out, right_lengths),
    );
    left.and(right)
}
