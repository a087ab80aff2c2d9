//! Every strategy, on every pattern of keys, against the standard library's stable sort.

mod inconsistent;
mod integers;
mod long_keys;

use std::cmp::Ordering;
use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::index::Index;
use super::sort::sort_index;
use super::*;

/// Records whose first `key` bytes are their key.
struct Bytes {
    size: usize,
    key: usize,
}

impl Layout for Bytes {
    fn record_size(&self) -> usize {
        self.size
    }
    fn key_size(&self) -> usize {
        self.key
    }
    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        crate::KeyEncoder::word(word, |out| out.bytes(&record[..self.key]))
    }
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        a[..self.key].cmp(&b[..self.key])
    }
}

pub(super) fn mix(n: u64) -> u64 {
    let n = (n ^ n >> 31).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (n ^ n >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

/// Byte `at` of the `len`-byte key of record `i`.
type Pattern = fn(i: u64, at: u64, len: u64) -> u64;

const PATTERNS: [(&str, Pattern); 16] = [
    ("random", |i, at, _| mix(i << 8 | at) >> 56),
    ("all equal", |_, _, _| 255),
    ("both extremes", |i, _, _| (mix(i) >> 63) * 255),
    ("sorted", |i, at, len| i.unbounded_shr(8 * (len - 1 - at) as u32)),
    ("reversed", |i, at, len| !i.unbounded_shr(8 * (len - 1 - at) as u32)),
    ("reversed, with ties", |i, at, len| {
        !(i * i / 50_000).unbounded_shr(8 * (len - 1 - at) as u32)
    }),
    ("reversed but for one", |i, at, len| {
        if i == 9000 { 0 } else { !i.unbounded_shr(8 * (len - 1 - at) as u32) }
    }),
    ("sixteen keys", |i, at, _| mix(mix(i) >> 60 << 8 | at) >> 56),
    ("zipf", |i, at, _| mix(mix(i) >> (32 + mix(!i) % 31) << 8 | at) >> 56),
    ("a few of each", |i, at, _| mix((mix(i) >> 51) << 8 | at) >> 56),
    ("shared start", |i, at, len| if at + 2 < len { 7 } else { mix(i << 8 | at) >> 56 }),
    ("a narrow first word", |i, at, _| match at {
        3 | 5 => mix(i << 8 | at) >> 61,
        ..8 => 7,
        _ => mix(i << 8 | at) >> 56,
    }),
    (
        "two narrow words",
        |i, at, _| if at % 8 == 7 || at == 8 { mix(i << 8 | at) >> 62 } else { 7 },
    ),
    ("one narrow word alone", |i, at, _| if at == 6 { mix(i) >> 56 } else { 7 }),
    ("one bit a byte", |i, at, _| mix(i << 8 | at) >> 63),
    ("one odd byte", |i, at, len| u64::from(mix(i) >> 32 == 0 || (mix(i) >> 32) % len == at)),
];

const LAYOUTS: [(usize, usize); 7] =
    [(1, 1), (4, 2), (8, 8), (12, 9), (16, 8), (34, 30), (300, 290)];

fn records(layout: &Bytes, pattern: Pattern, len: usize) -> Vec<u8> {
    let byte = |i: u64, at: usize| match at.checked_sub(layout.key) {
        None => pattern(i, at as u64, layout.key as u64) as u8,
        Some(at) => i.unbounded_shr(8 * at as u32) as u8,
    };
    (0..len as u64).flat_map(|i| (0..layout.size).map(move |at| byte(i, at))).collect()
}

fn stable_sort(layout: &Bytes, records: &[u8]) -> Vec<u8> {
    let mut sorted: Vec<_> = records.chunks(layout.size).collect();
    sorted.sort_by_key(|record| &record[..layout.key]);
    sorted.concat()
}

fn each_case(lens: &[usize], check: impl Fn(&Bytes, Vec<u8>) -> Vec<u8>) {
    for (size, key) in LAYOUTS {
        let layout = Bytes { size, key };
        for (name, pattern) in PATTERNS {
            for &len in lens.iter().filter(|&&len| len * size < 3 << 20) {
                let input = records(&layout, pattern, len);
                let expected = stable_sort(&layout, &input);
                assert!(check(&layout, input) == expected, "{len} records of {size} bytes, {name}");
            }
        }
    }
}

/// `records` as `strategy` orders them, on a few threads.
fn sorted_by(strategy: &dyn RunStrategy, layout: &dyn Layout, records: Vec<u8>) -> Result<Vec<u8>> {
    static POOL: LazyLock<ThreadPool> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let size = layout.record_size();
    // Records have no particular alignment.
    let mut shifted = [&[0], &records[..]].concat();
    let mut scratch = vec![!0; strategy.scratch_words(size, records.len() / size)];
    let mut out = records;
    match POOL.install(|| strategy.sort(layout, &mut shifted[1..], &mut scratch))? {
        Order::Indexed { mask } => gather(&shifted[1..], size, &scratch, mask, &mut out),
        Order::InPlace => out.copy_from_slice(&shifted[1..]),
    }
    Ok(out)
}

/// Cuts `records` into about `count` runs, sorts each with `sort`, and has `strategy` merge them.
fn merged_by(
    strategy: &dyn MergeStrategy,
    layout: &dyn Layout,
    mut records: Vec<u8>,
    count: usize,
    sort: impl Fn(&[u8]) -> Vec<u8>,
) -> Vec<u8> {
    let size = layout.record_size();
    let runs: Vec<_> =
        records.chunks((records.len() / size).div_ceil(count) * size).map(sort).collect();
    let runs: Vec<_> = runs.iter().map(Vec::as_slice).collect();
    strategy.merge(layout, &runs, &mut records).unwrap();
    records
}

fn check_run_strategy(strategy: impl RunStrategy) {
    each_case(&[0, 1, 2, 17, 3000, 16_385, 70_000], |layout, records| {
        sorted_by(&strategy, layout, records).unwrap()
    });
}

fn check_merge_strategy(strategy: impl MergeStrategy) {
    for runs in [1, 2, 9, 100] {
        each_case(&[1, 20, 6000], |layout, records| {
            merged_by(&strategy, layout, records, runs, |run| stable_sort(layout, run))
        });
    }
}

#[test]
fn key_index_is_stable() {
    check_run_strategy(KeyIndex);
}

#[test]
fn direct_is_stable() {
    check_run_strategy(Direct);
}

#[test]
fn loser_tree_is_stable() {
    check_merge_strategy(LoserTree);
}

#[test]
fn priority_queue_is_stable() {
    check_merge_strategy(PriorityQueue);
}

#[test]
fn range_sort_is_stable() {
    check_merge_strategy(RangeSort);
}

#[test]
fn an_index_of_more_than_2_to_the_32_records_leaves_enough_prefix() {
    for bits in [31, 11] {
        each_case(&[2000], |layout, records| {
            let index = Index::new(layout, &records).with_prefix_bits(bits);
            let (mut entries, mut out) = (vec![0; 2000], records.clone());
            sort_index(&index, &mut entries, &mut []).unwrap();
            gather(&records, layout.size, &entries, index.mask, &mut out);
            out
        });
    }
}
