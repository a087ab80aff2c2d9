//! A sort that spills to the real disk writes the same bytes on every system.
//!
//! The digests are from x86-64 Linux. Other tests show that results like these are right.

use std::fs;
use std::path::Path;

use extsort::formats::FileFormat;
use extsort::gensort::Generator;
use extsort::{Report, Sorter};
use sha2::{Digest, Sha256};

use crate::support::{bytes_of, chunks_of};

const RECORDS: u64 = 50_000;

fn mix(n: u64) -> u64 {
    (n + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23)
}

/// The start of the SHA-256 of what `sort` writes to its second path. The first holds `input`.
fn digest(input: &[u8], sort: impl Fn(Sorter, &Path, &Path) -> Report) -> String {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (from, to) = (dir.path().join("in"), dir.path().join("out"));
    fs::write(&from, input).unwrap();
    let sorter = Sorter::new().memory(4 << 20).temp_dir(dir.path()).tuning(chunks_of(100_000));
    let report = sort(sorter, &from, &to);
    assert!(report.runs > 3 && report.scratch_bytes > 0, "{report}");
    Sha256::digest(fs::read(to).unwrap())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn gensort() {
    let mut records = Vec::new();
    Generator::new().write_to(RECORDS, &mut records).unwrap();
    let found = digest(&records, |sorter, from, to| {
        sorter.records::<extsort::gensort::Record>().sort_file(from, to).unwrap()
    });
    assert_eq!(found, "c2989c48b30e2380");
}

#[test]
fn integers() {
    let numbers: Vec<_> = (0..4 * RECORDS).map(|n| mix(n) >> (n % 40)).collect();
    let found = digest(bytes_of(&numbers), |sorter, from, to| {
        sorter.records::<u64>().sort_file(from, to).unwrap()
    });
    assert_eq!(found, "3a203c802688ec94");
}

#[test]
fn csv() {
    let row = |n| format!("\"Zoë, {}\",{}.{},{n}\r\n", mix(n) % 97, mix(n) % 1000, n % 100);
    let table: String =
        ["name,price,row\r\n".into()].into_iter().chain((0..RECORDS).map(row)).collect();
    let found = digest(table.as_bytes(), |sorter, from, to| {
        let format = FileFormat::new().kind("csv".parse().unwrap()).key("name").key("price:desc");
        sorter.format(format).sort_file(from, to).unwrap()
    });
    assert_eq!(found, "6ed448478cadeaf5");
}

/// The file is read back too, so each system opens the very bytes that the others write.
#[test]
fn a_sorted_file_of_pairs() {
    let pair = |n| ((mix(n) % 9000).to_string(), vec![n as u8; mix(n) as usize % 50]);
    let found = digest(&[], |sorter, _, to| {
        let sort = sorter.pairs();
        let file = sort.sort_iter((0..RECORDS).map(pair)).write_sorted_file(to).unwrap();
        let mut expected: Vec<_> = (0..RECORDS).map(pair).collect();
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        let mut cursor = file.cursor();
        for (key, value) in &expected {
            assert_eq!(cursor.next().unwrap(), Some((key.as_bytes(), &value[..])));
        }
        assert_eq!(cursor.next().unwrap(), None);
        let mut again = sort.sort_iter((0..RECORDS).map(pair)).cursor();
        while again.next().unwrap().is_some() {}
        again.finish().unwrap()
    });
    assert_eq!(found, "4ed5bb4228788192");
}
