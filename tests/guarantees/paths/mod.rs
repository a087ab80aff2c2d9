//! The promises on each path that saves work: held runs, compressed scratch, input in order, streams
//! that merge as they come, early sums, a small limit, independent ranges, regions and stripes.
//!
//! These need real budgets and megabytes of input, so calls go wrong at a few points of each kind
//! rather than all in turn.

mod decoded;
mod scenario;

use std::fs;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use extsort::backend::{Call, Fault, Faulty};
use extsort::{CancelToken, Error, Report, Result, Sorter};

use self::scenario::{Keep, Record, SIZE, Scenario, Source, key, scenarios};
use crate::keys::assert_noticed_disorder;
use crate::support::{Data, Keys, MIB, Rigged, Stage, Writers};
use crate::support::{layout, on_backend, on_each_backend, oracle};

const OLD_OUTPUT: &[u8] = b"old";

/// A scenario with its data, on disks in memory.
struct Trial<'a> {
    stage: &'a Stage,
    scenario: Scenario,
    input: Vec<u8>,
    expected: Vec<u8>,
}

fn on_each_path(test: impl Fn(&Trial<'_>) + Send + 'static) {
    on_backend("pread", move |stage| {
        for scenario in scenarios() {
            let input = scenario.input();
            let trial = Trial { stage, scenario, expected: scenario.expected(&input), input };
            trial.step("the sound run");
            test(&trial);
        }
    });
}

impl Trial<'_> {
    fn step(&self, step: impl std::fmt::Display) {
        self.stage.step(format!("{}: {step}", self.scenario));
    }

    /// Calls `sort` with a sorter on `disks`. Asserts that only the input and an output are left, and
    /// that it is the old one unless the sort returned a report. A new one is returned.
    fn watch<T>(
        &self,
        disks: &Rigged,
        sort: impl FnOnce(Sorter) -> T,
        has_succeeded: fn(&T) -> bool,
    ) -> (T, Vec<u8>) {
        disks.files("in").insert("in", &self.input);
        disks.files("out").insert("out", OLD_OUTPUT);
        let sorter = Sorter::new().backend(Arc::new(disks.clone()));
        let outcome = sort(self.scenario.equip(sorter, Path::new(""), 0));
        let output = disks.files("out").get("out").unwrap();
        assert_eq!(output != OLD_OUTPUT, has_succeeded(&outcome));
        assert_eq!(
            disks.stored_bytes(),
            (self.input.len() + output.len()) as u64,
            "a file is left"
        );
        (outcome, output)
    }

    /// Runs the scenario with a sorter that `change` has changed. A success must be the right one.
    fn attempt(&self, disks: &Rigged, change: impl FnOnce(Sorter) -> Sorter) -> Result<Report> {
        let sort = |sorter| self.scenario.run(&change(sorter), Path::new(""), &self.input);
        let (outcome, output) = self.watch(disks, sort, Result::is_ok);
        assert!(outcome.is_err() || output == self.expected, "the output is wrong");
        outcome
    }

    /// Runs the scenario through `Faulty`, with a fault if one is given.
    fn attempt_faulty(&self, fault: Option<(u64, Fault)>) -> (Faulty, Result<Report>) {
        let disks = Rigged::default();
        let faulty = Faulty::new(Arc::new(disks.clone()));
        let faulty =
            fault.into_iter().fold(faulty, |faulty, (nth, fault)| faulty.inject(nth, fault));
        let outcome = self.attempt(&disks, |sorter| sorter.backend(Arc::new(faulty.clone())));
        (faulty, outcome)
    }

    /// Runs the scenario with a key that is told the number of its call, and catches a panic.
    fn attempt_keyed(
        &self,
        key: impl Fn(&Record, u64) -> u64 + Send + Sync + 'static,
    ) -> (std::thread::Result<Result<Report>>, Vec<u8>, u64) {
        let calls = Arc::new(AtomicU64::new(0));
        let counter = calls.clone();
        let sort = |sorter: Sorter| {
            let key = move |record: &Record| key(record, counter.fetch_add(1, Relaxed));
            let run = || self.scenario.run_by(key, &sorter, Path::new(""), &self.input);
            catch_unwind(AssertUnwindSafe(run))
        };
        let (outcome, output) =
            self.watch(&Rigged::default(), sort, |outcome| matches!(outcome, Ok(Ok(_))));
        (outcome, output, calls.load(Relaxed))
    }
}

