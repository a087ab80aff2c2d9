//! Progress and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};

use extsort::backend::Memory;
use extsort::{CancelToken, Error, Input, Phase, Progress, Sorter};

use crate::support::*;

/// Runs `work`, checks that its progress never falls, and returns how each phase ended.
fn watch(sorter: Sorter, work: impl FnOnce(&Sorter)) -> Vec<(Phase, u64, Option<u64>)> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    work(&sorter.progress(move |progress| log.lock().unwrap().push(progress)));
    let seen = seen.lock().unwrap();
    let end = |steps: &[Progress]| {
        let last = steps[steps.len() - 1];
        assert!(steps.is_sorted_by_key(|step| step.done), "{steps:?}");
        assert!(steps.iter().all(|step| step.total == last.total), "{steps:?}");
        assert!(last.total.is_none_or(|total| last.done <= total), "{last:?}");
        (last.phase, last.done, last.total)
    };
    seen.chunk_by(|a, b| a.phase == b.phase).map(end).collect()
}

#[test]
fn each_phase_reaches_its_total() {
    for_all_with(50, Case::unreduced, |case| {
        let (disk, bytes) = (case.disk(), (case.len * case.shape.record_size) as u64);
        let mut passes = 0;
        let mut ends = watch(case.sorter(&disk), |sorter| {
            let report = case.order(sorter).sort_file("in", "out").unwrap();
            case.assert_path(&report);
            passes = report.passes;
        });
        if passes > 1 {
            let (phase, done, total) = ends.remove(1);
            assert_eq!((phase, total), (Phase::Merge, Some(done)));
        }
        assert_eq!(ends, [Phase::Split, Phase::Output].map(|phase| (phase, bytes, Some(bytes))));

        let ends = watch(case.sorter(&disk), |sorter| {
            case.order(sorter).check(["out"]).unwrap();
        });
        assert_eq!(ends, [(Phase::Check, bytes, Some(bytes))]);
    });
}

#[test]
fn a_limited_merge_reports_all_that_it_verifies() {
    let sorter = sorter(&disk_with([7; 10_000])).tuning(tuning(|t| t.read_size = Some(64)));
    let ends = watch(sorter, |sorter| {
        assert_eq!(drain(sorter.records::<u8>().limit(3).merge(["in"])).0, [7; 3]);
    });
    assert_eq!(ends, [(Phase::Output, 10_000, Some(10_000))]);
}

#[test]
fn a_stream_has_no_total_until_it_ends() {
    for_all(30, |case| {
        let (disk, bytes) = (case.disk(), (case.len * case.shape.record_size) as u64);
        let (file, records) = (disk.get("in").unwrap(), case.records());
        for is_pushed in [false, true] {
            let ends = watch(case.sorter(&disk), |sorter| {
                let sorted = match is_pushed {
                    true => case
                        .order(sorter)
                        .header(0)
                        .sort_iter(records.chunks(case.shape.record_size)),
                    false => case.order(sorter).sort([Input::reader("a pipe", &file[..])]),
                };
                case.assert_path(&drain(sorted).1);
            });
            assert_eq!(ends[0], (Phase::Split, bytes, None));
            assert!(ends[1..].iter().all(|(_, _, total)| total.is_some()), "{ends:?}");
        }
    });
}

#[test]
fn a_cancel_at_any_step_leaves_the_old_output_and_no_scratch() {
    for_all(40, |case| {
        let disk = case.disk();
        disk.insert("out", b"old");
        let cancel_at = |step: usize, output| {
            let (token, steps) = (CancelToken::new(), Arc::new(AtomicUsize::new(0)));
            let counter = steps.clone();
            let sorter = case.sorter(&disk).cancel_token(token.clone()).progress(move |_| {
                if counter.fetch_add(1, Relaxed) == step {
                    token.cancel();
                }
            });
            (case.order(&sorter).sort_file("in", output), steps.load(Relaxed))
        };
        let (whole, steps) = cancel_at(usize::MAX, "whole");
        case.assert_path(&whole.unwrap());
        let before = disk.stored_bytes();
        for step in [0, case.rng().below(steps), steps - 1] {
            assert_fails!(cancel_at(step, "out").0, Error::Cancelled);
            assert_eq!((disk.get("out").unwrap(), disk.stored_bytes()), (b"old".into(), before));
        }
    });
}

#[test]
fn another_thread_cancels_an_endless_input() {
    let (token, has_spilled) = (CancelToken::new(), Barrier::new(2));
    let sorter = sorter(&Memory::new()).tuning(chunks_of(1 << 16)).cancel_token(token.clone());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            has_spilled.wait();
            token.cancel();
        });
        let endless = (0u64..).inspect(|&n| {
            if n == 50_000 {
                has_spilled.wait();
            }
        });
        let outcome = sorter.records::<u64>().sort_iter(endless).write_file("out");
        assert_fails!(outcome, Error::Cancelled);
    });
}

#[test]
fn a_cancelled_iterator_ends_with_the_error() {
    let token = CancelToken::new();
    let tuning = tuning(|t| (t.chunk_size, t.block_records) = (Some(8000), Some(100)));
    let sorter = sorter(&Memory::new()).tuning(tuning).cancel_token(token.clone());
    let mut numbers = sorter.records::<u64>().sort_iter(0..10_000).into_iter();
    assert_eq!(numbers.next().unwrap().unwrap(), 0);
    token.cancel();
    let mut rest: Vec<_> = numbers.collect();
    assert_fails!(rest.pop().unwrap(), Error::Cancelled);
    assert!(rest.into_iter().map(Result::unwrap).eq(1..100), "the block in hand is finished");
}

#[test]
fn a_cancelled_token_stops_every_operation() {
    let (disk, token) = (disk_with([1, 2, 3]), CancelToken::new());
    token.cancel();
    let sort = sorter(&disk).cancel_token(token).records::<u8>();
    assert_fails!(sort.sort_file("in", "out"), Error::Cancelled);
    assert_fails!(sort.sort(["in"]).write_to(Vec::new()), Error::Cancelled);
    assert_fails!(sort.sort(["in"]).write_parts("parts", 2), Error::Cancelled);
    assert_fails!(sort.merge(["in"]).write_file("out"), Error::Cancelled);
    assert_fails!(sort.split(["in"], "runs"), Error::Cancelled);
    assert_fails!(sort.check(["in"]), Error::Cancelled);
    assert_eq!(disk.paths().len(), 1);

    // The lane's records reach the sort only as it is dropped, so `finish` has to tell.
    let pusher = sort.start().unwrap();
    pusher.lane().push(1).unwrap();
    assert_fails!(pusher.finish(), Error::Cancelled);
}
