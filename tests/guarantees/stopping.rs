//! A cancel, a drop or a panic ends a sort at any point, and leaves nothing behind.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use extsort::records::Plain;
use extsort::{CancelToken, Error, Phase, Report, Result, Sort, Sorter};

use crate::support::{Data, KIB, Stage, many_passes, on_each_backend};

type Record = [u64; 4];
type Sorting = Sort<Plain<Record, u64>>;

/// Five runs, and several batches of output.
const RECORDS: u64 = 10_000;
const CHUNK_SIZE: u64 = 64 * KIB;
/// The batches that the sort fills ahead of its consumer.
const DEPTH: usize = 2;

fn records() -> impl Iterator<Item = Record> {
    (0..RECORDS).map(|n| [Data::hash(n) % (RECORDS / 2), n, 1, 0])
}

fn sorter(stage: &Stage) -> Sorter {
    let mut tuning = many_passes(CHUNK_SIZE);
    (tuning.writer_depth, tuning.read_size) = (Some(DEPTH), Some(16 * KIB));
    stage.sorter().tuning(tuning)
}

/// The payload of a panic of ours. `resume_unwind` throws it without a message.
struct Thrown;

fn throw() -> ! {
    resume_unwind(Box::new(Thrown))
}

#[track_caller]
fn assert_throws<T: std::fmt::Debug>(work: impl FnOnce() -> T) {
    let payload = catch_unwind(AssertUnwindSafe(work)).expect_err("the panic is lost");
    assert!(payload.is::<Thrown>(), "another panic took its place");
}

type Route = fn(&Stage, &Sorting) -> Result<Report>;

/// Each way in and each way out, which between them use every thread that a sort has.
const ROUTES: [(&str, Route); 4] = [
    ("file to file", |stage, sort| sort.sort_file(stage.path("in"), stage.path("out"))),
    ("iterator to parts", |stage, sort| {
        Ok(sort.sort_iter(records()).write_parts(stage.path("out"), 3)?.1)
    }),
    ("file to writer", |stage, sort| sort.sort([stage.path("in")]).write_to(io::sink())),
    ("lane to iterator", |_, sort| {
        let pusher = sort.start()?;
        let mut lane = pusher.lane();
        records().try_for_each(|record| lane.push(record))?;
        drop(lane);
        let mut iter = pusher.finish()?.into_iter();
        iter.try_for_each(|record| record.map(drop))?;
        iter.finish()
    }),
];

type Hook = Arc<dyn Fn() + Send + Sync>;

/// On every route, has the hook that `build` installs call `act` at points from the first call to
/// the last. `judge` runs the route.
fn sweep(
    build: fn(Sorter, Hook) -> Sorting,
    act: fn(&CancelToken),
    judge: fn(&dyn Fn() -> Result<Report>),
) {
    const POINTS: u64 = 8;
    on_each_backend(move |stage| {
        stage.put("in", bytemuck::cast_slice(&records().collect::<Vec<_>>()));
        let before = stage.snapshot();
        for (name, route) in ROUTES {
            let armed = |nth| {
                let (calls, token) = (Arc::new(AtomicU64::new(0)), CancelToken::new());
                let (sorter, counter) = (sorter(stage).cancel_token(token.clone()), calls.clone());
                let hook = move || {
                    if counter.fetch_add(1, Relaxed) == nth {
                        act(&token);
                    }
                };
                (build(sorter, Arc::new(hook)), calls)
            };
            let (sort, calls) = armed(u64::MAX);
            let report = route(stage, &sort).unwrap();
            stage.assert_served(&report);
            assert!(report.passes >= 2);
            if stage.path("out").exists() {
                stage.take("out");
            }
            // The last few calls of a key may be for the ends of parts, which come after the commit.
            let last = (calls.load(Relaxed) - 1) * 999 / 1000;
            for nth in (0..=POINTS).map(|point| last * point / POINTS) {
                stage.step(format!("{name}, at call {nth} of {last}"));
                judge(&|| route(stage, &armed(nth).0));
                stage.assert_as(&before);
            }
        }
    });
}

fn in_key(sorter: Sorter, hook: Hook) -> Sorting {
    sorter.by_key(move |record: &Record| {
        hook();
        record[0]
    })
}

fn in_combine(sorter: Sorter, hook: Hook) -> Sorting {
    sorter.by_key(|record: &Record| record[0]).combine(move |first, next| {
        hook();
        first[2] += next[2];
    })
}

fn in_progress(sorter: Sorter, hook: Hook) -> Sorting {
    sorter.progress(move |_| hook()).by_key(|record: &Record| record[0])
}

#[test]
fn a_cancel_at_any_point_is_an_error() {
    sweep(in_progress, CancelToken::cancel, |run| {
        let outcome = run();
        assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
    });
}

