//! A key function that contradicts itself may fail the sort, but cannot hang it or lose a record.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use extsort::strategy::{LoserTree, PriorityQueue};
use extsort::{Error, Result, Sorter};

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
            // The standard library's sorts panic when they notice.
            Err(_) => {}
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
