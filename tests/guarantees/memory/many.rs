//! Many inputs, and many parts.

use extsort::{Error, Input};

use super::ALLOWANCE;
use super::case::Baseline;
use crate::support::{Data, MIB, Stage, in_children, layout};

/// Merges this many inputs of two records. Returns how far the RSS rose, and whether it was refused.
fn merge_tiny_files(count: u64, budget: u64) -> (u64, bool) {
    let stage = Stage::new("pread");
    let input = stage.put("in", Data::new(16, 2).sorted().to_vec());
    let sort = stage.sorter().memory(budget).layout(layout(16));
    let sorted = sort.merge((0..count).map(|_| &input));
    // The list of the inputs' names is the caller's.
    let baseline = Baseline::now();
    let outcome = sorted.write_file(stage.path("out"));
    let rise = baseline.rise();
    match &outcome {
        Ok(report) => assert_eq!(report.records_out, 2 * count),
        Err(error @ Error::InvalidOption { .. }) => {
            assert!(error.to_string().starts_with(&format!("{count} inputs take")), "{error}");
        }
        Err(error) => panic!("{error}"),
    }
    (rise, outcome.is_err())
}

#[test]
fn a_merge_of_very_many_files_holds_or_is_refused() {
    // The inputs, the budget, and whether that is too many.
    let cases = [(5000, 4 * MIB, false), (100_000, 4 * MIB, true), (40_000, 40 * MIB, false)];
    let rises = in_children(&cases, |&(count, budget, is_too_many)| {
        let (rise, is_refused) = merge_tiny_files(count, budget);
        assert_eq!(is_refused, is_too_many);
        rise
    });
    for ((count, budget, _), rise) in cases.into_iter().zip(rises) {
        println!("memory: {count} inputs in {} MiB take {} KiB", budget / MIB, rise >> 10);
        assert!(rise <= budget + ALLOWANCE);
    }
}

#[test]
fn many_parts_of_large_records_hold() {
    const BUDGET: u64 = 32 * MIB;
    let rises = in_children(&[()], |()| {
        let stage = Stage::new("pread");
        let input = Input::reader("in", Data::new(1 << 20, 256).reader());
        let sort = stage.sorter().memory(BUDGET).layout(layout(1 << 20));
        let baseline = Baseline::now();
        let mut counts = Vec::new();
        let count = |part: extsort::Part<_>| {
            counts.push(part.records);
            Ok(())
        };
        sort.sort([input]).write_parts_with(stage.path("out"), 200, count).unwrap();
        assert_eq!(counts.len(), 200);
        assert_eq!(counts.iter().sum::<u64>(), 256);
        baseline.rise()
    });
    println!("memory: 200 parts in 32 MiB take {} KiB", rises[0] >> 10);
    assert!(rises[0] <= BUDGET + ALLOWANCE);
}