/// `count` numbers from 1 to `last`, evenly spread, with both ends.
fn spread(last: u64, count: u64) -> Vec<u64> {
    let mut numbers: Vec<_> = (0..count).map(|i| 1 + (last.max(1) - 1) * i / (count - 1)).collect();
    numbers.dedup();
    numbers.retain(|&number| number <= last);
    numbers
}

#[test]
fn each_path_is_taken() {
    on_each_path(|trial| {
        let writers = Writers::default();
        let disks = Rigged::default();
        let report = trial.attempt(&disks, |sorter| writers.watch(sorter)).unwrap();
        trial.scenario.assert_taken(&report);
        assert_eq!(writers.count() > 1, trial.scenario.is_parallel, "{report}");
        assert!(disks.has_scratch_gaps() || !trial.scenario.spills_regions, "{report}");

        let is_abandoned = matches!(trial.scenario.data.keys, Keys::SortedAtFirst(_));
        assert_eq!(disks.calls(Call::Create), 1 + u64::from(is_abandoned));
        let dirs = trial.scenario.temp_dirs;
        for dir in dirs {
            let held = disks.files(dir).peak_stored_bytes() * dirs.len() as u64;
            assert!(held >= report.scratch_bytes_stored * 3 / 4, "{dir} has too little: {report}");
        }
    });
}

#[test]
fn every_backend_gives_the_same_answer() {
    on_each_backend(|stage| {
        for dir in ["second", "third"] {
            fs::create_dir(stage.path(dir)).unwrap();
        }
        for scenario in scenarios() {
            stage.step(scenario.to_string());
            let input = scenario.input();
            stage.put("in", &input);
            let before = stage.snapshot();
            let root = stage.path("");
            let extra = stage.backend.memory(MIB as usize / 8) as u64;
            let sorter = scenario.equip(Sorter::new().backend(stage.backend.clone()), &root, extra);
            let report = scenario.run(&sorter, &root, &input).unwrap();
            stage.assert_served(&report);
            assert!(stage.take("out") == scenario.expected(&input), "the output is wrong");
            stage.assert_as(&before);
            if extra == 0 {
                scenario.assert_taken(&report);
            }
        }
    });
}

#[test]
fn a_failed_call_of_any_kind_is_an_error_that_names_its_file() {
    let kinds = [
        (Call::Open, &["in"][..]),
        // An abandoned output is read back.
        (Call::Read, &["in", "out"]),
        (Call::Create, &["out"]),
        (Call::Write, &["out"]),
        (Call::Commit, &["out"]),
        (Call::CreateScratch, &["temp", "second", "third"]),
        (Call::WriteScratch, &["temp", "second", "third"]),
        (Call::ReadScratch, &["temp", "second", "third"]),
    ];
    on_each_path(move |trial| {
        let sound = Rigged::default();
        trial.attempt(&sound, |sorter| sorter).unwrap();
        for (call, files) in kinds {
            for nth in spread(sound.calls(call), 4) {
                trial.step(format!("{call:?} fails at {nth}"));
                let disks = Rigged::default().failing(call, nth);
                match trial.attempt(&disks, |sorter| sorter) {
                    Err(Error::Io { path, cause, .. }) => {
                        assert!(files.contains(&path.to_str().unwrap()), "{path:?}");
                        assert_eq!(cause.raw_os_error(), Some(crate::support::IO_FAILURE));
                    }
                    outcome => assert!(outcome.is_ok() && disks.calls(call) < nth, "{outcome:?}"),
                }
            }
        }
        trial.step("freeing scratch fails");
        trial.attempt(&Rigged::default().failing(Call::Discard, 1), |sorter| sorter).unwrap();
    });
}

#[test]
fn interrupted_calls_and_short_counts_are_survived() {
    on_each_path(|trial| {
        let calls = trial.attempt_faulty(None).0.calls();
        let faults = [Fault::Interrupted, Fault::ShortCount].into_iter().cycle();
        for (nth, fault) in spread(calls, 6).into_iter().zip(faults) {
            trial.step(format!("{fault:?} at call {nth}"));
            trial.attempt_faulty(Some((nth, fault))).1.unwrap();
        }
    });
}

