//! One small sort for each path through the engine.

use std::borrow::Borrow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use extsort::formats::{FileFormat, FormatKind};
use extsort::records::Records;
use extsort::{Input, Report, Result, Sort, Sorter, Tuning};

use super::decoded::Decoded;
use crate::support::{Data, KIB, Keys, MIB, Payload, oracle};

/// It divides no page.
pub const SIZE: usize = 66;
pub type Record = [u8; SIZE];
/// Where a record has its number in the input.
pub const NUMBER: Range<usize> = 8..16;

const STREAMS: usize = 5;
/// A stream of pairs needs buffers for the largest that the budget allows, so fewer merge at once.
const STREAMS_OF_PAIRS: usize = 2;
const BEST: usize = 1000;
const BUDGET: u64 = 2 * MIB;
/// An input of fewer records that fits in memory is sorted on one thread.
const FEWEST_FOR_THREADS: u64 = 64 << 10;
/// About what a thread takes from the budget.
const SECOND_THREAD: u64 = 900 * KIB;

pub fn key(record: &Record) -> u64 {
    u64::from_be_bytes(*record.first_chunk().unwrap())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    File,
    Reader,
    Iterator,
    /// Sorted readers, which are merged.
    Streams,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    All,
    /// The total of the records' numbers, for each key.
    Sums,
    Best,
}

#[derive(Clone, Copy)]
pub struct Scenario {
    name: &'static str,
    pub data: Data,
    /// Whether a decoder makes pairs of the records.
    pub is_decoded: bool,
    /// Whether an encoder makes records of those again.
    is_encoded: bool,
    pub source: Source,
    pub keep: Keep,
    pub temp_dirs: &'static [&'static str],
    /// Whether two threads each write a part of the output: a range of a merge, or a region of a chunk.
    pub is_parallel: bool,
    /// Whether it spills chunks as regions, the first of which shrinks and so leaves a gap.
    pub spills_regions: bool,
    /// What it needs on one thread.
    budget: u64,
    /// Whether a report shows the path, given the share of the input that went to scratch.
    is_taken: fn(&Report, f64) -> bool,
}

/// Each path, for fixed-width records and for pairs. A format's pairs cannot be pushed.
pub fn scenarios() -> Vec<Scenario> {
    let fixed = fixed_width_scenarios();
    let read = fixed.iter().filter(|scenario| scenario.source != Source::Iterator);
    let decoded = |scenario: &Scenario| Scenario {
        is_decoded: true,
        // An output that is abandoned needs many writes, and pairs have larger batches.
        data: match scenario.data.keys {
            Keys::SortedAtFirst(_) => {
                Data { records: scenario.data.records * 3 / 2, ..scenario.data }
            }
            _ => Data { records: scenario.data.records * 9 / 8, ..scenario.data },
        },
        budget: scenario.budget * 2,
        is_taken: match scenario.source {
            Source::Streams => {
                |report, spilled| report.runs == STREAMS_OF_PAIRS as u64 && spilled == 0.0
            }
            _ => scenario.is_taken,
        },
        ..*scenario
    };
    let encoded = Scenario {
        name: "an encoder",
        is_encoded: true,
        is_taken: |_, spilled| spilled > 0.0,
        ..decoded(&fixed[0])
    };
    read.map(decoded).chain([encoded]).chain(fixed.clone()).collect()
}

fn fixed_width_scenarios() -> Vec<Scenario> {
    let data = Data::of_size(SIZE, 3 * MIB);
    let keyed = |keys| Data { keys, ..data };
    let held = Scenario {
        name: "held runs of a file",
        data: Data::of_size(SIZE, BUDGET * 3 / 4),
        is_decoded: false,
        is_encoded: false,
        source: Source::File,
        keep: Keep::All,
        temp_dirs: &["temp"],
        is_parallel: false,
        spills_regions: false,
        budget: BUDGET,
        is_taken: |_, spilled| 0.0 < spilled && spilled < 0.8,
    };
    let order_ends = Scenario {
        name: "order that ends",
        data: keyed(Keys::SortedAtFirst(90)),
        is_taken: |report, spilled| report.runs > 0 && spilled < 0.4,
        ..held
    };
    let ranges = Scenario {
        name: "ranges over regions of scratch",
        data: Data { payload: Payload::Mixed, ..data },
        is_parallel: true,
        spills_regions: true,
        is_taken: |report, spilled| spilled > 0.5 && report.ranges > 1,
        ..held
    };
    vec![
        held,
        Scenario { name: "held runs of a stream", source: Source::Reader, ..held },
        Scenario { name: "held runs of pushed records", source: Source::Iterator, ..held },
        Scenario {
            name: "compressed scratch",
            data: Data { payload: Payload::Regular, ..data },
            is_taken: |report, _| report.scratch_bytes_stored < report.scratch_bytes / 3,
            ..held
        },
        Scenario {
            name: "input nearly in order",
            data: keyed(Keys::Late(BUDGET / 20 / SIZE as u64)),
            is_taken: |report, spilled| report.runs == 0 && spilled == 0.0,
            ..held
        },
        order_ends,
        Scenario {
            name: "a merge of streams",
            source: Source::Streams,
            is_taken: |report, spilled| report.runs == STREAMS as u64 && spilled == 0.0,
            ..held
        },
        Scenario {
            name: "early sums",
            data: Data { payload: Payload::Regular, ..keyed(Keys::Few(300)) },
            keep: Keep::Sums,
            is_taken: |_, spilled| 0.0 < spilled && spilled < 0.2,
            ..held
        },
        Scenario {
            name: "a small limit",
            data,
            keep: Keep::Best,
            is_taken: |_, spilled| spilled == 0.0,
            ..held
        },
        ranges,
        Scenario { name: "ranges over stripes", temp_dirs: &["temp", "second", "third"], ..ranges },
        Scenario {
            name: "ranges over an abandoned output",
            // A long stream ends with few held runs, which leaves the memory for ranges.
            source: Source::Reader,
            data: Data { keys: Keys::SortedAtFirst(80), ..Data::of_size(SIZE, 5 * MIB) },
            is_taken: |report, spilled| report.ranges > 1 && spilled < 0.6,
            is_parallel: true,
            ..order_ends
        },
        Scenario {
            name: "regions of an output",
            data: Data::new(SIZE, FEWEST_FOR_THREADS),
            budget: 6 * BUDGET,
            is_parallel: true,
            is_taken: |report, _| report.runs == 0 && report.ranges == 0,
            ..held
        },
    ]
}

