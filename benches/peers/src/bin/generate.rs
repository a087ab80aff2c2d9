//! Writes records whose keys have a chosen shape.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use extsort_peers::random::Random;
use extsort_peers::{blocks, mix};

/// Writes records with a key at offset 0 and random bytes after it.
///
/// Unless the shape says otherwise, the key is a little-endian u64 in an 8-byte record, and ten
/// bytes in a larger one.
#[derive(Parser)]
struct Options {
    shape: Shape,
    records: u64,
    record_size: usize,
    output: PathBuf,
    /// A number of records, for the shapes that name it
    #[arg(long, default_value_t = 0)]
    span: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    Random,
    Equal,
    /// Sixteen distinct keys
    Sixteen,
    /// The key of rank k turns up in proportion to about 1 / k
    Zipf,
    Sorted,
    Reversed,
    /// No record is further from its place than the span
    Late,
    /// Sorted for the span, and random after it
    SortedAtFirst,
    /// One of 1,000 u64 keys, and a u64 under 1,000 to sum
    Counts,
    /// A 32-byte key whose first 24 bytes never differ
    Prefix,
    /// Nanoseconds as an i64, a microsecond apart, each late by up to a millisecond
    Timestamps,
    /// A u32 under 1000, a u16 under 50, and an i64 time within one day
    Fields,
}

const SHARED_PREFIX: &[u8; 24] = b"https://example.com/docs";
/// In November 2023.
const EPOCH_NANOSECONDS: u64 = 1_700_000_000_000_000_000;
const DAY_NANOSECONDS: u64 = 86_400_000_000_000;

impl Options {
    /// A record depends only on its number, so blocks can be made in any order.
    fn fill(&self, number: u64, record: &mut [u8]) {
        let mut random = Random::new(number);
        random.fill(record);
        let mut random = || random.bits();

        let spacing = u64::MAX / self.records;
        match self.shape {
            Shape::Random => {}
            Shape::Equal => put_key(record, mix(1)),
            Shape::Sixteen => put_key(record, mix(1 + random() % 16)),
            Shape::Zipf => {
                let uniform = random() as f64 / u64::MAX as f64;
                put_key(record, mix((self.records as f64).powf(uniform) as u64));
            }
            Shape::Sorted => put_key(record, number * spacing + random() % spacing),
            Shape::Reversed => put_key(record, !(number * spacing + random() % spacing)),
            Shape::Late => {
                let spacing = u64::MAX / (self.records + self.span);
                put_key(record, number * spacing + random() % ((self.span + 1) * spacing));
            }
            Shape::SortedAtFirst if number < self.span => {
                let spacing = u64::MAX / self.span;
                put_key(record, number * spacing + random() % spacing);
            }
            Shape::SortedAtFirst => {}
            Shape::Counts => {
                record[..8].copy_from_slice(&mix(random() % 1000).to_le_bytes());
                record[8..16].copy_from_slice(&(random() % 1000).to_le_bytes());
            }
            Shape::Prefix => record[..24].copy_from_slice(SHARED_PREFIX),
            Shape::Timestamps => {
                let time = EPOCH_NANOSECONDS + number * 1000 + random() % 1_000_000;
                record[..8].copy_from_slice(&time.to_le_bytes());
            }
            Shape::Fields => {
                let time = EPOCH_NANOSECONDS + random() % DAY_NANOSECONDS;
                record[..4].copy_from_slice(&((random() % 1000) as u32).to_le_bytes());
                record[4..6].copy_from_slice(&((random() % 50) as u16).to_le_bytes());
                record[6..14].copy_from_slice(&time.to_le_bytes());
            }
        }
    }
}

/// Writes a key that sorts as `value` does.
fn put_key(record: &mut [u8], value: u64) {
    if record.len() == 8 {
        record.copy_from_slice(&value.to_le_bytes());
    } else {
        record[..8].copy_from_slice(&value.to_be_bytes());
        record[8..10].copy_from_slice(&(mix(value) as u16).to_be_bytes());
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let Options { shape, records, record_size, .. } = options;
    let fits = match shape {
        Shape::Prefix | Shape::Fields => record_size >= 32,
        Shape::Counts => record_size >= 16,
        _ => record_size >= 32 || record_size == 8,
    };
    ensure!(fits, "this shape does not fit a record of {record_size} bytes");
    let size = records * record_size as u64;
    let output = blocks::create(&options.output, size, false)?;
    blocks::map_blocks(size, blocks::block_size(record_size), |block| {
        let first = block.offset / record_size as u64;
        for (number, record) in (first..).zip(block.bytes().chunks_exact_mut(record_size)) {
            options.fill(number, record);
        }
        block.write(&output)
    })?;
    Ok(output.set_len(size)?)
}
