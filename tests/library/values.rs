//! Serde values of any length, by a key writer or a comparator.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use extsort::backend::Memory;
use extsort::records::Values;
use extsort::{Error, Key, KeyEncoder, KeyWriter, Sort, Sorter};
use serde::{Deserialize, Serialize};

use crate::support::{Rng, assert_fails, drain, sorter, tuning};

const BUDGET: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Note {
    Empty,
    Text(String),
    Counts(BTreeMap<String, u32>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    name: String,
    bytes: Vec<u8>,
    alias: Option<String>,
    number: i16,
    notes: Vec<Note>,
}

impl Entry {
    /// Its parts are short and of the bytes that a key escapes, so that they often tie or nearly.
    fn draw(rng: &mut Rng, serial: u32) -> Self {
        let text =
            |rng: &mut Rng| (0..rng.below(3)).map(|_| rng.pick(['\0', '\u{1}', 'é'])).collect();
        let note = match rng.below(3) {
            0 => Note::Empty,
            1 => Note::Text(serial.to_string().repeat(rng.below(30))),
            _ => Note::Counts([(text(rng), serial)].into()),
        };
        Self {
            name: text(rng),
            bytes: (0..rng.below(3)).map(|_| rng.pick([0, 1, 2, 254, 255])).collect(),
            alias: (rng.below(2) == 0).then(|| text(rng)),
            number: rng.pick([i16::MIN, -1, 0, 1, 256]),
            notes: vec![note],
        }
    }

    fn write_key<'k>(&self, key: &'k mut KeyWriter) -> &'k mut KeyWriter {
        key.add(&self.name).add_desc(&self.bytes).add(&self.alias).add(&Reverse(self.number))
    }

    fn compare(&self, other: &Self) -> Ordering {
        (&self.name, Reverse(&self.bytes), &self.alias, Reverse(self.number)).cmp(&(
            &other.name,
            Reverse(&other.bytes),
            &other.alias,
            Reverse(other.number),
        ))
    }

    fn absorb(&mut self, next: &Self) {
        self.notes.extend_from_slice(&next.notes);
    }
}

fn entries(count: u32) -> Vec<Entry> {
    let rng = &mut Rng(count.into());
    (0..count).map(|serial| Entry::draw(rng, serial)).collect()
}

fn small_sorter() -> Sorter {
    sorter(&Memory::new()).memory(BUDGET)
}

fn assert_as_the_model(count: u32, order: impl Fn(&Sorter) -> Sort<Values<Entry>>) {
    let entries = entries(count);
    let mut sorted = entries.clone();
    sorted.sort_by(Entry::compare);
    let mut unique = entries.clone();
    unique.sort_by(|a, b| b.compare(a));
    unique.dedup_by(|a, b| a.compare(b).is_eq());
    unique.truncate(1000);
    let mut combined = sorted.clone();
    combined.dedup_by(|next, first| first.compare(next).is_eq() && (first.absorb(next), true).1);

    let many_passes = tuning(|t| (t.chunk_size, t.fan_in) = (Some(1), Some(2)));
    for (sorter, spills) in
        [(small_sorter(), false), (small_sorter().memory(4 << 20).tuning(many_passes), true)]
    {
        let sort = order(&sorter);
        let variants = [
            (sort.clone(), &sorted),
            (sort.clone().reverse().unique().limit(1000), &unique),
            (sort.unique().combine(Entry::absorb), &combined),
        ];
        for (sort, expected) in variants {
            let (found, report) = drain(sort.sort_iter(&entries));
            assert!(found == *expected);
            assert_eq!((report.records, report.passes > 1), (count.into(), spills), "{report}");
        }
    }
}

#[test]
fn a_key_orders_as_the_tuple_of_its_parts() {
    assert_as_the_model(15_000, |sorter| sorter.values(Entry::write_key));
}

#[test]
fn a_comparator_gives_the_same_order() {
    assert_as_the_model(6000, |sorter| sorter.values_by(Entry::compare));
}

#[test]
fn any_part_turns_round_whatever_follows_it() {
    let mut expected = entries(3000);
    let sort = small_sorter().values(|entry: &Entry, key| {
        key.add_desc(&entry.alias.as_deref()).add_desc(entry.name.as_str());
        key.add(&entry.bytes[..]).add_desc(&(f64::from(entry.number), [7_u8; 3]))
    });
    let (found, _) = drain(sort.sort_iter(&expected));
    expected.sort_by_key(|entry| {
        let Entry { name, bytes, alias, number, .. } = entry.clone();
        (Reverse(alias), Reverse(name), bytes, Reverse(number))
    });
    assert!(found == expected);
}

#[test]
fn lanes_take_values() {
    let pusher = small_sorter().values(|text: &String, key| key.add(text)).start().unwrap();
    let text = |n: u32| format!("{n:05}{}", "!".repeat(n as usize % 7));
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let mut lane = pusher.lane();
            scope.spawn(move || (0..5000).for_each(|n| lane.push(text(3 * n + thread)).unwrap()));
        }
    });
    assert!(drain(pusher.finish().unwrap()).0.into_iter().eq((0..15_000).map(text)));
}

