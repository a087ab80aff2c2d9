//! Every way in.

use std::io::{self, Read};
use std::sync::Mutex;

use extsort::backend::Memory;
use extsort::{Compress, Error, Input};
use rayon::prelude::*;

use crate::support::*;

#[test]
fn files_and_readers_are_one_sequence_under_the_first_header() {
    for_all(80, |case| {
        let (disk, mut rng) = (case.disk(), case.rng());
        let pieces = case.pieces(rng.pick([1, 2, 5, 30]));
        let files: Vec<_> = (0..).zip(&pieces).map(|(i, piece)| case.file(i, piece)).collect();
        let readers_in_four = rng.pick([0, 0, 2, 4]);
        let inputs = files.iter().enumerate().map(|(i, file)| {
            if rng.below(4) < readers_in_four {
                return Input::reader("a reader", Trickle(file, Rng(i as u64)));
            }
            disk.insert(i.to_string(), file);
            Input::file(i.to_string())
        });
        let report = case.sort(&disk).sort(inputs).write_file("out").unwrap();
        case.assert_file(&disk.get("out").unwrap(), &report);
    });
}

#[test]
fn ranges_select_records_past_the_header() {
    for_all(40, |case| {
        let (disk, size) = (case.disk(), case.shape.record_size);
        // The file has the pieces in reverse, with a stray record ahead of each.
        let (mut records, mut inputs) = (Vec::new(), Vec::new());
        for piece in case.pieces(4).iter().rev() {
            records.extend(vec![0xEE; size]);
            let start = (records.len() / size) as u64;
            records.extend(piece);
            inputs.insert(0, Input::file("in").range(start..(records.len() / size) as u64));
        }
        disk.insert("in", case.file(0, &records));
        let report = case.sort(&disk).sort(inputs).write_file("out").unwrap();
        case.assert_file(&disk.get("out").unwrap(), &report);
    });
}

#[test]
fn a_range_that_the_input_lacks_is_refused() {
    let sort = sorter(&disk_with([0; 40])).records::<u32>();
    let backwards = std::ops::Range { start: 3, end: 2 };
    for range in [0..11, 11..11, backwards, 0..u64::MAX] {
        let outcome = sort.sort([Input::file("in").range(range)]).write_file("out");
        let message = assert_fails!(outcome, Error::InvalidInput { .. });
        assert!(message.starts_with("in: it has 10 records"), "{message}");
    }
    let stream = Input::reader("a pipe", &[0; 40][..]).range(0..1);
    assert_fails!(sort.sort([stream]).write_file("out"), Error::InvalidInput { .. });
}

#[test]
fn an_iterator() {
    for_all(40, |case| {
        let records = case.records();
        let records = records.chunks(case.shape.record_size);
        let (sorted, report) = drain(case.sort(&case.disk()).header(0).sort_iter(records));
        case.assert_result(&sorted.concat(), &report);
    });
}

#[test]
fn a_fallible_iterator_ends_the_sort_at_its_first_error() {
    for_all(30, |case| {
        let (disk, records, bad) = (case.disk(), case.records(), case.rng().below(case.len));
        let (sort, records) = (case.sort(&disk).header(0), records.chunks(case.shape.record_size));
        let (sorted, report) = drain(sort.try_sort_iter(records.clone().map(io::Result::Ok)));
        case.assert_result(&sorted.concat(), &report);

        let failing = records.enumerate().map(|(i, record)| {
            assert!(i <= bad, "the iterator is used after its error");
            if i == bad { Err(io::Error::other("no luck")) } else { Ok(record) }
        });
        let outcome = sort.try_sort_iter(failing).write_file("out");
        assert_eq!(assert_fails!(outcome, Error::Other(e) if e.is::<io::Error>()), "no luck");
        assert_eq!(disk.get("out"), None);
    });
}

#[test]
fn pushed_records() {
    for_all(40, |case| {
        let disk = case.disk();
        let mut pusher = case.sort(&disk).header(0).start().unwrap();
        for record in case.records().chunks(case.shape.record_size) {
            pusher.push(record).unwrap();
        }
        let (sorted, report) = drain(pusher.finish().unwrap());
        case.assert_result(&sorted.concat(), &report);
    });
}

#[test]
fn pushed_records_that_outgrow_several_allocations_stay_in_memory() {
    let numbers = || (0..400_000u64).map(|n| n * 7919 % 400_000);
    let (sorted, report) = drain(sorter(&Memory::new()).records::<u64>().sort_iter(numbers()));
    assert!(sorted.into_iter().eq(0..400_000));
    assert_eq!((report.runs, report.bytes_written), (0, 0));
}

#[test]
fn runs_are_spilled_while_the_caller_still_pushes() {
    let disk = Memory::new();
    let mut pusher = sorter(&disk)
        .compress(Compress::None)
        .tuning(chunks_of(80_000))
        .records::<u64>()
        .start()
        .unwrap();
    (0..100_000).try_for_each(|n| pusher.push(n)).unwrap();
    assert!(disk.stored_bytes() >= 240_000, "{}", disk.stored_bytes());
    drop(pusher);
    assert_eq!(disk.stored_bytes(), 0, "an abandoned sort frees its scratch");
}

