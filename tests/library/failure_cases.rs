//! Data on which external sorters are known to go wrong.

use std::io;
use std::sync::Arc;

use extsort::backend::Memory;
use extsort::gensort::{Generator, Record};
use extsort::{Error, FixedKey, Input, Report, Sorter};

use crate::support::*;

/// Sorts the file `in`, which holds `records`, and holds the result against the model.
#[track_caller]
fn assert_sorts(disk: &Memory, sorter: Sorter, shape: Shape, records: &[u8]) -> Report {
    let report = sorter.layout(shape.layout()).sort_file("in", "out").unwrap();
    assert_same(disk.get("out").unwrap(), shape.sort(records, false));
    report
}

#[test]
fn an_empty_input_a_bare_header_and_one_record_come_out_as_they_are() {
    for (header, file) in [(0, ""), (4, "head"), (0, "one"), (4, "headone")] {
        let disk = Memory::new().alignment(512);
        disk.insert("in", file);
        let plain = sorter(&disk).records::<[u8; 3]>().header(header);
        let count = (file.len() as u64 - header) / 3;
        for (i, sort) in [plain.clone(), plain.clone().unique(), plain.limit(5)].iter().enumerate()
        {
            let stream = || [Input::reader("a pipe", file.as_bytes())];
            for sorted in
                [sort.sort(["in"]), sort.sort(stream()), sort.merge(["in"]), sort.merge(stream())]
            {
                disk.insert("out", "old");
                assert_eq!(sorted.write_file("out").unwrap().records_out, count);
                assert_eq!(disk.get("out").unwrap(), file.as_bytes());
            }
            assert_eq!(drain(sort.sort(["in"])).0.len() as u64, count);
            assert_eq!(drain(sort.merge(["in"])).0.len() as u64, count);
            assert_eq!(sort.check(["in"]).unwrap().records, count);
            assert_eq!(sort.lookup("in", ..).unwrap(), 0..count);

            let (parts, _) = sort.sort(["in"]).write_parts(format!("parts{i}"), 2).unwrap();
            assert_eq!((parts[0].records, parts[1].records, parts[1].first_key), (count, 0, None));
            sort.split(["in"], format!("runs{i}")).unwrap();
            assert_eq!(disk.get(format!("runs{i}/run-0000000000")).unwrap(), file.as_bytes());
        }
    }
}

#[test]
fn no_input_at_all_is_an_empty_output() {
    let disk = Memory::new();
    let (sort, none) = (sorter(&disk).records::<u32>(), [""; 0]);
    for sorted in [sort.sort(none), sort.merge(none), sort.start().unwrap().finish().unwrap()] {
        disk.insert("out", "old");
        assert_eq!(sorted.write_file("out").unwrap().records, 0);
        assert_eq!(disk.get("out").unwrap(), b"");
    }
}

#[test]
fn an_empty_input_needs_no_header() {
    let disk = disk_with("headba");
    disk.insert("empty", "");
    let sort = sorter(&disk).records::<u8>().header(4);
    for (inputs, output) in [(["empty", "in"], "headab"), (["empty", "empty"], "")] {
        sort.sort(inputs).write_file("out").unwrap();
        assert_eq!(disk.get("out").unwrap(), output.as_bytes());
    }
}

#[test]
fn a_file_shorter_than_its_header_is_an_error() {
    let outcome = sorter(&disk_with("abc")).records::<u8>().header(4).sort_file("in", "out");
    let message = assert_fails!(outcome, Error::InvalidInput { .. });
    assert_eq!(message, "in: it has 3 bytes, fewer than its 4-byte header");
}

