//! The self-describing codec takes what postcard refuses, and changes nothing.

use std::collections::HashMap;

use extsort::codec::MessagePack;
use extsort::{Result, Sorter};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    id: u32,
    #[serde(flatten)]
    rest: HashMap<String, Value>,
    tagged: Tagged,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    untagged: Option<Untagged>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Click { x: f32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Small(u8),
    Large(u64),
    Text(String),
}

fn event(id: u32) -> Event {
    let rest =
        [("a".into(), json!({"b": [id, -1.5, null, u64::MAX]})), ("c".into(), json!("d"))].into();
    let untagged = [
        None,
        Some(Untagged::Small(1)),
        Some(Untagged::Large(999)),
        Some(Untagged::Text("t".into())),
    ];
    Event {
        id,
        rest,
        tagged: Tagged::Click { x: 0.1 },
        untagged: untagged[id as usize % 4].clone(),
    }
}

#[test]
fn values_that_need_their_names_sort() {
    let sorter = Sorter::new();
    for sort in [
        sorter.values(|e: &Event, key| key.add(&e.id)),
        sorter.values_by(|a: &Event, b| a.id.cmp(&b.id)),
    ] {
        let refusal = sort.start().unwrap().push(event(0)).unwrap_err().to_string();
        assert!(refusal.contains("MessagePack"), "{refusal}");
        let sorted = sort.codec(MessagePack).sort_iter((0..100).rev().map(event));
        assert!(sorted.into_iter().map(Result::unwrap).eq((0..100).map(event)));
    }
    let json = sorter.values(|value: &Value, key| key.add(&value["n"].as_i64()));
    let sum = |total: &mut Value, _: &Value| total["twice"] = true.into();
    let sorted = json.combine(sum).codec(MessagePack).sort_iter([
        json!({"n": 2}),
        json!({}),
        json!({"n": 2}),
    ]);
    assert!(sorted.into_iter().map(Result::unwrap).eq([json!({}), json!({"n": 2, "twice": true})]));
}

#[test]
fn a_value_that_would_change_is_refused() {
    let sort =
        Sorter::new().values(|_: &(Option<Option<u8>>, Untagged), key| key).codec(MessagePack);
    let mut pusher = sort.start().unwrap();
    pusher.push((Some(Some(1)), Untagged::Small(5))).unwrap();
    for changing in [(Some(None), Untagged::Small(5)), (None, Untagged::Large(5))] {
        assert!(pusher.push(changing).unwrap_err().to_string().contains("reads as another value"));
    }
    assert_eq!(pusher.finish().unwrap().known_len(), Some(1));
}

#[test]
fn an_untagged_variant_that_differs_only_in_a_name_is_refused() {
    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(untagged)]
    enum Pet {
        Cat { lives: Option<u32> },
        Dog { owner: Option<u32> },
    }
    let sort = extsort::Sorter::new().values(|_: &Pet, key| key).codec(extsort::codec::MessagePack);
    let mut pets = sort.start().unwrap();
    pets.push(Pet::Cat { lives: None }).unwrap();
    assert!(pets.push(Pet::Dog { owner: None }).unwrap_err().to_string().contains("untagged"));
}
