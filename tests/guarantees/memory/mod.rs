//! A sort adds at most its budget and 16 MiB to the RSS. Each case runs in a process of its own.

mod case;
mod library;
mod lines;
mod many;
mod pairs;
#[cfg(feature = "arrow")]
mod parquet;
mod tables;

use std::fs::File;

use extsort::{Compress, Error, Input};
use rustix::process::{Resource, Rlimit, setrlimit};

pub use self::case::Baseline;
use self::case::{Case, Keep, Sink, Source};
use self::pairs::pairwise;
use crate::support::{Data, KIB, Keys, MIB, Payload, Stage};
use crate::support::{backends, in_children, layout, on_backend};

pub const ALLOWANCE: u64 = 16 * MIB;
const GIB: u64 = 1 << 30;
/// Stands for the smallest budget that the library accepts.
const MINIMUM: u64 = 0;

const PLAIN: Case = Case {
    backend: "pread",
    budget: MINIMUM,
    input_size: 0,
    record_size: 100,
    threads: 2,
    source: Source::File,
    sink: Sink::File,
    keep: Keep::All,
    keys: Keys::Random,
    payload: Payload::Random,
    temp_dirs: 1,
    is_taken: |_| true,
};

/// Returns how far each case raised the RSS.
fn assert_within_budget(cases: &[Case]) -> Vec<u64> {
    let rises = in_children(cases, Case::measure);
    let mut worst = f64::MIN;
    for (case, &rise) in cases.iter().zip(&rises) {
        let budget = case.accepted_budget() as f64 / MIB as f64;
        let over = rise as f64 / MIB as f64 - budget;
        println!("memory: {over:+7.1} MiB on {budget:6.1} MiB: {case:?}");
        worst = worst.max(over);
    }
    assert!(worst <= (ALLOWANCE / MIB) as f64, "{worst:.1} MiB over budget");
    rises
}

/// A budget, an input size, a record size, threads, and the rest of a case.
type Row = (u64, u64, usize, usize, Source, Sink, Keep);

fn case(backend: &'static str, row: Row) -> Case {
    let (budget, input_size, record_size, threads, source, sink, keep) = row;
    Case { backend, budget, input_size, record_size, threads, source, sink, keep, ..PLAIN }
}

/// The backends take the rows in turn.
fn in_turn(rows: &[Row]) -> Vec<Case> {
    backends().iter().cycle().zip(rows).map(|(backend, &row)| case(backend, row)).collect()
}

#[test]
fn small_budgets_hold() {
    assert_within_budget(&in_turn(&[
        (MINIMUM, 6 * MIB, 100, 64, Source::Pusher, Sink::Iterator, Keep::All),
        (MINIMUM, 48 * MIB, 1 << 20, 64, Source::File, Sink::Parts, Keep::Unique),
        (MINIMUM, 6 * MIB, 300, 1, Source::File, Sink::File, Keep::All),
        (4 * MIB, 6 * MIB, 1, 2, Source::Reader, Sink::Writer, Keep::Unique),
        (4 * MIB, 12 * MIB, 4, 64, Source::File, Sink::File, Keep::All),
        (8 * MIB, 32 * MIB, 4096, 8, Source::Merge, Sink::Callback, Keep::All),
    ]));
}

#[test]
fn budgets_larger_than_the_allowance_hold() {
    assert_within_budget(&in_turn(&[
        (48 * MIB, 100 * MIB, 100, 64, Source::File, Sink::File, Keep::All),
        (48 * MIB, 100 * MIB, 1 << 20, 8, Source::Pusher, Sink::Writer, Keep::All),
        (48 * MIB, 100 * MIB, 1000, 2, Source::Reader, Sink::Parts, Keep::Unique),
        (48 * MIB, 60 * MIB, 16, 8, Source::Reader, Sink::Callback, Keep::Best),
    ]));
}

