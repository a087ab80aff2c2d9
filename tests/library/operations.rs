//! `unique`, `combine`, `limit` and `reverse`, alone and together.

use extsort::Error;
use extsort::backend::Memory;
use extsort::formats::FileFormat;

use crate::support::*;

fn sorts(case: Case) {
    case.assert_sorts_its_file();
}

fn with_limit(case: Case) -> Case {
    let (len, run_len) = (case.len, case.run_len);
    let limits = [0, 1, run_len / 2, run_len - 1, run_len, run_len + 1, len - 1, len, len + 1];
    Case { limit: Some(case.rng().pick(limits)), ..case }
}

#[test]
fn reverse_keeps_equal_keys_in_input_order() {
    for_all_with(50, |case| Case { reverse: true, ..case.unreduced() }, sorts);
}

#[test]
fn unique_keeps_the_first() {
    for_all_with(70, |case| Case { fold: Some(Fold::Unique), limit: None, ..case }, sorts);
}

#[test]
fn combine_folds_in_input_order() {
    for_all_with(70, |case| Case { fold: Some(Fold::Combine), limit: None, ..case }, sorts);
}

#[test]
fn limit_keeps_the_first_records() {
    for_all_with(70, |case| with_limit(case.unreduced()), sorts);
}

#[test]
fn limit_counts_after_a_fold_in_either_direction() {
    let adapt = |case: Case| {
        let fold = Some([Fold::Unique, Fold::Combine][case.len % 2]);
        with_limit(Case { fold, reverse: case.seed.is_multiple_of(2), ..case })
    };
    for_all_with(100, adapt, sorts);
}

#[test]
fn folds_hold_in_large_parallel_batches() {
    let adapt = |case: Case| {
        let (len, shape) = (150_000 + case.len, Shape::new(12, 2, 6));
        let (fold, tuning) = (Some(Fold::Combine), tuning(|_| {}));
        Case { len, run_len: 70_000, shape, fold, limit: None, threads: 3, tuning, ..case }
    };
    for_all_with(8, adapt, sorts);
}

#[test]
fn a_fold_runs_before_the_spill() {
    let disk = Memory::new();
    let sort = sorter(&disk).tuning(chunks_of(160_000)).by_key(|pair: &[u64; 2]| pair[0]);
    let sort = sort.combine(|total, pair| total[1] += pair[1]);
    let (totals, report) = drain(sort.sort_iter((0..100_000).map(|n| [n % 4, 1])));
    assert_eq!(totals, [[0, 25_000], [1, 25_000], [2, 25_000], [3, 25_000]]);
    assert_eq!(report.runs, 10);
    assert!(report.bytes_written <= 10 * 4096, "{report}");
}

#[test]
fn a_limit_that_fits_a_fifth_of_the_budget_spills_nothing() {
    const BUDGET: usize = 16 << 20;
    for shape in [Shape::new(8, 0, 4), Shape::new(100, 0, 10)] {
        // In reverse every record displaces one of the best so far.
        let records = shape.generate(Pattern::Reversed, BUDGET / shape.record_size, 1);
        let (limit, disk) = (BUDGET / 5 / shape.record_size, disk_with(&records));
        let expected = &shape.sort(&records, false)[..limit * shape.record_size];
        let sort = sorter(&disk).memory(BUDGET as u64).layout(shape.layout()).limit(limit as u64);
        for sorted in [sort.sort(["in"]), sort.sort_iter(records.chunks(shape.record_size))] {
            let (best, report) = drain(sorted);
            assert_same(best.concat(), expected);
            assert_eq!((report.runs, report.bytes_written), (0, 0), "{report}");
        }
    }
}

#[test]
fn the_later_fold_replaces_the_earlier() {
    let sort = sorter(&Memory::new()).by_key(|pair: &[u8; 2]| pair[0]);
    let (add, pairs) = (|a: &mut [u8; 2], b: &[u8; 2]| a[1] += b[1], [[7, 1], [7, 2]]);
    assert_eq!(drain(sort.clone().unique().combine(add).sort_iter(pairs)).0, [[7, 3]]);
    assert_eq!(drain(sort.combine(add).unique().sort_iter(pairs)).0, [[7, 1]]);
}

#[test]
fn a_total_that_does_not_fit_counts_only_within_the_limit() {
    let mut records: Vec<_> = (0..=200).map(|key| [key, 1]).collect();
    records.push([100, 255]);
    let disk = disk_with(records.as_flattened());
    let format = FileFormat::new().record_size(2).sum("1:u8");
    for block_records in [1, 7, 1000] {
        let sorter = sorter(&disk).tuning(tuning(|t| t.block_records = Some(block_records)));
        let sort = |limit| sorter.format(format.clone()).limit(limit).sort(["in"]);
        assert_eq!(drain(sort(100)).0, records[..100]);
        sort(100).write_parts(format!("parts{block_records}"), 150).unwrap();
        assert_fails!(sort(101).write_file("out"), Error::Overflow { .. });
    }
}
