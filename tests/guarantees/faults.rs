//! Every I/O call of a task goes wrong in turn, in each way.

mod lines;
#[cfg(feature = "arrow")]
mod parquet;
mod sorted_files;

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use extsort::backend::{Call, Fault, Faulty};
use extsort::formats::{Format, Schema, Source};
use extsort::{Error, Report, Result, Sorter};

use crate::support::{Data, Stage, layout, many_passes, on_each_backend, oracle};

const SIZE: usize = 34;
const RECORDS: u64 = 750;
/// Five runs, each longer than a page.
const CHUNK_SIZE: usize = 150 * SIZE;
const HEADER: [u8; 227] = [b'#'; 227];

const READS: [Call; 3] = [Call::Open, Call::Size, Call::Read];
const WRITES: [Call; 4] = [Call::Create, Call::Allocate, Call::Write, Call::Commit];
const SPILLS: [Call; 4] =
    [Call::CreateScratch, Call::WriteScratch, Call::ReadScratch, Call::Discard];
const STAGES: [Call; 2] = [Call::CreateDir, Call::CommitDir];

struct Task<'a> {
    name: &'a str,
    inputs: &'a [PathBuf],
    output: PathBuf,
    /// The kinds of call that it makes.
    calls: &'a [&'a [Call]],
    run: &'a dyn Fn(Sorter) -> Result<Report>,
    /// Checks the output, knowing whether the task succeeded, and puts things back as they were.
    settle: &'a dyn Fn(bool),
}

impl Task<'_> {
    fn sweep(&self, stage: &Stage) {
        let before = stage.snapshot();
        let attempt = |faulty: &Faulty| {
            let sorter = stage.sorter().tuning(many_passes(CHUNK_SIZE as u64));
            let outcome = (self.run)(sorter.backend(Arc::new(faulty.clone())));
            outcome.iter().for_each(|report| stage.assert_served(report));
            (self.settle)(outcome.is_ok());
            stage.assert_as(&before);
            outcome
        };
        let sound = Faulty::new(stage.backend.clone());
        let report = attempt(&sound).unwrap();
        assert!(report.passes >= 3 || !self.calls.contains(&&SPILLS[..]), "{report}");

        let mut missed: HashSet<_> = self.calls.concat().into_iter().collect();
        let (mut injected, mut survived) = (0, 0);
        let faults = [Fault::NoSpace, Fault::Io, Fault::Interrupted, Fault::ShortCount];
        let in_turn = faults.map(|fault| (1..=sound.calls()).map(move |nth| (fault, nth)));
        // Threads make their calls in no fixed order, and not always equally many. So a call can slip
        // through its turn.
        let again = (1..=sound.calls() * 9 / 8).rev().cycle().map(|nth| (Fault::Io, nth));
        let turns = faults.len() * sound.calls() as usize;
        for (turn, (fault, nth)) in in_turn.into_iter().flatten().chain(again).enumerate() {
            if turn >= turns && missed.is_empty() {
                break;
            }
            assert!(turn < 4 * turns, "no fault has hit {missed:?}");
            stage.step(format!("{fault:?} at call {nth}"));
            let faulty = Faulty::new(stage.backend.clone()).inject(nth, fault);
            let outcome = attempt(&faulty);
            self.judge(stage, fault, faulty.fired(), &outcome);
            if let Some(call) = faulty.fired() {
                missed.remove(&call);
                injected += 1;
                survived += u64::from(outcome.is_ok());
            }
        }
        println!(
            "faults: {} on {}: {} calls, {injected} injected, {survived} survived",
            self.name,
            stage.name,
            sound.calls()
        );
    }

    fn judge(&self, stage: &Stage, fault: Fault, call: Option<Call>, outcome: &Result<Report>) {
        let errno = match fault {
            Fault::NoSpace => Some(crate::support::DISK_FULL),
            Fault::Io => Some(crate::support::IO_FAILURE),
            _ => None,
        };
        let is_hint = |call| matches!(call, Call::Allocate | Call::Discard);
        let Some(call) = call.filter(|&call| errno.is_some() && !is_hint(call)) else {
            return assert!(outcome.is_ok(), "{call:?} must be survived: {outcome:?}");
        };
        let Err(error @ Error::Io { path, cause: source, .. }) = outcome else {
            panic!("{call:?} failed, and the outcome is {outcome:?}");
        };
        let (is_scratch, is_output) = (*path == stage.path("temp"), path.starts_with(&self.output));
        let is_right = match call {
            _ if READS.contains(&call) => self.inputs.contains(path),
            _ if SPILLS.contains(&call) => is_scratch,
            _ => is_output,
        };
        assert!(is_right && source.raw_os_error() == errno, "{call:?}: {error}");
        assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error}");
    }
}

