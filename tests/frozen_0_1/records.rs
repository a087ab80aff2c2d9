//! Orders, and kinds of records.

use std::io;

use extsort::gensort::{self, Generator, Record};
use extsort::records::Serde;
use extsort::{Result, Sort};

use crate::support::{Stage, all};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Note {
    topic: Option<u8>,
    text: String,
}

pub fn note(topic: Option<u8>, text: &str) -> Note {
    Note { topic, text: text.into() }
}

#[test]
fn reverse_unique_combine_and_limit() {
    let stage = Stage::new();
    let sort = stage.sorter().by_key(|pair: &[u16; 2]| pair[0]);
    let votes = [[2, 1], [1, 2], [2, 3], [3, 4]];
    assert_eq!(all(sort.clone().reverse().sort_iter(votes)), [[3, 4], [2, 1], [2, 3], [1, 2]]);
    assert_eq!(all(sort.clone().unique().sort_iter(votes)), [[1, 2], [2, 1], [3, 4]]);
    let totals = sort.combine(|total, next| total[1] += next[1]).limit(2);
    assert_eq!(all(totals.sort_iter(votes)), [[1, 2], [2, 4]]);
}

#[test]
fn floats_and_compound_keys_keep_their_order() {
    let stage = Stage::new();
    let floats = all(stage.sorter().records::<f64>().sort_iter([f64::NAN, 0.0, -0.0, -1.0]));
    assert_eq!(format!("{floats:?}"), "[-1.0, 0.0, -0.0, NaN]");
    let sort = stage.sorter().by_key(|&n: &i8| (n == 0, 'x', n.checked_neg(), [n as i128]));
    assert_eq!(all(sort.sort_iter([0, 1, 2, -128])), [-128, 2, 1, 0]);
}

#[test]
fn serde_values_are_combined_stored_and_found() -> Result<()> {
    let stage = Stage::new();
    let sort: Sort<Serde<Note, Option<u8>>> = stage.sorter().serde(12, |note: &Note| note.topic)?;
    let sort = sort.combine(|first, next| first.text += &next.text);
    let notes = [note(Some(1), "a"), note(None, "b"), note(Some(1), "c")];
    sort.sort_iter(notes).write_file(stage.at("notes"))?;
    let slots: [&[u8]; 2] =
        [b"\0\0\0\x01b\0\0\0\0\0\0\0\0\0", b"\x01\x01\x01\x01\x02ac\0\0\0\0\0\0\0"];
    assert_eq!(stage.read("notes"), slots.concat());
    assert_eq!(all(sort.merge([stage.at("notes")])), [note(None, "b"), note(Some(1), "ac")]);
    assert_eq!(sort.lookup(stage.at("notes"), Some(1)..)?, 1..2);
    Ok(())
}

#[test]
fn gensort_records_are_made_and_sorted() -> Result<(), Box<dyn std::error::Error>> {
    let generator = Generator::new().ascii(true).skewed(false).begin(5);
    let mut made = [Record::default(); 50];
    generator.fill(0, &mut made);
    assert_eq!(generator.write_to(50, io::sink())?, gensort::checksum(&made));
    let sorted = all(Stage::new().sorter().records::<Record>().sort_iter(made));
    assert!(sorted.is_sorted_by_key(|record| (record.key, record.payload)));
    assert_eq!(gensort::checksum(&sorted), gensort::checksum(&made));
    Ok(())
}
