//! Values that are not plain data, sorted through serde.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fmt::Debug;

use extsort::backend::Memory;
use extsort::records::Serde;
use extsort::{Error, Sort, Sorter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Action {
    Idle,
    Say(String),
    Move { to: Option<(i16, i16)>, is_fast: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    user: i32,
    action: Action,
    first: u32,
    last: u32,
}

type Key = (bool, Reverse<i32>);

const CAPACITY: usize = 40;

fn key(event: &Event) -> Key {
    (event.action == Action::Idle, Reverse(event.user))
}

fn by_key(sorter: Sorter) -> Sort<Serde<Event, Key>> {
    sorter.serde(CAPACITY, key).unwrap()
}

fn for_events(case: Case) -> Case {
    Case { shape: Shape::new(5 + CAPACITY, 0, 5), ..case.unreduced() }
}

fn events(case: &Case) -> Vec<Event> {
    let mut rng = case.rng();
    let event = |number| Event {
        user: rng.pick([i32::MIN, -1, 0, 1, 300, i32::MAX]),
        action: match rng.below(3) {
            0 => Action::Idle,
            1 => Action::Say("é".repeat(rng.below(10))),
            _ => Action::Move { to: rng.pick([None, Some((-3, 900))]), is_fast: number % 2 == 0 },
        },
        first: number,
        last: number,
    };
    (0..case.len as u32).map(event).collect()
}

#[test]
fn values_come_back_whole_and_in_stable_order() {
    for_all_with(20, for_events, |case| {
        let (disk, mut events) = (case.disk(), events(&case));
        let sort = by_key(case.sorter(&disk));
        let (sorted, report) = drain(sort.sort_iter(&events));
        case.assert_path(&report);
        let (parts, _) = sort.sort_iter(&events).write_parts("parts", 2).unwrap();
        events.sort_by_key(key);
        assert_eq!(sorted, events);

        assert_eq!(parts[1].last_key, events.last().map(key));
        assert_eq!(drain(sort.merge(parts.iter().map(|part| &part.path))).0, events);
        let lowest = key(&events[0]);
        let equals = events.partition_point(|event| key(event) == lowest) as u64;
        let found = sort.lookup(&parts[0].path, lowest..=lowest).unwrap();
        assert_eq!(found, 0..equals.min(parts[0].records));
    });
}

#[test]
fn values_combine_in_input_order() {
    for_all_with(20, for_events, |case| {
        let mut events = events(&case);
        let sort = by_key(case.sorter(&case.disk())).combine(|span, next| span.last = next.last);
        let (combined, report) = drain(sort.sort_iter(&events));
        case.assert_path(&report);
        events.sort_by_key(key);
        let span =
            |group: &[Event]| Event { last: group[group.len() - 1].last, ..group[0].clone() };
        let expected: Vec<_> = events.chunk_by(|a, b| key(a) == key(b)).map(span).collect();
        assert_eq!(combined, expected);
    });
}

#[test]
fn a_file_is_refused_under_another_key() {
    let sorter = sorter(&Memory::new());
    let by = |field: usize| sorter.serde(4, move |pair: &[u8; 2]| pair[field]).unwrap();
    by(0).sort_iter([[1, 9], [2, 5]]).write_file("pairs").unwrap();
    assert_eq!(drain(by(0).sort(["pairs"])).0, [[1, 9], [2, 5]]);
    let message = assert_fails!(by(1).check(["pairs"]), Error::InvalidInput { .. });
    assert!(message.starts_with("pairs: it was written with another"), "{message}");
}

#[test]
fn one_record_with_another_key_is_found_anywhere_in_a_file() {
    let sorter = sorter(&Memory::new());
    let by = |most: u32| sorter.serde(8, move |n: &u32| most.min(*n)).unwrap();
    by(u32::MAX).sort_iter(0..50_000).write_file("numbers").unwrap();
    let other = by(49_998);
    for sorted in [other.sort(["numbers"]), other.merge(["numbers"])] {
        let message = assert_fails!(sorted.write_file("out"), Error::InvalidInput { .. });
        assert!(message.contains("record 50000 "), "{message}");
    }
    assert_fails!(other.check(["numbers"]), Error::InvalidInput { .. });
}

#[test]
fn a_file_of_slots_may_have_a_header() {
    let disk = Memory::new();
    let sort = sorter(&disk).serde(1, |n: &u8| *n).unwrap().header(3);
    disk.insert("in", b"v1;bbaa");
    sort.sort_file("in", "out").unwrap();
    assert_eq!(disk.get("out").unwrap(), b"v1;aabb");
}

#[test]
fn a_slot_has_its_key_then_its_value_then_zeros() {
    type Value = (u64, String);
    let disk = Memory::new();
    let sort = sorter(&disk).serde(5, |value: &Value| (7u8, Reverse(value.0))).unwrap();
    sort.sort_iter([(1, "abc".into()), (2, String::new())]).write_file("out").unwrap();
    let key = |last: u8| [7, 255, 255, 255, 255, 255, 255, 255, last];
    let slots = [&key(!2)[..], b"\x02\0\0\0\0", &key(!1), b"\x01\x03abc"];
    assert_eq!(disk.get("out").unwrap(), slots.concat());

    disk.insert("garbage", [0xFF; 14]);
    assert_fails!(sort.check(["garbage"]), Error::InvalidInput { .. });
}

#[test]
fn a_slot_needs_a_key_and_the_size_of_a_record() {
    assert_fails!(Sorter::new().serde(usize::MAX, |n: &u8| *n), Error::InvalidOption { .. });
    assert_fails!(Sorter::new().serde(1, |_: &u8| [0u8; 0]), Error::InvalidOption { .. });
}

#[test]
fn a_value_that_does_not_fit_is_refused_with_both_sizes() {
    let sort = sorter(&Memory::new()).serde(8, |text: &String| text.starts_with('b')).unwrap();
    let mut pusher = sort.start().unwrap();
    // The length takes one byte.
    pusher.push("b".repeat(7)).unwrap();
    let message = assert_fails!(pusher.push("a".repeat(8)), Error::Overflow { .. });
    assert!(message.contains("of 9 bytes") && message.contains("slot of 8"), "{message}");
    pusher.push(String::from("a")).unwrap();
    assert_eq!(drain(pusher.finish().unwrap()).0, ["a", "bbbbbbb"]);

    let growing = sort.combine(|text, next| text.push_str(next));
    let outcome = growing.sort_iter(vec![String::from("abcd"); 2]).write_file("out");
    assert_fails!(outcome, Error::Overflow { .. });
}

/// Asserts that `kept` come back equal, and that each of `refused` is refused at its push, before
/// and after them, with a message that has `phrase`.
#[track_caller]
fn assert_round_trips<T>(kept: &[T], refused: &[T], phrase: &str)
where
    T: Debug + PartialEq + Serialize + DeserializeOwned + 'static,
{
    let mut pusher = sorter(&Memory::new()).serde(200, |_: &T| 0u8).unwrap().start().unwrap();
    for accepted in [kept, &[]] {
        for value in refused {
            let message = assert_fails!(pusher.push(value), Error::Other(_));
            assert!(message.contains(phrase), "{message}");
        }
        accepted.iter().for_each(|value| pusher.push(value).unwrap());
    }
    assert_eq!(drain(pusher.finish().unwrap()).0, kept);
}

macro_rules! serde_types {
    ($($item:item)*) => {$(#[derive(Debug, PartialEq, Serialize, Deserialize)] $item)*};
}

#[test]
fn a_value_with_a_skipped_field_comes_back_equal_or_is_refused() {
    fn is_zero(n: &u8) -> bool {
        *n == 0
    }
    serde_types! {
        struct Order { id: u8, #[serde(default, skip_serializing_if = "Vec::is_empty")] tags: Vec<u8>, qty: u8 }
        struct Shifted { #[serde(default, skip_serializing_if = "is_zero")] a: u8, b: u32 }
        struct Tuple(u8, #[serde(default, skip_serializing_if = "is_zero")] u8, #[serde(default)] u8);
        struct Unwritten { a: u8, #[serde(skip_serializing)] b: u8 }
        struct Unread { a: u8, #[serde(skip_deserializing)] b: u8 }
        enum Renumbered { A, #[serde(skip_deserializing)] B, C, D }
    }
    let order = |tags: &[u8], qty| Order { id: 1, tags: tags.into(), qty };
    assert_round_trips(&[order(&[2], 5), order(&[], 0)], &[order(&[], 5)], "field \"tags\"");
    assert_round_trips(&[vec![order(&[2], 5)]], &[vec![order(&[2], 5), order(&[], 5)]], "tags");
    // These very bytes are also the encoding of `Shifted { a: 129, b: 1 }`.
    assert_round_trips(&[Shifted { a: 129, b: 1 }], &[Shifted { a: 0, b: 129 }], "field \"a\"");
    assert_round_trips(&[Tuple(1, 2, 3)], &[Tuple(1, 0, 3)], "another value");
    assert_round_trips(&[], &[Unwritten { a: 1, b: 2 }], "another value");
    assert_round_trips(&[Unread { a: 1, b: 0 }], &[Unread { a: 1, b: 2 }], "another value");
    assert_round_trips(&[Renumbered::A], &[Renumbered::B, Renumbered::C], "another value");
}

#[test]
fn a_type_that_needs_names_is_refused_at_the_push() {
    serde_types! {
        #[serde(untagged)]
        enum Untagged { Number(u8) }
        #[serde(tag = "kind")]
        enum Tagged { Point { x: u8 } }
        struct Inner { x: u8 }
        struct Flattened { #[serde(flatten)] inner: Inner }
    }
    assert_round_trips(&[(Some(1u8), None)], &[(None, Some(Untagged::Number(1)))], "`untagged`");
    assert_round_trips(&[vec![]], &[vec![Tagged::Point { x: 1 }]], "`tag`");
    assert_round_trips(&[], &[Flattened { inner: Inner { x: 1 } }], "`flatten`");
}

#[test]
fn hashed_collections_and_harmless_attributes_are_accepted() {
    serde_types! {
        #[serde(rename_all = "UPPERCASE", deny_unknown_fields)]
        struct Mixed {
            #[serde(rename = "m", default)]
            map: HashMap<u8, Option<String>>,
            set: HashSet<i128>,
            address: std::net::IpAddr,
            #[serde(skip)]
            cache: u8,
        }
    }
    let mixed = |len: u8| Mixed {
        map: (0..len).map(|n| (n, (n % 2 == 0).then(|| n.to_string()))).collect(),
        set: (0..len).map(|n| -i128::from(n)).collect(),
        address: [10, 0, 0, len].into(),
        cache: 0,
    };
    assert_round_trips(&[0, 20, 1, 7].map(mixed), &[], "");
}
