//! Merging sorted inputs, splitting into run files, and the evenness of the merge's ranges.

use std::path::PathBuf;

use extsort::backend::Memory;
use extsort::{Error, Input};

use crate::support::*;

/// The case's records as sorted files: two that merge at once, or more than the fan-in.
fn sorted_files(case: &Case) -> Vec<Vec<u8>> {
    let count = if case.path == Path::InMemory { 2 } else { case.rng().pick([1, 8, 30]) };
    let sorted =
        |(i, piece): (usize, Vec<u8>)| case.file(i, &case.shape.sort(&piece, case.reverse));
    case.pieces(count).into_iter().enumerate().map(sorted).collect()
}

/// Inputs called `0`, `1` and so on. In every other case some are streams.
fn inputs<'a>(case: &Case, disk: &Memory, files: &'a [Vec<u8>]) -> Vec<Input<'a>> {
    let mut rng = case.rng();
    let input = |(i, file): (usize, &'a Vec<u8>)| {
        if case.len.is_multiple_of(2) && rng.below(2) == 0 {
            return Input::reader(i.to_string(), Trickle(file, rng.clone()));
        }
        disk.insert(i.to_string(), file);
        Input::file(i.to_string())
    };
    files.iter().enumerate().map(input).collect()
}

#[test]
fn merging_sorted_pieces_is_sorting_them() {
    for_all(100, |case| {
        let (disk, files) = (case.disk(), sorted_files(&case));
        let report =
            case.sort(&disk).merge(inputs(&case, &disk, &files)).write_file("out").unwrap();
        assert_same(disk.get("out").unwrap(), case.file(0, &case.expected()));
        assert_eq!((report.records, report.runs), (case.len as u64, files.len() as u64));
        let is_one_pass = case.tuning.fan_in.is_none_or(|fan_in| files.len() <= fan_in);
        assert_eq!(report.passes == 1, is_one_pass, "{report}");
    });
}

#[test]
fn one_record_out_of_order_is_found_wherever_it_is() {
    let adapt = |case| Case { pattern: Pattern::Random, limit: None, ..case };
    for_all_with(60, adapt, |case| {
        let (disk, mut files, mut rng) = (case.disk(), sorted_files(&case), case.rng());
        let (size, bad) = (case.shape.record_size, rng.below(files.len()));
        let records = &mut files[bad][case.header..];
        let key = |i: usize| case.shape.key(&records[i * size..][..size]);
        let steps: Vec<_> = (1..records.len() / size).filter(|&i| key(i - 1) != key(i)).collect();
        let Some(&last) = steps.last() else { return };
        let anywhere = steps[rng.below(steps.len())];
        let at = rng.pick([steps[0], anywhere, anywhere, last]);
        records[(at - 1) * size..][..2 * size].rotate_left(size);

        let outcome = case.sort(&disk).merge(inputs(&case, &disk, &files)).write_file("out");
        let name = PathBuf::from(bad.to_string());
        assert_fails!(outcome, Error::Unsorted { path, record, .. } if (path, *record) == (&name, at as u64));
        assert_eq!(disk.get("out"), None);
    });
}

#[test]
fn a_merge_takes_ranges_and_may_replace_an_input() {
    let disk = disk_with([9, 1, 4, 6, 0]);
    disk.insert("other", [2, 5]);
    let inputs = [Input::file("in").range(1..4), Input::file("other")];
    sorter(&disk).records::<u8>().merge(inputs).write_file("other").unwrap();
    assert_eq!(disk.get("other").unwrap(), [1, 2, 4, 5, 6]);

    let outcome = sorter(&disk).records::<u8>().merge([Input::file("in").range(1..5)]);
    assert_fails!(outcome.write_file("out"), Error::Unsorted { record: 4, .. });
}

#[test]
fn a_limit_does_not_hide_disorder_beyond_it() {
    let disk = disk_with((1..=250).chain([0]).collect::<Vec<u8>>());
    let sort = sorter(&disk).tuning(tuning(|t| t.read_size = Some(8))).records::<u8>();
    for sort in [sort.clone().limit(0), sort.clone().limit(3), sort.unique().limit(3)] {
        assert_fails!(sort.merge(["in"]).write_file("out"), Error::Unsorted { record: 250, .. });
        assert_fails!(sort.merge(["in"]).write_to(Vec::new()), Error::Unsorted { .. });
        assert_fails!(sort.merge(["in"]).write_parts("out", 2), Error::Unsorted { .. });
        assert_eq!(disk.paths(), [PathBuf::from("in")]);
    }
}

#[test]
fn parts_beyond_the_limit_of_a_folded_merge_are_empty() {
    let disk = disk_with([&b"a"[..], &[b'b'; 100_000]].concat());
    let sort = sorter(&disk).tuning(tuning(|t| t.read_size = Some(64))).records::<u8>();
    let (parts, _) = sort.unique().limit(1).merge(["in"]).write_parts("parts", 3).unwrap();
    assert_eq!(parts.iter().map(|part| part.records).collect::<Vec<_>>(), [1, 0, 0]);
    assert_eq!(disk.get("parts/part-00000").unwrap(), b"a");
}

#[test]
fn splitting_and_merging_is_sorting() {
    for_all(60, |case| {
        let disk = case.disk();
        let report = case.sort(&disk).split(["in"], "runs").unwrap();
        let count = if case.path == Path::InMemory { 1 } else { case.len.div_ceil(case.run_len) };
        let runs: Vec<PathBuf> = (0..count).map(|i| format!("runs/run-{i:010}").into()).collect();
        assert_eq!(disk.paths()[1..], runs);
        assert_eq!((report.records, report.runs), (case.len as u64, count as u64));

        case.sort(&disk).merge(runs).write_file("out").unwrap();
        assert_same(disk.get("out").unwrap(), case.file(0, &case.expected()));
    });
}

#[test]
fn a_failed_split_leaves_no_runs() {
    let disk = Memory::new();
    let cut_off = Input::reader("a pipe", &[0; 1001][..]);
    let outcome = sorter(&disk).tuning(chunks_of(100)).records::<u32>().split([cut_off], "runs");
    assert_fails!(outcome, Error::PartialRecord { size: 1001, left_over: 1, .. });
    assert_eq!((disk.paths(), disk.stored_bytes()), (vec![], 0));
}

#[test]
fn ranges_are_within_three_percent_of_even() {
    use Pattern::*;
    let (shape, len) = (Shape::new(16, 0, 10), 50_000);
    for pattern in [Random, AllEqual, Dominant, SharedPrefix, Sorted, Reversed, OrganPipe] {
        let records = shape.generate(pattern, len, 3);
        let (expected, disk) = (shape.sort(&records, false), disk_with(&records));
        // Small reads make many rounds, over which a bias would add up.
        for (ranges, read_size) in [(2, None), (8, None), (10, None), (10, Some(8192))] {
            let tuning = tuning(|t| (t.chunk_size, t.read_size) = (Some(100_000), read_size));
            let sort = sorter(&disk).threads(ranges).tuning(tuning).layout(shape.layout());
            let report = sort.sort_file("in", "out").unwrap();
            assert_same(disk.get("out").unwrap(), &expected);
            assert_eq!((report.runs, report.ranges), (8, ranges));
            let even = (len / ranges) as f64;
            for range in [report.smallest_range, report.largest_range] {
                assert!((range as f64 / even - 1.0).abs() <= 0.03, "{pattern:?}\n{report}");
            }
        }
    }
}
