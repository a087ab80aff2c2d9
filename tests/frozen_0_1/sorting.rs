//! The ways into a sort and out of it, and what it reports.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytemuck::cast_slice;
use extsort::formats::{FieldLayout, FileFormat};
use extsort::records::Plain;
use extsort::strategy::{Direct, KeyIndex, LoserTree, PriorityQueue};
use extsort::{
    CancelToken, CheckReport, Error, Input, Iter, Lane, Part, Phase, Progress, Pusher, Report,
    Result, Sort, Sorter,
};

use crate::support::{Reading, Stage, all, key};

type Numbers = Plain<u32, u32>;
type Readings = Plain<Reading, ([u8; 4], Reverse<i32>)>;

// The traits of types, which hold if this compiles.
const _: () = {
    const fn shared<T: Send + Sync + 'static>() {}
    const fn sent<T: Send>() {}
    const fn serializes<T: serde::Serialize>() {}
    const fn deserializes<T: serde::de::DeserializeOwned>() {}
    shared::<(Sorter, Sort<Numbers>, Pusher<Numbers>, Error, Report, CancelToken)>();
    sent::<(Iter<Numbers>, Lane<'static, Numbers>)>();
    serializes::<(Report, CheckReport)>();
    deserializes::<(FileFormat, FieldLayout)>();
};

#[test]
fn every_strategy_gives_the_stable_order() {
    let stage = Stage::new();
    stage.assert_sorts(&stage.untuned());
    stage.assert_sorts(&stage.sorter().run_strategy(Direct).merger(PriorityQueue));
    stage.assert_sorts(&stage.sorter().run_strategy(KeyIndex).merger(LoserTree));
}

#[test]
fn the_report_has_its_entries() -> Result<()> {
    let stage = Stage::new();
    let report: Report = stage.sorter().sort_file::<Reading>(stage.at("in"), stage.at("out"))?;
    assert_eq!((report.records, report.records_out), (5000u64, 5000u64));
    assert_eq!(report.record_size, 16usize);
    assert_eq!(report.memory, 32u64 << 20);
    assert!((1usize..=2).contains(&report.threads));
    assert_eq!(report.backend, String::from("pread"));
    assert_eq!(report.fallbacks, Vec::<String>::new());
    assert_eq!(report.total_time(), report.split_time + report.merge_time + report.output_time);
    let _: [u64; 3] = [report.runs, report.bytes_read, report.bytes_written];
    let _: [u64; 2] = [report.smallest_range, report.largest_range];
    let _: (u32, usize, Duration) = (report.passes, report.ranges, report.io_wait);
    let _: &Vec<String> = &report.warnings;
    assert!(!report.to_string().is_empty());
    assert!(report.clone() != Report::default());
    Ok(())
}

#[test]
fn a_check_counts_and_sums() -> Result<()> {
    let stage = Stage::new();
    let sort = stage.sorter().records::<Reading>();
    sort.sort_file(stage.at("in"), stage.at("out"))?;
    let before: CheckReport = sort.check([stage.at("in")])?;
    let is_unordered =
        |&index: &usize| key(&stage.unsorted[index]) < key(&stage.unsorted[index - 1]);
    assert!(!before.is_sorted() && before.warnings.is_empty());
    assert_eq!(before.unordered, (1..5000).filter(is_unordered).count() as u64);
    assert_eq!(before.first_unordered, Some(7u64));
    let after = sort.check([Input::file(stage.at("out"))])?;
    let CheckReport { records, duplicates, checksum, .. } = after;
    assert_eq!((records, duplicates, checksum), (5000u64, 5000u64 - 7 * 101, before.checksum));
    Ok(())
}

#[test]
fn progress_names_its_phase() -> Result<()> {
    let stage = Stage::new();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let note = move |Progress { phase, done, total, .. }| {
        assert!(total.is_none_or(|total: u64| done <= total));
        log.lock().unwrap().push(phase);
    };
    let sort = stage.sorter().progress(note).records::<Reading>();
    sort.sort_file(stage.at("in"), stage.at("out"))?;
    sort.check([stage.at("out")])?;
    for phase in [Phase::Split, Phase::Output, Phase::Check] {
        assert!(seen.lock().unwrap().contains(&phase), "{phase}");
    }
    assert_ne!(Phase::Merge, Phase::Output);
    Ok(())
}

#[test]
fn records_come_from_iterators_ranges_and_readers() {
    let stage = Stage::new();
    let sort: Sort<Readings> = stage.sorter().records();
    assert_eq!(all(sort.sort_iter(&stage.unsorted)), stage.sorted);
    let fallible = stage.unsorted.iter().map(Ok::<_, io::Error>);
    assert_eq!(all(sort.try_sort_iter(fallible)), stage.sorted);
    let start = Input::file(stage.at("in")).range(0..77);
    let rest = Input::reader("rest", cast_slice::<_, u8>(&stage.unsorted[77..]));
    assert_eq!(all(sort.sort([start, rest])), stage.sorted);
}

#[test]
fn records_are_pushed_from_several_threads() -> Result<()> {
    let stage = Stage::new();
    let mut pusher: Pusher<Numbers> = stage.sorter().records::<u32>().start()?;
    pusher.push(0)?;
    let borrowed: &u32 = &1;
    pusher.push(borrowed)?;
    std::thread::scope(|scope| {
        for parity in 0..2 {
            let mut lane: Lane<'_, Numbers> = pusher.lane();
            scope.spawn(move || (1..5000).for_each(|half| lane.push(2 * half + parity).unwrap()));
        }
    });
    let mut iter: Iter<Numbers> = pusher.finish()?.into_iter();
    assert!(iter.by_ref().map(Result::unwrap).eq(0..10_000));
    assert!(iter.next().is_none());
    assert_eq!(iter.finish()?.records, 10_000);
    Ok(())
}

#[test]
fn blocks_come_numbered_and_in_order() -> Result<()> {
    let stage = Stage::new();
    let mut blocks: Vec<Vec<Reading>> = Vec::new();
    let sort = stage.sorter().records::<Reading>();
    sort.sort([stage.at("in")]).for_each_block(|number: u64, block: &[Reading]| {
        assert_eq!(number, blocks.len() as u64);
        assert!(block.len() <= 100);
        blocks.push(block.to_vec());
        Ok(())
    })?;
    assert_eq!(blocks.concat(), stage.sorted);
    Ok(())
}

#[test]
fn parts_are_even_and_state_their_keys() -> Result<()> {
    let stage = Stage::new();
    let sort = stage.sorter().records::<Reading>();
    let (parts, _): (Vec<Part<_>>, Report) =
        sort.sort([stage.at("in")]).write_parts(stage.at("parts"), 2)?;
    let Part { path, records, first_key, last_key, .. } = parts[1].clone();
    assert_eq!(path, stage.at("parts/part-00001"));
    assert_eq!(records, 2500u64);
    assert_eq!(first_key, Some(key(&stage.sorted[2500])));
    assert_eq!(last_key, Some(key(&stage.sorted[4999])));
    assert!(stage.read("parts/part-00001") == cast_slice::<_, u8>(&stage.sorted[2500..]));
    Ok(())
}

#[test]
fn run_files_merge_to_the_sorted_order() -> Result<()> {
    let stage = Stage::new();
    let sort = stage.sorter().records::<Reading>();
    let runs = sort.split([stage.at("in")], stage.at("runs"))?.runs;
    let paths = (0..runs).map(|run| stage.at(&format!("runs/run-{run:010}")));
    assert_eq!(all(sort.merge(paths)), stage.sorted);
    Ok(())
}

#[test]
fn a_lookup_finds_a_range_of_keys() -> Result<()> {
    let stage = Stage::new();
    let sort = stage.sorter().records::<Reading>();
    sort.sort_file(stage.at("in"), stage.at("in"))?;
    let site = (*b"bbbb", Reverse(50))..=(*b"bbbb", Reverse(-50));
    let found: Range<u64> = sort.lookup(stage.at("in"), site)?;
    assert_eq!(found, 715..1430);
    assert_eq!(sort.lookup(stage.at("in"), ..)?, 0..5000);
    Ok(())
}