#[test]
fn a_value_may_take_its_share_of_the_budget_even_as_its_own_key() {
    let largest = "x".repeat(BUDGET as usize / 32);
    let sorter = small_sorter();
    for sort in [sorter.values(|text: &String, key| key.add(text)), sorter.values_by(String::cmp)] {
        let mut pusher = sort.start().unwrap();
        pusher.push(&largest).unwrap();
        let message = assert_fails!(pusher.push(largest.repeat(2)), Error::Overflow { .. });
        assert!(
            message.starts_with("record 2 has") && message.contains("budget of 16777"),
            "{message}"
        );
        pusher.push(String::new()).unwrap();
        assert!(drain(pusher.finish().unwrap()).0 == ["", &largest]);
    }
}

#[test]
fn a_combined_value_may_be_larger_than_the_budget() {
    type Log = (u8, String);
    let line = |n: u32| (u8::from(n == 5), format!("{n:1000}"));
    let expected: String = (0..9000).filter(|&n| n != 5).map(|n| line(n).1).collect();
    let sorter = small_sorter();
    let by_key = sorter.values(|log: &Log, key| key.add(&log.0));
    for sort in [by_key, sorter.values_by(|a: &Log, b| a.0.cmp(&b.0))] {
        let sort = sort.combine(|log, more| log.1.push_str(&more.1));
        let (found, _) = drain(sort.sort_iter((0..9000).map(line)));
        assert!(found.len() == 2 && found[0].1 == expected && found[1] == line(5));
    }
}

#[test]
fn a_value_that_would_change_is_refused_and_the_sort_goes_on() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Sparse {
        id: u8,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    }
    let named = |id| Sparse { id, name: Some("a".into()) };
    let sorter = small_sorter();
    let by_key = sorter.values(|value: &Sparse, key| key.add(&value.id));
    for sort in [by_key, sorter.values_by(|a: &Sparse, b| a.id.cmp(&b.id))] {
        let mut pusher = sort.start().unwrap();
        pusher.push(named(2)).unwrap();
        let message = assert_fails!(pusher.push(Sparse { id: 0, name: None }), Error::Other(_));
        assert!(
            message.contains("`skip_serializing_if` leaves out its field \"name\""),
            "{message}"
        );
        pusher.push(named(1)).unwrap();
        assert_eq!(drain(pusher.finish().unwrap()).0, [named(1), named(2)]);

        let forgetting = sort.combine(|first, _| first.name = None);
        let first = forgetting.sort_iter([named(1), named(1)]).into_iter().next().unwrap();
        assert_fails!(first, Error::Other(_));
    }
}

#[test]
fn a_key_function_that_panics_loses_no_other_value() {
    let sort = small_sorter().values(|name: &String, key| {
        key.add(name);
        assert_ne!(name, "bad");
        key
    });
    let mut pusher = sort.start().unwrap();
    for name in ["c", "bad", "a", "bad"] {
        let push = std::panic::AssertUnwindSafe(|| pusher.push(name.to_owned()).unwrap());
        assert_eq!(std::panic::catch_unwind(push).is_err(), name == "bad");
    }
    assert_eq!(drain(pusher.finish().unwrap()).0, ["a", "c"]);
}

#[test]
fn a_low_byte_at_any_place_of_a_string_keeps_its_order() {
    let mut values = Vec::new();
    for size in 0..40 {
        for (place, byte) in (0..size).flat_map(|place| [0, 1, 2, 0x81].map(|byte| (place, byte))) {
            let mut string = vec![2_u8; size];
            string[place] = byte;
            values.extend([(string.clone(), u8::MAX), (string, 0)]);
        }
    }
    let sort = small_sorter().values(|value: &(Vec<u8>, u8), key| key.add(&value.0).add(&value.1));
    let (found, _) = drain(sort.sort_iter(&values));
    values.sort();
    assert_eq!(found, values);
}

#[test]
fn a_key_part_of_the_wrong_size_is_refused() {
    struct Short;
    impl Key for Short {
        const SIZE: usize = 2;
        fn encode(&self, out: &mut KeyEncoder) {
            out.bytes(&[1]);
        }
    }
    let mut pusher = small_sorter().values(|_: &u8, key| key.add(&Short)).start().unwrap();
    let message = assert_fails!(pusher.push(1), Error::InvalidOption { .. });
    assert!(message.contains("Short encodes 1 bytes"), "{message}");

    let mut out = vec![7];
    assert_fails!(
        KeyWriter::append_to(&mut out, |key| key.add(&Short)),
        Error::InvalidOption { .. }
    );
    assert_eq!(out, [7]);
}

#[test]
fn a_key_writer_makes_the_keys_of_pairs() {
    let key = |number: u8, rest: &[u8]| {
        let mut out = b"kept".to_vec();
        KeyWriter::append_to(&mut out, |key| key.add("a\0").add_desc(&number).add_raw(rest))
            .unwrap();
        out
    };
    assert_eq!(key(1, b"\0z"), b"kepta\x01\x01\0\xFE\0z");
    assert!([key(2, b"z"), key(1, b""), key(1, b"\0"), key(1, b"\0\0"), key(1, b"a")].is_sorted());

    let mut zeros = Vec::new();
    KeyWriter::append_to(&mut zeros, |key| key.add(&[0_u8; 5][..])).unwrap();
    assert_eq!(zeros.len(), KeyWriter::max_string_size(5));
}
