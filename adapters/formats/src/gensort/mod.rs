//! The 100-byte records of the Sort Benchmark, as gensort 1.5 writes them.
//!
//! ```
//! # use extsort_formats::gensort::{self, Generator, Record};
//! let mut records = vec![Record::default(); 1000];
//! Generator::new().fill(0, &mut records);
//! assert_eq!(gensort::checksum(&records), 0x1ea6370b955);
//! ```

mod generator;

use bytemuck::{Pod, Zeroable};
use extsort_core::FixedKey;
pub use generator::Generator;
use rayon::prelude::*;

pub(crate) const RECORD_SIZE: usize = size_of::<Record>();

/// The records that one rayon task takes.
const BATCH: usize = 1024;

/// One record: a 10-byte key, compared as unsigned bytes, and 90 bytes that ride along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// What the records are ordered by.
    pub key: [u8; 10],
    /// The rest. In an ASCII record it ends with CR LF.
    pub payload: [u8; 90],
}

impl Default for Record {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl FixedKey for Record {
    type Key = [u8; 10];

    #[inline(always)]
    fn key(&self) -> [u8; 10] {
        self.key
    }

    /// Refuses ASCII records whose line ends were converted. A converted line shifts all that
    /// follows it, so the records are scanned only if the first or the last is amiss.
    fn validate(records: &[u8], first: u64) -> Result<(), String> {
        let intact = |bytes: &[u8]| bytes.ends_with(b"\r\n");
        let mut lines = records.chunks(RECORD_SIZE);
        if lines
            .clone()
            .next()
            .is_none_or(|head| !is_ascii(head) || intact(head) && intact(records))
        {
            return Ok(());
        }
        let converted = |line: &[u8]| {
            matches!(line.get(98), Some(b'\r' | b'\n'))
                && line.get(99) != Some(&b'\n')
                && is_ascii(line)
                // A file that is cut off between CR and LF is a partial record, no more.
                && line[98..] != *b"\r"
        };
        let Some(index) = lines.position(converted) else { return Ok(()) };
        let (end, cure) = match records[index * RECORD_SIZE + 98] {
            b'\n' => ("LF", "restore them with unix2dos"),
            _ => ("a stray CR", "copy the file again in binary mode"),
        };
        Err(format!(
            "record {} ends in {end} where ASCII gensort writes CR LF, so the line ends were \
             converted; {cure}, or sort it as the text format",
            first + index as u64 + 1
        ))
    }
}

/// Whether the bytes start as an ASCII record does. Binary ones do so once in 2^368.
fn is_ascii(bytes: &[u8]) -> bool {
    let hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    bytes.len() >= 98
        && bytes[10..12] == *b"  "
        && bytes[44..46] == *b"  "
        && hex(&bytes[12..44])
        && hex(&bytes[46..98])
}

/// The checksum of gensort and valsort: the sum of each record's CRC-32, whatever their order.
/// It runs on the current rayon pool.
pub fn checksum(records: &[Record]) -> u128 {
    records.par_chunks(BATCH).map(serial_checksum).sum()
}

fn serial_checksum(records: &[Record]) -> u128 {
    let fresh = crc32fast::Hasher::new();
    let crc = |record| {
        let mut hasher = fresh.clone();
        hasher.update(bytemuck::bytes_of(record));
        u128::from(hasher.finalize())
    };
    records.iter().map(crc).sum()
}
