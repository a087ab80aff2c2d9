//! Records that are their own key, against the standard library's sort.

use std::sync::Arc;

use bytemuck::{cast_slice, pod_read_unaligned};

use super::*;
use crate::layout::Reversed;
use crate::{FixedKey, Typed};

type Numbers = fn(u64) -> u64;

const NUMBERS: [(&str, Numbers); 6] = [
    ("random", mix),
    ("rising", |i| i),
    ("rising but for one", |i| if i == 65_536 { 0 } else { i }),
    ("zero and all ones", |i| (mix(i) >> 63).wrapping_neg()),
    ("log-uniform", |i| mix(i) >> (mix(!i) >> 58)),
    ("nearly all equal", |i| if mix(i) >> 50 == 0 { mix(!i) } else { 77 }),
];

fn check<T: FixedKey + Ord>(cast: fn(u64) -> T) {
    let typed = Arc::new(Typed::<T>::default());
    assert!(typed.integer_mask().is_some());
    for (layout, is_reversed) in [(&*typed as &dyn Layout, false), (&Reversed(typed.clone()), true)]
    {
        let sort = |records: &[u8]| {
            let mut values: Vec<T> =
                records.chunks(size_of::<T>()).map(pod_read_unaligned).collect();
            values.sort_unstable();
            if is_reversed {
                values.reverse();
            }
            cast_slice(&values).to_vec()
        };
        for (name, number) in NUMBERS {
            for len in [1, 100, 16_385, 150_000] {
                let values: Vec<T> = (0..len).map(number).map(cast).collect();
                let input = || cast_slice(&values).to_vec();
                let expected = sort(&input());
                assert!(sorted_by(&Direct, layout, input()).unwrap() == expected, "{len}, {name}");
                for runs in [3, 1000] {
                    let merged = merged_by(&RangeSort, layout, input(), runs, sort);
                    assert!(merged == expected, "{len} in {runs} runs, {name}");
                }
            }
        }
    }
}

#[test]
fn integers_sort_and_merge_with_no_index() {
    check(|n| n);
    check(|n| n as i64);
    check(|n| n as u32);
    check(|n| n as i32);
}

#[test]
fn floats_and_arrays_are_not_integers() {
    assert_eq!(Typed::<f64>::default().integer_mask(), None);
    assert_eq!(Typed::<[u32; 2]>::default().integer_mask(), None);
}