impl std::fmt::Display for Scenario {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.name, if self.is_decoded { ", as pairs" } else { "" })
    }
}

impl Scenario {
    /// Its input. That of a merge is sorted pieces, one after another.
    pub fn input(&self) -> Vec<u8> {
        let records = self.data.to_vec();
        match self.source {
            Source::Streams => self.pieces(&records).flat_map(|run| oracle(run, SIZE)).collect(),
            _ => records,
        }
    }

    fn pieces<'a>(&self, input: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let streams = if self.is_decoded { STREAMS_OF_PAIRS } else { STREAMS };
        input.chunks((self.data.records as usize).div_ceil(streams) * SIZE)
    }

    pub fn expected(&self, input: &[u8]) -> Vec<u8> {
        let sorted = oracle(input, SIZE);
        let total = |group: &[Record]| {
            let number = |record: &Record| u64::from_le_bytes(record[NUMBER].try_into().unwrap());
            let mut first = group[0];
            first[NUMBER].copy_from_slice(&group.iter().map(number).sum::<u64>().to_le_bytes());
            first
        };
        match self.keep {
            Keep::All => sorted,
            Keep::Best => sorted[..BEST * SIZE].to_vec(),
            Keep::Sums => {
                sorted.as_chunks().0.chunk_by(|a, b| key(a) == key(b)).flat_map(total).collect()
            }
        }
    }

    /// Gives `sorter` the resources that lead down this path, with temp directories under `root`.
    /// `extra` is what its backend takes from the budget.
    pub fn equip(&self, sorter: Sorter, root: &Path, extra: u64) -> Sorter {
        let mut tuning = Tuning::default();
        let mut budget = self.budget + extra;
        if self.is_parallel {
            tuning.split_threads = Some(2);
            tuning.merge_threads = Some(2);
            budget += SECOND_THREAD;
            // Small reads make runs of many segments.
            tuning.read_size = Some(2 * KIB);
            tuning.write_size = Some(16 * KIB);
        }
        let sorter = sorter.memory(budget).tuning(tuning);
        self.temp_dirs.iter().fold(sorter, |sorter, dir| sorter.temp_dir(root.join(dir)))
    }

    /// Sorts `input`, which is also the file `in` under `root`, into the file `out` there.
    pub fn run(&self, sorter: &Sorter, root: &Path, input: &[u8]) -> Result<Report> {
        if self.keep != Keep::Sums || self.is_decoded {
            return self.run_by(key, sorter, root, input);
        }
        let format = FileFormat::new().kind(FormatKind::Raw).record_size(SIZE);
        self.run_sort(sorter.format(format.key("0:bytes8").sum("8:u64")), root, input)
    }

    /// As [`run`](Self::run), with a key of the caller's.
    pub fn run_by(
        &self,
        key: impl Fn(&Record) -> u64 + Send + Sync + 'static,
        sorter: &Sorter,
        root: &Path,
        input: &[u8],
    ) -> Result<Report> {
        if !self.is_decoded {
            return self.run_sort(sorter.by_key(key), root, input);
        }
        let format =
            Decoded { key: Arc::new(key), sums: self.keep == Keep::Sums, encodes: self.is_encoded };
        self.run_sort(sorter.format(format), root, input)
    }

    fn run_sort<R: Records>(&self, sort: Sort<R>, root: &Path, input: &[u8]) -> Result<Report>
    where
        Record: Borrow<R::Record>,
    {
        let sort = if self.keep == Keep::Best { sort.limit(BEST as u64) } else { sort };
        let sorted = match self.source {
            Source::File => sort.sort([root.join("in")]),
            Source::Reader => sort.sort([Input::reader("in", input)]),
            Source::Iterator => sort.sort_iter(input.as_chunks::<SIZE>().0.iter().copied()),
            Source::Streams => sort.merge(self.pieces(input).map(|run| Input::reader("in", run))),
        };
        sorted.write_file(root.join("out"))
    }

    #[track_caller]
    pub fn assert_taken(&self, report: &Report) {
        let spilled = report.scratch_bytes as f64 / self.data.size() as f64;
        assert!((self.is_taken)(report, spilled), "the path is not taken:\n{report}");
    }
}
