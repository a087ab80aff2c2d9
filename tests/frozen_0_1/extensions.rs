//! Outside implementations of the traits for keys, layouts, folds, formats and strategies. Each has
//! every method that the release has, and no other.

use std::cmp::Ordering;
use std::io::Read;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use extsort::formats::{Accumulator, Fold, Format, Schema, Source};
use extsort::strategy::{MergeStrategy, Order, RunStrategy};
use extsort::{Error, FixedKey, Input, Key, KeyEncoder, Layout, Result};

use crate::support::{Stage, all, bytes, text};

/// Puts even numbers first.
pub struct Parity(u32);

impl Key for Parity {
    const SIZE: usize = 5;

    fn encode(&self, out: &mut KeyEncoder) {
        out.bytes(&[self.0 as u8 & 1]);
        self.0.encode(out)
    }
}

/// All ones are invalid.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Ticket(u32);

impl FixedKey for Ticket {
    type Key = Parity;

    fn key(&self) -> Parity {
        Parity(self.0)
    }

    fn encode_key(&self, out: &mut KeyEncoder) {
        self.key().encode(out)
    }

    fn validate(records: &[u8], first: u64) -> Result<(), String> {
        match records.chunks(4).position(|record| record == [0xff; 4]) {
            Some(index) => Err(format!("ticket {} is void", first + index as u64 + 1)),
            None => Ok(()),
        }
    }
}

#[test]
fn a_key_of_your_own() {
    let sorted = all(Stage::new().sorter().records::<Ticket>().sort_iter([3, 4, 1, 2].map(Ticket)));
    assert_eq!(sorted, [2, 4, 1, 3].map(Ticket));
}

/// Two bytes: a letter, whose case does not matter, and a count.
struct Letter;

impl Layout for Letter {
    fn record_size(&self) -> usize {
        2
    }

    fn key_size(&self) -> usize {
        1
    }

    fn key_word(&self, record: &[u8], word: usize) -> u64 {
        KeyEncoder::word(word, |out| record[0].to_ascii_lowercase().encode(out))
    }

    fn key_words(&self, records: &[u8], word: usize, out: &mut [u64]) {
        for (record, out) in records.chunks(2).zip(out) {
            *out = self.key_word(record, word);
        }
    }

    fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        self.key_word(left, 0).cmp(&self.key_word(right, 0))
    }

    fn validate(&self, records: &[u8], _: u64) -> Result<(), String> {
        let is_valid = records.chunks(2).all(|record| record[0].is_ascii_alphabetic());
        if is_valid { Ok(()) } else { Err("no letter".into()) }
    }
}

#[test]
fn a_layout_of_your_own() -> Result<()> {
    let stage = Stage::new();
    let sort = stage.sorter().layout(Letter);
    assert_eq!(bytes(stage.sorter().layout(Letter).header(1).sort(text(b"#b1A2B3"))), b"#A2b1B3");
    let mut joined = Vec::new();
    sort.sort(text(b"b1A2")).for_each_block(|_, block: &[u8]| {
        joined.extend_from_slice(block);
        Ok(())
    })?;
    assert_eq!(joined, b"A2b1");
    let last_count = sort.combine(|first: &mut [u8], next| first[1] = next[1]);
    assert_eq!(all(last_count.sort_iter([*b"b1", *b"B2"])), [b"b2".to_vec()]);
    Ok(())
}

/// Adds up the counts of a letter.
struct Count(u8);

impl Fold for Count {
    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Count(0))
    }

    fn is_associative(&self) -> bool {
        false
    }
}

impl Accumulator for Count {
    fn add(&mut self, _: &mut [u8], next: &[u8]) -> Result<()> {
        self.0 = self.0.checked_add(next[1]).ok_or_else(|| Error::overflow("too many"))?;
        Ok(())
    }

    fn finish(&mut self, first: &mut [u8]) -> Result<()> {
        first[1] += std::mem::take(&mut self.0);
        Ok(())
    }
}

/// "L", the number of records, and the records. A file ends in "$"; a stream gets one more record.
struct Letters;

impl Format for Letters {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        for source in sources {
            if source.peek(0..1)? != b"L" {
                return Err(Error::invalid_input(source.name(), "no magic"));
            }
            source.skip(2)?;
            match source.size() {
                Some(size) => source.set_end(size - 1, b""),
                None => source.filter(|rest| rest.chain(&b"z\x09"[..])),
            }
        }
        Ok(Schema::new(Arc::new(Letter))
            .counted_header(|records| vec![b'L', records as u8])
            .fold(Arc::new(Count(0)))
            .warn("hello".into()))
    }
}

#[test]
fn a_format_and_a_fold_of_your_own() -> Result<()> {
    let stage = Stage::new();
    std::fs::write(stage.at("letters"), b"L\x03b\x01a\x02B\x04$").unwrap();
    let inputs = [stage.at("letters").into(), Input::reader("more", &b"L\x01A\x01"[..])];
    let report = stage.sorter().format(Letters).sort(inputs).write_file(stage.at("letters"))?;
    assert_eq!(stage.read("letters"), b"L\x03a\x03b\x05z\x09");
    assert!(report.warnings.contains(&"hello".to_string()));

    let schema = Schema::new(Arc::new(Letter)).take_header(&mut [], 0)?.header(vec![7]);
    assert_eq!(schema.layout().record_size(), 2);
    assert_eq!(schema.header_for(1), [7]);
    Ok(())
}

/// Sorts and merges with std's stable sort.
#[derive(Clone, Copy)]
struct StdSort {
    in_place: bool,
}

impl RunStrategy for StdSort {
    fn scratch_words(&self, _: usize, records: usize) -> usize {
        records
    }

    fn thread_memory(&self, _: usize) -> usize {
        64 << 10
    }

    fn sort(&self, layout: &dyn Layout, records: &mut [u8], scratch: &mut [u64]) -> Result<Order> {
        let size = layout.record_size();
        let copy = records.to_vec();
        let record = |number: u64| &copy[number as usize * size..][..size];
        let index = &mut scratch[..records.len() / size];
        index.iter_mut().zip(0..).for_each(|(entry, number)| *entry = number);
        index.sort_by(|&left, &right| layout.compare(record(left), record(right)));
        if !self.in_place {
            return Ok(Order::Indexed { mask: u64::MAX });
        }
        for (place, number) in records.chunks_mut(size).zip(index) {
            place.copy_from_slice(record(*number));
        }
        Ok(Order::InPlace)
    }
}

impl MergeStrategy for StdSort {
    fn thread_memory(&self, runs: usize) -> usize {
        runs * 64
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        let mut records: Vec<_> =
            runs.iter().flat_map(|run| run.chunks(layout.record_size())).collect();
        records.sort_by(|left, right| layout.compare(left, right));
        out.copy_from_slice(&records.concat());
        Ok(())
    }
}

#[test]
fn strategies_of_your_own() {
    let stage = Stage::new();
    for strategy in [StdSort { in_place: true }, StdSort { in_place: false }] {
        stage.assert_sorts(&stage.sorter().run_strategy(strategy).merger(strategy));
    }
}
