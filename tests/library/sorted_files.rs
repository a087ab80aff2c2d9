//! Sorted files, against a vector.

use std::ops::{Bound, RangeBounds};

use extsort::backend::Memory;
use extsort::pairs::{PairCursor, PairSort};
use extsort::sorted_file::{FileCursor, SortedFile, SortedInput};
use extsort::{Error, Result};

use crate::support::{assert_fails, sorter};

type Owned = (Vec<u8>, Vec<u8>);

fn mix(n: usize) -> usize {
    ((n as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize
}

/// Keys that repeat. Each has `padding` bytes in front, and a few values are larger than a block.
fn pairs(seed: usize, count: usize, padding: usize) -> Vec<Owned> {
    let pair = |n: usize| {
        let key = [vec![b'k'; padding], (mix(n) % (count / 3 + 1)).to_string().into()].concat();
        (key, vec![n as u8; if n % 997 == 5 { 40_000 } else { n % 200 }])
    };
    (seed..seed + count).map(pair).collect()
}

fn by_key(mut pairs: Vec<Owned>) -> Vec<Owned> {
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    pairs
}

fn read(mut cursor: FileCursor) -> Result<Vec<Owned>> {
    std::iter::from_fn(|| {
        cursor.next().map(|pair| pair.map(|(k, v)| (k.into(), v.into()))).transpose()
    })
    .collect()
}

pub fn drain(mut cursor: PairCursor) -> Result<Vec<Owned>> {
    std::iter::from_fn(|| {
        cursor.next().map(|pair| pair.map(|(k, v)| (k.into(), v.into()))).transpose()
    })
    .collect()
}

fn write(sort: &PairSort, pairs: &[Owned], path: &str) -> SortedFile {
    sort.sort_iter(pairs.iter().map(|(key, value)| (key, value))).write_sorted_file(path).unwrap()
}

#[test]
fn a_range_has_the_pairs_of_its_keys() {
    // Keys of 900 bytes make three levels of index, and those of 2,000 are left out of it.
    for (count, padding) in [(0, 0), (1, 0), (20_000, 0), (8000, 900), (3000, 2000)] {
        for is_reversed in [false, true] {
            let (disk, mut model) = (Memory::new().alignment(512), pairs(0, count, padding));
            let sort =
                if is_reversed { sorter(&disk).pairs().reverse() } else { sorter(&disk).pairs() };
            let file = write(&sort, &model, "file");
            model.sort_by(|a, b| if is_reversed { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
            assert_eq!(file.len(), count as u64);
            assert!(read(file.cursor()).unwrap() == model);
            let keys = pairs(7, 30 + count, padding);
            for (case, ends) in keys.chunks_exact(2).take(15).enumerate() {
                let bound = |kind: usize, key: &Vec<u8>| {
                    [Bound::Included(key.clone()), Bound::Excluded(key.clone()), Bound::Unbounded]
                        [kind % 3]
                        .clone()
                };
                let range = (bound(case, &ends[0].0), bound(case / 3, &ends[1].0));
                let expected = model.iter().filter(|(key, _)| range.contains(key));
                assert!(
                    read(file.range(range.clone())).unwrap().iter().eq(expected),
                    "{count}, {case}"
                );
            }
        }
    }
}

#[test]
fn a_file_in_the_order_of_a_comparator_needs_that_for_a_range() {
    let disk = Memory::new();
    let sort = sorter(&disk).pairs_by(|a, b| a.len().cmp(&b.len()).then(a.cmp(b)));
    let file = write(&sort, &pairs(0, 9000, 0), "file");
    let found = read(sort.read_sorted(&file, "98"..="101").unwrap()).unwrap();
    let in_range =
        |(key, _): &&Owned| (98..=101).contains(&str::from_utf8(key).unwrap().parse().unwrap());
    assert_eq!(found.len(), pairs(0, 9000, 0).iter().filter(in_range).count());
    assert!(
        assert_fails!(read(file.range("98"..)), Error::InvalidInput { .. }).contains("read_sorted")
    );
    let by_bytes = sorter(&disk).pairs().merge_sorted([&file]).cursor();
    assert!(assert_fails!(drain(by_bytes), Error::InvalidInput { .. }).contains("by a comparator"));
}

#[test]
fn a_merge_of_files_and_iterators_is_stable_and_needs_no_scratch() {
    let disk = Memory::new();
    let sort = sorter(&disk).memory(32 << 20).pairs();
    let models: Vec<_> =
        (0..16).map(|number| by_key(pairs(number, 3000 * (number % 4), 0))).collect();
    let inputs = || {
        models.iter().enumerate().map(|(number, model)| match number % 3 {
            0 => SortedInput::iter(model.clone()),
            1 => write(&sort, model, &number.to_string()).into(),
            _ => write(&sort, model, &number.to_string()).range(""..).into(),
        })
    };
    let expected = by_key(models.concat());
    let mut merged = sort.merge_sorted(inputs()).cursor();
    assert!(expected.iter().all(|(key, value)| merged.next().unwrap() == Some((key, value))));
    assert_eq!(merged.next().unwrap(), None);
    assert_eq!(merged.finish().unwrap().scratch_bytes, 0);

    // A budget that is too small for all at once takes several passes.
    let small = sorter(&disk).memory(4 << 20).pairs();
    let all = small.merge_sorted(inputs()).write_sorted_file("all").unwrap();
    assert!(read(all.cursor()).unwrap() == expected);
    assert_eq!(sort.merge_sorted([&all, &all]).cursor().known_len(), Some(2 * all.len()));
    assert_eq!(drain(sort.merge_sorted(Vec::<SortedFile>::new()).cursor()).unwrap(), []);
}

#[test]
fn what_is_out_of_order_or_fails_is_an_error_and_leaves_no_file() {
    let disk = Memory::new();
    let pair = |key: &str| (Vec::from(key), Vec::new());
    let merge = |input| sorter(&disk).pairs().merge_sorted([input]).write_sorted_file("out");
    assert_fails!(
        merge(SortedInput::iter(["a", "c", "b"].map(pair))),
        Error::Unsorted { record: 2, .. }
    );
    assert_fails!(merge(SortedInput::try_iter([Ok(pair("a")), Err("gone")])), Error::Other(_));
    let mut writer = sorter(&disk).create_sorted_file("out").unwrap();
    writer.push("b", vec![0; 20_000]).unwrap();
    assert_fails!(writer.push("a", ""), Error::Unsorted { record: 1, .. });
    writer.push("b", "").unwrap();
    assert_eq!(disk.get("out"), None);
    assert_eq!(writer.commit().unwrap().len(), 2);
}

#[test]
fn every_flipped_bit_and_every_cut_is_an_error() {
    let disk = Memory::new();
    let model: Vec<_> = (0..40_u8).map(|n| (vec![n], vec![n; 1000])).collect();
    write(&sorter(&disk).pairs(), &model, "sound");
    let sound = disk.get("sound").unwrap();
    let assert_refused = |bytes: &[u8]| {
        disk.insert("damaged", bytes);
        let file = sorter(&disk).open_sorted_file("damaged");
        if let Ok(file) = &file
            && let Ok(found) = read(file.range([20]..[22]))
        {
            assert!(found == model[20..22]);
        }
        assert_fails!(file.and_then(|file| read(file.cursor())), Error::InvalidInput { .. });
    };
    for at in (0..sound.len()).filter(|at| at % 101 == 0 || !(100..sound.len() - 200).contains(at))
    {
        let mut damaged = sound.clone();
        damaged[at] ^= 1 << (at % 8);
        assert_refused(&damaged);
        assert_refused(&sound[..at]);
    }
}
