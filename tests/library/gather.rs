//! The parallel gather of an input that fits in memory gives the blocks that the serial one does.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use extsort::strategy::{Direct, KeyIndex};
use extsort::{Phase, Tuning};

use crate::support::*;

const SHAPE: Shape = Shape::new(34, 5, 10);
/// Up to 64 Ki records one thread gathers, however many there are.
const LEN: usize = 100_000;

static RECORDS: LazyLock<Vec<u8>> = LazyLock::new(|| SHAPE.generate(Pattern::Pairs, LEN, 1));
static SORTED: LazyLock<Vec<u8>> = LazyLock::new(|| SHAPE.sort(&RECORDS, false));

/// The serial and the parallel gather must both give blocks of `block_len` records, and the tail.
fn assert_parity(tuning: Tuning, block_len: usize) {
    let disk = disk_with(&*RECORDS);
    for threads in [1, 4] {
        let sorter = sorter(&disk).threads(threads).tuning(tuning);
        for sorter in [sorter.clone().run_strategy(KeyIndex), sorter.run_strategy(Direct)] {
            let mut expected = (0..).zip(SORTED.chunks(block_len * SHAPE.record_size));
            let sorted = sorter.layout(SHAPE.layout()).sort(["in"]);
            let report = sorted.for_each_block(|number, block| {
                let (dense_number, expected) = expected.next().expect("no block after the tail");
                assert_eq!(number, dense_number);
                assert_same(block, expected);
                Ok(())
            });
            let report = report.unwrap();
            assert!(expected.next().is_none(), "a block is missing");
            assert_eq!((report.runs, report.threads), (0, threads));
        }
    }
}

fn caps(records: Option<usize>, bytes: Option<u64>) -> Tuning {
    tuning(|t| (t.block_records, t.write_size) = (records, bytes))
}

#[test]
fn under_a_record_cap() {
    assert_parity(caps(Some(10_000), None), 10_000);
}

#[test]
fn under_a_byte_cap_that_is_no_whole_number_of_records() {
    assert_parity(caps(None, Some(34 * 5000 + 33)), 5000);
}

#[test]
fn under_the_lower_of_both_caps() {
    assert_parity(caps(Some(2000), Some(34 * 2500)), 2000);
    assert_parity(caps(Some(2500), Some(34 * 2000)), 2000);
}

#[test]
fn in_one_block() {
    assert_parity(caps(None, Some(34 * LEN as u64)), LEN);
    assert_parity(caps(None, Some(8 << 20)), LEN);
}

#[test]
fn with_a_partial_tail() {
    assert_parity(caps(Some(33_333), None), 33_333);
    assert_parity(caps(Some(777), None), 777);
}

#[test]
fn a_slow_consumer_holds_the_gather_back() {
    const BLOCK_LEN: usize = 500;
    const DEPTH: usize = 2;
    for threads in [1, 4] {
        let gathered = Arc::new(AtomicU64::new(0));
        let seen = gathered.clone();
        let tuning = tuning(|t| (t.block_records, t.writer_depth) = (Some(BLOCK_LEN), Some(DEPTH)));
        let sorter = sorter(&disk_with(&*RECORDS)).threads(threads).tuning(tuning);
        let sorter = sorter.progress(move |progress| {
            if progress.phase == Phase::Output {
                seen.store(progress.done, Relaxed);
            }
        });
        // A batch has at most four blocks a thread.
        let window = DEPTH * 4 * threads * BLOCK_LEN * SHAPE.record_size;
        let mut records = Vec::new();
        let report = sorter.layout(SHAPE.layout()).sort(["in"]).for_each_block(|number, block| {
            if number % 20 == 0 {
                std::thread::sleep(Duration::from_millis(5));
            }
            assert!(gathered.load(Relaxed) as usize <= records.len() + window, "at {number}");
            assert_eq!(number as usize * BLOCK_LEN * SHAPE.record_size, records.len());
            records.extend_from_slice(block);
            Ok(())
        });
        assert_eq!(report.unwrap().runs, 0);
        assert_same(records, &*SORTED);
    }
}