fn records() -> Vec<u8> {
    Data::new(SIZE, RECORDS).to_vec()
}

/// Settles the output `out`, which holds `old` before the task if it exists.
fn settler<'a>(stage: &'a Stage, old: Option<&'a [u8]>, expected: Vec<u8>) -> impl Fn(bool) {
    let restore = move || old.into_iter().for_each(|old| drop(stage.put("out", old)));
    restore();
    move |succeeded| {
        if succeeded {
            assert!(stage.take("out") == expected, "the output is wrong");
            restore();
        }
    }
}

#[test]
fn a_sort_over_an_old_output() {
    on_each_backend(|stage| {
        let records = records();
        let (first, second) = records.split_at(333 * SIZE);
        let put = |(name, records)| stage.put(name, [&HEADER[..], records].concat());
        let (inputs, output) = ([("first", first), ("second", second)].map(put), stage.path("out"));
        let task = Task {
            name: "sort",
            inputs: &inputs,
            output: output.clone(),
            calls: &[&READS, &SPILLS, &WRITES],
            run: &|sorter| {
                sorter.layout(layout(SIZE)).header(227).sort(&inputs).write_file(&output)
            },
            settle: &settler(stage, Some(b"old"), [&HEADER, &oracle(&records, SIZE)[..]].concat()),
        };
        task.sweep(stage);
    });
}

#[test]
fn a_sort_into_parts() {
    on_each_backend(|stage| {
        let (inputs, output) = ([stage.put("in", records())], stage.path("out"));
        let task = Task {
            name: "parts",
            inputs: &inputs,
            output: output.clone(),
            calls: &[&READS, &SPILLS, &WRITES, &STAGES],
            run: &|sorter| {
                let (parts, report) =
                    sorter.layout(layout(SIZE)).sort(&inputs).write_parts(&output, 2)?;
                assert!(parts.into_iter().map(|part| part.path).eq(stage.files("out")));
                Ok(report)
            },
            settle: &settler(stage, None, oracle(&records(), SIZE)),
        };
        task.sweep(stage);
    });
}

#[test]
fn a_split_into_run_files() {
    on_each_backend(|stage| {
        let records = &records()[..3 * CHUNK_SIZE];
        let (inputs, output) = ([stage.put("in", records)], stage.path("out"));
        let runs = records.chunks(CHUNK_SIZE).flat_map(|chunk| oracle(chunk, SIZE)).collect();
        let task = Task {
            name: "split",
            inputs: &inputs,
            output: output.clone(),
            calls: &[&READS, &WRITES, &STAGES],
            run: &|sorter| sorter.layout(layout(SIZE)).split(&inputs, &output),
            settle: &settler(stage, None, runs),
        };
        task.sweep(stage);
    });
}

#[test]
fn a_merge_over_one_of_its_inputs() {
    on_each_backend(|stage| {
        let runs: Vec<_> = records().chunks(CHUNK_SIZE).map(|chunk| oracle(chunk, SIZE)).collect();
        let names = ["a", "b", "out", "d", "e"];
        let inputs: Vec<_> =
            names.iter().zip(&runs).map(|(name, run)| stage.put(name, run)).collect();
        let task = Task {
            name: "merge",
            inputs: &inputs,
            output: stage.path("out"),
            calls: &[&READS, &SPILLS, &WRITES],
            run: &|sorter| sorter.layout(layout(SIZE)).merge(&inputs).write_file(stage.path("out")),
            settle: &settler(stage, Some(&runs[2]), oracle(&records(), SIZE)),
        };
        task.sweep(stage);
    });
}

