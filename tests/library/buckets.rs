//! Chunks that are so large that their buckets are sorted only as they are written.

use extsort::formats::{FileFormat, FormatKind};

use crate::support::{Rng, assert_same, disk_with, sorter};

const MIB: u64 = 1 << 20;
const COUNT: usize = 1_200_000;
/// The input spills in the first, and fits in the second.
const BUDGETS: [u64; 2] = [24 * MIB, 200 * MIB];

/// The key of the `i`th record.
type Pattern = fn(usize, &mut Rng) -> usize;

const PATTERNS: [Pattern; 4] = [
    |_, rng| rng.below(1 << 24),
    |_, rng| rng.below(1 << 24) >> rng.below(24),
    |i, _| (COUNT - i) / 3,
    // Stretches that ascend, in an order that descends.
    |i, _| (COUNT - i) / 200_000 * 200_000 + i % 200_000,
];

/// Lines of 16 bytes: a key of 8 digits and a number of 7.
fn lines(pattern: Pattern) -> Vec<u8> {
    let mut rng = Rng(1);
    let digits = |number: usize, count: u32| {
        (0..count).rev().map(move |place| b'0' + (number / 10usize.pow(place) % 10) as u8)
    };
    let line = |i| digits(pattern(i, &mut rng), 8).chain(digits(i, 7)).chain(*b"\n");
    (0..COUNT).flat_map(line).collect()
}

#[test]
fn small_records_and_lines_keep_the_stable_order() {
    let raw = FileFormat::new().record_size(16).key("0:bytes8");
    let by_prefix = FileFormat::new().kind(FormatKind::Lines).key("0:bytes8");
    for (pattern, is_reversed) in PATTERNS.into_iter().zip([false, true].into_iter().cycle()) {
        let input = lines(pattern);
        let mut expected = input.as_chunks::<16>().0.to_vec();
        let key = |line: &[u8; 16]| u64::from_be_bytes(*line.first_chunk().unwrap());
        expected.sort_by_key(|line| if is_reversed { !key(line) } else { key(line) });
        let disk = disk_with(input);
        for (format, budget) in [&raw, &by_prefix].into_iter().flat_map(|f| BUDGETS.map(|b| (f, b)))
        {
            let sort = sorter(&disk).memory(budget).threads(3).format(format.clone());
            let sort = if is_reversed { sort.reverse() } else { sort };
            sort.sort_file("in", "out").unwrap();
            assert_same(disk.get("out").unwrap(), expected.as_flattened());
        }
    }
}

#[test]
fn so_do_integers() {
    for pattern in PATTERNS {
        let mut rng = Rng(2);
        let mut numbers: Vec<_> = (0..3 * COUNT).map(|i| pattern(i / 3, &mut rng) as u64).collect();
        let disk = disk_with(bytemuck::cast_slice::<u64, u8>(&numbers));
        numbers.sort_unstable();
        for budget in BUDGETS {
            sorter(&disk).memory(budget).threads(3).sort_file::<u64>("in", "out").unwrap();
            assert_same(disk.get("out").unwrap(), bytemuck::cast_slice::<u64, u8>(&numbers));
        }
    }
}
