//! The run strategies and the mergers, on one thread and without I/O.

mod common;

use bytemuck::cast_slice;
use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use extsort::Layout;
use extsort::formats::{Field, FieldLayout, FieldType};
use extsort::gensort::Record;
use extsort::strategy::{
    Direct, KeyIndex, LoserTree, MergeStrategy, PriorityQueue, RangeSort, RunStrategy,
};
use extsort_core::{ByKey, Typed};

/// The bytes in a chunk: more than a last-level cache holds.
const CHUNK_SIZE: usize = 64 << 20;

/// The most bytes that the engine merges in one call.
const MERGE_SIZE: usize = 4 << 20;

/// The bytes in a row, all of which are its key.
const ROW_SIZE: usize = 1200;

fn scratch_for(strategy: &dyn RunStrategy, layout: &dyn Layout, records: &[u8]) -> Vec<u64> {
    let size = layout.record_size();
    vec![0; strategy.scratch_words(size, records.len() / size)]
}

fn run_strategies(criterion: &mut Criterion, name: &str, layout: &dyn Layout, records: &[u8]) {
    let mut group = criterion.benchmark_group(format!("run/{name}"));
    let len = records.len() / layout.record_size();
    group.throughput(Throughput::Elements(len as u64)).sample_size(10);
    let strategies: [(_, &dyn RunStrategy); 2] = [("key-index", &KeyIndex), ("direct", &Direct)];
    for (name, strategy) in strategies {
        let mut scratch = scratch_for(strategy, layout, records);
        let mut sort = |chunk: &mut Vec<u8>| strategy.sort(layout, chunk, &mut scratch).unwrap();
        group.bench_function(name, |bencher| {
            bencher.iter_batched_ref(|| records.to_vec(), &mut sort, BatchSize::PerIteration);
        });
    }
}

fn mergers(criterion: &mut Criterion, name: &str, layout: &dyn Layout, records: &[u8]) {
    let mut group = criterion.benchmark_group(format!("merge/{name}"));
    let size = layout.record_size();
    let len = MERGE_SIZE / size;
    group.throughput(Throughput::Elements(len as u64)).sample_size(10);
    let mut out = vec![0; len * size];
    for count in [2, 16, 128, 1024] {
        let mut records = records[..out.len()].to_vec();
        let run_size = len.div_ceil(count) * size;
        for run in records.chunks_mut(run_size) {
            let mut scratch = scratch_for(&Direct, layout, run);
            Direct.sort(layout, run, &mut scratch).unwrap();
        }
        let runs: Vec<&[u8]> = records.chunks(run_size).collect();
        let mergers: [(_, &dyn MergeStrategy); 3] = [
            ("range-sort", &RangeSort),
            ("loser-tree", &LoserTree),
            ("priority-queue", &PriorityQueue),
        ];
        for (name, merger) in mergers {
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter(|| merger.merge(layout, &runs, &mut out).unwrap());
            });
        }
    }
}

/// Rows that are all zeros but for two bytes, so that their keys mostly tie.
fn sparse_rows(numbers: &[u64]) -> Vec<u8> {
    let mut rows = vec![0; CHUNK_SIZE / ROW_SIZE * ROW_SIZE];
    for (row, pair) in rows.chunks_mut(ROW_SIZE).zip(numbers.chunks(2)) {
        for &number in pair {
            row[(number >> 32) as usize % ROW_SIZE] = (number >> 24) as u8;
        }
    }
    rows
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let mut criterion = Criterion::default().configure_from_args();
    let mut bench = |name: &str, layout: &dyn Layout, records: &[u8]| {
        let records = &records[..records.len() - records.len() % layout.record_size()];
        run_strategies(&mut criterion, name, layout, records);
        mergers(&mut criterion, name, layout, records);
    };
    for (name, is_ascii) in [("gensort", false), ("gensort-ascii", true)] {
        let records = common::gensort_records(CHUNK_SIZE / size_of::<Record>(), is_ascii);
        bench(name, &Typed::<Record>::default(), cast_slice(&records));
    }
    let numbers = common::numbers(CHUNK_SIZE / size_of::<u64>());
    let random = cast_slice(&numbers);
    bench("u64", &Typed::<u64>::default(), random);
    bench("16-bytes", &ByKey::new(|record: &[u64; 2]| record[0]), random);
    bench("32-bytes", &ByKey::new(|record: &[u64; 4]| record[0]), random);
    let rows = FieldLayout::new(ROW_SIZE, [Field::new(0, FieldType::Bytes(ROW_SIZE))]).unwrap();
    bench("random-rows", &rows, random);
    bench("sparse-rows", &rows, &sparse_rows(&numbers));
    criterion.final_summary();
}