#[test]
fn a_partial_record_is_an_error_with_the_file_and_all_three_sizes() {
    let bytes = Rng(1).bytes(34 * 100 + 5);
    let disk = disk_with(&bytes);
    // Together the two would be whole records.
    disk.insert("rest", [0; 29]);
    for sorter in [sorter(&disk), sorter(&disk).tuning(chunks_of(340))] {
        let sort = sorter.records::<[u8; 34]>();
        for input in [Input::file("in"), Input::reader("in", Trickle(&bytes, Rng(2)))] {
            let outcome = sort.sort([input]).write_file("out");
            let message = assert_fails!(outcome, Error::PartialRecord { .. });
            let start = "in: 3405 bytes are not a whole number of 34-byte records: 5 left over";
            assert!(message.starts_with(start), "{message}");
        }
        assert_fails!(sort.sort(["in", "rest"]).write_file("out"), Error::PartialRecord { .. });
        assert_fails!(sort.merge(["in"]).write_file("out"), Error::PartialRecord { .. });
        assert_fails!(sort.check(["in"]), Error::PartialRecord { .. });
    }
    assert_eq!(disk.get("out"), None);
}

#[test]
fn gensort_lines_that_lost_their_cr_are_named_even_if_the_size_divides() {
    for count in [2, 57, 100, 1000] {
        let mut text = Vec::new();
        Generator::new().ascii(true).write_to(count, &mut text).unwrap();
        text.retain(|&byte| byte != b'\r');
        let disk = disk_with(&text);
        for sorter in [sorter(&disk), sorter(&disk).tuning(chunks_of(1000))] {
            for input in [Input::file("in"), Input::reader("in", &text[..])] {
                let outcome = sorter.records::<Record>().sort([input]).write_file("out");
                let message = outcome.unwrap_err().to_string();
                let is_named =
                    message.starts_with("in: record 1 ") && message.contains("line ends");
                assert!(is_named, "{count} lines: {message}");
            }
        }
        assert_eq!(disk.get("out"), None);
    }
}

#[test]
fn a_lone_gensort_line_without_its_cr_is_a_partial_record() {
    let mut line = Vec::new();
    Generator::new().ascii(true).write_to(1, &mut line).unwrap();
    line.remove(98);
    let outcome = sorter(&disk_with(line)).sort_file::<Record>("in", "out");
    assert_fails!(outcome, Error::PartialRecord { left_over: 99, .. });
}

#[test]
fn no_key_is_reserved_as_a_sentinel() {
    for key_size in [1, 4, 8, 10, 16] {
        let shape = Shape::new(key_size + 3, 0, key_size);
        let mixed = shape.generate(Pattern::Extremes, 700, 1);
        let all = |byte| {
            let mut records = mixed.clone();
            records.chunks_mut(shape.record_size).for_each(|record| record[..key_size].fill(byte));
            records
        };
        for records in [all(0x00), all(0xFF), mixed.clone()] {
            let disk = disk_with(&records);
            on_both_paths(&disk, records.len(), |sorter| {
                assert_sorts(&disk, sorter, shape, &records)
            });
        }
    }
}

/// `ranks` are groups of equal keys, in ascending order.
fn assert_float_order<T: FixedKey>(ranks: &[&[T]], field: &str) {
    let mut rng = Rng(7);
    let mut draw = || {
        let rank = rng.below(ranks.len());
        (rank, ranks[rank][rng.below(ranks[rank].len())])
    };
    let ranked: Vec<_> = (0..2000).map(|_| draw()).collect();
    let values = |ranked: &[(usize, T)]| ranked.iter().map(|(_, value)| *value).collect::<Vec<_>>();
    let (mut ascending, mut descending) = (ranked.clone(), ranked.clone());
    ascending.sort_by_key(|(rank, _)| *rank);
    descending.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));

    let disk = disk_with(bytes_of(&values(&ranked)));
    let layout = |spec: &str| {
        extsort::formats::FieldLayout::new(size_of::<T>(), [spec.parse().unwrap()]).unwrap()
    };
    on_both_paths(&disk, 2000 * size_of::<T>(), |sorter| {
        let check = |report: extsort::Result<Report>, expected| {
            assert_same(disk.get("out").unwrap(), bytes_of(&values(expected)));
            report.unwrap()
        };
        check(sorter.layout(layout(field)).sort_file("in", "out"), &ascending);
        check(sorter.layout(layout(&format!("{field}:desc"))).sort_file("in", "out"), &descending);
        check(sorter.records::<T>().reverse().sort_file("in", "out"), &descending);
        let unique = sorter.records::<T>().unique().sort_file("in", "out").unwrap();
        assert_eq!(unique.records_out, ranks.len() as u64);
        check(sorter.sort_file::<T>("in", "out"), &ascending)
    });
}

