//! Records of any size, made on demand, and their right order.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use extsort::formats::{Field, FieldLayout, FieldType};

/// The key is the first half of a record, up to 8 bytes.
fn key_size(record_size: usize) -> usize {
    record_size.div_ceil(2).min(8)
}

pub fn layout(record_size: usize) -> FieldLayout {
    FieldLayout::new(record_size, [Field::new(0, FieldType::Bytes(key_size(record_size)))]).unwrap()
}

/// The stable order of `records`.
pub fn oracle(records: &[u8], record_size: usize) -> Vec<u8> {
    let mut records: Vec<_> = records.chunks_exact(record_size).collect();
    records.sort_by_key(|record| &record[..key_size(record_size)]);
    records.concat()
}

/// How the keys of [`Data`] are arranged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keys {
    Random,
    /// At random, from this many values.
    Few(u64),
    Sorted,
    /// Each record is up to this many places from its own.
    Late(u64),
    /// This percentage is sorted, and the rest is random.
    SortedAtFirst(u64),
}

/// What follows the key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Payload {
    /// It does not compress.
    Random,
    /// The record's number, little-endian, and then zeros.
    Regular,
    /// Regular under the lower half of the keys, so that a run has segments of both kinds.
    Mixed,
}

/// Records in which most keys repeat, and whose payloads tell equal keys apart.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub record_size: usize,
    pub records: u64,
    pub keys: Keys,
    pub payload: Payload,
}

impl Data {
    pub fn new(record_size: usize, records: u64) -> Self {
        Self { record_size, records, keys: Keys::Random, payload: Payload::Random }
    }

    /// At least `bytes` of records.
    pub fn of_size(record_size: usize, bytes: u64) -> Self {
        Self::new(record_size, bytes.div_ceil(record_size as u64))
    }

    pub fn sorted(self) -> Self {
        Self { keys: Keys::Sorted, ..self }
    }

    /// A well-mixed function of `n`.
    pub fn hash(n: u64) -> u64 {
        let n = (n ^ 0x9e37_79b9_7f4a_7c15).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let n = (n ^ n >> 31).wrapping_mul(0x94d0_49bb_1331_11eb);
        n ^ n >> 29
    }

    pub fn size(&self) -> u64 {
        self.records * self.record_size as u64
    }

    pub fn fill(&self, number: u64, record: &mut [u8]) {
        let in_order = |place: u64| u64::MAX / self.records * place;
        let value = match self.keys {
            Keys::Sorted => in_order(number),
            Keys::Late(places) => in_order(number.saturating_sub(Self::hash(number) % places)),
            Keys::SortedAtFirst(percent) if number * 100 < self.records * percent => {
                in_order(number)
            }
            Keys::Few(count) => Self::hash(Self::hash(number) % count),
            _ => Self::hash(Self::hash(number) % self.records.div_ceil(2)),
        };
        let (key, payload) = record.split_at_mut(key_size(self.record_size));
        key.copy_from_slice(&value.to_be_bytes()[..key.len()]);
        let is_regular = match self.payload {
            Payload::Random => false,
            Payload::Regular => true,
            Payload::Mixed => value < u64::MAX / 2,
        };
        for (i, word) in payload.chunks_mut(8).enumerate() {
            let value = match (is_regular, i) {
                (true, 0) => number,
                (true, _) => 0,
                (false, _) => Self::hash(number ^ (i as u64) << 40),
            };
            word.copy_from_slice(&value.to_le_bytes()[..word.len()]);
        }
    }

    /// A stream of the records that holds one at a time.
    pub fn reader(self) -> impl Read {
        Reader { data: self, next: 0, record: vec![0; self.record_size], at: self.record_size }
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.reader().read_to_end(&mut bytes).unwrap();
        bytes
    }

    pub fn write(self, path: &Path) {
        let mut reader = BufReader::with_capacity(64 << 10, self.reader());
        io::copy(&mut reader, &mut File::create(path).unwrap()).unwrap();
    }
}

struct Reader {
    data: Data,
    next: u64,
    record: Vec<u8>,
    /// How much of `record` has been read.
    at: usize,
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.at == self.record.len() && self.next < self.data.records {
            let numbers = self.next..self.data.records;
            let whole = out.chunks_exact_mut(self.record.len()).zip(numbers);
            let count = whole.map(|(record, n)| self.data.fill(n, record)).count();
            if count > 0 {
                self.next += count as u64;
                return Ok(count * self.record.len());
            }
            self.data.fill(self.next, &mut self.record);
            (self.next, self.at) = (self.next + 1, 0);
        }
        let count = (&self.record[self.at..]).read(out)?;
        self.at += count;
        Ok(count)
    }
}
