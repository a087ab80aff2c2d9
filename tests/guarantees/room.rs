//! Disks that are nearly too small, simulated in memory.

use std::io;
use std::sync::Arc;

use extsort::{Compress, Error, Input, Report, Result, Sorter};

use crate::support::{Data, KIB, Keys, MIB, Payload, Rigged, layout, lines, oracle};

const SIZE: usize = 64;

fn sorter(disks: &Rigged) -> Sorter {
    Sorter::new().backend(Arc::new(disks.clone())).memory(4 * MIB).threads(2)
}

/// Sorts the file `in` into `out`, and checks a result against `expected`.
fn sort(disks: &Rigged, sorter: Sorter, input: &[u8], expected: &[u8]) -> Result<Report> {
    disks.files("in").insert("in", input);
    let report = sorter.layout(layout(SIZE)).sort_file("in", "out")?;
    assert!(disks.files("out").get("out").unwrap() == expected, "the output is wrong");
    Ok(report)
}

#[test]
fn temp_directories_take_what_they_have_room_for() {
    let random = Data::of_size(SIZE, 4 * MIB);
    // The first runs shrink, and say nothing of the next.
    let input = [Data { payload: Payload::Regular, ..random }.to_vec(), random.to_vec()].concat();
    let expected = oracle(&input, SIZE);
    for compress in Compress::ALL {
        for capacity in (0..8).map(|step| step * 350 * KIB) {
            let disks = Rigged::default().capacity("small", capacity).capacity("large", 9 * MIB);
            let mut tuning = extsort::Tuning::default();
            // The index of a run of so many segments goes to scratch too.
            tuning.read_size = Some(2 * KIB);
            let sorter = sorter(&disks).temp_dir("small").temp_dir("large").tuning(tuning);
            let outcome = sort(&disks, sorter.compress(*compress), &input, &expected);
            assert!(outcome.is_ok(), "{capacity} bytes, {compress}: {outcome:?}");
            let used = disks.files("small").peak_stored_bytes();
            assert!(used > 0 || capacity < 2 * MIB, "{capacity} bytes are not used");
        }
    }
}

#[test]
fn temp_directories_that_suffice_only_together_are_enough() {
    let input = Data::of_size(SIZE, 24 * MIB).to_vec();
    let disks = Rigged::default().capacity("a", 8 * MIB).capacity("b", 16 * MIB);
    let sorter =
        sorter(&disks).memory(8 * MIB).temp_dir("a").temp_dir("b").compress(Compress::None);
    let report = sort(&disks, sorter, &input, &oracle(&input, SIZE)).unwrap();
    assert!(report.scratch_bytes_stored > 16 * MIB, "{report}");
}

#[test]
fn the_check_of_free_space_covers_scratch_only_if_it_is_not_compressed() {
    let input = Data { payload: Payload::Regular, ..Data::of_size(SIZE, 8 * MIB) }.to_vec();
    let expected = oracle(&input, SIZE);
    let attempt = |temp: u64, out: u64, change: fn(Sorter) -> Sorter| {
        let disks = Rigged::default().capacity("temp", temp * MIB).capacity("out", out * MIB);
        sort(&disks, change(sorter(&disks).temp_dir("temp")), &input, &expected)
    };
    let refused = |outcome: Result<Report>| match outcome {
        Err(Error::NoSpace { path, .. }) => path,
        outcome => panic!("{outcome:?}"),
    };
    let filled = |outcome: Result<Report>| match outcome {
        Err(Error::Io { path, cause, .. }) if cause.kind() == io::ErrorKind::StorageFull => path,
        outcome => panic!("{outcome:?}"),
    };
    attempt(3, 9, |sorter| sorter).unwrap();
    assert_eq!(refused(attempt(3, 9, |sorter| sorter.compress(Compress::None))), *"temp");
    assert_eq!(refused(attempt(9, 7, |sorter| sorter)), *"out");
    assert_eq!(filled(attempt(0, 9, |sorter| sorter)), *"temp");
    assert_eq!(filled(attempt(9, 7, |sorter| sorter.no_space_check())), *"out");
}

/// An abandoned output lies beside the new one while that is written.
#[test]
fn an_output_disk_with_just_enough_room_suffices_where_the_order_ends() {
    // The smallest keys come last.
    let data = Data::of_size(SIZE, 12 * MIB).sorted();
    let mut input = data.to_vec();
    input.rotate_left(1000 * SIZE);
    let disks = Rigged::default().capacity("out", data.size() + 128 * KIB).without_holes();
    sort(&disks, sorter(&disks).temp_dir("temp"), &input, &oracle(&input, SIZE)).unwrap();
}

#[test]
fn an_abandoned_output_is_freed_as_the_next_grows() {
    let data = Data { keys: Keys::SortedAtFirst(80), ..Data::of_size(SIZE, 24 * MIB) };
    let disks = Rigged::default();
    let sort = sorter(&disks).temp_dir("disk/temp").layout(layout(SIZE));
    let report = sort.sort([Input::reader("in", data.reader())]).write_file("disk/out").unwrap();
    assert!(report.runs > 0 && report.scratch_bytes < data.size() / 2, "{report}");
    let peak = disks.files("disk").peak_stored_bytes() as f64 / data.size() as f64;
    assert!(peak < 1.25, "{peak}");
}

#[test]
fn text_is_packed_as_small_as_it_can_be_where_space_is_short() {
    let line = |number| format!("{:016x} {}\n", Data::hash(number), "and so on ".repeat(10));
    let input = (0..100_000).map(line).collect::<String>().into_bytes();
    let disks = Rigged::default().capacity("temp", input.len() as u64 / 2);
    disks.files("in").insert("in", &input);
    sorter(&disks).temp_dir("temp").format(lines::format()).sort_file("in", "out").unwrap();
    assert!(disks.files("out").get("out").unwrap() == lines::sorted(&input));
}

#[test]
fn compressed_scratch_stays_longer_only_on_a_disk_with_ample_room() {
    let input = Data { payload: Payload::Regular, ..Data::of_size(SIZE, 24 * MIB) }.to_vec();
    let size = input.len() as u64;
    for (capacity, most) in [(100 * size, 1.25), (size + size / 10, 1.1)] {
        let disks = Rigged::default().capacity("disk", capacity);
        disks.files("in").insert("in", &input);
        let sort = sorter(&disks).temp_dir("disk/temp").layout(layout(SIZE));
        let report = sort.sort_file("in", "disk/out").unwrap();
        assert!(report.scratch_bytes_stored > size / 8, "{report}");
        let peak = disks.files("disk").peak_stored_bytes() as f64 / size as f64;
        assert!(peak < most, "{peak:.3} times the input");
    }
}

#[test]
fn the_peak_holds_where_only_the_first_keys_compress() {
    let mut input = Data::of_size(SIZE, 24 * MIB).to_vec();
    input.chunks_mut(SIZE).step_by(2).for_each(|record| record.fill(0));
    for threads in [1, 2] {
        let disks = Rigged::default();
        disks.files("in").insert("in", &input);
        let sort = sorter(&disks).threads(threads).temp_dir("disk/temp").layout(layout(SIZE));
        sort.sort_file("in", "disk/out").unwrap();
        let peak = disks.files("disk").peak_stored_bytes() as f64 / input.len() as f64;
        assert!(peak < 1.25, "{peak:.3} times the input");
    }
}