#[test]
fn floats_order_as_in_numpy_and_keep_their_bytes() {
    macro_rules! check {
        ($float:ident) => {
            let (tiny, infinity) = ($float::from_bits(1), $float::INFINITY);
            let signalling = $float::from_bits(infinity.to_bits() + 1);
            let ranks: [&[$float]; 10] = [
                &[-infinity],
                &[$float::MIN],
                &[-1.5],
                &[-tiny],
                &[0.0, -0.0],
                &[tiny],
                &[1.5],
                &[$float::MAX],
                &[infinity],
                &[$float::NAN, -$float::NAN, signalling, $float::from_bits(!0)],
            ];
            assert_float_order(&ranks, concat!("0:", stringify!($float)));
        };
    }
    check!(f32);
    check!(f64);
}

#[test]
fn equal_keys_keep_their_order_across_three_runs_and_across_passes() {
    for (runs, fan_in, passes) in [(3, 3, 1), (16, 2, 4), (27, 3, 3)] {
        let tuning = tuning(|t| (t.chunk_size, t.fan_in) = (Some(800), Some(fan_in)));
        let sort = sorter(&Memory::new()).tuning(tuning).by_key(|pair: &[u32; 2]| pair[0]);
        let (sorted, report) = drain(sort.sort_iter((0..100 * runs).map(|n| [n % 2, n])));
        assert!(sorted.is_sorted() && sorted.len() == 100 * runs as usize);
        assert_eq!((report.runs, report.passes), (runs.into(), passes));
    }
}

#[test]
fn duplicates_fold_once_across_runs_and_across_the_seams_of_workers() {
    // Groups longer than a worker's share, and groups that end just beside a seam.
    for group in [1, 2, 8749, 8750, 8751, 30_000, 70_000] {
        let rows = || (0..70_000u32).map(|n| [n / group, n, n]);
        let ends =
            (0..70_000).step_by(group as usize).map(|n| [n / group, n, 69_999.min(n + group - 1)]);
        on_both_paths(&Memory::new(), 12 * 70_000, |sorter| {
            let sort = sorter.threads(8).by_key(|row: &[u32; 3]| row[0]);
            let firsts = drain(sort.clone().unique().sort_iter(rows())).0;
            assert!(firsts.into_iter().eq(rows().step_by(group as usize)));
            let join = |span: &mut [u32; 3], next: &[u32; 3]| {
                assert_eq!(span[2] + 1, next[1], "only neighbours are combined");
                span[2] = next[2];
            };
            let (spans, report) = drain(sort.combine(join).sort_iter(rows()));
            assert!(spans.into_iter().eq(ends.clone()));
            report
        });
    }
}

#[test]
fn a_runs_capacity_and_one_record_more_or_fewer() {
    let shape = Shape::new(34, 3, 9);
    for (len, runs) in [(499, 0), (500, 0), (501, 2), (999, 2), (1000, 2), (1001, 3)] {
        let records = shape.generate(Pattern::Pairs, len, 1);
        let disk = disk_with(&records).alignment(4096);
        let sort = sorter(&disk).tuning(chunks_of(34 * 500)).layout(shape.layout());
        let stream = [Input::reader("a pipe", &records[..])];
        for sorted in [sort.sort(["in"]), sort.sort(stream), sort.sort_iter(records.chunks(34))] {
            let (sorted, report) = drain(sorted);
            assert_same(sorted.concat(), shape.sort(&records, false));
            assert_eq!(report.runs, runs, "{len} records");
        }
    }
}

