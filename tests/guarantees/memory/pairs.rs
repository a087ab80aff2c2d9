//! Few cases that hold every pair of values.

use std::collections::BTreeSet;

/// Rows of indices, one below each of `sizes`, in which any two columns take every pair of values.
pub fn pairwise<const N: usize>(sizes: [usize; N]) -> Vec<[usize; N]> {
    let nth_row = |mut n: usize| {
        sizes.map(|size| {
            let value = n % size;
            n /= size;
            value
        })
    };
    let rows: Vec<_> = (0..sizes.iter().product()).map(nth_row).collect();
    let pairs =
        |row: [usize; N]| (0..N).flat_map(move |a| (0..a).map(move |b| (a, row[a], b, row[b])));
    let mut missing: BTreeSet<_> = rows.iter().copied().flat_map(pairs).collect();
    let mut chosen = Vec::new();
    while let Some(&(a, at_a, b, at_b)) = missing.first() {
        let candidates = rows.iter().copied().filter(|row| row[a] == at_a && row[b] == at_b);
        let gain = |row: &_| pairs(*row).filter(|pair| missing.contains(pair)).count();
        let best = candidates.max_by_key(gain).unwrap();
        pairs(best).for_each(|pair| _ = missing.remove(&pair));
        chosen.push(best);
    }
    chosen
}
