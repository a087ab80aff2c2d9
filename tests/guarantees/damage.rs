//! Scratch that changes behind the sort's back is found before a record of it is used.

mod lines;

use std::path::Path;
use std::sync::Arc;

use extsort::backend::{Fault, Faulty, IoBackend, Memory};
use extsort::{Error, Input, Result, Sort, Sorter, records::Bytes};

use crate::support::{Data, Stage, layout, many_passes, on_backend, on_each_backend, oracle};

const SIZE: usize = 34;

/// Damages each scratch write of `run` in turn, in both ways. `run` appends the records that it
/// sees. Returns the number of scratch writes.
fn sweep(
    stage: &Stage,
    sorter: &Sorter,
    backend: &Arc<dyn IoBackend>,
    expected: &[u8],
    run: impl Fn(Sort<Bytes>, &mut Vec<u8>) -> Result<()>,
) -> u64 {
    let run = |sorter: Sorter, seen: &mut _| run(sorter.layout(layout(SIZE)), seen);
    sweep_sorter(stage, sorter, backend, expected, run)
}

/// The same for any kind of records.
fn sweep_sorter(
    stage: &Stage,
    sorter: &Sorter,
    backend: &Arc<dyn IoBackend>,
    expected: &[u8],
    run: impl Fn(Sorter, &mut Vec<u8>) -> Result<()>,
) -> u64 {
    let before = stage.snapshot();
    let attempt = |faulty: &Faulty| {
        let (sorter, mut seen) = (sorter.clone().backend(Arc::new(faulty.clone())), Vec::new());
        let outcome = run(sorter, &mut seen);
        assert!(expected.starts_with(&seen), "a damaged record got out");
        assert_eq!(outcome.is_ok(), seen.len() == expected.len());
        stage.assert_as(&before);
        outcome
    };
    let sound = Faulty::new(backend.clone());
    attempt(&sound).unwrap();
    for fault in [Fault::CorruptScratch, Fault::CutScratch] {
        for nth in 1..=sound.scratch_writes() {
            stage.step(format!("{fault:?} at scratch write {nth}"));
            assert_blames(
                &stage.path("temp"),
                attempt(&Faulty::new(backend.clone()).inject(nth, fault)),
            );
        }
    }
    println!("damage: on {}: {} injected", backend.name(), 2 * sound.scratch_writes());
    sound.scratch_writes()
}

/// A cut at the end of the file shows as a short read, and any other as a mismatch.
pub fn assert_blames(temp: &Path, outcome: Result<()>) {
    match outcome {
        Err(
            Error::DamagedScratch { path, .. } | Error::Io { path, action: "read scratch", .. },
        ) => {
            assert_eq!(path, temp);
        }
        other => panic!("the outcome is {other:?}"),
    }
}

/// Sorts the records, and appends those that come out.
type Route = fn(&Stage, Sort<Bytes>, &[u8], &mut Vec<u8>) -> Result<()>;

fn sweep_real(run: Route) {
    on_each_backend(move |stage| {
        let records = Data::new(SIZE, 1500).to_vec();
        let sorter = stage.sorter().tuning(many_passes(300 * SIZE as u64));
        let run = |sort, seen: &mut _| run(stage, sort, &records, seen);
        assert!(sweep(stage, &sorter, &stage.backend, &oracle(&records, SIZE), run) > 10);
    });
}

#[test]
fn a_file_never_appears() {
    sweep_real(|stage, sort, records, seen| {
        stage.assert_served(
            &sort.sort([Input::reader("in", records)]).write_file(stage.path("out"))?,
        );
        *seen = stage.take("out");
        Ok(())
    });
}

#[test]
fn a_stream_gets_only_sound_records() {
    sweep_real(|stage, sort, records, seen| {
        stage.assert_served(&sort.sort([Input::reader("in", records)]).write_to(seen)?);
        Ok(())
    });
}

#[test]
fn an_iterator_yields_only_sound_records_and_ends_at_the_error() {
    sweep_real(|stage, sort, records, seen| {
        let mut iter = sort.sort_iter(records.chunks(SIZE)).into_iter();
        let outcome = iter.try_for_each(|record| record.map(|record| seen.extend(record)));
        assert!(iter.next().is_none());
        let report = iter.finish();
        assert_eq!(report.is_ok(), outcome.is_ok());
        report.iter().for_each(|report| stage.assert_served(report));
        outcome
    });
}

#[test]
fn a_merge_of_more_streams_than_the_fan_in_checks_its_scratch() {
    sweep_real(|stage, sort, records, seen| {
        let runs: Vec<_> = records.chunks(300 * SIZE).map(|run| oracle(run, SIZE)).collect();
        let inputs = runs.iter().map(|run| Input::reader("in", &run[..]));
        stage.assert_served(&sort.merge(inputs).write_to(seen)?);
        Ok(())
    });
}

/// With a checksum for every record, a merged run has too many to keep them all in memory. That
/// takes thousands of tiny reads, so this runs without a disk.
#[test]
fn damage_to_the_checksums_is_found_too() {
    on_backend("pread", |stage| {
        let records = Data::new(SIZE, 1200).to_vec();
        let backend: Arc<dyn IoBackend> = Arc::new(Memory::new().alignment(4096));
        let scratch_writes = |read_size| {
            let mut tuning = many_passes(200 * SIZE as u64);
            tuning.read_size = Some(read_size);
            (tuning.write_size, tuning.fan_in) = (Some(64 << 10), Some(3));
            let run = |sort: Sort<Bytes>, seen: &mut Vec<u8>| {
                sort.sort_iter(records.chunks(SIZE)).write_to(seen).map(drop)
            };
            let sorter = stage.sorter().memory(2 << 20).threads(1).tuning(tuning);
            sweep(stage, &sorter, &backend, &oracle(&records, SIZE), run)
        };
        assert!(scratch_writes(SIZE as u64) > scratch_writes(64 << 10), "no checksum was spilled");
    });
}
