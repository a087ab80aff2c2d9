//! The promises, for records of any length: one answer on every backend, faults, damage and memory.

use std::sync::Arc;

use extsort::backend::{Call, Fault, Faulty};
use extsort::{Error, Report, Result, Sorter};

use crate::support::{MIB, Stage, many_passes, on_each_backend};

type Pair = (Vec<u8>, Vec<u8>);

/// Pair number `n`. Keys repeat, are often the start of others, and have zeros. Half of the values
/// compress, in stretches of keys.
fn pair(n: u64, value_size: usize) -> Pair {
    let mixed = n.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let key = [b"\0shared\0start\0".as_slice(), &(mixed >> 52).to_le_bytes()].concat();
    let noise = |i: usize| (mixed ^ i as u64).wrapping_mul(mixed | 1).rotate_left(17) as u8;
    let is_noisy = key[14] < 128;
    // No zeros, which a write that is cut short would leave too.
    let value = (0..value_size).map(|i| if is_noisy || i < 4 { noise(i) | 1 } else { b'.' });
    (key[..key.len() - (mixed >> 20) as usize % 9].to_vec(), value.collect())
}

/// Enough for five runs of a chunk that has just the room for the largest pair.
fn pairs() -> Vec<Pair> {
    (0..3000).map(|n| pair(n, if n % 1500 == 700 { 100_000 } else { n as usize % 300 })).collect()
}

const BUDGET: u64 = 6 * MIB;

/// Sorts `pairs` with one fault, and checks that what came out is a prefix of their order.
fn attempt(stage: &Stage, faulty: &Faulty, pairs: &[Pair], sorted: &[Pair]) -> Result<Report> {
    let before = stage.snapshot();
    let mut tuning = many_passes(1);
    tuning.read_size = Some(64 << 10);
    tuning.write_size = None;
    let sorter = stage.sorter().memory(BUDGET).tuning(tuning).backend(Arc::new(faulty.clone()));
    let outcome = sort(&sorter, pairs, sorted);
    stage.assert_as(&before);
    outcome
}

fn sort(sorter: &Sorter, pairs: &[Pair], sorted: &[Pair]) -> Result<Report> {
    let mut pusher = sorter.pairs().start()?;
    pairs.iter().try_for_each(|(key, value)| pusher.push(key, value))?;
    let mut cursor = pusher.finish()?.cursor();
    for (key, value) in sorted {
        assert!(cursor.next()? == Some((key, value)), "a wrong pair got out");
    }
    assert!(cursor.next()?.is_none());
    cursor.finish()
}

/// Sorts with a fault at the nth call. Returns the kind of call that it hit, and the outcome.
type Attempt<'a> = &'a dyn Fn(u64, Fault) -> (Option<Call>, Result<Report>);

/// Gives `sweep` the calls of a sound sort, and a way to make one of them go wrong.
fn on_each_stage(sweep: fn(&Stage, &Faulty, Attempt<'_>)) {
    on_each_backend(move |stage| {
        let pairs = pairs();
        let mut sorted = pairs.clone();
        sorted.sort_by(|a, b| a.0.cmp(&b.0));
        let sound = Faulty::new(stage.backend.clone());
        let report = attempt(stage, &sound, &pairs, &sorted).unwrap();
        stage.assert_served(&report);
        assert!(
            report.passes >= 2 && report.scratch_bytes_stored < report.scratch_bytes,
            "{report}"
        );
        sweep(stage, &sound, &|nth, fault| {
            stage.step(format!("{fault:?} at {nth}"));
            let faulty = Faulty::new(stage.backend.clone()).inject(nth, fault);
            let outcome = attempt(stage, &faulty, &pairs, &sorted);
            (faulty.fired(), outcome)
        });
    });
}

#[test]
fn each_call_fails_in_turn() {
    on_each_stage(|stage, sound, inject| {
        let mut failures = 0;
        for nth in 1..=sound.calls() {
            let harmless = if nth % 2 == 0 { Fault::Interrupted } else { Fault::ShortCount };
            inject(nth, harmless).1.unwrap();
            match inject(nth, Fault::Io) {
                (None | Some(Call::Allocate | Call::Discard), outcome) => drop(outcome.unwrap()),
                (_, Err(Error::Io { path, cause, .. })) => {
                    assert_eq!(
                        (path, cause.raw_os_error()),
                        (stage.path("temp"), Some(crate::support::IO_FAILURE))
                    );
                    failures += 1;
                }
                (call, outcome) => panic!("{call:?} failed, and the outcome is {outcome:?}"),
            }
        }
        assert!(failures > 10, "{failures}");
    });
}

#[test]
fn damage_to_each_write_is_found() {
    on_each_stage(|stage, sound, inject| {
        assert!(sound.scratch_writes() > 4);
        for fault in [Fault::CorruptScratch, Fault::CutScratch] {
            for nth in 1..=sound.scratch_writes() {
                crate::damage::assert_blames(&stage.path("temp"), inject(nth, fault).1.map(drop));
            }
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn the_budget_holds() {
    use crate::memory::{ALLOWANCE, Baseline};
    use crate::support::{backends, in_children};

    /// The budget, threads, the size of most values, and how many pairs come for each of the largest.
    type Case = (u64, usize, usize, u64);
    let cases: [Case; 4] = [
        (6 * MIB, 64, 100, 5000),
        (48 * MIB, 2, 0, u64::MAX),
        (48 * MIB, 64, 300, 20_000),
        (96 * MIB, 8, 1000, 10),
    ];
    let cases: Vec<_> = backends().iter().cycle().zip(cases).collect();
    let rises = in_children(&cases, |&(backend, (budget, threads, value_size, giant_every))| {
        let giant = vec![7; budget as usize / 32 - 30];
        let baseline = Baseline::now();
        let stage = Stage::new(backend);
        let sort = stage.sorter().memory(budget).threads(threads).pairs();
        let mut pusher = sort.start().unwrap();
        let mut count = 0_u64;
        let mut size = 0;
        while size < budget + 2 * ALLOWANCE {
            let is_giant = count % giant_every == 1 && giant_every < u64::MAX;
            let value = if is_giant { &giant[..] } else { &giant[..value_size] };
            pusher.push(count.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_be_bytes(), value).unwrap();
            count += 1;
            // With its header and its handle.
            size += value.len() as u64 + 32;
        }
        let mut cursor = pusher.finish().unwrap().cursor();
        let mut last = [0; 8];
        while let Some((key, _)) = cursor.next().unwrap() {
            assert!(*key >= last[..]);
            last.copy_from_slice(key);
        }
        let report = cursor.finish().unwrap();
        assert!(report.records_out == count && report.runs > 0, "{report}");
        baseline.rise()
    });
    for (case @ (_, (budget, ..)), rise) in cases.into_iter().zip(rises) {
        println!("memory: {:+7.1} MiB: {case:?}", (rise as f64 - budget as f64) / MIB as f64);
        assert!(rise <= budget + ALLOWANCE, "{case:?}");
    }
}
