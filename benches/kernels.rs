//! The run strategies and the mergers, on one thread and without I/O.

mod common;

use bytemuck::cast_slice;
use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use extsort::FixedKey;
use extsort::gensort::Record;
use extsort::strategy::{Direct, KeyIndex, LoserTree, MergeStrategy, PriorityQueue, RunStrategy};
use extsort_core::Typed;

fn run_strategies<T: FixedKey>(criterion: &mut Criterion, name: &str, records: &[T]) {
    let mut group = criterion.benchmark_group(format!("run/{name}"));
    group.throughput(Throughput::Elements(records.len() as u64)).sample_size(10);
    let strategies: [(_, &dyn RunStrategy); 2] = [("key-index", &KeyIndex), ("direct", &Direct)];
    for (name, strategy) in strategies {
        let mut scratch = vec![0; strategy.scratch_words(size_of::<T>(), records.len())];
        let mut sort =
            |chunk: &mut Vec<u8>| strategy.sort(&Typed::<T>::default(), chunk, &mut scratch);
        group.bench_function(name, |bencher| {
            bencher.iter_batched_ref(
                || cast_slice(records).to_vec(),
                &mut sort,
                BatchSize::PerIteration,
            );
        });
    }
}

fn mergers<T: FixedKey<Key: Ord>>(criterion: &mut Criterion, name: &str, records: &[T]) {
    let mut group = criterion.benchmark_group(format!("merge/{name}"));
    group.throughput(Throughput::Elements(records.len() as u64)).sample_size(10);
    let mut out = vec![0; size_of_val(records)];
    for count in [2, 16, 128, 1024] {
        let mut records = records.to_vec();
        let len = records.len().div_ceil(count);
        records.chunks_mut(len).for_each(|run| run.sort_unstable_by_key(T::key));
        let runs: Vec<&[u8]> = records.chunks(len).map(cast_slice).collect();
        let mergers: [(_, &dyn MergeStrategy); 2] =
            [("loser-tree", &LoserTree), ("priority-queue", &PriorityQueue)];
        for (name, merger) in mergers {
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter(|| merger.merge(&Typed::<T>::default(), &runs, &mut out));
            });
        }
    }
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let mut criterion = Criterion::default().configure_from_args();
    let (records, numbers) = (common::gensort_records(2 << 20, false), common::numbers(5 << 20));
    run_strategies::<Record>(&mut criterion, "gensort", &records);
    run_strategies::<Record>(
        &mut criterion,
        "gensort-ascii",
        &common::gensort_records(2 << 20, true),
    );
    run_strategies(&mut criterion, "u64", &numbers);
    mergers(&mut criterion, "gensort", &records[..1 << 20]);
    mergers(&mut criterion, "u64", &numbers[..1 << 20]);
    criterion.final_summary();
}
