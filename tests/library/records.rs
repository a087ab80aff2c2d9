//! The kinds of records: numbers, derived keys, key closures and run-time layouts.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use extsort::backend::Memory;
use extsort::formats::{FieldLayout, FileFormat};
use extsort::records::Records;
use extsort::{Error, FixedKey, Key, KeyEncoder, Layout, Sort, Sorter};

use crate::support::*;

/// Packed, so that most fields are unaligned.
#[derive(Clone, Copy, Pod, Zeroable, FixedKey)]
#[repr(C, packed)]
struct Trade {
    #[key(order = 3)]
    venue: u8,
    #[key(order = 1)]
    symbol: [u8; 3],
    #[key(order = 2, desc)]
    time: i64,
    number: u32,
}

fn trade_order(trade: &Trade) -> ([u8; 3], Reverse<i64>, u8) {
    (trade.symbol, Reverse(trade.time), trade.venue)
}

fn trades(case: &Case) -> Vec<Trade> {
    let mut rng = case.rng();
    let trade = |number| Trade {
        venue: rng.pick([0, 1, 255]),
        symbol: rng.pick([*b"ABC", *b"ABD", *b"\xFFAA"]),
        time: rng.pick([i64::MIN, -256, -1, 0, 1, 1 << 40, i64::MAX]),
        number,
    };
    (0..case.len as u32).map(trade).collect()
}

fn for_trades(case: Case) -> Case {
    Case { shape: Shape::new(size_of::<Trade>(), 0, 1), ..case.unreduced() }
}

/// Sorts the case's trades from a file, and expects the order of `key`.
fn assert_trades<R: Records, K: Ord>(
    case: Case,
    sort: impl Fn(Sorter) -> Sort<R>,
    key: impl Fn(&Trade) -> K,
) {
    let (disk, mut trades) = (case.disk(), trades(&case));
    disk.insert("in", case.file(0, bytes_of(&trades)));
    let sort = sort(case.sorter(&disk)).header(case.header as u64);
    case.assert_path(&sort.sort_file("in", "out").unwrap());
    trades.sort_by_key(key);
    assert_same(disk.get("out").unwrap(), case.file(0, bytes_of(&trades)));
}

#[test]
fn a_derived_key() {
    for_all_with(30, for_trades, |case| {
        assert_trades(case, |sorter| sorter.records::<Trade>(), trade_order);
    });
}

#[test]
fn key_closures_sort_one_type_in_several_ways() {
    for_all_with(15, for_trades, |case| {
        assert_trades(case, |sorter| sorter.by_key(trade_order), trade_order);
        let computed = |trade: &Trade| (trade.time < 0, Reverse(char::from(trade.symbol[0])));
        assert_trades(case, |sorter| sorter.by_key(computed), computed);
        assert_trades(case, |sorter| sorter.by_key(computed).reverse(), |t| Reverse(computed(t)));
    });
}

#[test]
fn a_run_time_layout_and_a_format_agree_with_the_derive() {
    const KEY: [&str; 3] = ["1:bytes3", "4:i64le:desc", "0:u8"];
    for_all_with(15, for_trades, |case| {
        let layout = FieldLayout::new(16, KEY.map(|field| field.parse().unwrap())).unwrap();
        assert_trades(case, |sorter| sorter.layout(layout.clone()), trade_order);
        let format = FileFormat::new().record_size(16).keys(KEY);
        let case = Case { header: 0, ..case };
        assert_trades(case, |sorter| sorter.format(format.clone()), trade_order);
    });
}

#[test]
fn a_key_and_a_layout_of_the_users_own() {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Venue(u8);
    impl Key for Venue {
        const SIZE: usize = 1;
        fn encode(&self, out: &mut KeyEncoder) {
            self.0.encode(out);
        }
    }
    struct ByVenue;
    impl Layout for ByVenue {
        fn record_size(&self) -> usize {
            size_of::<Trade>()
        }
        fn key_size(&self) -> usize {
            1
        }
        // The bytes past the key's end need only be the same in every record.
        fn key_word(&self, record: &[u8], _: usize) -> u64 {
            u64::from(record[0]) << 56 | 0x00AB_CDEF_0123_4567
        }
    }
    for_all_with(15, for_trades, |case| {
        let venue = |trade: &Trade| Venue(trade.venue);
        assert_trades(case, |sorter| sorter.by_key(venue), venue);
        assert_trades(case, |sorter| sorter.layout(ByVenue), venue);
    });
}

fn assert_own_key<T: FixedKey + Ord>(case: Case) {
    let case = Case { shape: Shape::new(size_of::<T>(), 0, size_of::<T>()), ..case };
    let bytes = case.records();
    let mut values: Vec<T> =
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
    let mut sorted = Vec::new();
    let sort = case.sorter(&case.disk()).records::<T>();
    let report = sort.sort_iter(&values).for_each_block(|_, block| {
        sorted.extend_from_slice(block);
        Ok(())
    });
    case.assert_path(&report.unwrap());
    values.sort();
    assert!(sorted == values, "{}", std::any::type_name::<T>());
}

#[test]
fn integers_and_arrays_are_records_as_they_are() {
    for_all_with(10, Case::unreduced, |case| {
        assert_own_key::<i8>(case);
        assert_own_key::<u16>(case);
        assert_own_key::<i32>(case);
        assert_own_key::<u64>(case);
        assert_own_key::<i128>(case);
        assert_own_key::<[u8; 21]>(case);
        assert_own_key::<[i16; 5]>(case);
    });
}

#[test]
fn large_aligned_records_sort_behind_an_odd_header() {
    let mut rng = Rng(5);
    let mut rows: Vec<[u128; 8]> =
        (0..700).map(|n| [n, 0, 0, 0, 0, 0, 0, rng.below(9) as u128]).collect();
    let disk = Memory::new().alignment(512);
    disk.insert("in", [b"odd", bytes_of(&rows)].concat());
    rows.sort_by_key(|row| row[7]);
    on_both_paths(&disk, size_of_val(&rows[..]), |sorter| {
        let (sorted, report) =
            drain(sorter.by_key(|row: &[u128; 8]| row[7]).header(3).sort(["in"]));
        assert!(sorted == rows);
        report
    });
}

#[test]
fn a_record_or_a_key_of_no_bytes_is_refused() {
    let sorter = sorter(&disk_with([1, 2]));
    assert_fails!(sorter.sort_file::<[u8; 0]>("in", "out"), Error::InvalidOption { .. });
    assert_fails!(sorter.by_key(|_: &u8| [0u8; 0]).start(), Error::InvalidOption { .. });
}

#[test]
fn an_invalid_field_is_named_by_every_operation() {
    let mut text: Vec<u8> = (0..700).flat_map(|n| format!("{n:4}").into_bytes()).collect();
    text[4 * 450] = b'x';
    text[4 * 650] = b'x';
    let (disk, layout) =
        (disk_with(text), FieldLayout::new(4, ["0:dec4".parse().unwrap()]).unwrap());
    for sorter in [sorter(&disk), sorter(&disk).tuning(chunks_of(400))] {
        let sort = sorter.layout(layout.clone());
        let outcomes = [
            sort.sort_file("in", "out").map(drop),
            sort.merge(["in"]).write_file("out").map(drop),
            sort.split(["in"], "runs").map(drop),
            sort.check(["in"]).map(drop),
        ];
        for outcome in outcomes {
            let message = assert_fails!(outcome, Error::InvalidInput { .. });
            assert!(message.starts_with("in: record 451: "), "{message}");
        }
    }
}
