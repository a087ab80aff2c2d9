//! The records, the directory and the sorter that most tests start from.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice};
use extsort::backend::Pread;
use extsort::records::{Bytes, Records};
use extsort::{FixedKey, Input, Result, Sorted, Sorter, Tuning};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, FixedKey)]
#[repr(C)]
pub struct Reading {
    #[key(order = 2, desc)]
    pub level: i32,
    #[key(order = 1)]
    pub site: [u8; 4],
    pub serial: u64,
}

pub fn key(reading: &Reading) -> <Reading as FixedKey>::Key {
    (reading.site, Reverse(reading.level))
}

/// Readings of 7 sites and 101 levels, in no order.
pub fn readings(count: u64) -> Vec<Reading> {
    let reading = |serial: u64| Reading {
        level: (serial * 7919 % 101) as i32 - 50,
        site: [b'a' + (serial % 7) as u8; 4],
        serial,
    };
    (0..count).map(reading).collect()
}

pub fn in_order(readings: &[Reading]) -> Vec<Reading> {
    let mut sorted = readings.to_vec();
    sorted.sort_by_key(key);
    sorted
}

/// A directory whose file `in` holds `unsorted`.
pub struct Stage {
    dir: TempDir,
    pub unsorted: Vec<Reading>,
    pub sorted: Vec<Reading>,
}

impl Stage {
    pub fn new() -> Self {
        let dir = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let unsorted = readings(5000);
        std::fs::write(dir.path().join("in"), cast_slice(&unsorted)).unwrap();
        Self { dir, sorted: in_order(&unsorted), unsorted }
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.at(name)).unwrap()
    }

    /// A sorter whose plan is its own.
    pub fn untuned(&self) -> Sorter {
        Sorter::default()
            .memory(extsort::parse_size("32MiB").unwrap())
            .threads(2)
            .temp_dir(self.dir())
            .backend(Arc::new(Pread::new()))
    }

    /// A sorter with every override, and chunks of 500 readings.
    pub fn sorter(&self) -> Sorter {
        let mut tuning = Tuning::default();
        tuning.chunk_size = Some(8000);
        tuning.read_size = Some(16 << 10);
        tuning.write_size = Some(16 << 10);
        tuning.block_records = Some(100);
        tuning.writer_depth = Some(2);
        tuning.fan_in = Some(4);
        tuning.split_threads = Some(2);
        tuning.merge_threads = Some(2);
        self.untuned().tuning(tuning)
    }

    #[track_caller]
    pub fn assert_sorts(&self, sorter: &Sorter) {
        sorter.sort_file::<Reading>(self.at("in"), self.at("out")).unwrap();
        assert!(self.read("out") == cast_slice::<_, u8>(&self.sorted), "{sorter:?}");
        std::fs::remove_file(self.at("out")).unwrap();
    }
}

pub fn all<R: Records>(sorted: Sorted<'_, R>) -> Vec<R::Item> {
    sorted.into_iter().map(Result::unwrap).collect()
}

pub fn bytes(sorted: Sorted<'_, Bytes>) -> Vec<u8> {
    let mut out = Vec::new();
    sorted.write_to(&mut out).unwrap();
    out
}

/// One stream, called "text".
pub fn text(bytes: &'static [u8]) -> [Input<'static>; 1] {
    [Input::reader("text", bytes)]
}
