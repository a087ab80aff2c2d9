//! Room on disk: refused up front if it cannot suffice, shared out, and never held twice.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use extsort::backend::{Faulty, Memory};
use extsort::{CancelToken, Compress, Error, Input, Sorter, Tuning};

use crate::support::{Data, KIB, MIB, Stage, backends, layout, many_passes, on_each_backend};

/// The most that scratch and output may hold together, as a multiple of the input.
const PEAK: f64 = 1.25;

#[test]
fn too_little_free_space_is_an_error_before_the_work() {
    on_each_backend(|stage| {
        // A file of holes can be larger than its disk.
        let free = stage.backend.volume(&stage.path("temp")).unwrap().free;
        let size = (2 * free).next_multiple_of(100);
        let (input, output) = (stage.path("in"), stage.path("out"));
        File::create(&input).unwrap().set_len(size).unwrap();

        let faulty = Faulty::new(stage.backend.clone());
        let sorter = stage.sorter().backend(Arc::new(faulty.clone()));
        let refusing = sorter.clone().progress(|_| panic!("the work has begun"));
        let sort = refusing.clone().layout(layout(100));
        let outcomes = [
            (sort.sort_file(&input, &output), &output),
            (sort.merge([&input]).write_file(&output), &output),
            (sort.sort([&input]).write_parts(&output, 2).map(|(_, report)| report), &output),
            (sort.split([&input], &output), &output),
        ];
        for (outcome, blamed) in outcomes {
            let Err(error @ Error::NoSpace { have, .. }) = outcome else { panic!("{outcome:?}") };
            let expected = format!("not enough free space: need {size} bytes, have {have}");
            assert_eq!(error.to_string(), format!("{}: {expected}", blamed.display()));
            assert!((free / 2..size).contains(&have));
        }

        // The size of scratch is known only without compression. Part of the input stays in memory.
        let to_stream =
            |sorter: Sorter| sorter.layout(layout(100)).sort([&input]).write_to(io::sink());
        let outcome = to_stream(refusing.compress(Compress::None));
        let Err(Error::NoSpace { path, need, .. }) = outcome else { panic!("{outcome:?}") };
        assert_eq!(path, stage.path("temp"));
        assert!((size - 64 * MIB..=size).contains(&need));

        let stopping = || {
            let token = CancelToken::new();
            sorter.clone().cancel_token(token.clone()).progress(move |_| token.cancel())
        };
        let unchecked = stopping().no_space_check().compress(Compress::None).layout(layout(100));
        for begun in [to_stream(stopping()), unchecked.sort_file(&input, &output)] {
            assert!(matches!(begun, Err(Error::Cancelled)), "{begun:?}");
        }
        assert_eq!(faulty.scratch_writes(), 0);
        assert_eq!(stage.files(""), [input, stage.path("temp")]);
    });
}

#[test]
fn scratch_is_freed_as_the_output_grows() {
    let data = Data::of_size(100, 24 * MIB);
    let (mut at_once, mut in_passes) = (Tuning::default(), Tuning::default());
    at_once.read_size = Some(16 * KIB);
    in_passes.fan_in = Some(3);
    for is_sorted in [false, true] {
        let records = if is_sorted { data.sorted() } else { data }.to_vec();
        for (tuning, is_one_pass) in [(at_once, true), (in_passes, false)] {
            // Sorted input would otherwise need no scratch.
            let mut tuning = tuning;
            tuning.chunk_size = is_sorted.then_some(MIB);
            let memory = Memory::new().alignment(4096);
            let sorter = Sorter::new().backend(Arc::new(memory.clone())).memory(4 * MIB).threads(2);
            let sort = sorter.tuning(tuning).layout(layout(100));
            let report = sort.sort([Input::reader("in", &records[..])]).write_file("out").unwrap();
            assert_eq!(report.passes == 1, is_one_pass, "{report}");
            let peak = memory.peak_stored_bytes() as f64 / data.size() as f64;
            println!(
                "disk: {peak:.3} times the input, {} passes, sorted: {is_sorted}",
                report.passes
            );
            assert!((1.0..PEAK).contains(&peak));
            assert_eq!(memory.stored_bytes(), data.size(), "scratch is left");
        }
    }
}

