//! Derived and built-in parts order as `Ord` does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::net::IpAddr;
use std::time::Duration;

use extsort::{KeyPart, KeyWriter};
use quickcheck::{Arbitrary, Gen};

/// Small values tie often, and so reach their later parts.
#[track_caller]
fn assert_orders_as_ord<A: Arbitrary, T: KeyPart + Ord + Debug>(make: impl Fn(A) -> T) {
    let random = &mut Gen::from_size_and_seed(3, 27);
    let key = |value: &T| {
        let mut key = Vec::new();
        // What follows a part must not change its order.
        KeyWriter::append_to(&mut key, |key| key.add(value).add(&u8::MAX)).unwrap();
        key
    };
    let mut values: Vec<_> = (0..3000).map(|_| make(A::arbitrary(random))).collect();
    values.sort();
    for pair in values.windows(2) {
        assert_eq!(key(&pair[0]).cmp(&key(&pair[1])), pair[0].cmp(&pair[1]), "{pair:?}");
    }
}

fn word(letters: Vec<u8>) -> String {
    letters.iter().map(|letter| ['\0', '\u{1}', 'a'][usize::from(letter % 3)]).collect()
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart)]
enum Tree<T> {
    Empty,
    Leaf(T, Reverse<String>),
    Node { children: Vec<Tree<T>>, next: Option<Box<Tree<T>>> },
}

fn tree(steps: &mut impl Iterator<Item = (u8, Vec<u8>)>) -> Tree<bool> {
    match steps.next().map(|(kind, letters)| (kind % 4, letters)) {
        None | Some((0, _)) => Tree::Empty,
        Some((kind @ (1 | 2), letters)) => Tree::Leaf(kind == 1, Reverse(word(letters))),
        Some((_, letters)) => Tree::Node {
            children: letters.iter().map(|_| tree(steps)).collect(),
            next: steps.next().map(|_| Box::new(tree(steps))),
        },
    }
}

#[test]
fn structs_and_enums() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart)]
    #[repr(i8)]
    enum Level {
        High = 10,
        Higher,
        Low = -3,
    }
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, KeyPart)]
    struct Event<'a>(Option<Level>, &'a str, Vec<(Level, [String; 1])>, Vec<u8>);

    let level = |n: u8| [Level::High, Level::Higher, Level::Low][usize::from(n % 3)];
    assert_orders_as_ord(|(first, is_long, list, bytes): (Option<u8>, bool, Entries, _)| {
        let list = list.into_iter().map(|(n, letters)| (level(n), [word(letters)])).collect();
        Event(first.map(level), if is_long { "ab" } else { "a" }, list, bytes)
    });
    assert_orders_as_ord(|steps: [Vec<(u8, Vec<u8>)>; 3]| tree(&mut steps.into_iter().flatten()));
}

#[test]
fn a_field_may_descend_or_be_left_out() {
    #[derive(KeyPart)]
    struct Score<Note> {
        #[key(desc)]
        name: String,
        #[key(skip)]
        _note: Note,
        points: f32,
    }
    let (mut derived, mut by_hand) = (Vec::new(), Vec::new());
    let score = Score { name: "a".into(), _note: std::cell::Cell::new(1), points: -0.5 };
    KeyWriter::append_to(&mut derived, |key| key.add(&score)).unwrap();
    KeyWriter::append_to(&mut by_hand, |key| key.add_desc("a").add(&-0.5_f32)).unwrap();
    assert_eq!(derived, by_hand);
}

#[test]
fn parts_of_the_standard_library() {
    assert_orders_as_ord(|(a, b, c): (bool, Vec<u8>, Vec<Vec<bool>>)| (a, word(b), c));
    assert_orders_as_ord(|(a, b): (Option<Vec<u8>>, Duration)| (a.map(word), b));
    assert_orders_as_ord(|addresses: Vec<IpAddr>| addresses);
    assert_orders_as_ord(|map: BTreeMap<bool, BTreeSet<bool>>| map);
}

type Entries = Vec<(u8, Vec<u8>)>;
