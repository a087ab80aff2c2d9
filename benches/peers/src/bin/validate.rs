//! Checks order, and sums a hash of each record.

use std::cmp::Ordering;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use extsort_peers::{blocks, mix, page_cache};

/// Prints the count, an order-independent checksum and the records out of order, as JSON.
#[derive(Parser)]
struct Options {
    /// Standard input by default
    file: Option<PathBuf>,
    #[arg(long)]
    record_size: usize,
    /// OFFSET:TYPE[:desc], where TYPE is bytesN, u16le, u32le, u64le or i64le
    #[arg(short, long, value_parser = Field::parse)]
    key: Vec<Field>,
}

#[derive(Clone, Copy)]
enum Kind {
    Bytes(usize),
    U16,
    U32,
    U64,
    I64,
}

#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    kind: Kind,
    descending: bool,
}

impl Field {
    fn parse(text: &str) -> Result<Self> {
        let ascending = text.strip_suffix(":desc");
        let (offset, kind) = ascending.unwrap_or(text).split_once(':').context("no type")?;
        let kind = match kind {
            "u16le" => Kind::U16,
            "u32le" => Kind::U32,
            "u64le" => Kind::U64,
            "i64le" => Kind::I64,
            _ => Kind::Bytes(kind.strip_prefix("bytes").context("unknown type")?.parse()?),
        };
        Ok(Self { offset: offset.parse()?, kind, descending: ascending.is_some() })
    }

    #[inline]
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        fn by<const N: usize, T: Ord>(a: &[u8], b: &[u8], value: fn([u8; N]) -> T) -> Ordering {
            let [a, b] = [a, b].map(|r| *r.first_chunk().expect("the key lies inside the record"));
            value(a).cmp(&value(b))
        }
        let (a, b) = (&a[self.offset..], &b[self.offset..]);
        let order = match self.kind {
            Kind::Bytes(size) => a[..size].cmp(&b[..size]),
            Kind::U16 => by(a, b, u16::from_le_bytes),
            Kind::U32 => by(a, b, u32::from_le_bytes),
            Kind::U64 => by(a, b, u64::from_le_bytes),
            Kind::I64 => by(a, b, i64::from_le_bytes),
        };
        if self.descending { order.reverse() } else { order }
    }
}

/// What is known of one block.
struct Summary {
    records: usize,
    checksum: u64,
    unordered: usize,
    first: Vec<u8>,
    last: Vec<u8>,
}

impl Options {
    #[inline]
    fn out_of_order(&self, a: &[u8], b: &[u8]) -> bool {
        let decided = self.key.iter().map(|field| field.compare(a, b)).find(|order| order.is_ne());
        decided == Some(Ordering::Greater)
    }

    fn summarise(&self, bytes: &[u8]) -> Summary {
        let records = || bytes.chunks_exact(self.record_size);
        let pairs = records().zip(records().skip(1));
        Summary {
            records: records().len(),
            checksum: records().map(hash).fold(0, u64::wrapping_add),
            unordered: pairs.filter(|(a, b)| self.out_of_order(a, b)).count(),
            first: bytes[..self.record_size].to_vec(),
            last: bytes[bytes.len() - self.record_size..].to_vec(),
        }
    }

    /// Takes each block from the page cache if it is there, and leaves the cache as it was.
    fn read_file(&self, path: &Path) -> Result<Vec<Summary>> {
        let buffered = blocks::open(path, false)?;
        let direct = blocks::open(path, true).or_else(|_| blocks::open(path, false))?;
        let size = buffered.metadata()?.len();
        ensure!(size.is_multiple_of(self.record_size as u64), "the last record is cut short");
        Ok(blocks::map_blocks(size, blocks::block_size(self.record_size), |block| {
            let cached = page_cache::is_cached(&buffered, block.offset, block.bytes().len())?;
            block.read(if cached { &buffered } else { &direct })?;
            Ok(self.summarise(block.bytes()))
        })?)
    }

    fn read_stream(&self, mut stream: impl Read) -> Result<Vec<Summary>> {
        let size = blocks::block_size(self.record_size);
        let (mut summaries, mut block) = (Vec::new(), Vec::with_capacity(size));
        loop {
            block.clear();
            match stream.by_ref().take(size as u64).read_to_end(&mut block)? {
                0 => return Ok(summaries),
                len if len % self.record_size == 0 => summaries.push(self.summarise(&block)),
                _ => bail!("the last record is cut short"),
            }
        }
    }

    /// The records, the checksum and the records out of order.
    fn total(&self, blocks: &[Summary]) -> (usize, u64, usize) {
        let seams = blocks.windows(2).filter(|b| self.out_of_order(&b[0].last, &b[1].first));
        (
            blocks.iter().map(|block| block.records).sum(),
            blocks.iter().map(|block| block.checksum).fold(0, u64::wrapping_add),
            blocks.iter().map(|block| block.unordered).sum::<usize>() + seams.count(),
        )
    }
}

/// Each step is one to one, so a change within one word always changes the hash.
#[inline]
fn hash(record: &[u8]) -> u64 {
    let step = |h: u64, word: u64| (h ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
    let (words, tail) = record.as_chunks();
    let tail = tail.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
    mix(words.iter().map(|word| u64::from_le_bytes(*word)).fold(step(0, tail), step))
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(options.record_size > 0, "the record size must be at least 1");
    let blocks = match &options.file {
        Some(path) => options.read_file(path)?,
        None => options.read_stream(io::stdin().lock())?,
    };
    let (records, checksum, unordered) = options.total(&blocks);
    println!(r#"{{"records": {records}, "checksum": {checksum}, "unordered": {unordered}}}"#);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Validates as a file and as a stream, which must agree.
    fn validate(arguments: &str, bytes: &[u8]) -> (usize, u64, usize) {
        let options = Options::parse_from(["validate"].into_iter().chain(arguments.split(' ')));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let total = options.total(&options.read_file(file.path()).unwrap());
        assert_eq!(total, options.total(&options.read_stream(bytes).unwrap()));
        total
    }

    #[test]
    fn a_swap_is_found_inside_a_block_and_between_two() {
        let check = |numbers: &[u64]| {
            let bytes: Vec<u8> = numbers.iter().flat_map(|n| n.to_le_bytes()).collect();
            validate("--record-size 8 -k 0:u64le", &bytes)
        };
        let sorted: Vec<u64> = (0..300_000).collect();
        let (records, checksum, unordered) = check(&sorted);
        assert_eq!((records, unordered), (300_000, 0));
        for at in [1, blocks::block_size(8) / 8, 299_999] {
            let mut swapped = sorted.clone();
            swapped.swap(at - 1, at);
            assert_eq!(check(&swapped), (records, checksum, 1));
        }
    }

    #[test]
    fn every_byte_counts_in_the_checksum() {
        let checksum = |bytes: &[u8]| validate("--record-size 100", bytes).1;
        for at in 0..200 {
            let mut changed = [0; 200];
            changed[at] = 1;
            assert_ne!(checksum(&changed), checksum(&[0; 200]));
        }
    }

    #[test]
    fn a_later_field_decides_only_ties() {
        let record = |a: u8, b: i64| [&[a][..], &b.to_le_bytes()].concat();
        let unordered = |records: [Vec<u8>; 2]| {
            validate("--record-size 9 -k 0:bytes1 -k 1:i64le:desc", &records.concat()).2
        };
        assert_eq!(unordered([record(1, 5), record(1, -5)]), 0);
        assert_eq!(unordered([record(1, -5), record(1, 5)]), 1);
        assert_eq!(unordered([record(1, -5), record(2, 5)]), 0);
    }
}
