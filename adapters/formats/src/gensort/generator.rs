//! Makes gensort's records. Each depends only on its number, so any range can be made in parallel.

use std::io::{self, Write};

use rayon::prelude::*;

use super::{BATCH, Record, serial_checksum};

/// The records in one write. Two buffers of this many exist at a time.
const WRITE_RECORDS: u64 = 64 * BATCH as u64;

/// What each 10-byte field of a binary record is XORed with.
const MASKS: [u128; 10] = [
    0,
    0xF0E8_E4E2_E1D8_D4D2_D1CC,
    0xCAC9_C6C5_C3B8_B4B2_B1AC,
    0xAAA9_A6A5_A39C_9A99_9695,
    0x938E_8D8B_8778_7472_716C,
    0x6A69_6665_635C_5A59_5655,
    0x534E_4D4B_473C_3A39_3635,
    0x332E_2D2B_271E_1D1B_170F,
    0xC8C4_C2C1_9894_9291_8CE0,
    0x170F_332E_2D2B_271E_1D1B,
];

/// Makes the same bytes as gensort 1.5, on the current rayon pool.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Generator {
    ascii: bool,
    skewed: bool,
    begin: u128,
}

impl Generator {
    /// Binary records with uniform keys, from record 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes printable lines that end in CR LF, as `gensort -a` does.
    pub fn ascii(self, ascii: bool) -> Self {
        Self { ascii, ..self }
    }

    /// Makes keys that share prefixes, as `gensort -s` does.
    pub fn skewed(self, skewed: bool) -> Self {
        Self { skewed, ..self }
    }

    /// Starts at this record number, as `gensort -bN` does.
    pub fn begin(self, begin: u128) -> Self {
        Self { begin, ..self }
    }

    /// Fills `records` with those numbered from [`begin`](Self::begin) plus `first_index`.
    pub fn fill(&self, first_index: u64, records: &mut [Record]) {
        self.fill_and_sum(first_index, records, |_| 0);
    }

    /// Writes this many records, flushes, and returns their [`checksum`](super::checksum). It
    /// uses 13 MB of memory, and makes the next records while it writes.
    pub fn write_to(&self, records: u64, mut out: impl Write) -> io::Result<u128> {
        let (mut ready, mut next) = (Vec::new(), Vec::new());
        let (mut made, mut checksum) = (0, 0);
        while made < records || !ready.is_empty() {
            next.resize((records - made).min(WRITE_RECORDS) as usize, Record::default());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| checksum += self.fill_and_sum(made, &mut next, serial_checksum));
                out.write_all(bytemuck::cast_slice(&ready))
            })?;
            made += next.len() as u64;
            std::mem::swap(&mut ready, &mut next);
        }
        out.flush()?;
        Ok(checksum)
    }

    /// Sums each batch while it is still in the cache.
    fn fill_and_sum(&self, first: u64, records: &mut [Record], sum: fn(&[Record]) -> u128) -> u128 {
        let first = self.begin.wrapping_add(first.into());
        let batches = records.par_chunks_mut(BATCH).enumerate();
        batches
            .map(|(index, batch)| {
                self.fill_batch(first.wrapping_add((index * BATCH) as u128), batch);
                sum(batch)
            })
            .sum()
    }

    fn fill_batch(&self, mut number: u128, records: &mut [Record]) {
        let mut random = sequence(number);
        let mut prefix = None;
        for record in records {
            random = step(random);
            self.write(number, random, record);
            if self.skewed {
                let index = skew_index(number);
                if prefix.is_none_or(|(known, _)| known != index) {
                    let mut model = Record::default();
                    self.write(index, step(sequence(index)), &mut model);
                    prefix = Some((index, model.key));
                }
                if let Some((_, prefix)) = &prefix {
                    self.skew(random, prefix, &mut record.key);
                }
            }
            number = number.wrapping_add(1);
        }
    }

    fn write(&self, number: u128, random: u128, record: &mut Record) {
        let bytes = bytemuck::cast_mut(record);
        if self.ascii { write_ascii(number, random, bytes) } else { write_binary(random, bytes) }
    }

    /// Overwrites a random number of the key's leading bits with those of `prefix`.
    fn skew(&self, random: u128, prefix: &[u8; 10], key: &mut [u8; 10]) {
        let choice = (random >> 32) as u32;
        let bits = if self.ascii { 8 * (choice & 7) } else { choice & 63 };
        let mask = if bits > 48 { 0 } else { !(u64::MAX >> bits) };
        for ((byte, prefix), mask) in key.iter_mut().zip(prefix).zip(mask.to_be_bytes()) {
            *byte = *byte & !mask | prefix & mask;
        }
    }
}

/// The record whose key lends its prefix to this one.
fn skew_index(number: u128) -> u128 {
    match u128::BITS - number.leading_zeros() {
        61..=64 => 64,
        125.. => 128,
        bits => bits.into(),
    }
}

fn write_binary(mut random: u128, bytes: &mut [u8; 100]) {
    for (field, mask) in bytes.as_chunks_mut::<10>().0.iter_mut().zip(MASKS) {
        field.copy_from_slice(&(random ^ mask << 48).to_be_bytes()[..10]);
        random = step(random);
    }
}

fn write_ascii(number: u128, random: u128, bytes: &mut [u8; 100]) {
    fn base95(mut value: u64, digits: &mut [u8]) {
        for digit in digits {
            *digit = b' ' + (value % 95) as u8;
            value /= 95;
        }
    }
    fn hex<const REPEAT: usize>(mut value: u64, digits: &mut [u8]) {
        for digit in digits.as_chunks_mut::<REPEAT>().0.iter_mut().rev() {
            *digit = [b"0123456789ABCDEF"[value as usize & 15]; REPEAT];
            value >>= 4;
        }
    }
    base95((random >> 64) as u64, &mut bytes[..8]);
    base95(random as u64, &mut bytes[8..10]);
    bytes[10..12].fill(b' ');
    hex::<1>((number >> 64) as u64, &mut bytes[12..28]);
    hex::<1>(number as u64, &mut bytes[28..44]);
    bytes[44..46].fill(b' ');
    hex::<4>(random as u64, &mut bytes[46..98]);
    bytes[98..].copy_from_slice(b"\r\n");
}

const MULTIPLIER: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
const INCREMENT: u128 = 0x4A69_6D47_7261_7952_4950_2020_2020_2001;

fn step(random: u128) -> u128 {
    random.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT)
}

/// What this many steps make of zero, by repeated doubling of the step.
fn sequence(mut steps: u128) -> u128 {
    let (mut random, mut multiplier, mut increment) = (0u128, MULTIPLIER, INCREMENT);
    while steps != 0 {
        if steps & 1 == 1 {
            random = random.wrapping_mul(multiplier).wrapping_add(increment);
        }
        increment = increment.wrapping_mul(multiplier).wrapping_add(increment);
        multiplier = multiplier.wrapping_mul(multiplier);
        steps >>= 1;
    }
    random
}
