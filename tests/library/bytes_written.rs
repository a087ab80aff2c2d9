//! The bytes that a sort writes, as a multiple of its input, for each kind of input.

use extsort::backend::Memory;
use extsort::formats::{FileFormat, FormatKind};
use extsort::gensort::{Generator, Record};
use extsort::records::Records;
use extsort::{Compress, Input, Report, Sort, Sorter};

use crate::support::*;

const MIB: usize = 1 << 20;
const BUDGET: usize = 8 * MIB;
/// A budget of which the threads and the batches take little.
const LARGE_BUDGET: usize = 64 * MIB;
const RECORDS: Shape = Shape::new(100, 0, 10);

/// Sorts `input` within `budget`, and asserts that at `most` so many times its size is written.
#[track_caller]
fn assert_writes<R: Records>(
    input: &[u8],
    budget: usize,
    most: f64,
    sort: impl Fn(&Sorter) -> Sort<R>,
) -> Report {
    let disk = Memory::new().alignment(4096);
    disk.insert("in", input);
    let sort = sort(&sorter(&disk).memory(budget as u64));
    let report = sort.sort_file("in", "out").unwrap();
    assert!(sort.is_sorted(["out"]).unwrap());
    let ratio = report.bytes_written as f64 / input.len() as f64;
    assert!(ratio <= most, "{ratio:.3} times the input is written, not {most:.3}:\n{report}");
    report
}

fn by_ten_bytes(sorter: &Sorter) -> Sort<extsort::records::Bytes> {
    sorter.layout(RECORDS.layout())
}

#[test]
fn ascii_gensort() {
    let mut records = vec![Record::default(); 10 * BUDGET / 100];
    Generator::new().ascii(true).fill(0, &mut records);
    assert_writes(bytes_of(&records), BUDGET, 1.3, Sorter::records::<Record>);
}

/// Trades in order of time: a symbol by Zipf's law, nanoseconds, a price that walks, and round lots.
fn ticks(count: usize) -> Vec<[u64; 4]> {
    const SYMBOLS: usize = 5000;
    let mut rng = Rng(1);
    let mut quote = |_| {
        let mut symbol = [b' '; 8];
        symbol[..4].fill_with(|| b'A' + rng.below(26) as u8);
        (u64::from_le_bytes(symbol), 1000 + rng.below(50_000) as u64)
    };
    let mut quotes: Vec<_> = (0..SYMBOLS).map(&mut quote).collect();
    let mut time = 1_700_000_000_000_000_000;
    let tick = |_| {
        let mut uniform = || (1 + rng.below(1 << 30)) as f64 / f64::from(1 << 30);
        let rank = (SYMBOLS as f64).powf(uniform()) as usize - 1;
        time += (-20_000.0 * uniform().ln()) as u64;
        let (symbol, price) = &mut quotes[rank];
        *price = (*price + rng.below(5) as u64).saturating_sub(2);
        [*symbol, time, *price, 100 * (1 + rng.below(10) as u64)]
    };
    (0..count).map(tick).collect()
}

#[test]
fn trade_ticks() {
    let sort = |sorter: &Sorter| sorter.by_key(|tick: &[u64; 4]| (tick[0].swap_bytes(), tick[1]));
    assert_writes(bytes_of(&ticks(10 * BUDGET / 32)), BUDGET, 1.35, sort);
}

#[test]
fn random_numbers() {
    assert_writes(&Rng(2).bytes(10 * BUDGET), BUDGET, 1.8, Sorter::records::<u64>);
}

#[test]
fn numbers_that_nearly_fill_the_budget() {
    let input = Rng(3).bytes(LARGE_BUDGET / 10 * 8);
    assert_writes(&input, LARGE_BUDGET, 1.02, Sorter::records::<u64>);
}

#[test]
fn random_records_a_little_over_the_budget() {
    let input = Rng(4).bytes(4 * LARGE_BUDGET);
    for times in [0.8, 1.0, 2.0, 4.0] {
        let size = (times * LARGE_BUDGET as f64) as usize / 100 * 100;
        assert_writes(&input[..size], LARGE_BUDGET, 2.0 - 0.7 / times, by_ten_bytes);
    }
}

#[test]
#[ignore = "needs 4 GB of memory"]
fn random_records_of_thirty_times_the_budget() {
    const BUDGET: usize = 32 * MIB;
    assert_writes(&Rng(5).bytes(30 * BUDGET / 100 * 100), BUDGET, 2.03, by_ten_bytes);
}

/// Random records with the key `key(i)` for the `i`th.
fn keyed(size: usize, mut key: impl FnMut(usize) -> usize) -> Vec<u8> {
    let mut records = Rng(6).bytes(size / 100 * 100);
    for (i, record) in records.chunks_mut(100).enumerate() {
        record[..8].copy_from_slice(&(key(i) as u64).to_be_bytes());
    }
    records
}

#[test]
fn records_in_order_or_nearly() {
    let distance = BUDGET / 20 / 100;
    let mut rng = Rng(7);
    let sorted = keyed(5 * BUDGET, |i| i);
    let late = keyed(5 * BUDGET, |i| i + rng.below(distance));
    // The worst case: every record is as far from its place as it may be.
    let swapped = keyed(5 * BUDGET, |i| ((i / distance) ^ 1) * distance + i % distance);
    for input in [sorted, late, swapped] {
        let report = assert_writes(&input, BUDGET, 1.05, by_ten_bytes);
        assert_eq!((report.runs, report.scratch_bytes), (0, 0));
    }
}

#[test]
fn records_in_order_at_first() {
    let len = 5 * BUDGET / 100;
    let mut rng = Rng(8);
    for end in [len / 20, len / 2, len - 1] {
        let input = keyed(100 * len, |i| if i < end { i } else { rng.below(end / 2) });
        assert_writes(&input, BUDGET, 2.05, by_ten_bytes);
    }
}

#[test]
fn a_sum_over_a_thousand_keys() {
    let mut rng = Rng(9);
    let term = |_| [rng.below(1000) as u64, rng.next() >> 32];
    let records: Vec<_> = (0..10 * BUDGET / 16).map(term).collect();
    let format = FileFormat::new().kind(FormatKind::Raw).record_size(16).key("0:u64").sum("8:u64");
    let sort = |sorter: &Sorter| sorter.format(format.clone());
    assert_eq!(assert_writes(bytes_of(&records), BUDGET, 0.05, sort).records_out, 1000);
}

#[test]
fn the_report_counts_scratch_before_and_after_compression() {
    let regular: Vec<u64> = (0..1 << 17).rev().collect();
    let regular = bytes_of(&regular);
    let size = regular.len() as u64;
    let spill = |input: &[u8], compress| {
        let sorter = sorter(&Memory::new()).tuning(chunks_of(input.len() / 4)).compress(compress);
        let sort = sorter.by_key(|record: &[u8; 64]| record[0]);
        let report = sort.sort([Input::reader("in", input)]).write_file("out").unwrap();
        assert_eq!(report.scratch_bytes, size);
        assert_eq!(report.bytes_written, size + report.scratch_bytes_stored);
        assert_eq!(report.bytes_read, size + report.scratch_bytes_stored);
        report.scratch_bytes_stored
    };
    assert!(spill(regular, Compress::Auto) < size / 3);
    assert_eq!(spill(regular, Compress::None), size);
    assert_eq!(spill(&Rng(10).bytes(regular.len()), Compress::Auto), size);
}
