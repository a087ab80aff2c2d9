//! A `combine` that changes the key is refused, whatever the records.

use std::fmt::Debug;

use extsort::backend::Memory;
use extsort::formats::{FieldLayout, FileFormat};
use extsort::records::Pushable;
use extsort::{Error, Sort};

use crate::support::{assert_fails, sorter};

/// Each has its key in its first byte.
const RECORDS: [[u8; 2]; 3] = [[1, 10], [2, 10], [1, 10]];

fn add_both(total: &mut [u8], next: &[u8]) {
    total[0] += next[0];
    total[1] += next[1];
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<Vec<T>, Error>) {
    let message = assert_fails!(outcome, Error::InvalidOption { .. });
    assert!(message.contains("`combine` changed the key"), "{message}");
}

#[track_caller]
fn assert_arrays_refused<R: Pushable<Record = [u8; 2], Item = [u8; 2]>>(sort: Sort<R>) {
    let sort = sort.combine(|total, next| add_both(total, next));
    assert_refused(sort.sort_iter(RECORDS).into_iter().collect());
}

#[test]
fn for_fixed_width_records() {
    let sorter = sorter(&Memory::new());
    assert_arrays_refused(sorter.by_key(|record: &[u8; 2]| record[0]));
    assert_arrays_refused(sorter.by_key(|record: &[u8; 2]| record[0]).reverse());
    let layout = sorter.layout(FieldLayout::new(2, ["0:u8".parse().unwrap()]).unwrap());
    for sort in [layout, sorter.format(FileFormat::new().record_size(2).key("0:u8"))] {
        assert_refused(sort.combine(add_both).sort_iter(RECORDS).into_iter().collect());
    }
}

#[test]
#[cfg(feature = "serde")]
fn for_serde_values() {
    let sorter = sorter(&Memory::new()).memory(8 << 20);
    assert_arrays_refused(sorter.serde(2, |record: &[u8; 2]| record[0]).unwrap());
    assert_arrays_refused(sorter.values(|record: &[u8; 2], key| key.add(&record[0])));
    assert_arrays_refused(sorter.values_by(|a: &[u8; 2], b| a[0].cmp(&b[0])));
}

#[test]
fn a_pair_keeps_the_first_of_the_keys_that_compare_equal() {
    let sort = sorter(&Memory::new()).memory(8 << 20).pairs_by(|a, b| a.len().cmp(&b.len()));
    let sort = sort.combine(|_, list, more| list.extend(more));
    let mut sorted = sort.sort_iter([("b", "1"), ("a", "2")]).cursor();
    assert_eq!(sorted.next().unwrap(), Some((&b"b"[..], &b"12"[..])));
    assert_eq!(sorted.next().unwrap(), None);
}
