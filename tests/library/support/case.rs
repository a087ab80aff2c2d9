//! A random sort: its records, its order and its means, with the result that it must give.

use std::panic::catch_unwind;
use std::path::PathBuf;

use extsort::backend::Memory;
use extsort::formats::Metadata;
use extsort::records::Bytes;
use extsort::strategy::{Direct, KeyIndex, LoserTree, PriorityQueue};
use extsort::{Report, Sort, Sorter, Tuning};
use quickcheck::{Arbitrary, Gen, QuickCheck, TestResult, Testable};

use super::{Pattern, ROOMY, Rng, Shape, assert_same, compose, sorter, tuning};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Path {
    InMemory,
    Spilling,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    Unique,
    Combine,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub path: Path,
    pub seed: u64,
    pub shape: Shape,
    pub pattern: Pattern,
    /// The records: at least 2, so that they can spill.
    pub len: usize,
    pub header: usize,
    pub reverse: bool,
    pub fold: Option<Fold>,
    pub limit: Option<usize>,
    pub memory: u64,
    pub threads: usize,
    pub alignment: usize,
    pub direct: Option<bool>,
    pub loser_tree: bool,
    /// The records in a run, on the spilling path.
    pub run_len: usize,
    pub tuning: Tuning,
}

impl Arbitrary for Case {
    fn arbitrary(g: &mut Gen) -> Self {
        // `Gen` favours a few special numbers, so several make one seed.
        let seed = (0..4).fold(0, |seed, _| Rng(seed ^ u64::arbitrary(g)).next());
        let rng = &mut Rng(!seed);
        let record_size = rng.pick([1, 4, 7, 8, 12, 16, 17, 34, 100, 100, 5000]);
        let key_size = rng.pick([1, 2, 4, 7, 8, 9, 10, 16, 17, 30, 600]).min(record_size);
        let key_offset = rng.below(record_size - key_size + 1);
        let most = rng.pick([8, 100, 3000, 3000]).min(1_000_000 / record_size);
        let len = 2 + rng.below(most);
        // Every request wakes a thread, so a size is tiny only where the input is.
        let part = |rng: &mut Rng, whole: usize| {
            let part = 1 + whole / rng.pick([2, 10, 50]) + rng.below(3);
            rng.pick([None, Some(part), Some(part)])
        };
        Self {
            path: Path::InMemory,
            seed,
            shape: Shape::new(record_size, key_offset, key_size),
            pattern: rng.pick(Pattern::ALL),
            len,
            header: rng.pick([0, 0, 1, 227, 4096, 5001]),
            reverse: rng.below(4) == 0,
            fold: rng.pick([None, None, None, None, Some(Fold::Unique), Some(Fold::Combine)]),
            limit: (rng.below(5) == 0).then(|| rng.below(len + 2)),
            memory: rng.pick([16 << 20, 64 << 20, ROOMY]),
            threads: rng.pick([1, 2, 2, 3, 8]),
            alignment: rng.pick([1, 1, 512, 4096]),
            direct: rng.pick([None, Some(false), Some(true)]),
            loser_tree: rng.below(2) == 0,
            run_len: len.div_ceil(rng.pick([2, 3, 5, 9, 17, 33])),
            tuning: tuning(|t| {
                t.read_size = part(rng, len * record_size).map(|size| size as u64);
                t.write_size = part(rng, len * record_size).map(|size| size as u64);
                t.block_records = part(rng, len);
                t.writer_depth = rng.pick([None, None, Some(1), Some(2)]);
                t.fan_in = rng.pick([None, None, Some(2), Some(3), Some(7)]);
                t.split_threads = rng.pick([None, None, None, Some(1), Some(3)]);
                t.merge_threads = rng.pick([None, None, None, Some(1), Some(5)]);
            }),
        }
    }
}

impl Case {
    /// The same sort, with every record in its result.
    pub fn unreduced(self) -> Self {
        Self { fold: None, limit: None, ..self }
    }

    /// A generator for the property's own choices.
    pub fn rng(&self) -> Rng {
        Rng(self.seed.rotate_left(32))
    }

    pub fn records(&self) -> Vec<u8> {
        self.shape.generate(self.pattern, self.len, self.seed)
    }

    /// The records in this many consecutive pieces, some of which may be empty.
    pub fn pieces(&self, count: usize) -> Vec<Vec<u8>> {
        let (records, size, mut rng) = (self.records(), self.shape.record_size, self.rng());
        let mut cuts: Vec<_> = (1..count).map(|_| rng.below(self.len + 1) * size).collect();
        cuts.extend([0, records.len()]);
        cuts.sort();
        cuts.windows(2).map(|ends| records[ends[0]..ends[1]].to_vec()).collect()
    }

    /// Input `number`: a header that no other input has, and `records`.
    pub fn file(&self, number: usize, records: &[u8]) -> Vec<u8> {
        [&Rng(number as u64).bytes(self.header), records].concat()
    }

    /// What the model makes of `records`.
    pub fn model(&self, records: &[u8]) -> Vec<u8> {
        let size = self.shape.record_size;
        let mut result: Vec<u8> = Vec::new();
        for record in self.shape.sort(records, self.reverse).chunks(size) {
            let last = result.rchunks_mut(size).next();
            match (self.fold, last.filter(|last| self.shape.key(last) == self.shape.key(record))) {
                (Some(Fold::Unique), Some(_)) => {}
                (Some(Fold::Combine), Some(last)) => compose(self.shape, last, record),
                _ => result.extend_from_slice(record),
            }
        }
        result.truncate(self.limit.map_or(usize::MAX, |limit| limit * size));
        result
    }

