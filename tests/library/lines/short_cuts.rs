//! Lines take the short cuts that fixed-width records do.

use extsort::backend::Memory;
use extsort::formats::{FileFormat, Keep};
use extsort::records::Bytes;
use extsort::{Compress, Input, Report, Sort};

use super::lines;
use crate::support::{Rng, assert_same, drain, sorter, tuning};

const MIB: usize = 1 << 20;
const BUDGET: usize = 4 * MIB;
/// The digits that a line starts with.
const KEY_SIZE: usize = 12;

/// About `size` bytes of lines, of which the `i`th starts with the number `key(i)`.
fn text(size: usize, mut key: impl FnMut(usize) -> usize) -> Vec<u8> {
    let mut rng = Rng(1);
    let mut text = Vec::new();
    for number in 0.. {
        if text.len() >= size {
            break;
        }
        let filler = "x".repeat(rng.below(150));
        text.extend(format!("{:012} {number:09} {filler}\n", key(number)).bytes());
    }
    text
}

fn random_text(size: usize, keys: usize) -> Vec<u8> {
    let mut rng = Rng(2);
    text(size, |_| rng.below(keys))
}

/// The lines of `text` in the order of their numbers. That of whole lines is the same.
fn in_order(text: &[u8]) -> Vec<&[u8]> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    lines.sort_by_key(|line| &line[..KEY_SIZE]);
    lines
}

/// The first digit is always 0. Without it the key is not the start of the line, and is stored beside it.
fn by_number() -> FileFormat {
    lines().key("1:bytes11")
}

/// Sorts `text` from file to file, and asserts that it gives `expected`.
#[track_caller]
fn run(text: &[u8], expected: &[&[u8]], sort: impl FnOnce(&Memory) -> Sort<Bytes>) -> Report {
    let disk = Memory::new().alignment(4096);
    disk.insert("in", text);
    let report = sort(&disk).sort_file("in", "out").unwrap();
    assert_same(disk.get("out").unwrap(), expected.concat());
    report
}

#[test]
fn lines_in_order_or_nearly_are_written_once() {
    let mut rng = Rng(3);
    for text in [text(10 * BUDGET, |i| i), text(3 * BUDGET, |i| i + rng.below(300))] {
        for format in [lines(), by_number()] {
            let sort = |disk: &Memory| sorter(disk).memory(BUDGET as u64).format(format);
            let report = run(&text, &in_order(&text), sort);
            assert!(report.bytes_written as f64 <= 1.05 * text.len() as f64, "{report}");
            assert_eq!((report.runs, report.scratch_bytes), (0, 0));
        }
    }
}

#[test]
fn an_output_becomes_a_run_where_the_order_ends() {
    let mut rng = Rng(4);
    let text = text(4 * BUDGET, |i| if i < 150_000 { i / 3 } else { rng.below(60_000) });
    for keep in [None, Some(Keep::First), Some(Keep::Last)] {
        let all = in_order(&text);
        let groups = all.chunk_by(|a, b| keep.is_some() && a[..KEY_SIZE] == b[..KEY_SIZE]);
        let kept = |group: &[_]| group[if keep == Some(Keep::Last) { group.len() - 1 } else { 0 }];
        let expected: Vec<&[u8]> = groups.map(kept).collect();
        let format = keep.into_iter().fold(by_number(), FileFormat::keep);
        let report =
            run(&text, &expected, |disk| sorter(disk).memory(BUDGET as u64).format(format));
        assert!(report.runs > 0, "{report}");
        assert!(keep.is_some() || report.scratch_bytes < text.len() as u64 / 2, "{report}");
    }
}

#[test]
fn a_file_that_fits_is_one_chunk() {
    let text = random_text(4 * MIB, 1 << 30);
    let report = run(&text, &in_order(&text), |disk| sorter(disk).memory(16 << 20).format(lines()));
    // Nothing is merged.
    assert_eq!((report.runs, report.ranges), (0, 0), "{report}");
}

#[test]
fn the_end_of_a_file_stays_in_memory() {
    const BUDGET: usize = 16 * MIB;
    let text = random_text(BUDGET, 1 << 30);
    let sort = |disk: &Memory| sorter(disk).memory(BUDGET as u64).format(lines());
    let report = run(&text, &in_order(&text), sort);
    let spilled = report.scratch_bytes as f64 / text.len() as f64;
    assert!(0.0 < spilled && spilled < 0.7, "{report}");
}

#[test]
fn a_small_limit_needs_no_scratch() {
    for keys in [1 << 30, 3000] {
        let text = random_text(3 * BUDGET, keys);
        let all = in_order(&text);
        let mut distinct = all.clone();
        distinct.dedup_by_key(|line| &line[..KEY_SIZE]);
        for (expected, format) in [(all, by_number()), (distinct, by_number().keep(Keep::First))] {
            for limit in [0, 1, 2000] {
                let sort = |disk: &Memory| {
                    sorter(disk).memory(BUDGET as u64).format(format.clone()).limit(limit as u64)
                };
                assert_eq!(run(&text, &expected[..limit], sort).scratch_bytes, 0);
            }
        }
    }
}

#[test]
fn a_limit_whose_lines_turn_out_too_large_is_spilled() {
    const LIMIT: usize = 15_000;
    let text = random_text(3 * BUDGET, 3000);
    let sort =
        |disk: &Memory| sorter(disk).memory(BUDGET as u64).format(by_number()).limit(LIMIT as u64);
    assert!(run(&text, &in_order(&text)[..LIMIT], sort).scratch_bytes > 0);
}

#[test]
fn lines_with_a_key_are_merged_in_ranges() {
    let text = random_text(24 * MIB, 1 << 20);
    for compress in [Compress::Auto, Compress::None] {
        let writers = std::sync::Arc::new(std::sync::Mutex::new(std::collections::HashSet::new()));
        let seen = writers.clone();
        // Each range reports its progress from its own thread.
        let note = move |progress: extsort::Progress| {
            if progress.phase == extsort::Phase::Output {
                seen.lock().unwrap().insert(std::thread::current().id());
            }
        };
        let small_writes = tuning(|tuning| tuning.write_size = Some(64 << 10));
        let sort = |disk: &Memory| {
            let sorter = sorter(disk).memory(24 << 20).compress(compress).tuning(small_writes);
            sorter.progress(note).format(by_number())
        };
        let report = run(&text, &in_order(&text), sort);
        assert!(report.runs > 0 && writers.lock().unwrap().len() == 2, "{report}");
    }
}

#[test]
fn many_files_are_merged_without_scratch() {
    let text = random_text(BUDGET, 1 << 20);
    let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let expected = in_order(&text);
    for count in [2, 12] {
        let disk = Memory::new();
        let mut names = Vec::new();
        for (number, piece) in lines.chunks(lines.len().div_ceil(count)).enumerate() {
            names.push(format!("in-{number}"));
            disk.insert(&names[number], in_order(&piece.concat()).concat());
        }
        let sort = sorter(&disk).memory(BUDGET as u64).format(by_number());
        let merge = || sort.merge(names.iter().map(Input::file));

        let to_file = merge().write_file("out").unwrap();
        assert_same(disk.get("out").unwrap(), expected.concat());
        let (found, to_iterator) = drain(merge());
        assert!(found == expected);
        let (parts, to_parts) = merge().write_parts("parts", 3).unwrap();
        assert!(parts.iter().all(|part| part.records.abs_diff(lines.len() as u64 / 3) <= 1));
        for report in [to_file, to_iterator, to_parts] {
            assert_eq!((report.records, report.scratch_bytes), (lines.len() as u64, 0), "{report}");
        }
    }
}
