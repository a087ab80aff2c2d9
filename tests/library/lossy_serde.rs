//! Serde types that lose or change something on their way through a sort.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use extsort::backend::Memory;
use extsort::records::Pushable;
use extsort::{Error, Sort, Sorter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::{Rng, assert_fails, drain, sorter};

fn small_sorter() -> Sorter {
    sorter(&Memory::new()).memory(8 << 20)
}

macro_rules! serde_types {
    ($($item:item)*) => {$(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)*};
}

serde_types! {
    /// Both `skipped` and `rounded` have the shop at the push, and neither has it afterwards.
    struct Sale {
        #[serde(skip)]
        skipped: u32,
        #[serde(serialize_with = "round_down")]
        rounded: u32,
        shop: u32,
        count: u32,
    }

    /// It is read as at most 9.
    #[serde(from = "u8")]
    struct Clamped(u8);

    /// It is read only below 10.
    #[serde(try_from = "u8")]
    struct Digit(u8);
}

fn round_down<S: serde::Serializer>(number: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u32(number / 40 * 40)
}

impl From<u8> for Clamped {
    fn from(number: u8) -> Self {
        Self(number.min(9))
    }
}

impl TryFrom<u8> for Digit {
    type Error = &'static str;
    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number < 10 { Ok(Self(number)) } else { Err("too large") }
    }
}

fn sale(shop: u32) -> Sale {
    Sale { skipped: shop, rounded: shop, shop, count: 1 }
}

const LOST_KEYS: [fn(&Sale) -> u32; 2] = [|sale| sale.skipped, |sale| sale.rounded];

#[test]
fn combine_keeps_a_key_that_does_not_survive_serde() {
    fn assert_totals<R: Pushable<Record = Sale, Item = Sale>>(sort: Sort<R>, spills: bool) {
        let sort = sort.combine(|total, next| total.count += next.count);
        let (totals, report) = drain(sort.sort_iter((0..100_000).map(|n| sale(n * 7 % 100))));
        let totals: Vec<_> = totals.iter().map(|total| (total.shop, total.count)).collect();
        assert_eq!(totals, (0..100).map(|shop| (shop, 1000)).collect::<Vec<_>>());
        assert_eq!(report.runs > 1, spills, "{report}");
    }
    for (memory, spills) in [(2 << 20, true), (64 << 20, false)] {
        let sorter = small_sorter().memory(memory);
        for key_of in LOST_KEYS {
            assert_totals(sorter.values(move |sale, key| key.add(&key_of(sale))), spills);
            assert_totals(sorter.serde(28, key_of).unwrap(), spills);
        }
    }
}

#[test]
fn combine_may_restore_a_skipped_key() {
    let restore = |total: &mut Sale, next: &Sale| {
        total.skipped = total.shop;
        total.count += next.count;
    };
    let sales = [2, 1, 2].map(sale);
    let values = small_sorter().values(|sale: &Sale, key| key.add(&sale.skipped)).combine(restore);
    let slots = small_sorter().serde(8, |sale: &Sale| sale.skipped).unwrap().combine(restore);
    for totals in [drain(values.sort_iter(&sales)).0, drain(slots.sort_iter(&sales)).0] {
        assert!(totals.iter().map(|total| (total.shop, total.count)).eq([(1, 1), (2, 2)]));
    }
}

#[test]
fn a_comparator_that_reads_a_lost_field_is_refused_at_the_push() {
    for key_of in LOST_KEYS {
        let sort = small_sorter().values_by(move |a, b| key_of(a).cmp(&key_of(b))).unique();
        let mut pusher = sort.start().unwrap();
        pusher.push(sale(0)).unwrap();
        for shop in 1..10 {
            let message = assert_fails!(pusher.push(sale(shop)), Error::Other(_));
            assert!(message.contains("the comparator reads a field"), "{message}");
        }
        assert_eq!(drain(pusher.finish().unwrap()).0, [sale(0)]);
    }
    let by_shop = small_sorter().values_by(|a: &Sale, b| a.shop.cmp(&b.shop));
    assert!(drain(by_shop.sort_iter([3, 1, 2].map(sale))).0.iter().map(|sale| sale.shop).eq(1..4));
}

#[test]
fn no_value_is_refused_for_a_comparator_that_is_no_order() {
    let calls = AtomicU64::new(0);
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    let at_random = move |_: &u32, _: &u32| Rng(calls.fetch_add(1, Relaxed)).pick(orders);
    let never_equal = |a: &u32, b: &u32| a.cmp(b).then(Ordering::Less);
    for sort in [small_sorter().values_by(at_random), small_sorter().values_by(never_equal)] {
        let (mut found, _) = drain(sort.sort_iter(0..3000));
        found.sort();
        assert!(found.into_iter().eq(0..3000));
    }
}

#[test]
fn parts_whose_keys_do_not_survive_do_not_appear() {
    let disk = Memory::new();
    let sort = sorter(&disk).serde(8, |sale: &Sale| sale.skipped).unwrap();
    let outcome = sort.sort_iter([1, 2].map(sale)).write_parts("parts", 1);
    let message = assert_fails!(outcome, Error::Other(_));
    assert!(message.contains("its key reads a field"), "{message}");
    assert!(disk.paths().is_empty());
}

