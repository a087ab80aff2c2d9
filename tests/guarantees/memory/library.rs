//! The same for values, sorted files, parts and shared budgets.

use std::fs;

use extsort::Sorter;
use extsort::codec::{Codec, Encoding};

use super::{ALLOWANCE, Baseline};
use crate::support::{Data, MIB, Stage, in_children};

const BUDGET: u64 = 48 * MIB;

#[derive(Debug)]
enum Job {
    /// Values that are several times as large once they are decoded.
    Decoded {
        words: usize,
    },
    MergeOfFiles,
    Parts,
    Shared,
}

/// Words of seven bytes.
struct Words;

impl Codec<Vec<Vec<u8>>> for Words {
    fn encode(&self, words: &Vec<Vec<u8>>, out: &mut Encoding<'_>) -> extsort::Result<()> {
        words.iter().for_each(|word| out.extend_from_slice(word));
        Ok(())
    }

    fn decode(&self, bytes: &[u8]) -> extsort::Result<Vec<Vec<u8>>> {
        Ok(bytes.chunks(7).map(Vec::from).collect())
    }
}

fn pairs(numbers: std::ops::Range<u64>) -> impl Iterator<Item = ([u8; 8], [u8; 200])> {
    numbers.map(|n| (Data::hash(n).to_be_bytes(), [n as u8; 200]))
}

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

impl Job {
    fn run(&self, stage: &Stage, sorter: Sorter) {
        match *self {
            Self::Decoded { words } => {
                let count = BUDGET / 7 / words as u64;
                let values =
                    (0..count).map(|n| vec![Data::hash(n).to_be_bytes()[..7].to_vec(); words]);
                let sorted = sorter.ord().codec(Words).sort_iter(values);
                assert_eq!(sorted.into_iter().map(Result::unwrap).count() as u64, count);
            }
            Self::MergeOfFiles => {
                let write = |n: u64| {
                    sorter
                        .pairs()
                        .sort_iter(pairs(n * 4000..(n + 1) * 4000))
                        .write_sorted_file(stage.path(&n.to_string()))
                        .unwrap()
                };
                let merged = sorter.pairs().merge_sorted((0..150).map(write));
                assert_eq!(merged.write_sorted_file(stage.path("all")).unwrap().len(), 600_000);
            }
            Self::Parts => {
                let mut parts =
                    sorter.pairs().sort_iter(pairs(0..600_000)).split_evenly(40).unwrap();
                let mut count = 0;
                while !parts.is_empty() {
                    parts.retain_mut(|part| part.next().unwrap().is_some());
                    count += parts.len();
                }
                assert_eq!(count, 600_000);
            }
            Self::Shared => {
                let (sort, before) = (sorter.memory(4 * BUDGET).shared(50).pairs(), threads());
                let mut open: Vec<_> =
                    (0..50).map(|_| sort.sort_iter(pairs(0..30_000)).cursor()).collect();
                for _ in 0..30_000 {
                    open.iter_mut().for_each(|sorted| assert!(sorted.next().unwrap().is_some()));
                }
                // The workers, and those for I/O.
                assert!(threads() - before <= 4 + 16, "{}", threads());
            }
        }
    }

    fn budget(&self) -> u64 {
        if matches!(self, Self::Shared) { 4 * BUDGET } else { BUDGET }
    }
}

#[test]
fn the_budget_holds() {
    let jobs = [
        Job::Decoded { words: 20 },
        Job::Decoded { words: 20_000 },
        Job::MergeOfFiles,
        Job::Parts,
        Job::Shared,
    ];
    let rises = in_children(&jobs, |job| {
        let (baseline, stage) = (Baseline::now(), Stage::new("pread"));
        job.run(&stage, stage.sorter().memory(BUDGET).threads(4));
        baseline.rise()
    });
    for (job, rise) in jobs.iter().zip(rises) {
        println!("memory: {} MiB: {job:?}", rise / MIB);
        assert!(rise <= job.budget() + ALLOWANCE, "{job:?}");
    }
}

#[test]
fn a_small_sort_starts_no_thread_and_opens_no_file() {
    in_children(&[()], |()| {
        let sort = Stage::new("pread").sorter().pairs();
        let open = || (threads(), fs::read_dir("/proc/self/fd").unwrap().count());
        let before = open();
        let mut sorted = sort.sort_iter(pairs(0..5000)).cursor();
        assert!(sorted.next().unwrap().is_some());
        assert_eq!(open(), before);
        0
    });
}
