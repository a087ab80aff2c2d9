//! Lines of any length, through every operation and into every sink.

mod case;
mod short_cuts;

use extsort::backend::Memory;
use extsort::formats::{FileFormat, FormatKind};
use extsort::{Error, Input};

use self::case::{Case, for_all};
use crate::support::{Rng, Trickle, assert_fails, assert_same, disk_with, drain, sorter};

fn lines() -> FileFormat {
    FileFormat::new().kind(FormatKind::Lines)
}

/// `lines` in this many consecutive pieces, some of which may be empty.
fn pieces<'a>(lines: &'a [Vec<u8>], count: usize, rng: &mut Rng) -> Vec<&'a [Vec<u8>]> {
    let mut cuts: Vec<_> = (1..count).map(|_| rng.below(lines.len() + 1)).collect();
    cuts.extend([0, lines.len()]);
    cuts.sort();
    cuts.windows(2).map(|ends| &lines[ends[0]..ends[1]]).collect()
}

/// Some of `files` on `disk`, and the others as streams.
fn inputs<'a>(disk: &Memory, files: &'a [Vec<u8>], rng: &mut Rng) -> Vec<Input<'a>> {
    let input = |(number, file): (usize, &'a Vec<u8>)| {
        let name = format!("in-{number}");
        if rng.below(2) == 0 {
            return Input::reader(name, Trickle(file, Rng(rng.next())));
        }
        disk.insert(&name, file);
        Input::file(name)
    };
    files.iter().enumerate().map(input).collect()
}

#[test]
fn files_and_streams_are_sorted_as_one_sequence() {
    for_all(50, |case| {
        let mut rng = case.rng();
        let lines = case.lines();
        let pieces = pieces(&lines, rng.pick([1, 3]), &mut rng);
        let mut files: Vec<_> = (0..).zip(pieces).map(|(n, lines)| case.file(n, lines)).collect();
        // The last newline may be missing, unless it is all of its line.
        let first_line = files.iter().flat_map(|file| file.split(|&byte| byte == b'\n')).next();
        let is_lf = case.crlf_share > 3 && first_line.is_none_or(|line| !line.ends_with(b"\r"));
        for file in files.iter_mut().filter(|file| file.len() > 1 && !file.ends_with(b"\n\n")) {
            file.pop_if(|_| is_lf && rng.below(2) == 0);
        }
        let disk = case.disk();
        let sorted = case.sort(&disk).sort(inputs(&disk, &files, &mut rng));
        let mut output = Vec::new();
        let report = match rng.below(2) {
            0 => sorted.write_to(&mut output),
            _ => sorted.write_file("out").inspect(|_| output = disk.get("out").unwrap()),
        };
        let report = report.unwrap();
        let expected = case.model(&lines);
        assert_same(output, case.file(0, &expected));
        assert_eq!(report.records, lines.len() as u64);
        assert_eq!(report.records_out, expected.len() as u64);
        case.assert_path(&report);
    });
}

#[test]
fn threads_write_their_own_regions_of_a_file() {
    const MIB: u64 = 1 << 20;
    for seed in 0..4 {
        let rng = &mut Rng(seed);
        let line = |number| {
            let size = if seed == 3 && number == 7 { 1_900_000 } else { rng.below(400) };
            let letter = rng.pick(*b"ab");
            let mut line = format!("{:x}", rng.below(1 << (4 * seed + 2))).into_bytes();
            line.resize(size, letter);
            line.extend(rng.pick([&b"\n"[..], b"\r\n"]));
            line
        };
        let mut lines: Vec<Vec<u8>> = (0..300_000).map(line).collect();
        let disk = Memory::new().alignment(512);
        disk.insert("in", lines.concat());
        lines.sort_by(|a, b| a.trim_ascii_end().cmp(b.trim_ascii_end()));

        let sort_with = |budget, threads| {
            let sort = sorter(&disk).memory(budget).threads(threads).format(self::lines());
            let report = sort.sort_file("in", "out").unwrap();
            assert_same(disk.get("out").unwrap(), lines.concat());
            assert_eq!(report.records_out, lines.len() as u64);
            report
        };
        assert_eq!(sort_with(1024 * MIB, 3).runs, 0);
        let report = sort_with(60 * MIB, 2);
        assert!(report.runs > 0 && report.ranges == 2, "{report}");
    }
}

#[test]
fn an_iterator_yields_lines_and_a_block_has_whole_ones() {
    for_all(10, |case| {
        let lines = case.lines();
        let expected = case.model(&lines);
        let disk = disk_with(case.file(0, &lines));
        let (found, report) = drain(case.sort(&disk).sort(["in"]));
        assert!(found == expected);
        case.assert_path(&report);

        let mut joined = Vec::new();
        let append = |_, block: &[u8]| {
            assert!(block.ends_with(b"\n"));
            joined.extend_from_slice(block);
            Ok(())
        };
        case.sort(&disk).sort(["in"]).for_each_block(append).unwrap();
        assert_same(joined, expected.concat());
    });
}

#[test]
fn each_part_has_the_header_the_trailer_and_its_share() {
    for_all(15, |case| {
        let lines = case.lines();
        let expected = case.model(&lines);
        let disk = disk_with(case.file(0, &lines));
        let count = case.rng().pick([1, 2, 7]);
        let (parts, _) = case.sort(&disk).sort(["in"]).write_parts("out", count).unwrap();
        assert_eq!(parts.len(), count);
        let mut rest = &expected[..];
        for part in parts {
            let own = rest.split_off(..part.records as usize).unwrap();
            assert_same(disk.get(&part.path).unwrap(), case.file(0, own));
            assert!(part.first_key.as_ref() == own.first() && part.last_key.as_ref() == own.last());
            assert!(case.keep.is_some() || own.len().abs_diff(expected.len() / count) <= 1);
        }
        assert!(rest.is_empty());
    });
}

