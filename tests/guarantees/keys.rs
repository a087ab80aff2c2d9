//! A key function that contradicts itself may fail the sort, but cannot hang it or lose a record.
//! A key that contradicts its size always fails it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use extsort::strategy::{LoserTree, PriorityQueue};
use extsort::{Error, FixedKey, Key, KeyEncoder, Result, Sorter};

use crate::support::{Data, MIB, Stage, many_passes, on_backend};

/// The key of record `n` at the key function's `call`th call.
type Lie = fn(n: u64, call: u64) -> (u64, u64);

const LIES: [(&str, Lie); 7] = [
    ("random", |_, call| (Data::hash(call), 0)),
    ("a coin", |_, call| (Data::hash(call) % 2, Data::hash(!call) % 2)),
    ("random after a true first word", |n, call| (n % 3, Data::hash(call))),
    ("rising", |_, call| (call, 0)),
    ("falling", |_, call| (!call, 0)),
    ("rarely wrong", |n, call| (if Data::hash(call) % 999 == 1 { !n } else { n % 4096 }, 0)),
    ("reversed now and then", |n, call| (if call / 5000 % 2 == 0 { n } else { !n }, 0)),
];

/// What the standard library's sorts say when they notice. Any other panic is the engine's fault.
const NO_TOTAL_ORDER: &str = "does not correctly implement a total order";

#[track_caller]
pub fn assert_noticed_disorder(panic: &(dyn Any + Send)) {
    let literal = panic.downcast_ref::<&str>().copied();
    let message = literal.or(panic.downcast_ref::<String>().map(String::as_str));
    assert!(message.is_some_and(|message| message.contains(NO_TOTAL_ORDER)), "{message:?}");
}

/// Sorts records of `WORDS` words under every lie.
fn sweep<const WORDS: usize>(stage: &Stage, setting: &str, sorter: &Sorter, records: u64) {
    for (name, lie) in LIES {
        stage.step(format!("{name}: {WORDS} words, {setting}"));
        let calls = AtomicU64::new(0);
        let sort = sorter.by_key(move |r: &[u64; WORDS]| lie(r[0], calls.fetch_add(1, Relaxed)));
        let run = || sort.sort_iter((0..records).map(|n| [n; WORDS])).into_iter().collect();
        match catch_unwind::<_, Result<Vec<_>>>(AssertUnwindSafe(run)) {
            Ok(Ok(mut seen)) => {
                seen.sort_unstable_by_key(|record| record[0]);
                let is_whole = seen.into_iter().eq((0..records).map(|n| [n; WORDS]));
                assert!(is_whole, "records are lost, repeated or changed");
            }
            Ok(Err(error)) => assert!(matches!(error, Error::InconsistentKey), "{error}"),
            Err(panic) => assert_noticed_disorder(&*panic),
        }
    }
}

#[test]
fn an_inconsistent_key_loses_no_record_in_memory() {
    on_backend("pread", |stage| {
        // From 64 Ki records on, the threads share the work.
        for records in [20, 3000, 70_000] {
            let (setting, sorter) = (format!("{records} records"), stage.sorter().threads(3));
            sweep::<1>(stage, &setting, &sorter, records);
            sweep::<2>(stage, &setting, &sorter, records);
            sweep::<5>(stage, &setting, &sorter, records);
        }
    });
}

#[test]
fn an_inconsistent_key_loses_no_record_in_a_merge() {
    on_backend("pread", |stage| {
        for (threads, fan_in) in [(1, 2), (1, 64), (3, 2), (3, 64)] {
            let mut tuning = many_passes(MIB / 64);
            tuning.fan_in = Some(fan_in);
            let sorter = stage.sorter().threads(threads).tuning(tuning);
            let mergers = [
                ("tree", sorter.clone().merger(LoserTree)),
                ("queue", sorter.merger(PriorityQueue)),
            ];
            for (merger, sorter) in mergers {
                let setting = format!("{threads} threads, fan-in {fan_in}, {merger}");
                sweep::<1>(stage, &setting, &sorter, 9000);
                sweep::<5>(stage, &setting, &sorter, 3000);
            }
        }
    });
}

/// Claims two bytes, and writes as many as it holds.
struct Writes(u8);

impl Key for Writes {
    const SIZE: usize = 2;
    fn encode(&self, out: &mut KeyEncoder) {
        out.bytes(&[0; 3][..self.0.into()]);
    }
}

/// Its key is sound, but its own `encode_key` is not.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Overrides(u8);

impl FixedKey for Overrides {
    type Key = u16;
    fn key(&self) -> u16 {
        0
    }
    fn encode_key(&self, out: &mut KeyEncoder) {
        Writes(self.0).encode(out);
    }
}

#[test]
fn one_key_of_another_size_is_an_error() {
    #[track_caller]
    fn assert_refused<T>(outcome: Result<T>, size: u8) {
        let message = outcome.err().expect("it is refused").to_string();
        let cause = format!("encodes {size} bytes, but its `Key::SIZE` is 2");
        assert!(message.contains(&cause), "{message}");
    }
    let dir = tempfile::tempdir().unwrap();
    let input = dir.path().join("in");
    let output = dir.path().join("out");
    let sorter = Sorter::new().temp_dir(&dir);
    let alone = sorter.by_key(|size: &u8| Writes(*size)).unique();
    let nested = sorter.by_key(|size: &u8| (0u64, [Writes(2), Writes(*size)]));
    assert_eq!(alone.sort_iter([2, 2]).write_file(&input).unwrap().records, 2);
    for size in [1, 3] {
        let mut records = vec![2; 5000];
        records[4321] = size;
        std::fs::write(&input, &records).unwrap();
        assert_refused(alone.sort_iter(&records).write_file(&output), size);
        assert_refused(alone.merge([&input]).write_file(&output), size);
        assert_refused(alone.check([&input]), size);
        assert_refused(alone.lookup(&input, Writes(size)..), size);
        assert_refused(nested.sort_file(&input, &output), size);
        assert_refused(sorter.sort_file::<Overrides>(&input, &output), size);
        #[cfg(feature = "serde")]
        {
            let slots = sorter.serde(1, |size: &u8| Writes(*size)).unwrap();
            assert_refused(slots.start().unwrap().push(size), size);
        }
        assert!(!output.exists());
    }
}