#[test]
fn damaged_scratch_is_found() {
    on_each_path(|trial| {
        let (sound, report) = trial.attempt_faulty(None);
        // Input in order has an index in scratch, which is read only if the order ends.
        if report.unwrap().runs == 0 {
            return;
        }
        for nth in spread(sound.scratch_writes(), 4) {
            for fault in [Fault::CorruptScratch, Fault::CutScratch] {
                trial.step(format!("{fault:?} at scratch write {nth}"));
                match trial.attempt_faulty(Some((nth, fault))) {
                    (_, Err(Error::DamagedScratch { path, .. })) => {
                        assert!(trial.scenario.temp_dirs.contains(&path.to_str().unwrap()));
                    }
                    (_, Err(Error::Io { action: "read scratch", .. })) => {}
                    (faulty, outcome) => assert_eq!(faulty.fired(), None, "{outcome:?}"),
                }
            }
        }
    });
}

#[test]
fn damage_to_an_output_that_became_a_run_is_found() {
    on_each_path(|trial| {
        if !matches!(trial.scenario.data.keys, Keys::SortedAtFirst(_)) {
            return;
        }
        // The second output is created once the first has had all its writes.
        let first_only = Rigged::default().failing(Call::Create, 2);
        trial.attempt(&first_only, |sorter| sorter).unwrap_err();
        assert!(first_only.calls(Call::Write) > 20);
        for nth in spread(first_only.calls(Call::Write), 6) {
            trial.step(format!("write {nth} is damaged"));
            let outcome = trial.attempt(&Rigged::default().damaging_output(nth), |sorter| sorter);
            let Err(Error::DamagedScratch { path, .. }) = outcome else { panic!("{outcome:?}") };
            assert_eq!(path, Path::new("out"));
        }
    });
}

/// The payload of a panic of ours.
struct Thrown;

fn throw() -> ! {
    resume_unwind(Box::new(Thrown))
}

/// Has the progress callback call `act` at its `nth` call. Returns the count of its calls too.
fn acting(sorter: Sorter, nth: u64, act: fn(&CancelToken)) -> (Sorter, Arc<AtomicU64>) {
    let token = CancelToken::new();
    let calls = Arc::new(AtomicU64::new(0));
    let counter = calls.clone();
    let sorter = sorter.cancel_token(token.clone()).progress(move |_| {
        if counter.fetch_add(1, Relaxed) + 1 == nth {
            act(&token);
        }
    });
    (sorter, calls)
}

#[test]
fn a_cancel_or_a_panic_in_the_progress_callback_leaves_nothing() {
    on_each_path(|trial| {
        let attempt = |nth, act| {
            let sort = |sorter| {
                let (sorter, calls) = acting(sorter, nth, act);
                let run = || trial.scenario.run(&sorter, Path::new(""), &trial.input);
                (catch_unwind(AssertUnwindSafe(run)), calls.load(Relaxed))
            };
            trial.watch(&Rigged::default(), sort, |(outcome, _)| matches!(outcome, Ok(Ok(_)))).0
        };
        let (_, calls) = attempt(0, |_| ());
        for nth in spread(calls, 5) {
            trial.step(format!("at call {nth} of {calls}"));
            let (cancelled, _) = attempt(nth, CancelToken::cancel);
            assert!(matches!(cancelled, Ok(Err(Error::Cancelled))), "{cancelled:?}");
            let (panicked, _) = attempt(nth, |_| throw());
            assert!(panicked.is_err_and(|payload| payload.is::<Thrown>()));
        }
    });
}

#[test]
fn a_panic_in_the_key_reaches_the_caller() {
    on_each_path(|trial| {
        // A sum's key is its format's.
        if trial.scenario.keep == Keep::Sums {
            return;
        }
        let (.., calls) = trial.attempt_keyed(|record, _| key(record));
        for nth in spread(calls * 99 / 100, 5) {
            trial.step(format!("at call {nth} of {calls}"));
            let key = move |record: &Record, call| if call == nth { throw() } else { key(record) };
            assert!(trial.attempt_keyed(key).0.is_err_and(|payload| payload.is::<Thrown>()));
        }
    });
}

