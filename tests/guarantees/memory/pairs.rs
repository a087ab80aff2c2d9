//! Few cases that hold every pair of values.

use std::collections::BTreeSet;

use crate::support::Data;

/// Rows of indices, one below each of `sizes`, in which any two columns take every pair of values.
pub fn pairwise<const N: usize>(sizes: [usize; N]) -> Vec<[usize; N]> {
    let nth_row = |mut n: usize| {
        sizes.map(|size| {
            let value = n % size;
            n /= size;
            value
        })
    };
    // Every child computes this before it measures, so the rows are never all in memory.
    let rows = || (0..sizes.iter().product()).map(|n| (nth_row(n), Data::hash(n as u64)));
    let pairs =
        |row: [usize; N]| (0..N).flat_map(move |a| (0..a).map(move |b| (a, row[a], b, row[b])));
    let mut missing = BTreeSet::new();
    rows().for_each(|(row, _)| missing.extend(pairs(row)));
    let mut chosen = Vec::new();
    while let Some(&(a, at_a, b, at_b)) = missing.first() {
        let candidates = rows().filter(|(row, _)| row[a] == at_a && row[b] == at_b);
        let gain = |row| pairs(row).filter(|pair| missing.contains(pair)).count();
        let (best, _) = candidates.max_by_key(|&(row, luck)| (gain(row), luck)).unwrap();
        pairs(best).for_each(|pair| _ = missing.remove(&pair));
        chosen.push(best);
    }
    chosen
}
