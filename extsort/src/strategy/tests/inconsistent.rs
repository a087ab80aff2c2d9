//! Layouts that contradict themselves cannot make a strategy lose a record, or hang.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::*;
use crate::Error;

/// Any word of a key, at the layout's `call`th call.
type Lie = fn(call: u64) -> u64;

struct Liar {
    words: usize,
    lie: Lie,
    calls: AtomicU64,
}

impl Layout for Liar {
    fn record_size(&self) -> usize {
        16
    }
    fn key_size(&self) -> usize {
        8 * self.words
    }
    fn key_word(&self, _: &[u8], _: usize) -> u64 {
        (self.lie)(self.calls.fetch_add(1, Relaxed))
    }
}

#[test]
fn inconsistent_words_lose_no_record() {
    let lies: [Lie; 5] = [
        mix,
        |call| mix(call) >> 63,
        |call| call,
        |call| u64::from(mix(call) >> 56 == 0),
        |call| call / 5000 % 2,
    ];
    let whole = Bytes { size: 16, key: 16 };
    let input = records(&whole, PATTERNS[0].1, 20_000);
    let expected = stable_sort(&whole, &input);
    for (number, lie) in lies.into_iter().enumerate() {
        for words in [1, 2, 6] {
            let layout = Liar { words, lie, calls: AtomicU64::new(0) };
            let check = |out: Vec<u8>| {
                assert!(stable_sort(&whole, &out) == expected, "lie {number}, {words} words");
            };
            for strategy in [&Direct as &dyn RunStrategy, &KeyIndex] {
                match sorted_by(strategy, &layout, input.clone()) {
                    Ok(out) => check(out),
                    Err(error) => assert!(matches!(error, Error::InconsistentKey), "{error}"),
                }
            }
            for merger in [&LoserTree as &dyn MergeStrategy, &PriorityQueue, &RangeSort] {
                check(merged_by(merger, &layout, input.clone(), 30, <[u8]>::to_vec));
            }
        }
    }
}