#[test]
fn a_merge_gives_what_a_sort_does() {
    for_all(30, |case| {
        let mut rng = case.rng();
        let lines = case.lines();
        let pieces = pieces(&lines, rng.pick([1, 2, 5, 30]), &mut rng);
        let file = |(number, lines)| case.file(number, &case.sorted(lines));
        let files: Vec<_> = (0..).zip(pieces).map(file).collect();
        let disk = case.disk();
        let merged = case.sort(&disk).merge(inputs(&disk, &files, &mut rng));
        let expected = case.model(&lines);
        let report = if rng.below(3) == 0 {
            let (found, report) = drain(merged);
            assert!(found == expected);
            report
        } else {
            let report = merged.write_file("out").unwrap();
            assert_same(disk.get("out").unwrap(), case.file(0, &expected));
            report
        };
        assert_eq!(report.records, lines.len() as u64);
    });
}

#[test]
fn the_run_files_of_a_split_merge_into_the_result() {
    for_all(10, |case| {
        let lines = case.lines();
        let disk = disk_with(case.file(0, &lines));
        let report = case.sort(&disk).split(["in"], "runs").unwrap();
        let runs = (0..report.runs).map(|number| format!("runs/run-{number:010}"));
        case.sort(&disk).merge(runs).write_file("out").unwrap();
        assert_same(disk.get("out").unwrap(), case.file(0, &case.model(&lines)));
    });
}

#[test]
fn a_check_and_a_merge_find_the_first_line_out_of_order() {
    for_all(15, |case| {
        let case = Case { keep: None, ..case };
        let lines = case.lines();
        let mut sorted = case.sorted(&lines);
        let disk = disk_with(case.file(0, &lines));
        disk.insert("sorted", case.file(0, &sorted));
        let sort = case.sort(&disk);
        let before = sort.check(["in"]).unwrap();
        let after = sort.check(["sorted"]).unwrap();
        assert!(after.is_sorted() && sort.is_sorted(["sorted"]).unwrap());
        assert_eq!((after.records, after.checksum), (lines.len() as u64, before.checksum));
        let keys =
            Case { keep: Some(extsort::formats::Keep::First), limit: None, ..case }.model(&lines);
        assert_eq!(after.duplicates as usize, lines.len() - keys.len());

        if let [first, _, ..] = &keys[..] {
            sorted.push(first.clone());
            disk.insert("late", case.file(0, &sorted));
            let place = lines.len() as u64;
            assert_eq!(sort.check(["late"]).unwrap().first_unordered, Some(place));
            assert!(!sort.is_sorted(["late"]).unwrap());
            let merged = sort.merge(["sorted", "late"]).write_file("out");
            assert_fails!(merged, Error::Unsorted { record, .. } if *record == place);
        }
    });
}

#[test]
fn a_line_beyond_its_share_is_refused_with_the_budget_that_takes_it() {
    /// A key of wide fields doubles the buffers, and so the smallest budget.
    const BUDGET: usize = 8 << 20;
    const LONGEST: usize = BUDGET / 32;
    // Several wide fields make a key that is larger than its line.
    let wide = lines().keys(["0:bytes9999999", "1:bytes9999999", "2:bytes9999999"]);
    let cases = [(lines(), LONGEST + 100), (lines().key("0:bytes3"), 3 * LONGEST), (wide, LONGEST)];
    for (format, size) in cases {
        for end in ["", "\n", "\nc\n"] {
            let long = "x".repeat(size);
            let disk = disk_with(format!("b\na\n{long}{end}"));
            let sort = |budget| sorter(&disk).memory(budget).format(format.clone());
            let outcome = sort(BUDGET as u64).sort_file("in", "out");
            let message = assert_fails!(outcome, Error::InvalidInput { .. });
            assert!(message.starts_with("in: record 3 has "), "{message}");
            assert!(disk.get("out").is_none());

            let budget = message.rsplit(' ').nth(1).unwrap().parse().unwrap();
            assert!(budget < 3 * 32 * size as u64, "{message}");
            sort(budget).sort_file("in", "out").unwrap();
            let rest = end.trim_start_matches('\n');
            assert_same(disk.get("out").unwrap(), format!("a\nb\n{rest}{long}\n"));
        }
    }
}

#[test]
fn a_line_beyond_the_limit_on_records_is_refused_even_if_it_never_ends() {
    let endless = Input::reader("in", std::io::repeat(b'x'));
    let outcome = sorter(&Memory::new()).format(lines()).sort([endless]).write_file("out");
    let message = assert_fails!(outcome, Error::InvalidInput { .. });
    assert!(message.contains("record 1 is longer than the limit"), "{message}");
}

#[test]
fn what_needs_records_of_one_size_is_refused_by_name() {
    let sorter = sorter(&disk_with("b\na\n"));
    let sort = sorter.format(lines());
    let summing = sorter.format(lines().sum("0:dec1"));
    let refusals = [
        ("combine", sort.clone().combine(|_, _| ()).sort_file("in", "out").err()),
        ("sum", summing.sort_file("in", "out").err()),
        ("lookup", sort.lookup("in", ..).err()),
        ("range", sort.sort([Input::file("in").range(0..1)]).write_file("out").err()),
        ("push", sort.start().err()),
    ];
    for (name, error) in refusals {
        let message = error.unwrap().to_string();
        assert!(message.contains(name), "{message}");
    }
}
