//! The generator against results of gensort and valsort 1.5, and the check of line ends.

use extsort_core::FixedKey;
use extsort_formats::gensort::{Generator, Record, checksum};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

fn sha256(records: &[Record]) -> String {
    let digest = Sha256::digest(bytemuck::cast_slice::<_, u8>(records));
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn bytes(generator: Generator, records: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    generator.write_to(records, &mut bytes).unwrap();
    bytes
}

#[test]
fn all_vectors_hold() {
    let rows: Vec<_> = include_str!("gensort-vectors.tsv").lines().skip(1).collect();
    assert_eq!(rows.len(), 20);
    for row in rows {
        let cells: Vec<_> = row.split('\t').collect();
        let [mode, skewed, begin, count, input, sum, duplicates, sorted] = cells[..] else {
            panic!("{row}")
        };
        let generator = Generator::new()
            .ascii(mode == "ascii")
            .skewed(skewed == "1")
            .begin(begin.parse().unwrap());
        let mut records = vec![Record::default(); count.parse().unwrap()];
        generator.fill(0, &mut records);
        assert_eq!(sha256(&records), input, "{row}");
        assert_eq!(format!("{:x}", checksum(&records)), sum, "{row}");

        let mut order: Vec<_> = records.iter().map(Record::key).zip(&records).collect();
        order.sort_by_key(|(key, _)| *key);
        let equal = order.windows(2).filter(|pair| pair[0].0 == pair[1].0).count();
        assert_eq!(equal.to_string(), duplicates, "{row}");
        let records: Vec<_> = order.par_iter().map(|(_, record)| **record).collect();
        assert_eq!(sha256(&records), sorted, "{row}");
    }
}

#[test]
fn writing_equals_filling_from_any_start() {
    let generator = Generator::new().skewed(true).begin(u128::MAX - 70_000);
    for count in [0, 1, 65_536, 140_001] {
        let mut records = vec![Record::default(); count];
        let (head, tail) = records.split_at_mut(count / 3);
        generator.fill(0, head);
        generator.fill(head.len() as u64, tail);
        let mut written = Vec::new();
        assert_eq!(generator.write_to(count as u64, &mut written).unwrap(), checksum(&records));
        assert!(written == bytemuck::cast_slice::<_, u8>(&records));
    }
}

#[test]
fn a_failed_write_is_returned() {
    assert!(Generator::new().write_to(2, &mut [0; 150][..]).is_err());
}

#[test]
fn converted_line_ends_are_named() {
    let good = String::from_utf8(bytes(Generator::new().ascii(true), 100)).unwrap();
    let unix = good.replace("\r\n", "\n");
    assert_eq!(unix.len() % 100, 0);
    for (text, named) in [
        (unix.clone(), "record 8 ends in LF"),
        (unix[..99].into(), "record 8 ends in LF"),
        (format!("{good}{unix}"), "record 108 ends in LF"),
        (good.replace('\n', "\r\n"), "record 8 ends in a stray CR"),
    ] {
        let message = Record::validate(text.as_bytes(), 7).unwrap_err();
        assert!(message.starts_with(named) && message.contains("line ends"), "{message}");
    }
    for size in [0, 50, 99, 100, 199, 10_000] {
        assert_eq!(Record::validate(&good.as_bytes()[..size], 0), Ok(()));
    }
}

#[test]
fn binary_records_raise_no_alarm() {
    for record in bytes(Generator::new(), 10_000).chunks_mut(100) {
        record[98] = b'\n';
        assert_eq!(Record::validate(record, 0), Ok(()));
    }
}
