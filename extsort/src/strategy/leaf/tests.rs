//! Every set of vectors that this processor has, against the portable path and the standard sort.

use super::network::{BLOCK, Round, apply, sort_cells};
use super::*;
use crate::strategy::tests::mix;

#[test]
fn the_network_sorts_all_zeros_and_ones() {
    // A network that sorts these sorts anything.
    for bits in 0..1u32 << BLOCK {
        let mut rows = std::array::from_fn(|i| bits >> i & 1);
        apply(Round::Sort, &mut rows, |a, b| (a.min(b), a.max(b)));
        assert!(rows.is_sorted(), "{bits:b}");
    }
}

#[test]
fn every_path_sorts_a_reversed_cell_at_any_place() {
    const LEN: usize = 150;
    for vectors in Supported::all() {
        for fullest in 1..=CROWDED {
            for start in 0..=LEN - fullest {
                let mut values: Vec<u64> = (0..LEN as u64).collect();
                values[start..][..fullest].reverse();
                sort_cells(vectors, &mut values, fullest);
                assert!(values.into_iter().eq(0..LEN as u64), "{vectors:?}: {fullest} at {start}");
            }
        }
    }
}

#[test]
fn every_path_agrees_with_the_portable_one() {
    type Pattern = fn(u64) -> u64;
    let patterns: [(&str, Pattern); 7] = [
        ("random", mix),
        ("falling", |i| !i),
        ("both extremes", |i| (mix(i) >> 63).wrapping_neg()),
        ("around the sign bit", |i| (1 << 63) - 500 + mix(i) % 1000),
        ("log-uniform", |i| mix(i) >> (mix(!i) % 64)),
        ("clusters", |i| (mix(i) % 300) << 50 | mix(!i) >> 40),
        ("a few of each", |i| mix(mix(i) % 900)),
    ];
    let mut leaf = Leaf::default();
    for (name, pattern) in patterns {
        for len in (0..150).chain([255, 256, 257, 5000, LEAF_LEN]) {
            let values: Vec<u64> = (0..len as u64).map(pattern).collect();
            let mut sort = |vectors| {
                let mut sorted = vec![0; len];
                leaf.sort_with(vectors, &mut values.clone(), &mut sorted);
                sorted
            };
            let portable = sort(Supported::all()[0]);
            for vectors in Supported::all() {
                assert!(sort(vectors) == portable, "{vectors:?}: {len} values, {name}");
            }
            let mut expected = values;
            expected.sort_unstable();
            assert!(portable == expected, "{len} values, {name}");
        }
    }
}
