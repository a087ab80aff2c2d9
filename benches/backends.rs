//! One sort through each backend: 400 MB of gensort records in 40 MB, on the disk of `target/`.

use std::fs::File;

use criterion::{Criterion, SamplingMode, Throughput};
use extsort::Sorter;
use extsort::gensort::{Generator, Record};

const RECORDS: u64 = 4_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (input, output) = (dir.path().join("input"), dir.path().join("output"));
    let file = File::create(&input)?;
    Generator::new().write_to(RECORDS, &file)?;
    file.sync_all()?;

    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("backend");
    group
        .throughput(Throughput::Bytes(100 * RECORDS))
        .sample_size(10)
        .sampling_mode(SamplingMode::Flat);
    for name in ["pread", "bypass", "glommio"] {
        let sorter = Sorter::new()
            .memory(40_000_000)
            .temp_dir(&dir)
            .backend(extsort::backend::backend_named(name)?);
        group.bench_function(name, |bencher| {
            bencher
                .iter(|| sorter.sort_file::<Record>(&input, &output).expect("the sort succeeds"));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