#[test]
fn a_pushed_record_of_the_wrong_size_is_left_out() {
    let mut pusher = sorter(&Memory::new()).layout(Shape::new(2, 0, 2).layout()).start().unwrap();
    pusher.push(&b"zz"[..]).unwrap();
    let message = assert_fails!(pusher.push(&b"abc"[..]), Error::InvalidOption { .. });
    assert_eq!(message, "a record has 2 bytes, not 3");
    pusher.push(&b"aa"[..]).unwrap();
    assert_eq!(drain(pusher.finish().unwrap()).0, [b"aa", b"zz"]);
}

/// Equal keys of different lanes have no order, so all records of a key go to one lane.
fn lanes_of(case: &Case, records: &[u8], lanes: usize) -> Vec<Vec<u8>> {
    let mut shares = vec![Vec::new(); lanes];
    for record in records.chunks(case.shape.record_size) {
        let sum: usize = case.shape.key(record).iter().map(|&byte| usize::from(byte)).sum();
        shares[sum % lanes].extend_from_slice(record);
    }
    shares
}

#[test]
fn lanes_on_several_threads_keep_their_own_order() {
    for_all(40, |case| {
        let pusher = case.sort(&case.disk()).header(0).start().unwrap();
        std::thread::scope(|scope| {
            for share in lanes_of(&case, &case.records(), 4) {
                let mut lane = pusher.lane();
                scope.spawn(move || {
                    share.chunks(case.shape.record_size).try_for_each(|r| lane.push(r)).unwrap();
                });
            }
        });
        let (sorted, report) = drain(pusher.finish().unwrap());
        case.assert_result(&sorted.concat(), &report);
    });
}

#[test]
fn lanes_and_whole_sorts_run_in_the_callers_own_pool() {
    for_all(20, |case| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1 + case.rng().below(3));
        let (sorted, report) = pool.build().unwrap().install(|| {
            let pusher = case.sort(&case.disk()).header(0).start().unwrap();
            let shares = lanes_of(&case, &case.records(), 16);
            let push_share = |share: &Vec<u8>| {
                let mut lane = pusher.lane();
                share.chunks(case.shape.record_size).try_for_each(|record| lane.push(record))
            };
            shares.par_iter().try_for_each(push_share).unwrap();
            rayon::join(|| drain(pusher.finish().unwrap()), || case.assert_sorts_its_file()).0
        });
        case.assert_result(&sorted.concat(), &report);
    });
}

#[test]
fn busy_lanes_lose_no_record() {
    on_both_paths(&Memory::new(), 8 * 300_000, |sorter| {
        let pusher = sorter.records::<u64>().start().unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let numbers = (0..300_000u64).into_par_iter();
        pool.install(|| numbers.try_for_each_init(|| pusher.lane(), |lane, n| lane.push(n)))
            .unwrap();
        let (sorted, report) = drain(pusher.finish().unwrap());
        assert!(sorted.into_iter().eq(0..300_000));
        report
    });
}

/// A thread that waits for another pool runs its own pool's other tasks meanwhile. If the sort
/// waited so, the second task here would lock the mutex that its thread already holds.
#[test]
fn a_pusher_behind_a_mutex_serves_the_callers_pool() {
    on_both_paths(&Memory::new(), 8 * 50_000, |sorter| {
        let pusher = Mutex::new(sorter.records::<u64>().start().unwrap());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let push = |n| pusher.try_lock().expect("no task runs inside a push").push(u64::from(n));
        pool.install(|| (0..50_000u32).into_par_iter().with_max_len(100).try_for_each(push))
            .unwrap();
        let (sorted, report) = drain(pusher.into_inner().unwrap().finish().unwrap());
        assert!(sorted.into_iter().eq(0..50_000));
        report
    });
}

#[test]
fn every_lane_hears_the_cause_of_a_failure() {
    let sorter = extsort::Sorter::new().temp_dir("/absent").tuning(chunks_of(400));
    let pusher = sorter.records::<u32>().start().unwrap();
    let errors = [pusher.lane(), pusher.lane()]
        .map(|mut lane| (0..).try_for_each(|n| lane.push(n)).unwrap_err());
    assert!(matches!(errors, [Error::Io { .. }, Error::AlreadyFailed { .. }]), "{errors:?}");
    for error in errors.iter().chain([&pusher.finish().unwrap_err()]) {
        assert_eq!(error.to_string().matches("/absent: cannot create scratch").count(), 1);
    }
}

#[test]
fn pushed_records_have_no_header_to_copy() {
    let sort = sorter(&Memory::new()).records::<u32>().header(4);
    assert_fails!(sort.sort_iter([3, 1]).write_file("out"), Error::InvalidOption { .. });
    assert_fails!(sort.start(), Error::InvalidOption { .. });
}

#[test]
fn a_missing_file_or_a_failed_reader_is_named() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::ConnectionReset.into())
        }
    }
    let disk = disk_with([0; 400]);
    let sort = sorter(&disk).tuning(chunks_of(40)).records::<u32>();
    let message = assert_fails!(sort.sort(["in", "gone"]).write_file("out"), Error::Io { .. });
    assert!(message.starts_with("gone: cannot open"), "{message}");
    let reader = Input::reader("the feed", [0; 400].chain(Broken));
    let message = assert_fails!(sort.sort([reader]).write_file("out"), Error::Io { .. });
    assert!(message.starts_with("the feed: cannot read"), "{message}");
    assert_eq!(disk.get("out"), None);
}
