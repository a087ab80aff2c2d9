//! `check` and `lookup`.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use extsort::{Error, Input};

use crate::support::*;

#[test]
fn a_check_counts_across_the_seams_of_inputs_and_chunks() {
    for_all_with(50, Case::unreduced, |case| {
        let (disk, records) = (case.disk(), case.records());
        let keys: Vec<_> =
            records.chunks(case.shape.record_size).map(|record| case.shape.key(record)).collect();
        let falls = |&i: &usize| match case.reverse {
            true => keys[i] > keys[i - 1],
            false => keys[i] < keys[i - 1],
        };
        let unordered: Vec<_> = (1..case.len).filter(falls).map(|i| i as u64).collect();
        let duplicates = keys.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64;

        let files: Vec<_> = case.pieces(3).iter().map(|piece| case.file(0, piece)).collect();
        disk.insert("first", &files[0]);
        disk.insert("last", &files[2]);
        let middle = Input::reader("middle", Trickle(&files[1], case.rng()));
        let sort = case.sort(&disk);
        let before = sort.check(["first".into(), middle, "last".into()]).unwrap();
        assert_eq!((before.records, before.duplicates), (case.len as u64, duplicates));
        assert_eq!(before.unordered, unordered.len() as u64);
        assert_eq!(before.first_unordered, unordered.first().copied());
        assert_eq!(before.is_sorted(), unordered.is_empty());

        case.assert_path(&sort.sort_file("in", "out").unwrap());
        let after = sort.check(["out"]).unwrap();
        assert_eq!((after.is_sorted(), after.checksum), (true, before.checksum));
    });
}

#[test]
fn a_check_finds_disorder_at_the_seams_of_its_threads() {
    // A thread takes 256 KiB at a time.
    for at in [1, 65_535, 65_536, 65_537, 131_072, 199_999] {
        let mut numbers: Vec<u32> = (0..200_000).collect();
        numbers.swap(at - 1, at);
        let check = sorter(&disk_with(bytes_of(&numbers))).records::<u32>().check(["in"]).unwrap();
        assert_eq!((check.unordered, check.first_unordered), (1, Some(at as u64)));
    }
}

#[test]
fn the_checksum_is_a_sum_of_crc32s() {
    let check = sorter(&disk_with(b"123456789123456789")).records::<[u8; 9]>().check(["in"]);
    assert_eq!(check.unwrap().checksum, 2 * 0xCBF4_3926);
}

#[test]
fn a_lookup_finds_exactly_the_keys_in_its_bounds() {
    for_all(40, |case| {
        let (disk, shape, mut rng) = (case.disk(), case.shape, case.rng());
        let sort = case.sort(&disk);
        case.assert_path(&sort.sort_file("in", "out").unwrap());
        let (input, sorted) = (case.records(), case.expected());
        let sorted: Vec<_> = sorted.chunks(shape.record_size).collect();
        for _ in 0..8 {
            let mut bound = || {
                let present = &input[rng.below(case.len) * shape.record_size..];
                let record = match rng.below(3) {
                    0 => rng.bytes(shape.record_size),
                    _ => present[..shape.record_size].to_vec(),
                };
                rng.pick([Included(()), Excluded(()), Unbounded]).map(|()| record)
            };
            let (low, high) = (bound(), bound());
            let keys = (low.as_ref().map(|r| shape.key(r)), high.as_ref().map(|r| shape.key(r)));
            let inside = |&i: &usize| RangeBounds::<[u8]>::contains(&keys, shape.key(sorted[i]));
            let expected: Vec<_> = (0..sorted.len()).filter(inside).map(|i| i as u64).collect();
            let found = sort.lookup("out", (low, high)).unwrap();
            assert!(found.clone().eq(expected), "{found:?}");
        }
    });
}

#[test]
fn a_lookup_takes_typed_keys_and_feeds_a_range() {
    let disk = disk_with(bytes_of(&[-7i32, -1, 0, 0, 3, 9]));
    let sort = sorter(&disk).records::<i32>();
    assert_eq!(sort.lookup("in", 0..=0).unwrap(), 2..4);
    assert_eq!(sort.lookup("in", 1..3).unwrap(), 4..4, "an absent key gives its place");
    assert_eq!(sort.lookup(Input::file("in").range(3..6), ..9).unwrap(), 3..5);
    let found = Input::file("in").range(sort.lookup("in", -1..9).unwrap());
    assert_eq!(drain(sort.merge([found])).0, [-1, 0, 0, 3]);
    assert_fails!(sort.lookup(Input::reader("a pipe", &[][..]), ..), Error::InvalidInput { .. });
}
