//! Does one job with one sorter, and writes a digest of what came back.

mod digest;
mod files;
mod in_memory;
mod ours;
mod records;
mod with_ext_sort;
mod with_grenad;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum};
use extsort_peers::pairs;
use grenad::CompressionType;

use digest::Digest;
use records::{Fragment, Tile};

#[derive(Parser)]
struct Options {
    job: Job,
    with: With,
    /// What `synthesise` wrote for this job
    input: PathBuf,
    /// Where the digest goes
    output: PathBuf,
    /// In bytes
    #[arg(long)]
    memory: usize,
    #[arg(long)]
    threads: usize,
    #[arg(long)]
    temp_dir: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Job {
    /// Sort pairs by word, and join the values of each word in their input order
    Postings,
    /// Sort pairs by their distinct keys
    Tiles,
    /// Sort structs by chromosome, start and end
    Fragments,
    /// Write 16 sorted files of pairs, which are made up in order; INPUT only gives their size
    WriteFiles,
    /// Merge those files, which are written first unless they are beside INPUT
    MergeFiles,
    /// Read each of them
    ScanFiles,
}

#[derive(Clone, Copy, ValueEnum)]
enum With {
    Ours,
    /// With a comparator in the place of a key
    OursOrd,
    /// The same, with a codec for the input's own encoding
    OursOrdRaw,
    /// The standard library with no budget, for the digest that the others must give
    InMemory,
    Grenad,
    GrenadSnappy,
    GrenadLz4,
    GrenadZstd,
    /// With runs in the input's own encoding
    ExtSort,
    /// With runs in MessagePack through serde, its default
    ExtSortSerde,
}

fn run(options: &Options, input: pairs::Reader, digest: &mut Digest) -> Result<()> {
    let compression = match options.with {
        With::GrenadSnappy => CompressionType::Snappy,
        With::GrenadLz4 => CompressionType::Lz4,
        With::GrenadZstd => CompressionType::Zstd,
        _ => CompressionType::None,
    };
    match (options.with, options.job) {
        (_, Job::WriteFiles | Job::MergeFiles | Job::ScanFiles) => files::run(options, digest),
        (With::OursOrd, Job::Fragments) => ours::fragments_by_comparator(options, input, digest),
        (With::OursOrdRaw, Job::Fragments) => ours::raw_by_comparator(options, input, digest),
        (With::OursOrd | With::OursOrdRaw, _) => bail!("only fragments have a comparator"),
        (With::Ours, Job::Postings) => ours::postings(options, input, digest),
        (With::Ours, Job::Tiles) => ours::tiles(options, input, digest),
        (With::Ours, Job::Fragments) => ours::fragments(options, input, digest),
        (With::InMemory, Job::Postings) => in_memory::joined(input, digest),
        (With::InMemory, Job::Tiles) => in_memory::sorted::<Tile>(input, digest),
        (With::InMemory, Job::Fragments) => in_memory::sorted::<Fragment>(input, digest),
        (With::ExtSort | With::ExtSortSerde, Job::Postings) => bail!("ext-sort cannot join values"),
        (With::ExtSort, Job::Tiles) => with_ext_sort::raw::<Tile>(options, input, digest),
        (With::ExtSort, Job::Fragments) => with_ext_sort::raw::<Fragment>(options, input, digest),
        (With::ExtSortSerde, Job::Tiles) => with_ext_sort::serde::<Tile>(options, input, digest),
        (With::ExtSortSerde, Job::Fragments) => {
            with_ext_sort::serde::<Fragment>(options, input, digest)
        }
        (_, Job::Fragments) => bail!("grenad sorts only bytes"),
        (_, Job::Postings | Job::Tiles) => with_grenad::sort(options, compression, input, digest),
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    rayon::ThreadPoolBuilder::new().num_threads(options.threads).build_global()?;
    let mut digest = Digest::default();
    run(&options, pairs::Reader::open(&options.input)?, &mut digest)?;
    Ok(std::fs::write(&options.output, format!("{digest:?}\n"))?)
}
