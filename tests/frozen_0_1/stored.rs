//! The files in `stored/`. The release read its layout files, and wrote all the others.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use extsort::formats::FileFormat;
use extsort::records::Serde;
use extsort::{Result, Sort};
use serde::{Deserialize, Serialize};

use crate::support::{Reading, Stage, all, bytes, in_order, readings, text};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen_0_1/stored").join(name)
}

/// The files of a stored directory, in order.
fn files(dir: &str) -> Vec<PathBuf> {
    let entries = stored(dir).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[test]
fn layout_files_of_version_1_open() -> Result<()> {
    let stage = Stage::new();
    let sorted = |layout, input| -> Result<Vec<u8>> {
        let format = FileFormat::new().layout_file(stored(layout))?;
        Ok(bytes(stage.sorter().format(format).sort(text(input))))
    };
    let sales = b"AREA AMOUNT\nwest     90\neast     -5\nwest    100\n";
    assert_eq!(
        sorted("sales.toml", sales)?,
        b"AREA AMOUNT\neast     -5\nwest    100\nwest     90\n"
    );
    assert_eq!(sorted("counts.json", b"##b\0\x01c\x01\0a\0\x01")?, b"##c\x01\0a\0\x01b\0\x01");
    // It has no version, a byte-order mark, and CR LF.
    assert_eq!(sorted("windows.toml", b"a2b1")?, b"b1a2");
    Ok(())
}

#[test]
fn run_files_and_parts_merge() {
    let stage = Stage::new();
    let sort = stage.sorter().records::<Reading>();
    for dir in ["runs", "parts"] {
        assert_eq!(all(sort.merge(files(dir))), in_order(&readings(60)), "{dir}");
    }
}

#[test]
fn parts_with_headers_merge() -> Result<()> {
    let stage = Stage::new();
    let sales = FileFormat::new().layout_file(stored("sales.toml"))?;
    let merged = bytes(stage.sorter().format(sales).merge(files("text-parts")));
    assert_eq!(merged, b"AREA AMOUNT\neast      7\neast     -5\nwest    100\nwest     90\n");
    let merged = bytes(stage.sorter().format(FileFormat::new()).merge(files("npy-parts")));
    assert!(merged.starts_with(b"\x93NUMPY"));
    assert!(merged.ends_with(b"\n\x01\0\0\x05\x02\0\0\x09\x03\0\0\x07\x03\0\0\x08"));
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Start,
    Move(i16, i16),
    Say { words: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    user: Option<u32>,
    time: i64,
    weight: f64,
    mark: char,
    kind: Kind,
    flags: BTreeMap<u8, bool>,
}

/// In the order of [`event_sort`].
fn events() -> Vec<Event> {
    let event = |user, time, weight, kind| {
        let flags = BTreeMap::from([(1, true), (200, false)]);
        Event { user, time, weight, mark: 'é', kind, flags }
    };
    vec![
        event(None, 0, 0.0, Kind::Start),
        event(Some(7), 1 << 40, f64::INFINITY, Kind::Move(-300, 2)),
        event(Some(7), -1, -2.5, Kind::Say { words: vec!["grüß".into(), String::new()] }),
        event(Some(7), -1, 2.5, Kind::Start),
        event(Some(70_000), i64::MIN, 1e-300, Kind::Start),
    ]
}

/// It has most kinds of key, because a slot stores the encoded key.
type EventKey = (Option<u32>, Reverse<i64>, f64, (char, bool, [u8; 2]));

fn event_sort(stage: &Stage) -> Result<Sort<Serde<Event, EventKey>>> {
    stage.sorter().serde(48, |event: &Event| {
        (event.user, Reverse(event.time), event.weight, (event.mark, true, *b"ok"))
    })
}

#[test]
fn serde_slots_open_and_merge_with_new_ones() -> Result<()> {
    let stage = Stage::new();
    let sort = event_sort(&stage)?;
    let old = stored("events.slots");
    assert_eq!(all(sort.merge([&old])), events());
    let first_of_user = |user| (Some(user), Reverse(i64::MAX), 0.0, ('a', false, [0; 2]));
    assert_eq!(sort.lookup(&old, first_of_user(7)..first_of_user(8))?, 1..4);

    sort.sort_iter(events().into_iter().rev()).write_file(stage.at("new"))?;
    assert_eq!(stage.read("new"), std::fs::read(&old).unwrap());
    Ok(())
}
