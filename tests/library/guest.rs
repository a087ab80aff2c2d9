//! A sort within another program: on its threads, and with its errors.

use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::thread::{self, spawn};

use extsort::backend::Memory;
use extsort::{Error, Result, Sorter};

use crate::sorted_files::drain;
use crate::support::{assert_fails, chunks_of, disk_with, sorter};

#[test]
fn lanes_and_a_finished_sort_move_to_other_threads() {
    let pusher = sorter(&Memory::new()).tuning(chunks_of(10_000)).records::<u32>().start().unwrap();
    let push = |first: u32| {
        let mut lane = pusher.owned_lane();
        spawn(move || (first..30_000).step_by(3).try_for_each(|n| lane.push(n)))
    };
    [0, 1, 2].map(push).into_iter().for_each(|thread| thread.join().unwrap().unwrap());
    let sorted = pusher.finish().unwrap();
    assert!(spawn(|| sorted.into_iter().map(Result::unwrap).eq(0..30_000)).join().unwrap());

    let of_file = sorter(&disk_with("cab")).records::<u8>().sort(["in"]);
    assert!(spawn(|| of_file.into_iter().map(Result::unwrap).eq(*b"abc")).join().unwrap());
}

#[test]
fn what_would_lose_records_or_cross_threads_is_an_error() {
    let sort = sorter(&Memory::new()).records::<u32>();
    let pusher = sort.start().unwrap();
    let _open = pusher.owned_lane();
    assert!(
        assert_fails!(pusher.finish(), Error::InvalidOption { .. }).contains("lane is still open")
    );

    let local = Rc::new(7);
    let sorted = sort.sort_iter((0..3).map(move |_| *local));
    let first = spawn(|| sorted.into_iter().next().unwrap()).join().unwrap();
    assert!(assert_fails!(first, Error::InvalidOption { .. }).contains("another thread"));
}

#[test]
fn a_small_sort_stays_on_the_calling_thread() {
    let caller = thread::current().id();
    let sort = Sorter::new().by_key(move |&n: &u32| {
        assert_eq!(thread::current().id(), caller);
        n / 2
    });
    let sums = sort.combine(move |_, _| assert_eq!(thread::current().id(), caller));
    assert_eq!(sums.sort_iter((0..50_000).rev()).into_iter().map(Result::unwrap).count(), 25_000);
}

#[test]
fn a_share_of_the_budget_is_taken_until_the_result_is_dropped() {
    let shared = sorter(&Memory::new()).shared(2).memory(9 << 20);
    assert_eq!(shared.budget(), 4 << 20);
    let sort = shared.records::<u64>();
    let (first, _second) =
        (sort.sort_iter((0..2_000_000).rev()).into_iter(), sort.start().unwrap());
    assert!(
        assert_fails!(shared.pairs().start(), Error::InvalidOption { .. })
            .contains("2 sorts are open")
    );
    assert!(first.map(Result::unwrap).eq(0..2_000_000));
    assert!(shared.pairs().start().is_ok());
}

#[test]
fn a_fold_that_fails_ends_the_sort_with_its_error() {
    let sorter = sorter(&Memory::new()).tuning(chunks_of(10_000));
    let add = |total: &mut [u16; 2], next: &[u16; 2]| {
        total[1].checked_add(next[1]).map(|sum| total[1] = sum).ok_or("too many")
    };
    let sums = sorter.by_key(|pair: &[u16; 2]| pair[0]).try_combine(add);
    let total =
        |count| sums.sort_iter(vec![[1, 10]; count]).into_iter().collect::<Result<Vec<_>>>();
    assert_eq!(total(6000).unwrap(), [[1, 60_000]]);
    assert_eq!(assert_fails!(total(7000), Error::Other(_)), "too many");

    let failing = sorter.pairs().try_combine(|_, _, _| Err(io::Error::from(ErrorKind::TimedOut)));
    let error = drain(failing.sort_iter([("a", ""), ("a", "")]).cursor()).unwrap_err();
    assert_eq!(io::Error::from(error).kind(), ErrorKind::TimedOut);
}

#[test]
fn an_error_converts_to_one_of_io_with_its_kind_and_its_message() {
    let error = io::Error::from(sorter(&Memory::new()).sort_file::<u8>("gone", "out").unwrap_err());
    assert!(
        error.kind() == ErrorKind::NotFound && error.to_string().starts_with("gone: cannot open")
    );
    assert!(matches!(error.downcast(), Ok(Error::Io { .. })));
}
