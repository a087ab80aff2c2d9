//! Every way out.

use std::io;
use std::path::PathBuf;

use extsort::Error;

use crate::support::*;

#[test]
fn a_file_sorts_in_place() {
    for_all(40, |case| {
        let disk = case.disk();
        let report = case.sort(&disk).sort_file("in", "in").unwrap();
        case.assert_file(&disk.get("in").unwrap(), &report);
    });
}

#[test]
fn a_writer_gets_the_header_and_is_flushed() {
    for_all(40, |case| {
        let mut writer = io::BufWriter::with_capacity(2 << 20, Vec::new());
        let report = case.sort(&case.disk()).sort(["in"]).write_to(&mut writer).unwrap();
        case.assert_file(writer.get_ref(), &report);
    });
}

#[test]
fn a_full_writer_has_a_prefix_and_gives_an_error() {
    for_all_with(20, Case::unreduced, |case| {
        let expected = case.file(0, &case.expected());
        let mut room = vec![0; case.rng().below(expected.len())];
        let outcome = case.sort(&case.disk()).sort(["in"]).write_to(&mut room[..]);
        assert_fails!(outcome, Error::Io { cause, .. } if cause.kind() == io::ErrorKind::WriteZero);
        assert_same(&room, &expected[..room.len()]);
    });
}

#[test]
fn an_iterator_goes_on_in_another_thread() {
    for_all(40, |case| {
        let mut records = case.sort(&case.disk()).sort(["in"]).into_iter();
        let mut sorted: Vec<_> = records.by_ref().take(case.len / 2).map(Result::unwrap).collect();
        let rest = std::thread::spawn(move || {
            sorted.extend(records.by_ref().map(Result::unwrap));
            assert!(records.next().is_none() && records.next().is_none());
            (sorted, records.finish().unwrap())
        });
        let (sorted, report) = rest.join().unwrap();
        case.assert_result(&sorted.concat(), &report);
    });
}

#[test]
fn a_dropped_iterator_frees_its_scratch() {
    for_all_with(20, Case::unreduced, |case| {
        let disk = case.disk();
        let before = disk.stored_bytes();
        let first = case.sort(&disk).sort(["in"]).into_iter().next().unwrap().unwrap();
        assert_same(first, &case.expected()[..case.shape.record_size]);
        assert_eq!(disk.stored_bytes(), before);
    });
}

#[test]
fn an_iterator_yields_a_failure_once() {
    let mut records = sorter(&disk_with([])).records::<u8>().sort(["gone"]).into_iter();
    assert_fails!(records.next().unwrap(), Error::Io { .. });
    assert!(records.next().is_none());
    assert_fails!(records.finish(), Error::AlreadyFailed { .. });
}

#[test]
fn blocks_are_numbered_whole_and_within_their_caps() {
    for_all(40, |case| {
        let (size, caller) = (case.shape.record_size, std::thread::current().id());
        let mut blocks = Vec::new();
        let report = case.sort(&case.disk()).sort(["in"]).for_each_block(|number, block| {
            assert_eq!((number, std::thread::current().id()), (blocks.len() as u64, caller));
            assert!(!block.is_empty() && block.len() % size == 0);
            assert!(case.tuning.block_records.is_none_or(|cap| block.len() / size <= cap));
            assert!(case.tuning.write_size.is_none_or(|cap| block.len() <= size.max(cap as usize)));
            blocks.push(block.to_vec());
            Ok(())
        });
        case.assert_result(&blocks.concat(), &report.unwrap());
    });
}

#[test]
fn an_error_of_the_callback_ends_the_sort() {
    for_all_with(10, Case::unreduced, |case| {
        let mut calls = 0;
        let outcome = case.sort(&case.disk()).sort(["in"]).for_each_block(|_, _| {
            calls += 1;
            Err(Error::other("enough"))
        });
        assert_eq!((&*assert_fails!(outcome, Error::Other(_)), calls), ("enough", 1));
    });
}

#[test]
fn parts_report_their_counts_and_keys() {
    for_all(60, |case| {
        let (disk, size, count) =
            (case.disk(), case.shape.record_size, case.rng().pick([1, 3, 16]));
        let (parts, report) = case.sort(&disk).sort(["in"]).write_parts("parts", count).unwrap();
        assert_eq!((parts.len(), disk.paths().len()), (count, count + 1));
        let mut sorted = Vec::new();
        for (i, part) in parts.iter().enumerate() {
            assert_eq!(part.path, PathBuf::from(format!("parts/part-{i:05}")));
            let file = disk.get(&part.path).unwrap();
            let (header, records) = file.split_at(case.header);
            assert_same(header, case.file(0, &[]));
            assert_eq!(part.records as usize * size, records.len());
            assert_eq!(part.first_key.as_deref(), records.chunks(size).next());
            assert_eq!(part.last_key.as_deref(), records.rchunks(size).next());
            sorted.extend_from_slice(records);
        }
        case.assert_result(&sorted, &report);
        let even = report.records_out / count as u64;
        let is_even = parts.iter().all(|part| (even..=even + 1).contains(&part.records));
        assert!(is_even || case.fold.is_some(), "{parts:?}");
    });
}

#[test]
fn parts_are_roughly_even_after_a_fold() {
    let numbers = || (0..200_000u32).map(|n| n * 7919 % 50_000);
    let disk = disk_with([]);
    on_both_paths(&disk, 4 * 200_000, |sorter| {
        let dir = disk.paths().len().to_string();
        let sorted = sorter.records::<u32>().unique().sort_iter(numbers());
        let (parts, report) = sorted.write_parts(dir, 8).unwrap();
        assert!(parts.iter().all(|part| (5000..7500).contains(&part.records)), "{parts:?}");
        assert_eq!((parts[0].first_key, parts[7].last_key), (Some(0), Some(49_999)));
        report
    });
}

#[test]
fn parts_need_a_count_and_a_vacant_directory() {
    let disk = disk_with([2, 1]);
    disk.insert("taken/file", b"mine");
    let sort = sorter(&disk).records::<u8>();
    for count in [0, 100_001] {
        assert_fails!(sort.sort(["in"]).write_parts("parts", count), Error::InvalidOption { .. });
    }
    assert_fails!(sort.sort(["in"]).write_parts("taken", 2), Error::Io { .. });
    assert_eq!(disk.paths(), ["in", "taken/file"].map(PathBuf::from));
}

#[test]
fn a_callback_gets_each_part_before_any_appears_and_may_refuse_them() {
    let disk = extsort::backend::Memory::new();
    let sort = sorter(&disk).records::<u32>();
    let mut seen = Vec::new();
    let look = |part: extsort::Part<u32>| {
        assert!(disk.get(&part.path).is_none());
        seen.push((part.records, part.first_key, part.last_key));
        Ok(())
    };
    sort.sort_iter([4, 1, 3, 2]).write_parts_with("parts", 2, look).unwrap();
    assert_eq!(seen, [(2, Some(1), Some(2)), (2, Some(3), Some(4))]);

    let before = disk.paths();
    let refuse_last = |part: extsort::Part<u32>| match part.last_key {
        Some(4) => Err(extsort::Error::other("mine")),
        _ => Ok(()),
    };
    let outcome = sort.sort_iter([4, 1, 3, 2]).write_parts_with("refused", 2, refuse_last);
    assert_eq!(outcome.unwrap_err().to_string(), "mine");
    assert_eq!(disk.paths(), before);
}