/// Bare records in, and their count ahead of them on the way out.
struct Counted;

fn counted_header(records: u64) -> Vec<u8> {
    format!("{records:226}\n").into_bytes()
}

impl Format for Counted {
    fn open(&self, _: &mut [Source<'_>]) -> Result<Schema> {
        Ok(Schema::new(Arc::new(layout(SIZE))).counted_header(counted_header))
    }
}

#[test]
fn a_sort_that_rewrites_its_header() {
    on_each_backend(|stage| {
        let (inputs, output) = ([stage.put("in", records())], stage.path("out"));
        let sorted = oracle(&records(), SIZE);
        let mut unique: Vec<_> = sorted.chunks(SIZE).collect();
        unique.dedup_by_key(|record| &record[..8]);
        assert!(unique.len() < RECORDS as usize / 2);
        let expected = [counted_header(unique.len() as u64), unique.concat()].concat();
        let task = Task {
            name: "header rewrite",
            inputs: &inputs,
            output: output.clone(),
            calls: &[&READS, &SPILLS, &WRITES],
            run: &|sorter| sorter.format(Counted).unique().sort(&inputs).write_file(&output),
            settle: &settler(stage, None, expected),
        };
        task.sweep(stage);
    });
}

#[test]
#[cfg(unix)]
fn a_sort_from_a_stream_to_a_stream() {
    use std::io::{Read, Seek, Write};
    use std::os::fd::AsRawFd;
    on_each_backend(|stage| {
        // A backend takes a descriptor for a stream, whatever it leads to.
        let [source, sink] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let path = |file: &File| PathBuf::from(format!("/dev/fd/{}", file.as_raw_fd()));
        (&source).write_all(&records()).unwrap();
        let expected = oracle(&records(), SIZE);
        let task = Task {
            name: "stream",
            inputs: &[path(&source)],
            output: path(&sink),
            calls: &[
                &[Call::Open, Call::Read, Call::Allocate, Call::Create, Call::Write, Call::Flush],
                &SPILLS,
            ],
            run: &|sorter| {
                [&source, &sink].into_iter().for_each(|mut file| file.rewind().unwrap());
                sink.set_len(0).unwrap();
                sorter.layout(layout(SIZE)).sort_file(path(&source), path(&sink))
            },
            settle: &|succeeded| {
                let mut written = Vec::new();
                (&sink).rewind().and_then(|()| (&sink).read_to_end(&mut written)).unwrap();
                assert!(expected.starts_with(&written), "a stream gets only a prefix");
                assert!(!succeeded || written.len() == expected.len());
            },
        };
        task.sweep(stage);
    });
}

#[test]
fn an_input_that_shrinks_is_an_error() {
    const SIZE_LEFT: [u64; 3] = [0, 4096 * SIZE as u64, 8000 * SIZE as u64 - 1];
    on_each_backend(|stage| {
        for (size_left, merges) in SIZE_LEFT.into_iter().flat_map(|n| [(n, false), (n, true)]) {
            stage.step(format!("cut to {size_left} bytes, merge: {merges}"));
            let input = stage.put("in", Data::new(SIZE, 8000).sorted().to_vec());
            let (output, mut before) = (stage.put("out", "old"), stage.snapshot());
            let victim = input.clone();
            let cut = move |_| {
                File::options().write(true).open(&victim).unwrap().set_len(size_left).unwrap();
            };
            let sorter = stage.sorter().tuning(many_passes(32 << 10)).progress(cut);
            let sort = sorter.layout(layout(SIZE));
            let sorted = if merges { sort.merge([&input]) } else { sort.sort([&input]) };
            let message = sorted.write_file(output).unwrap_err().to_string();
            assert_eq!(message, format!("{}: cannot read: the file has shrunk", input.display()));
            before.insert(input.clone(), fs::read(input).ok());
            stage.assert_as(&before);
        }
    });
}
