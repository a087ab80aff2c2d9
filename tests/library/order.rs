//! One answer: the order is (key, input position), whatever the records and the means.

use extsort::strategy::{Direct, KeyIndex, LoserTree, PriorityQueue};
use extsort::{Compress, Error, Sorter};

use crate::support::*;

#[test]
fn any_means_give_the_stable_order() {
    for_all_with(250, Case::unreduced, |case| {
        case.assert_sorts_its_file();
    });
}

#[test]
fn a_small_budget_alone_makes_runs() {
    let adapt = |case: Case| {
        let (budget, len) = match case.path {
            Path::InMemory => (4 << 20, 200_000 / (case.shape.record_size + 16)),
            Path::Spilling => (3 << 19, 1_600_000 / case.shape.record_size + case.len),
        };
        Case { len, memory: budget + case.seed % 5000, tuning: tuning(|_| {}), ..case.unreduced() }
    };
    for_all_with(15, adapt, |case| {
        let disk = case.disk();
        // Only the spilling path sets a chunk size.
        let sorter = Case { path: Path::InMemory, ..case }.sorter(&disk);
        case.order(&sorter).sort_file("in", "out").unwrap();
        assert_same(disk.get("out").unwrap(), case.file(0, &case.expected()));
        // A stream takes no short cut for input that is in order.
        let mut streamed = Vec::new();
        let report = case.order(&sorter).sort(["in"]).write_to(&mut streamed).unwrap();
        assert_same(streamed, disk.get("out").unwrap());
        assert_eq!(report.runs > 1, case.path == Path::Spilling, "{report}");
    });
}

/// Sorts every pattern as one chunk with each run strategy, and as `runs` runs with each merger.
fn assert_every_pattern(shape: Shape, len: usize, runs: usize) {
    for (seed, pattern) in (0..).zip(Pattern::ALL) {
        let records = shape.generate(pattern, len, seed);
        let (expected, disk) = (shape.sort(&records, false), disk_with(&records));
        let whole = sorter(&disk).threads(2 + seed as usize % 3);
        let spilling = whole.clone().tuning(chunks_of(len.div_ceil(runs) * shape.record_size));
        let sorters = [
            ("key and index", whole.clone().run_strategy(KeyIndex), 0),
            ("direct", whole.run_strategy(Direct), 0),
            ("loser tree", spilling.clone().merger(LoserTree), runs),
            ("priority queue", spilling.merger(PriorityQueue), runs),
        ];
        for (name, sorter, runs) in sorters {
            println!("{pattern:?}, {name}");
            let report = sorter.layout(shape.layout()).sort_file("in", "out").unwrap();
            assert_same(disk.get("out").unwrap(), &expected);
            assert_eq!(report.runs, runs as u64);
        }
    }
}

#[test]
fn every_pattern_in_single_bytes() {
    assert_every_pattern(Shape::new(1, 0, 1), 70_000, 3);
}

#[test]
fn every_pattern_in_odd_records_with_a_short_key() {
    assert_every_pattern(Shape::new(7, 1, 3), 70_001, 17);
}

#[test]
fn every_pattern_in_records_that_are_their_key() {
    assert_every_pattern(Shape::new(8, 0, 8), 100_000, 2);
}

#[test]
fn every_pattern_in_a_chunk_of_many_radix_leaves() {
    assert_every_pattern(Shape::new(16, 3, 8), 270_000, 4);
}

#[test]
fn every_pattern_with_a_key_of_four_words() {
    assert_every_pattern(Shape::new(34, 2, 27), 70_000, 33);
}

#[test]
fn every_pattern_in_gensort_sized_records() {
    assert_every_pattern(Shape::new(100, 0, 10), 40_000, 8);
}

#[test]
fn every_pattern_in_large_records_with_a_long_key() {
    assert_every_pattern(Shape::new(3001, 11, 2000), 500, 5);
}

#[test]
fn lengths_around_powers_of_two() {
    let shape = Shape::new(12, 1, 9);
    let lengths = (0..=17).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
    for len in lengths {
        for pattern in [Pattern::Random, Pattern::TiedWords] {
            let records = shape.generate(pattern, len, len as u64);
            let (expected, disk) = (shape.sort(&records, false), disk_with(&records));
            for sorter in [sorter(&disk).run_strategy(KeyIndex), sorter(&disk).run_strategy(Direct)]
            {
                println!("{len} records, {pattern:?}");
                sorter.layout(shape.layout()).sort_file("in", "out").unwrap();
                assert_same(disk.get("out").unwrap(), &expected);
            }
        }
    }
}