/// Asserts that every kind of sort takes `harmless`, and then refuses `changed` at its push.
fn assert_refused_at_the_push<T>(harmless: &[T], changed: &T)
where
    T: Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static,
{
    fn check<T: Debug + PartialEq, R: Pushable<Record = T, Item = T>>(
        sort: Sort<R>,
        harmless: &[T],
        changed: &T,
    ) {
        let mut pusher = sort.start().unwrap();
        harmless.iter().for_each(|value| pusher.push(value).unwrap());
        let message = assert_fails!(pusher.push(changed), Error::Other(_));
        assert!(message.contains("reads as another value"), "{message}");
        assert_eq!(drain(pusher.finish().unwrap()).0, harmless);
    }
    check(small_sorter().values(|_, key| key), harmless, changed);
    check(small_sorter().values_by(|_, _| Ordering::Equal), harmless, changed);
    check(small_sorter().serde(20, |_| 0u8).unwrap(), harmless, changed);
}

#[test]
fn a_field_that_is_read_into_another_is_refused_after_any_number_of_zeros() {
    serde_types! {
        struct Crossed<T: Default> {
            id: u8,
            #[serde(skip_serializing)]
            unwritten: T,
            #[serde(skip_deserializing)]
            unread: T,
        }
    }
    fn crossed<T: Default>(id: u8, unread: T) -> Crossed<T> {
        Crossed { id, unwritten: T::default(), unread }
    }
    let zeros: Vec<_> = (0..=u8::MAX).map(|id| crossed(id, 0u32)).collect();
    assert_refused_at_the_push(&zeros, &crossed(0, 5));
    assert_refused_at_the_push(&[crossed(1, String::new())], &crossed(1, "a".into()));
    let in_list = |unread| (vec![crossed(1, 0), crossed(1, unread)], 7u8);
    assert_refused_at_the_push(&[in_list(0)], &in_list(5u32));
}

/// Asserts that no kind of sort gives out the second value, whose fault depends on its number.
fn assert_second_never_comes_out<T>(values: [T; 2], phrase: &str)
where
    T: Debug + Serialize + DeserializeOwned + Send + 'static,
{
    let disk = Memory::new();
    let sorter = sorter(&disk).memory(8 << 20);
    let by_key = sorter.values(|_: &T, key| key);
    for sort in [by_key.clone(), by_key.combine(|_, _| ())] {
        let outcome: Result<Vec<T>, _> = sort.sort_iter(&values).into_iter().collect();
        let message = assert_fails!(outcome, Error::Other(_));
        assert!(message.contains(phrase), "{message}");
    }
    let mut pusher = sorter.values_by(|_: &T, _| Ordering::Equal).start().unwrap();
    pusher.push(&values[0]).unwrap();
    assert_fails!(pusher.push(&values[1]), Error::Other(_));

    let slots = sorter.serde(4, |_: &T| 0u8).unwrap();
    let message =
        assert_fails!(slots.sort_iter(&values).write_file("out"), Error::InvalidInput { .. });
    assert!(message.contains("record 2: ") && message.contains(phrase), "{message}");
    assert!(disk.paths().is_empty());
}

#[test]
fn a_value_that_is_changed_or_rejected_only_for_its_number_is_an_error() {
    serde_types! {
        struct Defaulted {
            #[serde(skip_serializing)]
            unwritten: u8,
            #[serde(skip_deserializing, default = "three")]
            unread: u8,
        }
    }
    fn three() -> u8 {
        3
    }
    let defaulted = [3, 5].map(|unread| Defaulted { unwritten: 0, unread });
    assert_second_never_comes_out(defaulted, "reads as another value");
    assert_second_never_comes_out([3, 50].map(Clamped), "reads as another value");
    assert_second_never_comes_out([3, 50].map(Digit), "cannot deserialize a value");
}

#[test]
fn a_total_that_would_change_is_an_error() {
    fn check<R: Pushable<Record = Clamped, Item = Clamped>>(sort: Sort<R>) {
        let sort = sort.combine(|total, next| total.0 += next.0);
        let total = sort.sort_iter([6, 6].map(Clamped)).into_iter().next().unwrap();
        assert_fails!(total, Error::Other(_));
    }
    check(small_sorter().values(|_, key| key));
    check(small_sorter().values_by(|_, _| Ordering::Equal));
    check(small_sorter().serde(4, |_| 0u8).unwrap());
}

#[test]
fn a_stored_file_opens_whatever_its_type_makes_of_the_bytes() {
    let disk = Memory::new();
    disk.insert("stored", [0, 3, 0, 50]);
    let sort = sorter(&disk).serde(1, |_: &Clamped| 0u8).unwrap();
    assert_eq!(drain(sort.sort(["stored"])).0, [3, 9].map(Clamped));
}

#[test]
fn a_hash_map_that_comes_back_in_another_order_is_not_changed() {
    let maps: Vec<HashMap<u32, String>> =
        (0..50).map(|len| (0..len).map(|n| (n * 50, "x".repeat(n as usize))).collect()).collect();
    let sort = small_sorter().values(|map: &HashMap<u32, String>, key| key.add(&map.len()));
    assert!(drain(sort.sort_iter(maps.iter().rev())).0 == maps);
}