#[test]
fn an_inconsistent_key_loses_no_record() {
    fn as_set(records: &[u8]) -> Vec<&Record> {
        let mut records: Vec<_> = records.as_chunks().0.iter().collect();
        records.sort_unstable_by_key(|&record| (key(record), record));
        records
    }
    on_each_path(|trial| {
        if trial.scenario.keep == Keep::Sums {
            return;
        }
        let input = as_set(&trial.input);
        let (.., calls) = trial.attempt_keyed(|record, _| key(record));
        // The key is true at first, so that the sort is on its path when the lies begin.
        for (first_lie, rarity) in [(0, 5000), (calls / 2, 1), (calls * 3 / 4, 3)] {
            trial.step(format!("one lie in {rarity} from call {first_lie}"));
            let (outcome, output, _) = trial.attempt_keyed(move |record, call| {
                let is_lie = call >= first_lie && Data::hash(call).is_multiple_of(rarity);
                if is_lie { Data::hash(!call) } else { key(record) }
            });
            match outcome {
                Ok(Ok(_)) if trial.scenario.keep == Keep::Best => {
                    assert_eq!(output.len(), trial.expected.len());
                }
                Ok(Ok(_)) => assert!(as_set(&output) == input, "records are lost or changed"),
                Ok(Err(Error::Unsorted { .. })) if trial.scenario.source == Source::Streams => {}
                Ok(Err(error)) => assert!(matches!(error, Error::InconsistentKey), "{error}"),
                Err(panic) => assert_noticed_disorder(&*panic),
            }
        }
    });
}

/// The output is created twice where the order ends, and the second must know as much as the first.
#[test]
fn an_input_that_changes_is_not_replaced_even_if_its_order_ends() {
    let append: fn(&Path) = |path| {
        fs::File::options().append(true).open(path).unwrap().write_all(b"new").unwrap();
    };
    let rotate: fn(&Path) = |path| {
        fs::rename(path, path.with_extension("1")).unwrap();
        fs::write(path, "new").unwrap();
    };
    on_backend("pread", move |stage| {
        for keys in [Keys::Sorted, Keys::SortedAtFirst(90)] {
            let records = Data { keys, ..Data::of_size(SIZE, 3 * MIB) }.to_vec();
            let sorter = stage.sorter().memory(2 * MIB);
            let path = stage.put("log", &records);
            sorter.layout(layout(SIZE)).sort_file(&path, &path).unwrap();
            assert!(stage.take("log") == oracle(&records, SIZE));

            for (name, change) in [("appended to", append), ("rotated", rotate)] {
                stage.step(format!("{keys:?}, {name}"));
                let log = stage.put("log", &records);
                let once = std::sync::Once::new();
                let sorter = sorter.clone().progress(move |_| once.call_once(|| change(&log)));
                let error = sorter.layout(layout(SIZE)).sort_file(&path, &path).unwrap_err();
                assert!(error.to_string().contains("during the sort"), "{error}");
                assert!(stage.take("log").ends_with(b"new"));
            }
        }
    });
}

#[test]
fn an_input_that_changes_while_it_is_read_is_refused() {
    let append: fn(&Path) = |path| {
        fs::File::options().append(true).open(path).unwrap().write_all(&[0; SIZE]).unwrap();
    };
    let overwrite: fn(&Path) = |path| {
        // Older kernels move a file's time only at a tick of their clock.
        std::thread::sleep(std::time::Duration::from_millis(20));
        fs::File::options().write(true).open(path).unwrap().write_all(&[0; SIZE]).unwrap();
    };
    on_each_backend(move |stage| {
        let records = oracle(&Data::of_size(SIZE, 12 * MIB).to_vec(), SIZE);
        for (name, change) in [("appended to", append), ("overwritten", overwrite)] {
            for operation in ["sort", "merge", "check", "sort pairs", "merge pairs", "check pairs"]
            {
                stage.step(format!("{name} during {operation}"));
                let (path, output) = (stage.put("log", &records), stage.path("out"));
                let (log, once) = (path.clone(), std::sync::Once::new());
                let sorter = stage.sorter().memory(6 * MIB);
                let sorter = sorter.progress(move |_| once.call_once(|| change(&log)));
                let sort = match operation.ends_with("pairs") {
                    true => sorter.format(decoded::Decoded {
                        key: Arc::new(key),
                        sums: false,
                        encodes: false,
                    }),
                    false => sorter.layout(layout(SIZE)),
                };
                let outcome = match operation.split(' ').next() {
                    Some("sort") => sort.sort_file(&path, &output).map(drop),
                    Some("merge") => sort.merge([&path]).write_file(&output).map(drop),
                    _ => sort.check([&path]).map(drop),
                };
                let message = outcome.unwrap_err().to_string();
                assert!(message.contains("log: it was changed during the sort"), "{message}");
                assert!(message.contains("pipe it in") && !output.exists());
            }
        }
    });
}
