//! A result in parts, for several threads.

use extsort::backend::Memory;
use extsort::formats::FileFormat;
use extsort::records::Pushable;
use extsort::{Error, Iter, Result, Sorter};

use crate::sorted_files::drain;
use crate::support::{assert_fails, chunks_of, disk_with, sorter};

/// A key, and the number of the record. A third of them have the key 500.
fn edges() -> Vec<[u32; 2]> {
    (0..60_000_u32)
        .map(|n| [if n % 3 == 0 { 500 } else { n.wrapping_mul(7919) % 1000 }, n])
        .collect()
}

/// In memory, through runs, and in a budget so small that the runs must be merged first.
fn sorters() -> [Sorter; 3] {
    let roomy = sorter(&Memory::new());
    [
        roomy.clone(),
        roomy.clone().tuning(chunks_of(50_000)),
        roomy.memory(2 << 20).tuning(chunks_of(8000)),
    ]
}

fn read_at_once<R: Pushable<Item: Send>>(parts: Vec<Iter<R>>) -> Vec<Vec<R::Item>> {
    let read = |part: Iter<R>| {
        let len = part.known_len();
        let items = part.collect::<Result<Vec<_>>>().unwrap();
        assert!(len.is_none_or(|len| len == items.len() as u64));
        items
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            parts.into_iter().map(|part| scope.spawn(move || read(part))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn parts_start_at_the_keys_that_are_given() {
    let mut model = edges();
    model.sort_by_key(|edge| edge[0]);
    for sorter in sorters() {
        let sort = sorter.by_key(|edge: &[u32; 2]| edge[0]);
        let keys = [0, 10, 500, 500, 501, 5000];
        let parts =
            read_at_once(sort.sort_iter(edges()).split_at(keys.map(|key| [key, 7])).unwrap());
        assert_eq!(parts.concat(), model);
        for (number, key) in keys.into_iter().enumerate() {
            assert_eq!(
                parts[..=number].concat().len(),
                model.partition_point(|edge| edge[0] < key)
            );
        }
        assert_fails!(
            sort.sort_iter(edges()).split_at([[2, 0], [1, 0]]),
            Error::InvalidOption { .. }
        );
        assert_fails!(
            sort.limit(5).sort_iter(edges()).split_evenly(2),
            Error::InvalidOption { .. }
        );
    }
}

#[test]
fn even_parts_keep_a_key_together_and_are_folded() {
    for sorter in sorters() {
        let sort = sorter.by_key(|edge: &[u32; 2]| edge[0]).reverse();
        let parts = read_at_once(sort.sort_iter(edges()).split_evenly(8).unwrap());
        let filled: Vec<_> = parts.iter().filter(|part| !part.is_empty()).collect();
        assert!(filled.is_sorted_by(|a, b| a[a.len() - 1][0] > b[0][0]));
        assert!(parts[0].len().abs_diff(60_000 / 8) < 200 && parts.concat().len() == 60_000);
        assert_eq!(
            read_at_once(sort.sort_iter(&edges()[..2]).split_evenly(5).unwrap()).concat().len(),
            2
        );

        let pairs = edges().into_iter().map(|[key, _]| (key.to_be_bytes(), [1]));
        let lists = sorter.pairs().combine(|_, list, more| list.extend(more)).sort_iter(pairs);
        let lists =
            lists.split_evenly(5).unwrap().into_iter().rev().flat_map(|part| drain(part).unwrap());
        let lens: Vec<_> = lists.map(|(_, list)| list.len()).collect();
        assert_eq!((lens.len(), lens.iter().sum()), (1000, 60_000));
    }
}

#[test]
fn lines_and_merges_split_too() {
    let disk = disk_with("a\nb\nc\n");
    let sort = sorter(&disk).format(FileFormat::new());
    let parts = read_at_once(sort.merge(["in", "in"]).split_at([&b"b"[..]]).unwrap());
    assert_eq!(
        parts.iter().map(|part| part.concat()).collect::<Vec<_>>(),
        [&b"a\na\n"[..], b"b\nb\nc\nc\n"]
    );
}

#[test]
fn a_result_knows_its_length_unless_it_is_folded() {
    let sort = sorter(&Memory::new()).records::<u32>();
    for (sort, len) in
        [(sort.clone(), Some(10)), (sort.clone().limit(4), Some(4)), (sort.unique(), None)]
    {
        let mut pusher = sort.start().unwrap();
        pusher.push_block(&[7; 10]).unwrap();
        let sorted = pusher.finish().unwrap();
        assert_eq!((sorted.known_len(), sorted.into_iter().known_len()), (len, len));
    }
}