    pub fn expected(&self) -> Vec<u8> {
        self.model(&self.records())
    }

    /// A backend whose file `in` holds the header and the records.
    pub fn disk(&self) -> Memory {
        let disk = Memory::new().alignment(self.alignment);
        disk.insert("in", self.file(0, &self.records()));
        disk
    }

    pub fn sorter(&self, disk: &Memory) -> Sorter {
        let mut tuning = self.tuning;
        if self.path == Path::Spilling {
            tuning.chunk_size = Some((self.run_len * self.shape.record_size) as u64);
        }
        // The budget must not be what limits the fan-in.
        let memory = self.memory.max(256 * tuning.read_size.unwrap_or(0));
        let sorter = sorter(disk).memory(memory).threads(self.threads).tuning(tuning);
        let sorter = match self.direct {
            None => sorter,
            Some(true) => sorter.run_strategy(Direct),
            Some(false) => sorter.run_strategy(KeyIndex),
        };
        if self.loser_tree { sorter.merger(LoserTree) } else { sorter.merger(PriorityQueue) }
    }

    /// The case's order, on the means of `sorter`.
    pub fn order(&self, sorter: &Sorter) -> Sort<Bytes> {
        let shape = self.shape;
        let sort =
            sorter.layout(shape.layout()).header(self.header as u64).metadata(Metadata::First);
        let sort = if self.reverse { sort.reverse() } else { sort };
        let sort = match self.fold {
            None => sort,
            Some(Fold::Unique) => sort.unique(),
            Some(Fold::Combine) => sort.combine(move |first, next| compose(shape, first, next)),
        };
        self.limit.into_iter().fold(sort, |sort, limit| sort.limit(limit as u64))
    }

    pub fn sort(&self, disk: &Memory) -> Sort<Bytes> {
        self.order(&self.sorter(disk))
    }

    /// Sorts `in` into `out`, and holds the result and the report against the model.
    pub fn assert_sorts_its_file(&self) -> Report {
        let disk = self.disk();
        let report = self.sort(&disk).sort_file("in", "out").unwrap();
        self.assert_file(&disk.get("out").unwrap(), &report);
        assert_eq!(disk.paths(), ["in", "out"].map(PathBuf::from));
        report
    }

    /// `file` must be the first input's header, and the result.
    #[track_caller]
    pub fn assert_file(&self, file: &[u8], report: &Report) {
        assert_same(&file[..self.header], self.file(0, &[]));
        self.assert_result(&file[self.header..], report);
    }

    #[track_caller]
    pub fn assert_result(&self, records: &[u8], report: &Report) {
        assert_same(records, self.expected());
        assert_eq!(report.records_out as usize * self.shape.record_size, records.len());
        self.assert_path(report);
    }

    /// The report must show that the intended path ran.
    #[track_caller]
    pub fn assert_path(&self, report: &Report) {
        assert_eq!((report.records, &*report.backend), (self.len as u64, "memory"), "{report}");
        let runs = self.len.div_ceil(self.run_len);
        let spills = match (self.path, self.limit) {
            (Path::InMemory, _) => false,
            (_, Some(limit)) if limit <= self.run_len / 2 => false,
            // A limit just short of a run may go either way.
            (_, Some(limit)) if limit < self.run_len => report.runs > 0,
            _ => true,
        };
        if !spills {
            return assert_eq!((report.runs, report.passes), (0, 0), "{report}");
        }
        assert_eq!(report.runs, runs as u64, "{report}");
        match self.tuning.fan_in {
            Some(fan_in) if runs > fan_in => assert!(fan_in.pow(report.passes) >= runs, "{report}"),
            _ => assert_eq!(report.passes, 1, "{report}"),
        }
    }
}

/// Checks `property` on this many cases, each on both paths.
#[track_caller]
pub fn for_all(cases: u64, property: fn(Case)) {
    for_all_with(cases, |case| case, property);
}

/// As [`for_all`], with each case changed first, so that a failure shows what really ran.
#[track_caller]
pub fn for_all_with(cases: u64, adapt: fn(Case) -> Case, property: fn(Case)) {
    // The test's name gives each property cases of its own, and the same ones every time.
    let thread = std::thread::current();
    let name = thread.name().unwrap_or_default();
    let seed = name.bytes().fold(0, |seed, byte| Rng(seed ^ u64::from(byte)).next());
    // QUICKCHECK_TESTS asks for a longer search.
    let cases = std::env::var("QUICKCHECK_TESTS").map_or(cases, |n| n.parse().unwrap());
    let mut search = QuickCheck::new().rng(Gen::from_size_and_seed(100, seed)).tests(cases);
    search.quickcheck(OnBothPaths { adapt, property });
}

struct OnBothPaths {
    adapt: fn(Case) -> Case,
    property: fn(Case),
}

impl Testable for OnBothPaths {
    fn result(&self, g: &mut Gen) -> TestResult {
        let case = Case::arbitrary(g);
        let mut cases = [Path::InMemory, Path::Spilling]
            .into_iter()
            .map(|path| (self.adapt)(Case { path, ..case }));
        match cases.find(|&case| catch_unwind(|| (self.property)(case)).is_err()) {
            Some(case) => TestResult::error(format!("{case:?}")),
            None => TestResult::passed(),
        }
    }
}