/// A kernel that packs a prefix and a number into one word drops the low bits of the key. Wherever
/// it cuts, one of these inputs is ordered by the first bit that it drops.
#[test]
fn any_single_bit_of_a_key_decides() {
    let shape = Shape::new(20, 0, 17);
    for bit in 0..8 * shape.key_size {
        let mut rng = Rng(bit as u64);
        let mut records = rng.bytes(600 * shape.record_size);
        for record in records.chunks_mut(shape.record_size) {
            // The first bit varies too, so that there is no shared prefix to skip.
            record[..shape.key_size].fill(0);
            record[0] = rng.pick([0, 0x80]);
            record[bit / 8] |= rng.pick([0, 0x80 >> (bit % 8)]);
        }
        let (expected, disk) = (shape.sort(&records, false), disk_with(&records));
        on_both_paths(&disk, records.len(), |sorter| {
            let report = sorter.layout(shape.layout()).sort_file("in", "out").unwrap();
            assert!(disk.get("out").unwrap() == expected, "bit {bit}");
            report
        });
    }
}

#[test]
fn several_temp_dirs_give_the_same_order() {
    for_all(20, |case| {
        let disk = case.disk();
        let sorter = ["a", "b", "c"].into_iter().fold(case.sorter(&disk), Sorter::temp_dir);
        let report = case.order(&sorter).sort_file("in", "out").unwrap();
        case.assert_file(&disk.get("out").unwrap(), &report);
    });
}

#[test]
fn the_report_counts_the_bytes_of_each_pass() {
    let disk = disk_with(Rng(1).bytes(1 << 20));
    for (chunk_size, fan_in, passes) in [(1 << 20, 4, 0), (1 << 18, 4, 1), (1 << 18, 2, 2)] {
        let tuning = tuning(|t| (t.chunk_size, t.fan_in) = (Some(chunk_size), Some(fan_in)));
        let report = sorter(&disk)
            .compress(Compress::None)
            .tuning(tuning)
            .sort_file::<u64>("in", "out")
            .unwrap();
        let moved = u64::from(1 + passes) << 20;
        assert_eq!(
            (report.passes, report.bytes_read, report.bytes_written),
            (passes, moved, moved)
        );
        assert_eq!((report.record_size, report.memory, report.threads), (8, ROOMY, 2));
    }
}

#[test]
fn settings_below_their_floor_are_refused() {
    let disk = disk_with([0; 8]);
    let tunings = [
        tuning(|t| t.chunk_size = Some(0)),
        tuning(|t| t.read_size = Some(0)),
        tuning(|t| t.write_size = Some(0)),
        tuning(|t| t.block_records = Some(0)),
        tuning(|t| t.writer_depth = Some(0)),
        tuning(|t| t.fan_in = Some(1)),
        tuning(|t| t.split_threads = Some(0)),
        tuning(|t| t.merge_threads = Some(0)),
    ];
    let sorters = tunings.map(|tuning| sorter(&disk).tuning(tuning));
    for sorter in sorters.into_iter().chain([sorter(&disk).threads(0)]) {
        let message =
            assert_fails!(sorter.sort_file::<u32>("in", "out"), Error::InvalidOption { .. });
        assert!(message.contains("must be at least"), "{message}");
    }
    assert_eq!(disk.get("out"), None);
}

#[test]
fn the_largest_settings_sort_or_are_too_much_for_the_budget() {
    let disk = disk_with([3, 1, 2]);
    let tunings = [
        tuning(|_| {}),
        tuning(|t| t.chunk_size = Some(u64::MAX)),
        tuning(|t| t.read_size = Some(u64::MAX)),
        tuning(|t| t.write_size = Some(u64::MAX)),
        tuning(|t| t.block_records = Some(usize::MAX)),
        tuning(|t| t.writer_depth = Some(usize::MAX)),
        tuning(|t| t.fan_in = Some(usize::MAX)),
        tuning(|t| t.merge_threads = Some(usize::MAX)),
    ];
    for (tuning, memory) in tunings.into_iter().flat_map(|t| [(t, ROOMY), (t, u64::MAX)]) {
        let sort = sorter(&disk).memory(memory).tuning(tuning).records::<u8>().limit(u64::MAX);
        match sort.sort_file("in", "out") {
            Ok(_) => assert_eq!(disk.get("out").unwrap(), [1, 2, 3]),
            Err(Error::BudgetTooSmall { budget, minimum, .. }) => {
                assert!(minimum > budget, "{tuning:?}: {minimum} is no more than {budget}");
            }
            Err(error) => {
                assert!(matches!(error, Error::InvalidOption { .. }), "{tuning:?}: {error}")
            }
        }
    }
}
