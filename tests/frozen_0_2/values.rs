//! Serde values of any length.

use std::collections::BTreeMap;

use extsort::records::{Pushable, Values};
use extsort::{Iter, KeyPart, KeyWriter, Lane, Pusher, Result, Sort, Sorted};
use serde::{Deserialize, Serialize};

use crate::support::{shuffled, sorter};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Note {
    Text(String),
    Counts(BTreeMap<String, u32>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Visit {
    name: Name,
    day: i32,
    notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Name {
    family: String,
    given: Option<String>,
}

impl KeyPart for Name {
    fn write(&self, key: &mut KeyWriter) {
        key.add(self.family.as_str()).add(&self.given);
    }
}

fn visit(n: u32) -> Visit {
    let given = (!n.is_multiple_of(3)).then(|| "\0".repeat(n as usize % 3));
    let note = match n % 2 {
        0 => Note::Text(n.to_string()),
        _ => Note::Counts([("n".into(), n)].into()),
    };
    let name = Name { family: "x".repeat(n as usize % 5), given };
    Visit { name, day: n as i32 % 7 - 3, notes: vec![note] }
}

fn all<R: Pushable>(sorted: Sorted<'_, R>) -> Result<Vec<R::Item>> {
    let iter: Iter<R> = sorted.into_iter();
    iter.collect()
}

#[test]
fn values_order_by_a_key_that_borrows_or_by_a_comparator() -> Result<()> {
    let visits: Vec<_> = shuffled().map(visit).collect();
    let compare = |a: &Visit, b: &Visit| b.name.cmp(&a.name).then(a.day.cmp(&b.day));
    let mut expected = visits.clone();
    expected.sort_by(compare);

    let by_key: Sort<Values<Visit>> =
        sorter().values(|visit: &Visit, key| key.add_desc(&visit.name).add(&visit.day));
    assert_eq!(all(by_key.sort_iter(&visits))?, expected);
    let results = visits.into_iter().map(Ok::<_, std::io::Error>);
    assert_eq!(all(sorter().values_by(compare).try_sort_iter(results))?, expected);
    Ok(())
}

#[test]
fn values_are_pushed_folded_and_limited() -> Result<()> {
    type Entry = (Vec<u8>, Vec<u32>);
    let sort = sorter().values(|entry: &Entry, key| key.add(&entry.0));
    let joined = sort.clone().combine(|list, more| list.1.extend(&more.1)).reverse().limit(1);
    let mut pusher: Pusher<Values<Entry>> = joined.start()?;
    pusher.push((vec![0], vec![]))?;
    let mut lane: Lane<'_, Values<Entry>> = pusher.lane();
    shuffled().try_for_each(|n| lane.push((vec![n as u8 % 2], vec![n])))?;
    drop(lane);
    assert_eq!(all(pusher.finish()?)?, [(vec![1], shuffled().filter(|n| n % 2 == 1).collect())]);

    let twice = [(vec![7], vec![1]), (vec![7], vec![2])];
    assert_eq!(all(sort.unique().sort_iter(&twice))?, twice[..1]);
    Ok(())
}
