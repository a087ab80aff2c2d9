//! Sorts gensort's 100-byte records: a file of yours or, with no arguments, a million new ones.

use std::error::Error;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use extsort::Sorter;
use extsort::gensort::{Generator, Record};
use extsort::strategy::PriorityQueue;

#[derive(Parser)]
struct Args {
    /// A file of gensort records
    #[arg(requires = "output")]
    input: Option<PathBuf>,
    /// Where the sorted records go
    output: Option<PathBuf>,
    /// The memory budget, such as 400MB or 2G
    #[arg(long, value_name = "SIZE", value_parser = extsort::parse_size)]
    memory: Option<u64>,
    /// The threads that sort and merge
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// How runs are merged
    #[arg(long, value_parser = ["loser-tree", "priority-queue"], default_value = "loser-tree")]
    merger: String,
}

fn run(args: Args) -> Result<(), Box<dyn Error>> {
    let mut sorter = Sorter::new();
    // The demonstration has 100 MB of records, so 16 MiB forces a real merge.
    if let Some(bytes) = args.memory.or(args.input.is_none().then_some(16 << 20)) {
        sorter = sorter.memory(bytes);
    }
    if let Some(threads) = args.threads {
        sorter = sorter.threads(threads);
    }
    if args.merger == "priority-queue" {
        sorter = sorter.merger(PriorityQueue);
    }
    if let (Some(input), Some(output)) = (args.input, args.output) {
        println!("{}", sorter.sort_file::<Record>(input, output)?);
        return Ok(());
    }

    let dir = tempfile::tempdir()?;
    let (input, output) = (dir.path().join("input"), dir.path().join("sorted"));
    let checksum = Generator::new().write_to(1_000_000, File::create(&input)?)?;
    println!("{}", sorter.sort_file::<Record>(&input, &output)?);

    let check = sorter.records::<Record>().check([&output])?;
    if !check.is_sorted() || check.checksum != checksum {
        return Err(format!("expected order and checksum {checksum:x}, found {check:x?}").into());
    }
    println!("validated {} records in order, checksum {checksum:x}", check.records);
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(Args::parse()).inspect_err(|error| eprintln!("gensort_sort: {error}"));
    ExitCode::from(if outcome.is_ok() { 0 } else { 2 })
}
