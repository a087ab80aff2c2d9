//! One sort, and the memory that it adds to its process.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use extsort::records::Bytes;
use extsort::{Error, Input, Report, Result, Sort, Sorted, Sorter};

use crate::support::{Data, Stage, layout};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    File,
    Reader,
    Pusher,
    /// Sorted files.
    Merge,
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
}

const MERGED_FILES: u64 = 40;

/// A field of `/proc/self/status`, in bytes.
pub fn status(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap().trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

impl Case {
    fn sort(&self, sorter: Sorter, budget: u64) -> Sort<Bytes> {
        let sort = sorter.memory(budget).threads(self.threads).layout(layout(self.record_size));
        match self.keep {
            Keep::All => sort,
            Keep::Unique => sort.unique(),
            Keep::Best => sort.limit(self.best(budget)),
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
        let baseline = status("VmRSS");
        let (stage, budget) = (Stage::new(self.backend), self.accepted_budget());
        let (data, copies) = match self.source {
            Source::Merge => {
                let data = Data::of_size(self.record_size, self.input_size / MERGED_FILES);
                (data.sorted(), MERGED_FILES)
            }
            _ => (Data::of_size(self.record_size, self.input_size), 1),
        };
        if matches!(self.source, Source::File | Source::Merge) {
            data.write(&stage.path("in"));
        }
        let report = self.run(&stage, &self.sort(stage.sorter(), budget), data).unwrap();
        let rise = status("VmHWM") - baseline;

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
            Keep::Unique => assert!(output.records > 0 && output.duplicates == 0),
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