/// Each of these paths at a budget that is large beside the allowance.
fn short_cuts(budget: u64) -> Vec<Case> {
    let plain = Case { budget, input_size: 3 * budget / 2, threads: 8, ..PLAIN };
    let late = Keys::Late(budget / 20 / plain.record_size as u64);
    let compressed = Case {
        payload: Payload::Regular,
        is_taken: |trace| trace.report.scratch_bytes_stored < trace.report.scratch_bytes / 2,
        ..plain
    };
    let unspilled = Case { is_taken: |trace| trace.spilled == 0.0, ..plain };
    vec![
        Case { source: Source::Pusher, sink: Sink::Writer, ..compressed },
        // Held runs.
        Case {
            record_size: 16,
            source: Source::Reader,
            is_taken: |trace| 0.0 < trace.spilled && trace.spilled < 0.8,
            ..plain
        },
        // Regions of scratch in stripes, and independent ranges.
        Case {
            payload: Payload::Mixed,
            temp_dirs: 3,
            is_taken: |trace| trace.spilled > 0.0 && trace.writers > 1,
            ..plain
        },
        // Regions of an output.
        Case {
            input_size: budget / 2,
            is_taken: |trace| trace.report.ranges == 0 && trace.writers > 1,
            ..plain
        },
        Case { keys: late, ..unspilled },
        Case { keys: Keys::Sorted, record_size: 16, source: Source::Reader, ..unspilled },
        // The order ends.
        Case {
            keys: Keys::SortedAtFirst(80),
            keep: Keep::Unique,
            is_taken: |trace| trace.report.runs > 0 && trace.spilled < 0.3,
            ..plain
        },
        Case { source: Source::Streams, ..unspilled },
        Case { keep: Keep::Best, ..unspilled },
        Case {
            keys: Keys::Few(1000),
            keep: Keep::Sums,
            is_taken: |trace| 0.0 < trace.spilled && trace.spilled < 0.05,
            ..compressed
        },
    ]
}

#[test]
fn the_short_cuts_hold() {
    assert_within_budget(&short_cuts(64 * MIB));
}

#[test]
#[ignore = "takes minutes"]
fn a_gibibyte_on_the_short_cuts_holds() {
    let on_many_threads = |case| Case { threads: 64, ..case };
    assert_within_budget(&short_cuts(GIB).into_iter().map(on_many_threads).collect::<Vec<_>>());
}

/// Small reads make small segments, and the index has an entry for each.
#[test]
fn a_read_size_of_one_record_holds() {
    const BUDGET: u64 = 24 * MIB;
    const CHUNK_SIZE: u64 = 6 * MIB;
    let rises = in_children(&[()], |()| {
        let stage = Stage::new("pread");
        let mut tuning = extsort::Tuning::default();
        tuning.chunk_size = Some(CHUNK_SIZE);
        tuning.read_size = Some(2);
        tuning.write_size = Some(64 * KIB);
        let baseline = Baseline::now();
        let sorter = stage.sorter().memory(BUDGET).tuning(tuning).compress(Compress::None);
        let mut pusher = sorter.records::<u16>().start().unwrap();
        // The third chunk waits until the first is spilled.
        (0..=CHUNK_SIZE).for_each(|number| pusher.push(number as u16).unwrap());
        baseline.rise()
    });
    assert!(rises[0] <= BUDGET + ALLOWANCE, "{} MiB", rises[0] / MIB);
}

#[test]
fn a_merge_of_many_files_of_large_records_holds() {
    let row = (128 * MIB, 160 * MIB, 1 << 20, 1, Source::Merge, Sink::File, Keep::All);
    assert_within_budget(&in_turn(&[row]));
}

#[test]
#[ignore = "takes minutes"]
fn every_pair_of_settings_holds() {
    let budgets = [MINIMUM, 4 * MIB, 16 * MIB, 64 * MIB];
    let sizes = [1, 4, 16, 100, 4096, 1 << 20];
    let threads = [1, 2, 8, 64];
    let sources = [Source::File, Source::Reader, Source::Pusher, Source::Merge];
    let sinks = [Sink::File, Sink::Writer, Sink::Parts, Sink::Callback, Sink::Iterator, Sink::Runs];
    let keeps = [Keep::All, Keep::Unique, Keep::Best];
    let rows = pairwise([
        backends().len(),
        budgets.len(),
        sizes.len(),
        threads.len(),
        sources.len(),
        sinks.len(),
        keeps.len(),
    ]);
    let to_case = |[a, b, c, d, e, f, g]: [usize; 7]| {
        let input_size = 2 * (budgets[b] + ALLOWANCE);
        let row = (budgets[b], input_size, sizes[c], threads[d], sources[e], sinks[f], keeps[g]);
        case(backends()[a], row)
    };
    assert_within_budget(&rows.into_iter().map(to_case).collect::<Vec<_>>());
}

