//! The results of gensort and valsort 1.5, through the whole engine.

use extsort::backend::Memory;
use extsort::gensort::{Generator, Record};
use extsort::strategy::PriorityQueue;
use sha2::{Digest, Sha256};

use crate::support::*;

const VECTORS: &str = include_str!("../../adapters/formats/tests/gensort-vectors.tsv");

/// Checks the rows of one kind, and returns how many there were.
fn assert_vectors(mode: &str, skewed: &str) -> usize {
    let rows = VECTORS.lines().filter(|row| row.starts_with(&format!("{mode}\t{skewed}\t")));
    let check_row = |row: &str| {
        let [_, _, begin, count, _, checksum, duplicates, sha256] =
            row.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let (begin, count) = (begin.parse().unwrap(), count.parse().unwrap());
        let generator = Generator::new().ascii(mode == "ascii").skewed(skewed == "1").begin(begin);
        let mut records = vec![Record::default(); count];
        generator.fill(0, &mut records);
        let disk = Memory::new().alignment(4096);
        disk.insert("in", bytes_of(&records));
        drop(records);

        // Each kind has two rows of a million records: one stays in memory, and one is merged.
        let spills = begin != 0 && count > 1;
        let sorter = sorter(&disk);
        let sorter = match (spills, count) {
            (false, _) => sorter,
            (true, 1000) => sorter.tuning(chunks_of(7000)).merger(PriorityQueue),
            (true, _) => sorter.memory(16 << 20),
        };
        let report = sorter.sort_file::<Record>("in", "in").unwrap();
        assert_eq!(report.runs > 1, spills, "{report}");

        let sorted = disk.get("in").unwrap();
        let hash: String = Sha256::digest(&sorted).iter().map(|b| format!("{b:02x}")).collect();
        assert_eq!(hash, sha256, "{row}");
        let check = sorter.records::<Record>().check(["in"]).unwrap();
        assert_eq!((check.is_sorted(), check.records), (true, count as u64), "{row}");
        assert_eq!(format!("{:x}", check.checksum), checksum, "{row}");
        assert_eq!(check.duplicates.to_string(), duplicates, "{row}");
    };
    rows.map(check_row).count()
}

#[test]
fn all_twenty_vectors_hold() {
    let kinds = [("binary", "0"), ("ascii", "0"), ("binary", "1"), ("ascii", "1")];
    assert_eq!(kinds.map(|(mode, skewed)| assert_vectors(mode, skewed)), [6, 6, 4, 4]);
}
