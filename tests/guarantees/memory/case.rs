//! One sort, and the memory that it adds to its process.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use extsort::formats::{FileFormat, FormatKind};
use extsort::records::Bytes;
use extsort::{Error, Input, Report, Result, Sort, Sorted, Sorter};

use crate::support::{Data, Keys, Payload, Stage, Writers, layout};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    File,
    Reader,
    Pusher,
    /// Sorted files.
    Merge,
    /// Sorted readers.
    Streams,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sink {
    File,
    Writer,
    Parts,
    Callback,
    Iterator,
    /// Run files, which only a file or a reader can be split into. Other sources write a file.
    Runs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    All,
    Unique,
    /// The records that fill an eighth of the budget, which are never spilled.
    Best,
    /// For each key, the total of the 8 bytes after it.
    Sums,
}

/// What shows the path that a sort took.
pub struct Trace {
    pub report: Report,
    /// The share of the input that went to scratch.
    pub spilled: f64,
    /// The threads that each made a part of the output.
    pub writers: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub backend: &'static str,
    /// It is raised to the minimum.
    pub budget: u64,
    pub input_size: u64,
    pub record_size: usize,
    pub threads: usize,
    pub source: Source,
    pub sink: Sink,
    pub keep: Keep,
    /// The inputs of a merge are sorted whatever this says.
    pub keys: Keys,
    pub payload: Payload,
    pub temp_dirs: usize,
    /// Whether the sort took the path that the case is meant for.
    pub is_taken: fn(&Trace) -> bool,
}

const MERGED_FILES: u64 = 40;

/// A field of `/proc/self/status`, in bytes.
pub fn status(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap().trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

/// The resident size of this process at one moment.
pub struct Baseline(u64);

impl Baseline {
    pub fn now() -> Self {
        Self(status("VmRSS"))
    }

    /// How far the peak has risen above it. The kernel notes the peak from counts that lag, so a
    /// peak that has not risen may read a few pages lower.
    pub fn rise(&self) -> u64 {
        status("VmHWM").saturating_sub(self.0)
    }
}

impl Case {
    fn sort(&self, sorter: Sorter, budget: u64) -> Sort<Bytes> {
        let sorter = sorter.memory(budget).threads(self.threads);
        let sort = sorter.layout(layout(self.record_size));
        match self.keep {
            Keep::All => sort,
            Keep::Unique => sort.unique(),
            Keep::Best => sort.limit(self.best(budget)),
            Keep::Sums => {
                let format = FileFormat::new().kind(FormatKind::Raw).record_size(self.record_size);
                sorter.format(format.key("0:bytes8").sum("8:u64"))
            }
        }
    }

    fn best(&self, budget: u64) -> u64 {
        (budget / 8).div_ceil(self.record_size as u64)
    }

    /// The budget, or the minimum that the library states if that is more.
    pub fn accepted_budget(&self) -> u64 {
        let sorter = Sorter::new().backend(extsort::backend::backend_named(self.backend).unwrap());
        match self.sort(sorter, self.budget).start() {
            Ok(_) => self.budget,
            Err(Error::BudgetTooSmall { minimum, .. }) => minimum,
            Err(error) => panic!("{error}"),
        }
    }

    /// Sorts, checks the result, and returns how far the RSS rose. The process must be idle.
    pub fn measure(&self) -> u64 {
        let baseline = Baseline::now();
        let (stage, budget) = (Stage::new(self.backend), self.accepted_budget());
        let (copies, keys) = match self.source {
            Source::Merge | Source::Streams => (MERGED_FILES, Keys::Sorted),
            _ => (1, self.keys),
        };
        let size = Data::of_size(self.record_size, self.input_size / copies);
        let data = Data { keys, payload: self.payload, ..size };
        if matches!(self.source, Source::File | Source::Merge) {
            data.write(&stage.path("in"));
        }
        let writers = Writers::default();
        let mut sorter = writers.watch(stage.sorter());
        for dir in (1..self.temp_dirs).map(|number| stage.path(&format!("temp{number}"))) {
            fs::create_dir(&dir).unwrap();
            sorter = sorter.temp_dir(dir);
        }
        let report = self.run(&stage, &self.sort(sorter, budget), data).unwrap();
        let rise = baseline.rise();

        let spilled = report.scratch_bytes as f64 / self.input_size as f64;
        let trace = Trace { report: report.clone(), spilled, writers: writers.count() };
        assert!((self.is_taken)(&trace), "the path is not taken:\n{report}");
        stage.assert_served(&report);
        let checker = stage.sorter().layout(layout(self.record_size));
        let output = checker.check(stage.files("out")).unwrap();
        assert_eq!((report.records, report.records_out), (copies * data.records, output.records));
        if self.splits() {
            assert!(output.unordered < report.runs, "{output:?}");
            return rise;
        }
        assert!(output.is_sorted(), "{output:?}");
        match self.keep {
            Keep::All => {
                let input = checker.check([Input::reader("in", data.reader())]).unwrap();
                assert_eq!(output.checksum, u128::from(copies) * input.checksum);
            }
            Keep::Unique | Keep::Sums => assert!(output.records > 0 && output.duplicates == 0),
            Keep::Best => assert_eq!(output.records, self.best(budget).min(report.records)),
        }
        rise
    }

    fn splits(&self) -> bool {
        self.sink == Sink::Runs && matches!(self.source, Source::File | Source::Reader)
    }

    fn run(&self, stage: &Stage, sort: &Sort<Bytes>, data: Data) -> Result<Report> {
        let input = match self.source {
            Source::Reader => Input::reader("in", data.reader()),
            _ => Input::file(stage.path("in")),
        };
        let sorted = match self.source {
            _ if self.splits() => return sort.split([input], stage.path("out")),
            Source::File | Source::Reader => sort.sort([input]),
            Source::Merge => sort.merge((0..MERGED_FILES).map(|_| stage.path("in"))),
            Source::Streams => {
                sort.merge((0..MERGED_FILES).map(|_| Input::reader("in", data.reader())))
            }
            Source::Pusher => {
                let (mut pusher, mut record) = (sort.start()?, vec![0; self.record_size]);
                for number in 0..data.records {
                    data.fill(number, &mut record);
                    pusher.push(&record[..])?;
                }
                pusher.finish()?
            }
        };
        self.write(stage, sorted)
    }

    fn write(&self, stage: &Stage, sorted: Sorted<'_, Bytes>) -> Result<Report> {
        let path = stage.path("out");
        let create = || BufWriter::new(File::create(&path).unwrap());
        match self.sink {
            Sink::File | Sink::Runs => sorted.write_file(&path),
            Sink::Parts => Ok(sorted.write_parts(&path, 3)?.1),
            Sink::Writer => sorted.write_to(create()),
            Sink::Callback => {
                let mut file = create();
                sorted.for_each_block(|_, block| file.write_all(block).map_err(Error::other))
            }
            Sink::Iterator => {
                let (mut file, mut iter) = (create(), sorted.into_iter());
                iter.try_for_each(|record| file.write_all(&record?).map_err(Error::other))?;
                iter.finish()
            }
        }
    }
}