#[test]
#[ignore = "takes minutes"]
fn a_gibibyte_holds() {
    assert_within_budget(&in_turn(&[
        (GIB, 2 * GIB, 100, 64, Source::File, Sink::File, Keep::All),
        (GIB, 2 * GIB, 1 << 20, 64, Source::Pusher, Sink::Iterator, Keep::Unique),
        (GIB, 2 * GIB, 4096, 1, Source::Reader, Sink::Parts, Keep::All),
        (GIB, 5 * GIB / 4, 1, 64, Source::File, Sink::Writer, Keep::Unique),
        (GIB, 5 * GIB / 4, 16, 8, Source::Reader, Sink::Callback, Keep::Best),
        (GIB, 2 * GIB, 100, 64, Source::Merge, Sink::File, Keep::Unique),
    ]));
}

/// Sorts 10 and then `times` the budget on each of `backends`.
fn assert_flat(backends: &[&'static str], budget: u64, times: u64) {
    /// Threads' stacks and the allocator's arenas fill up for a while.
    const DRIFT: u64 = 2 * MIB;
    let pair = |&backend| {
        let case = Case { backend, budget, ..PLAIN };
        [10, times].map(|times| Case { input_size: times * case.accepted_budget(), ..case })
    };
    let cases: Vec<_> = backends.iter().flat_map(pair).collect();
    for rises in assert_within_budget(&cases).chunks(2) {
        assert!(rises[1] <= rises[0] + DRIFT, "{rises:?}");
    }
}

#[test]
fn it_is_flat_from_10_to_50_times_the_budget() {
    assert_flat(&["pread"], 2 * MIB, 50);
}

#[test]
#[ignore = "sorts 4 GB on each backend"]
fn it_is_flat_from_10_to_1000_times_the_budget() {
    assert_flat(backends(), 4 * MIB, 1000);
}

#[test]
fn the_minimum_is_exact_and_at_most_4_mib_for_ordinary_records() {
    for &backend in backends() {
        let stage = Stage::new(backend);
        for (record_size, keep) in [(1, Keep::All), (100, Keep::All), (900, Keep::Unique)] {
            let minimum =
                Case { backend, record_size, threads: 64, keep, ..PLAIN }.accepted_budget();
            println!("minimum: on {backend}, {record_size}-byte records: {} KiB", minimum / KIB);
            assert!((1..=4 * MIB).contains(&minimum), "{minimum}");
            let accepts = |budget| {
                let sort = stage.sorter().memory(budget).threads(64).layout(layout(record_size));
                if keep == Keep::Unique { sort.unique() } else { sort }.start().is_ok()
            };
            assert!(accepts(minimum) && !accepts(minimum - 1));
        }
    }
}

#[test]
fn a_small_input_takes_little_of_a_huge_budget() {
    let small = |source| (1024 * GIB, MIB, 100, 64, source, Sink::Iterator, Keep::All);
    let cases = in_turn(&[Source::Pusher, Source::Reader, Source::File, Source::Merge].map(small));
    let rises = in_children(&cases, Case::measure);
    println!("memory: 1 MiB of records takes {rises:?} bytes");
    assert!(rises.iter().all(|&rise| rise <= ALLOWANCE));
}

#[test]
fn a_buffer_that_cannot_be_allocated_is_an_error() {
    in_children(backends(), |name| {
        on_backend(name, |stage| {
            let (input, output) = (stage.path("in"), stage.path("out"));
            File::create(&input).unwrap().set_len(GIB).unwrap();
            // Far less than the budget, and enough for the allocator and the threads.
            let limit = Some(case::status("VmSize") + 384 * MIB);
            setrlimit(Resource::As, Rlimit { current: limit, maximum: limit }).unwrap();

            let sort = stage.sorter().memory(2 * GIB).layout(layout(1 << 20));
            let stream = Input::reader("in", Data::of_size(1 << 20, GIB).reader());
            let mut tuning = extsort::Tuning::default();
            tuning.read_size = Some(128 * MIB);
            let merger = stage.sorter().memory(2 * GIB).tuning(tuning).layout(layout(1 << 20));
            for sorted in [sort.sort([&input]), sort.sort([stream]), merger.merge([&input; 2])] {
                let outcome = sorted.write_file(&output);
                assert!(matches!(outcome, Err(Error::OutOfMemory { .. })), "{outcome:?}");
                assert_eq!(stage.files(""), [input.clone(), stage.path("temp")]);
            }
        });
        0
    });
}