#[test]
fn a_budgets_capacity_and_one_record_more_or_fewer() {
    let (shape, budget) = (Shape::new(100, 0, 10), 2 << 20);
    let records = shape.generate(Pattern::Random, budget / 100 + 2, 1);
    let spills = |len: usize, is_stream: bool| {
        let (records, disk) = (&records[..100 * len], disk_with(&records[..100 * len]));
        let input = if is_stream { Input::reader("a pipe", records) } else { Input::file("in") };
        let sort = sorter(&disk).memory(budget as u64).layout(shape.layout());
        let report = sort.sort([input]).write_file("out").unwrap();
        assert_same(disk.get("out").unwrap(), shape.sort(records, false));
        report.runs > 0
    };
    let lengths: Vec<_> = (1..=budget / 100).collect();
    // A file's size is known, so its plan can give up batches and threads to hold more of it.
    for is_stream in [false, true] {
        let capacity = lengths.partition_point(|&len| !spills(len, is_stream));
        assert!((budget / 400..budget / 100).contains(&capacity), "{capacity}");
        let around = [capacity - 1, capacity, capacity + 1].map(|len| spills(len, is_stream));
        assert_eq!(around, [false, false, true]);
    }
}

/// The minimum that the error for a tiny budget states. One byte less must fail too.
fn stated_minimum(sorter: &Sorter, shape: Shape) -> u64 {
    let minimum = |budget| match sorter
        .clone()
        .memory(budget)
        .layout(shape.layout())
        .sort_file("in", "out")
    {
        Err(error @ Error::BudgetTooSmall { minimum, .. }) => {
            assert!(error.to_string().contains(&format!("minimum is {minimum} ")), "{error}");
            minimum
        }
        other => panic!("a budget of {budget}: {other:?}"),
    };
    let stated = minimum(0);
    assert_eq!([minimum(4), minimum(stated - 1)], [stated; 2]);
    stated
}

#[test]
fn every_budget_from_the_stated_minimum_sorts() {
    let shapes =
        [(Shape::new(4, 0, 2), 1), (Shape::new(34, 1, 9), 4096), (Shape::new(20_000, 7, 10), 512)];
    for (shape, alignment) in shapes {
        let records = shape.generate(Pattern::Pairs, 300_000 / shape.record_size, 1);
        let (expected, disk) =
            (shape.sort(&records, false), disk_with(&records).alignment(alignment));
        let sorter = sorter(&disk).threads(64);
        let minimum = stated_minimum(&sorter, shape);
        let steps = std::iter::successors(Some(1), |step| Some(step * 3 / 2 + 2000));
        let budgets = [0].into_iter().chain(steps.take_while(|&step| step < 16 << 20));
        let sort = |budget| {
            let sort = sorter.clone().memory(budget).layout(shape.layout());
            let report = sort.sort_file("in", "out").unwrap_or_else(|e| panic!("{budget}: {e}"));
            assert_same(disk.get("out").unwrap(), &expected);
            report.passes
        };
        let passes: Vec<_> = budgets.map(|step| sort(minimum + step)).collect();
        assert!(passes[0] > 1 && passes.last() == Some(&0), "{passes:?}");
    }
}

#[test]
fn records_of_a_mebibyte_with_a_key_as_long() {
    let shape = Shape::new(1 << 20, 0, 1 << 20);
    for pattern in [Pattern::Random, Pattern::LowestBits] {
        let records = shape.generate(pattern, 14, 1);
        let disk = disk_with(&records).alignment(4096);
        assert_eq!(assert_sorts(&disk, sorter(&disk), shape, &records).runs, 0);
        let smallest = sorter(&disk).memory(stated_minimum(&sorter(&disk), shape));
        assert!(assert_sorts(&disk, smallest, shape, &records).passes > 1);

        let typed = sorter(&disk).tuning(chunks_of(5 << 20));
        assert_eq!(typed.sort_file::<[u8; 1 << 20]>("in", "typed").unwrap().runs, 3);
        assert_same(disk.get("typed").unwrap(), disk.get("out").unwrap());
    }
}

#[test]
fn runs_with_thousands_of_checksum_segments() {
    // A run keeps as many checksums in memory as a chunk needs, so only merged runs page theirs.
    let shape = Shape::new(7, 2, 4);
    let records = shape.generate(Pattern::Random, 8000, 1);
    for alignment in [1, 512] {
        let disk = disk_with(&records).alignment(alignment);
        let tuning =
            tuning(|t| (t.chunk_size, t.read_size, t.fan_in) = (Some(7000), Some(14), Some(2)));
        assert_eq!(assert_sorts(&disk, sorter(&disk).tuning(tuning), shape, &records).passes, 3);
    }
}