#[test]
fn a_panic_in_the_key_reaches_the_caller() {
    sweep(in_key, |_| throw(), |run| assert_throws(run));
}

#[test]
fn a_panic_in_combine_reaches_the_caller() {
    sweep(in_combine, |_| throw(), |run| assert_throws(run));
}

#[test]
fn a_panic_in_the_progress_callback_reaches_the_caller() {
    sweep(in_progress, |_| throw(), |run| assert_throws(run));
}

/// Runs `test` with a sort, its token, and a call that returns once the sort has filled every batch
/// that a consumer who holds the first one leaves it.
fn with_full_queues(test: fn(&Sorting, &CancelToken, &dyn Fn())) {
    on_each_backend(move |stage| {
        let (before, token) = (stage.snapshot(), CancelToken::new());
        let batches = Arc::new(AtomicU64::new(0));
        let counter = batches.clone();
        let sorter = sorter(stage).cancel_token(token.clone()).progress(move |progress| {
            counter.fetch_add((progress.phase == Phase::Output).into(), Relaxed);
        });
        let stall = || {
            while batches.load(Relaxed) < DEPTH as u64 {
                std::thread::yield_now();
            }
        };
        test(&sorter.by_key(|record: &Record| record[0]), &token, &stall);
        assert_eq!(batches.load(Relaxed), DEPTH as u64, "the sort went on");
        stage.assert_as(&before);
    });
}

#[test]
fn dropping_the_iterator_stops_the_sort() {
    with_full_queues(|sort, _, stall| {
        let mut iter = sort.sort_iter(records()).into_iter();
        iter.next().unwrap().unwrap();
        stall();
    });
}

#[test]
fn a_cancel_ends_an_iterator_that_has_batches_waiting() {
    with_full_queues(|sort, token, stall| {
        let mut iter = sort.sort_iter(records()).into_iter();
        stall();
        token.cancel();
        assert!(matches!(iter.next(), Some(Err(Error::Cancelled))));
        assert!(iter.next().is_none());
    });
}

#[test]
fn a_panic_in_the_callback_reaches_the_caller() {
    with_full_queues(|sort, _, stall| {
        let callback = |_, _: &[Record]| {
            stall();
            throw()
        };
        assert_throws(|| sort.sort_iter(records()).for_each_block(callback));
    });
}

#[test]
fn an_error_of_the_callback_reaches_the_caller() {
    with_full_queues(|sort, _, stall| {
        let callback = |_, _: &[Record]| {
            stall();
            Err(Error::other("enough"))
        };
        let outcome = sort.sort_iter(records()).for_each_block(callback);
        assert_eq!(outcome.unwrap_err().to_string(), "enough");
    });
}

#[test]
fn a_panic_in_the_writer_reaches_the_caller() {
    struct Panics<'a>(&'a dyn Fn());
    impl Write for Panics<'_> {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            self.0();
            throw()
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    with_full_queues(|sort, _, stall| {
        assert_throws(|| sort.sort_iter(records()).write_to(Panics(stall)));
    });
}

#[test]
fn a_dropped_pusher_or_a_panic_in_the_input_stops_the_spill() {
    on_each_backend(|stage| {
        let sort = sorter(stage).by_key(|record: &Record| record[0]);
        let before = stage.snapshot();
        for count in (0..RECORDS as usize).step_by(1100) {
            stage.step(format!("after {count} records"));
            let mut pusher = sort.start().unwrap();
            records().take(count).for_each(|record| pusher.push(record).unwrap());
            drop(pusher);
            stage.assert_as(&before);

            let input = records().take(count).chain(std::iter::from_fn(|| throw()));
            assert_throws(|| sort.sort_iter(input).write_file(stage.path("out")));
            stage.assert_as(&before);
        }
    });
}

#[test]
fn a_pusher_that_has_panicked_never_gives_a_result() {
    on_each_backend(|stage| {
        let mut pusher = in_key(sorter(stage), Arc::new(|| throw())).start().unwrap();
        assert_throws(|| records().try_for_each(|record| pusher.push(record)));
        assert!(matches!(pusher.finish().err(), Some(Error::AlreadyFailed { .. })));
    });
}

#[test]
fn an_iterator_that_has_panicked_never_reports_success() {
    on_each_backend(|stage| {
        let sorter = sorter(stage).progress(|progress| {
            if progress.phase == Phase::Output {
                throw();
            }
        });
        let sort = sorter.by_key(|record: &Record| record[0]);
        let mut iter = sort.sort_iter(records()).into_iter();
        assert_throws(|| iter.next());
        assert!(iter.all(|record| record.is_err()));
        assert!(matches!(iter.finish(), Err(Error::AlreadyFailed { .. })));
    });
}