/// The bytes of disk that this process's open files without a name hold, under `dir`.
fn held(stage: &Stage, dir: &Path) -> u64 {
    let open = stage.open_files().into_iter().filter(|(_, target)| target.starts_with(dir));
    let found = open.filter_map(|(descriptor, _)| fs::metadata(descriptor).ok());
    // A backend may have several descriptors for one file.
    let sizes =
        found.filter(|file| file.nlink() == 0).map(|file| (file.ino(), 512 * file.blocks()));
    sizes.collect::<HashMap<_, _>>().values().sum()
}

#[test]
fn several_temp_directories_share_the_load() {
    on_each_backend(|stage| {
        let dirs = ["temp", "second", "third"].map(|name| stage.path(name));
        dirs[1..].iter().for_each(|dir| fs::create_dir(dir).unwrap());
        let sorter = stage.sorter().temp_dir(&dirs[1]).temp_dir(&dirs[2]).compress(Compress::None);
        let mut pusher = sorter.tuning(many_passes(64 * KIB)).records::<u64>().start().unwrap();
        (0..2 * MIB / 8).rev().for_each(|n| pusher.push(n).unwrap());
        for dir in &dirs {
            let share = held(stage, dir) as f64 / (2 * MIB) as f64;
            assert!((0.25..0.4).contains(&share), "{share} of the input is in {dir:?}");
        }
        let mut iter = pusher.finish().unwrap().into_iter();
        assert!(iter.by_ref().map(Result::unwrap).eq(0..2 * MIB / 8));
        stage.assert_served(&iter.finish().unwrap());
    });
}

/// An empty stream that makes a call when it is read.
struct Probe<F>(F);

impl<F: FnMut()> Read for Probe<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0();
        Ok(0)
    }
}

/// The length of a stream is unknown, which is no reason to reserve much for it.
#[test]
fn a_merge_of_short_streams_holds_little_disk() {
    on_each_backend(|stage| {
        let data = Data::of_size(100, MIB).sorted();
        let mut held_then = 0;
        let probe = Probe(|| held_then = held(stage, &stage.path("temp")));
        let [first, second] = [(); 2].map(|()| Input::reader("in", data.reader()));
        let last = Input::reader("in", data.reader().chain(probe));
        let sort = stage.sorter().memory(1 << 30).layout(layout(100));
        // An iterator outlives its streams, so they are copied to scratch.
        stage.assert_served(&sort.merge([first, second, last]).into_iter().finish().unwrap());
        // The last copy has one step of 64 MiB reserved ahead of it.
        assert!(
            (data.size()..=4 * data.size() + 64 * MIB).contains(&held_then),
            "{} MiB of scratch",
            held_then / MIB
        );
    });
}

#[test]
#[ignore = "sorts 1 GiB three times on each backend"]
fn a_gibibyte_peaks_under_a_quarter_more_on_a_real_disk() {
    let data = Data::of_size(100, 1024 * MIB);
    let mut peaks = Vec::new();
    for name in backends() {
        let stage = Stage::new(name);
        let (input, output) = (stage.path("in"), stage.path("out"));
        data.write(&input);
        for budget in [4 * MIB, 64 * MIB, 512 * MIB] {
            let sort = stage.sorter().memory(budget).layout(layout(100));
            let mut peak = 0;
            let report = std::thread::scope(|scope| {
                let sorting = scope.spawn(|| sort.sort_file(&input, &output));
                while !sorting.is_finished() {
                    peak = peak.max(held(&stage, &stage.path("")));
                    std::thread::sleep(Duration::from_millis(1));
                }
                sorting.join().unwrap().unwrap()
            });
            stage.assert_served(&report);
            fs::remove_file(&output).unwrap();
            let (peak, passes) = (peak as f64 / data.size() as f64, report.passes);
            println!("disk: on {name}, {} MiB, {passes} passes: {peak:.3}", budget / MIB);
            peaks.push(peak);
        }
    }
    assert!(peaks.iter().all(|peak| (1.0..PEAK).contains(peak)), "{peaks:?}");
}
