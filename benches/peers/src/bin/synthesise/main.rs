//! Writes inputs that are modelled on real data, or that once cost a sorter far too much.

mod fixed;
mod formats;
mod orders;
mod varying;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use extsort_peers::random::Random;

type Output = BufWriter<File>;

/// Writes the same bytes every time.
#[derive(Parser)]
struct Options {
    kind: Kind,
    /// The records to write, or the bytes where records vary in length
    amount: u64,
    output: PathBuf,
    /// Share the amount among this many different files, in the directory OUTPUT
    #[arg(long)]
    files: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Trade ticks of 32 bytes, in order of time
    Ticks,
    /// Random records of 100 bytes, sorted
    Sorted,
    /// An npy array with rows of 768 random f32
    DenseFloats,
    /// The same, but 99 in 100 values are zero
    SparseFloats,
    /// An npy array with rows of 2,048 random bool
    DistinctBools,
    /// The same, but each row turns up about 20 times
    RepeatedBools,
    /// An npy array with rows of 600 random i16
    DenseShorts,
    /// The same, but all of a row is zero except two values
    SparseShorts,
    /// Lines of 48 bytes that start with 38 digits; each number turns up about 4 times
    Decimals,
    /// Lines of 32 bytes that start with a number of 12 digits
    ShortNumbers,
    /// The same in lines of 64 bytes
    LongNumbers,
    /// A LAS file with points of 34 bytes
    Points,
    /// A FITS table with rows of 32 bytes
    Table,
    /// Lines of 30 to 300 bytes
    Urls,
    /// Lines of a chromosome, a start, an end, a name, a score and a strand, between tabs
    Intervals,
    /// Orders of a shop, as CSV
    OrdersCsv,
    /// The same as JSON Lines
    OrdersJsonl,
    /// Lines of one letter, each the start of the one before
    Staircase,
    /// Pairs of a word and a rising document number
    Postings,
    /// Pairs of a tile's number and its payload
    Tiles,
    /// Pairs of a chromosome's name, and two positions with a barcode
    Fragments,
}

fn write(kind: Kind, amount: u64, seed: u64, path: &Path) -> io::Result<()> {
    let writer = match kind {
        Kind::Ticks => fixed::ticks,
        Kind::Sorted => fixed::sorted,
        Kind::DenseFloats => fixed::floats::<1>,
        Kind::SparseFloats => fixed::floats::<100>,
        Kind::DistinctBools => fixed::distinct_bools,
        Kind::RepeatedBools => fixed::repeated_bools,
        Kind::DenseShorts => fixed::dense_shorts,
        Kind::SparseShorts => fixed::sparse_shorts,
        Kind::Decimals => fixed::decimals,
        Kind::ShortNumbers => formats::numbers::<32>,
        Kind::LongNumbers => formats::numbers::<64>,
        Kind::Points => formats::points,
        Kind::Table => formats::table,
        Kind::Urls => varying::urls,
        Kind::Intervals => varying::intervals,
        Kind::OrdersCsv => orders::csv,
        Kind::OrdersJsonl => orders::jsonl,
        Kind::Staircase => varying::staircase,
        Kind::Postings => varying::postings,
        Kind::Tiles => varying::tiles,
        Kind::Fragments => varying::fragments,
    };
    let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
    writer(&mut Random::new(seed), amount, &mut out)?;
    out.flush()
}

fn main() -> Result<()> {
    let Options { kind, amount, output, files } = Options::parse();
    let Some(files) = files else {
        return Ok(write(kind, amount, 0, &output)?);
    };
    fs::create_dir(&output)?;
    for file in 0..files {
        write(kind, amount / files, file + 1, &output.join(format!("{file:05}")))?;
    }
    Ok(())
}
