//! Byte pairs.

use extsort::pairs::{PairCursor, PairLane, PairPusher, PairSort, SortedPairs};
use extsort::{Report, Result};

use crate::support::{shuffled, sorter};

const PAIRS: [(&str, &str); 5] = [("b", "1"), ("", "2"), ("a\0", "3"), ("b", ""), ("a", "55")];

/// Each pair as `key=value`.
fn shown(sorted: SortedPairs<'_>) -> Result<Vec<String>> {
    let mut cursor: PairCursor = sorted.cursor();
    let mut shown = Vec::new();
    while let Some((key, value)) = cursor.next()? {
        shown.push(format!("{}={}", key.escape_ascii(), value.escape_ascii()));
    }
    let report: Report = cursor.finish()?;
    assert_eq!(report.records_out, shown.len() as u64);
    Ok(shown)
}

#[test]
fn pairs_order_by_the_bytes_of_their_keys() -> Result<()> {
    let sort: PairSort = sorter().pairs();
    let result = |sort: PairSort| shown(sort.sort_iter(PAIRS));
    assert_eq!(result(sort.clone())?, ["=2", "a=55", "a\\x00=3", "b=1", "b="]);
    assert_eq!(result(sort.clone().reverse().limit(3))?, ["b=1", "b=", "a\\x00=3"]);
    assert_eq!(result(sort.clone().unique().reverse().limit(2))?, ["b=1", "a\\x00=3"]);
    let join = |key: &[u8], list: &mut Vec<u8>, more: &[u8]| list.extend([key, more].concat());
    assert_eq!(result(sort.combine(join))?, ["=2", "a=55", "a\\x00=3", "b=1b"]);
    Ok(())
}

#[test]
fn a_comparator_orders_pairs() -> Result<()> {
    let sort = sorter().pairs_by(|a: &[u8], b: &[u8]| a.len().cmp(&b.len()));
    assert_eq!(shown(sort.sort_iter(PAIRS))?, ["=2", "b=1", "b=", "a=55", "a\\x00=3"]);
    Ok(())
}

#[test]
fn pairs_are_pushed_from_several_threads() -> Result<()> {
    let mut pusher: PairPusher = sorter().pairs().start()?;
    pusher.push(b"last", vec![b'!'])?;
    let mut lane: PairLane<'_> = pusher.lane();
    let push_all = move || shuffled().try_for_each(|n| lane.push(n.to_string(), "x"));
    std::thread::scope(|scope| scope.spawn(push_all).join().unwrap())?;

    let mut keys: Vec<_> = shuffled().map(|n| n.to_string()).collect();
    keys.sort();
    let expected = keys.iter().map(|key| format!("{key}=x")).chain(["last=!".into()]);
    assert_eq!(shown(pusher.finish()?)?, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn the_types_cross_threads_and_print() {
    fn sends<T: Send + std::fmt::Debug>() {}
    fn shares<T: Send + Sync + std::fmt::Debug>() {}
    shares::<PairSort>();
    shares::<PairPusher>();
    sends::<PairLane<'_>>();
    sends::<PairCursor>();
}