#[test]
fn thousands_of_runs_are_merged_early_and_stay_stable() {
    let shape = Shape::new(8, 0, 1);
    let records = shape.generate(Pattern::Random, 3 * 2500, 1);
    let disk = disk_with(&records);
    // The table of runs has a 32nd of the budget, which is far too little for all of these.
    let sorter = sorter(&disk).memory(2 << 20).tuning(chunks_of(3 * 8));
    let report = assert_sorts(&disk, sorter, shape, &records);
    assert_eq!(report.runs, 2500);
    assert!((2..=8).contains(&report.passes), "{report}");
}

#[test]
fn an_unsorted_input_of_a_merge_is_named_with_its_record() {
    let disk = disk_with([1, 2, 3]);
    disk.insert("bad", [1, 5, 4, 6]);
    let outcome = sorter(&disk).records::<u8>().merge(["in", "bad"]).write_file("out");
    let message = assert_fails!(outcome, Error::Unsorted { record: 2, .. });
    assert!(message.starts_with("bad: not sorted: record 3 "), "{message}");
    assert_eq!(disk.get("out"), None);
}

#[test]
fn record_numbers_past_32_bits_do_not_wrap() {
    let sort = Sorter::new().backend(Arc::new(Counting)).memory(8 << 20).records::<u64>();
    let seam = (1 << 32) - 2..(1 << 32) + 2;
    assert_eq!(sort.lookup("in", seam.clone()).unwrap(), seam);
    let backwards = sort.clone().reverse();
    let (sorted, _) = drain(backwards.sort([Input::file("in").range(seam.clone())]));
    assert!(sorted.into_iter().eq(seam.rev()));

    let outcome = backwards.merge([Input::file("in").range(1 << 32..1 << 33)]).write_to(io::sink());
    assert_fails!(outcome, Error::Unsorted { record, .. } if *record == (1 << 32) + 1);
    let mut merged = sort.merge(["in", "in"]).into_iter();
    assert!(merged.by_ref().take(4).map(Result::unwrap).eq([0, 0, 1, 1]));
    assert_eq!(merged.finish().unwrap().records, 1 << 34);
}

#[test]
fn a_missing_temp_directory_is_a_warning_until_it_is_needed() {
    let dir = tempfile::tempdir().unwrap();
    let missing = dir.path().join("missing");
    let sorter = Sorter::new().backend(extsort::backend::backend_named("pread").unwrap());
    let push = |sorter: Sorter, count: u64| {
        let mut pusher = sorter.memory(2 << 20).records::<u64>().start()?;
        (0..count).rev().try_for_each(|number| pusher.push(number))?;
        pusher.finish()?.write_to(std::io::sink())
    };
    assert_eq!(push(sorter.clone().temp_dir(&dir), 3).unwrap().warnings, [""; 0]);

    let warnings = push(sorter.clone().temp_dir(&missing), 3).unwrap().warnings;
    let cause = format!("{}: no such temp directory", missing.display());
    assert!(warnings.len() == 1 && warnings[0].starts_with(&cause), "{warnings:?}");
    let spilled = push(sorter.temp_dir(&missing), 1 << 19);
    assert_fails!(spilled, Error::Io { path, .. } if *path == missing);
}

#[test]
fn is_sorted_stops_at_the_first_disorder_of_an_endless_input() {
    use std::io::{Read, repeat};
    let sort = sorter(&Memory::new()).records::<u8>();
    for sorted_len in [1, 100_000] {
        let mut rest = repeat(b'c').take(u64::MAX);
        let input = repeat(b'b').take(sorted_len).chain(&b"a"[..]).chain(&mut rest);
        assert!(!sort.is_sorted([Input::reader("in", input)]).unwrap());
        assert!(u64::MAX - rest.limit() <= sorted_len + 1, "it read on");
    }
    assert!(sort.is_sorted([Input::reader("in", &b"abbc"[..])]).unwrap());
}
