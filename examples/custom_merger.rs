//! A merge strategy of your own: one that scans the heads of all runs for every record.

use extsort::strategy::MergeStrategy;
use extsort::{Layout, Result, Sorter};

struct LinearScan;

impl MergeStrategy for LinearScan {
    fn thread_memory(&self, runs: usize) -> usize {
        runs * size_of::<&[u8]>()
    }

    fn merge(&self, layout: &dyn Layout, runs: &[&[u8]], out: &mut [u8]) -> Result<()> {
        let size = layout.record_size();
        let mut runs = runs.to_vec();
        for place in out.chunks_exact_mut(size) {
            // `min_by` takes the first of equals, which keeps the sort stable.
            let winner = runs
                .iter_mut()
                .filter(|run| !run.is_empty())
                .min_by(|a, b| layout.compare(&a[..size], &b[..size]))
                .expect("the runs are as long as `out`");
            place.copy_from_slice(&winner[..size]);
            *winner = &winner[size..];
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    // 8 MB of numbered pairs do not fit this budget, so there are runs to merge.
    let sorter = Sorter::new().memory(6 << 20);
    let mergers = [("loser tree", sorter.clone()), ("linear scan", sorter.merger(LinearScan))];
    let mut results = Vec::new();
    for (name, sorter) in mergers {
        let pairs = (0..1_000_000u32).map(|n| [n.wrapping_mul(0x9E37_79B9) >> 16, n]);
        let mut sorted = Vec::new();
        let sort = sorter.by_key(|pair: &[u32; 2]| pair[0]);
        let report = sort.sort_iter(pairs).write_to(&mut sorted)?;
        println!("{name}: {} runs merged in {:.1?}", report.runs, report.output_time);
        results.push(sorted);
    }
    assert!(results[0] == results[1]);
    println!("both mergers agree");
    Ok(())
}
