use std::io;
use std::path::Path;

use super::budget::{GOOD_READ, MIB};
use super::*;
use crate::io::{IoFile, OpenedInput, OpenedOutput};
use crate::strategy::{LoserTree, default_run_strategy};

/// A plan asks a backend only for its alignment and its memory.
struct Aligned;

impl IoBackend for Aligned {
    fn name(&self) -> &str {
        "aligned"
    }
    fn alignment(&self) -> usize {
        4096
    }
    fn open(&self, _: &Path) -> io::Result<OpenedInput> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn create_scratch(&self, _: &Path) -> io::Result<Box<dyn IoFile>> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn create(&self, _: &Path) -> io::Result<OpenedOutput> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn request(records: u64, record_size: usize, memory: u64, threads: usize) -> PlanInput<'static> {
    PlanInput {
        input_size: Some(records * record_size as u64),
        input_memory: 0,
        record_size,
        memory,
        threads,
        tuning: Tuning::default(),
        pair_cap: None,
        decoder: None,
        encoder: None,
        container: None,
        stream_memory: 0,
        decodes_keys: false,
        merges_inputs: false,
        temp_dirs: 1,
        folds: false,
        compresses: true,
        early_limit: None,
        backend: &Aligned,
        run_strategy: StrategyChoice::Default(default_run_strategy(record_size, false)),
        merge_strategy: StrategyChoice::Default(&LoserTree),
    }
}

/// The most that a run takes in the table: itself, and a page of its index.
const RUN_IN_TABLE: usize = 5 << 10;

/// The buffers of each of `runs` long runs.
fn buffers(plan: &Plan, runs: usize) -> Buffers {
    plan.merge.buffers(&vec![
        RunSize {
            bytes: 1 << 40,
            stored: 1 << 40,
            largest_segment: 0,
            kind: RunKind::Stored,
            is_decoded: false
        };
        runs
    ])[0]
}

#[test]
fn a_limit_of_a_fifth_of_the_budget_stays_in_memory() {
    for memory in [16 * MIB, 48 * MIB, 64 * MIB, 4096 * MIB] {
        for (size, threads) in [(1, 2), (8, 2), (8, 64), (16, 16), (17, 16), (100, 64)] {
            let early_limit = Some(memory / 5 / size as u64);
            let request = PlanInput { early_limit, ..request(1 << 40, size, memory, threads) };
            assert!(Plan::new(&request).unwrap().split.keeps_best, "{memory} {size} {threads}");
        }
    }
}

#[test]
fn more_threads_cost_neither_a_pass_nor_the_size_of_reads() {
    // 4 GB in 400 MB, 40 GB in 400 MB, 1 TB in 4 GB.
    for (records, memory, least_read) in
        [(40e6, 400e6, 2_000_000), (400e6, 400e6, 262_000), (10e9, 4e9, 1_000_000)]
    {
        for threads in [2, 32, 64] {
            let plan = Plan::new(&request(records as u64, 100, memory as u64, threads)).unwrap();
            let runs = (100 * records as usize).div_ceil(plan.split.chunk_size);
            assert_eq!((plan.split.threads, plan.merge.threads), (threads, threads));
            assert!(
                runs <= plan.merge.fan_in && runs * RUN_IN_TABLE < plan.merge.table_size,
                "{runs} runs"
            );
            assert!(buffers(&plan, runs).read_size >= least_read, "{runs} runs");
        }
    }
}

#[test]
fn a_merge_that_only_copies_does_not_shrink_its_reads_for_a_second_range() {
    const RUN: u64 = 200 * MIB;
    // The size of a read where two ranges merge as many runs as they ever do.
    let read_size = |record_size, stored| {
        let plan = Plan::new(&request(1 << 30, record_size, 400 * MIB, 2)).unwrap().merge;
        let kind = RunKind::Stored;
        let run = RunSize { bytes: RUN, stored, largest_segment: 0, kind, is_decoded: false };
        let has_two = |runs: u64| plan.ranges(&vec![run; runs as usize], runs * RUN, 0) == 2;
        let runs = (1..1000).rfind(|&runs| has_two(runs)).unwrap();
        plan.for_one_of(2).buffers(&vec![run; runs as usize])[0].read_size as u64
    };
    let good_read = GOOD_READ * 9 / 10;
    assert!(read_size(100, RUN) >= good_read);
    // Records that must be decompressed, and small ones, keep the cores busy.
    assert!(read_size(100, RUN / 2) < good_read);
    assert!(read_size(8, RUN) < good_read);
}

#[test]
fn the_stated_minimum_is_the_true_one_and_more_never_fails() {
    for record_size in [1, 4, 7, 100, 500, 1 << 20] {
        let plan = |memory| {
            Plan::new(&PlanInput { folds: true, ..request(1 << 30, record_size, memory, 64) })
        };
        let Err(Error::BudgetTooSmall { budget: 0, minimum }) = plan(0) else {
            panic!("0 is enough")
        };
        assert!(plan(minimum - 1).is_err());
        assert!(record_size > 500 || minimum <= 2 * MIB);
        let budgets =
            std::iter::successors(Some(minimum), |memory| memory.checked_add(memory / 19));
        for memory in (minimum..minimum + 100).chain(budgets) {
            let plan = plan(memory).unwrap();
            let runs = plan.merge.fan_in.min(1000);
            let batches = (plan.write.batch_size * (plan.write.depth + 1)) as u128;
            let blocks = runs as u128 * buffers(&plan, runs).total() as u128;
            let chunks = 2 * plan.split.chunk_size as u128;
            assert!(batches + blocks.max(chunks) <= memory.into(), "{memory}");
        }
    }
}

#[test]
fn counts_and_chunks_beyond_32_bits_do_not_overflow() {
    let plan = Plan::new(&request(1 << 40, 4, 256 << 30, 64)).unwrap();
    assert!(plan.split.chunk_size / 4 > 1 << 32 && plan.split.chunk_size / 4 * 9 < 256 << 30);
    assert_eq!(
        Plan::new(&request(5 << 30, 4, 256 << 30, 64))
            .unwrap()
            .split
            .next_chunk(0, None, false)
            .size
            / 4,
        5 << 30
    );
}

#[test]
fn an_override_beyond_the_budget_is_an_error() {
    let tunings = [
        Tuning { chunk_size: Some(u64::MAX), ..Tuning::default() },
        Tuning { read_size: Some(u64::MAX), ..Tuning::default() },
        Tuning { write_size: Some(u64::MAX), ..Tuning::default() },
        Tuning { writer_depth: Some(usize::MAX), ..Tuning::default() },
        Tuning { merge_threads: Some(usize::MAX), ..Tuning::default() },
        Tuning { chunk_size: Some(60 * MIB), ..Tuning::default() },
    ];
    for tuning in tunings {
        let plan = Plan::new(&PlanInput { tuning, ..request(1 << 30, 100, 100 * MIB, 2) });
        match plan {
            Err(Error::BudgetTooSmall { minimum, .. }) => {
                assert!((120..140).contains(&(minimum / MIB)))
            }
            Err(Error::InvalidOption { .. }) => assert_ne!(tuning.chunk_size, Some(60 * MIB)),
            _ => panic!("{tuning:?} gave {:?}", plan.err()),
        }
    }
}
