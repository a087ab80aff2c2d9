use std::io;
use std::path::Path;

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

fn demand(records: u64, record_size: usize, memory: u64, threads: usize) -> Demand<'static> {
    Demand {
        records: Some(records),
        record_size,
        memory,
        threads,
        tuning: Tuning::default(),
        folds: false,
        early_limit: None,
        backend: &Aligned,
        run_strategy: default_run_strategy(record_size),
        merge_strategy: &LoserTree,
    }
}

#[test]
fn a_limit_of_a_fifth_of_the_budget_stays_in_memory() {
    for memory in [16 * MIB, 48 * MIB, 64 * MIB, 4096 * MIB] {
        for (size, threads) in [(1, 2), (8, 2), (8, 64), (16, 16), (17, 16), (100, 64)] {
            let early_limit = Some(memory / 5 / size as u64);
            let demand = Demand { early_limit, ..demand(1 << 40, size, memory, threads) };
            assert!(Plan::new(&demand).unwrap().keeps_best, "{memory} {size} {threads}");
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
            let plan = Plan::new(&demand(records as u64, 100, memory as u64, threads)).unwrap();
            let runs = (records as usize).div_ceil(plan.chunk_len);
            assert_eq!((plan.split_threads, plan.merge_threads), (threads, threads));
            assert!(runs <= plan.fan_in && runs < plan.max_runs, "{runs} runs: {plan:?}");
            assert!(plan.reads(runs).len * 100 >= least_read, "{runs} runs: {plan:?}");
        }
    }
}

#[test]
fn the_stated_minimum_is_the_true_one_and_more_never_fails() {
    for record_size in [1, 4, 7, 100, 500, 1 << 20] {
        let plan =
            |memory| Plan::new(&Demand { folds: true, ..demand(1 << 30, record_size, memory, 64) });
        let Err(Error::BudgetTooSmall { budget: 0, minimum }) = plan(0) else {
            panic!("0 is enough")
        };
        assert!(plan(minimum - 1).is_err());
        assert!(record_size > 500 || minimum <= 2 * MIB);
        let budgets =
            std::iter::successors(Some(minimum), |memory| memory.checked_add(memory / 19));
        for memory in (minimum..minimum + 100).chain(budgets) {
            let plan = plan(memory).unwrap();
            let Reads { len, depth } = plan.reads(plan.fan_in);
            let size = record_size as u128;
            let batches = (plan.batch_len * (plan.writer_depth + 1)) as u128 * size;
            let blocks = (plan.fan_in * depth) as u128 * len as u128 * size;
            let chunks = 2 * plan.chunk_len as u128 * size;
            assert!(batches + blocks.max(chunks) <= memory.into(), "{memory}: {plan:?}");
        }
    }
}

#[test]
fn counts_and_chunks_beyond_32_bits_do_not_overflow() {
    let plan = Plan::new(&demand(1 << 40, 4, 256 << 30, 64)).unwrap();
    assert!(plan.chunk_len > 1 << 32 && plan.chunk_len * 4 * 3 < 256 << 30);
    assert_eq!(Plan::new(&demand(5 << 30, 4, 256 << 30, 64)).unwrap().first_chunk_len, 5 << 30);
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
        let plan = Plan::new(&Demand { tuning, ..demand(1 << 30, 100, 100 * MIB, 2) });
        match plan {
            Err(Error::BudgetTooSmall { minimum, .. }) => {
                assert!((120..140).contains(&(minimum / MIB)))
            }
            Err(Error::InvalidOption { .. }) => assert_ne!(tuning.chunk_size, Some(60 * MIB)),
            _ => panic!("{tuning:?} gave {plan:?}"),
        }
    }
}
