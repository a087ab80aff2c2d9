//! Records of one size.

use std::collections::BTreeSet;
use std::io::{self, Write};

use extsort_peers::mix;
use extsort_peers::random::{Random, Zipf};

use crate::Output;

/// A symbol of 8 bytes, an i64 of nanoseconds, an i64 price in cents and a u64 size.
pub fn ticks(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    const SYMBOLS: usize = 5000;
    const MEAN_GAP_NANOSECONDS: f64 = 100_000.0;
    const MAX_STEP_CENTS: u64 = 5;
    const MAX_LOTS: u64 = 50;
    const LOT: u64 = 100;

    let mut taken = BTreeSet::new();
    let mut stocks = Vec::new();
    while stocks.len() < SYMBOLS {
        let letters = 1 + random.below(5);
        let mut symbol = random.text(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", letters);
        symbol.resize(8, b' ');
        if taken.insert(symbol.clone()) {
            stocks.push((symbol, 500 + random.below(50_000)));
        }
    }
    let popularity = Zipf::new(SYMBOLS);
    let mut time = 1_700_000_000_000_000_000_u64;
    for _ in 0..count {
        let (symbol, price) = &mut stocks[popularity.draw(random)];
        time += 1 + random.exponential(MEAN_GAP_NANOSECONDS);
        *price = (*price + random.below(2 * MAX_STEP_CENTS + 1)).abs_diff(MAX_STEP_CENTS);
        let size = LOT * (1 + random.below(MAX_LOTS));
        out.write_all(symbol)?;
        out.write_all([time, *price, size].map(u64::to_le_bytes).as_flattened())?;
    }
    Ok(())
}

pub fn sorted(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    let mut keys: Vec<u64> = (0..count).map(|_| random.bits()).collect();
    keys.sort_unstable();
    let mut rest = [0; 92];
    for key in keys {
        random.fill(&mut rest[2..]);
        out.write_all(&key.to_be_bytes())?;
        out.write_all(&rest)?;
    }
    Ok(())
}

/// One value in `RARITY` is not zero.
pub fn floats<const RARITY: u64>(
    random: &mut Random,
    count: u64,
    out: &mut Output,
) -> io::Result<()> {
    npy::<4>(out, "<f4", count, 768, |row| {
        for value in row {
            let present = random.below(RARITY) == 0;
            *value = if present { random.fraction() as f32 } else { 0.0 }.to_le_bytes();
        }
    })
}

pub fn distinct_bools(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    bools(count, out, || random.bits())
}

pub fn repeated_bools(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    bools(count, out, || random.below(count.div_ceil(20)))
}

/// Rows that are equal where their seeds are.
fn bools(count: u64, out: &mut Output, mut seed: impl FnMut() -> u64) -> io::Result<()> {
    npy::<1>(out, "|b1", count, 2048, |row| {
        Random::new(seed()).fill(row.as_flattened_mut());
        row.iter_mut().for_each(|[value]| *value &= 1);
    })
}

pub fn dense_shorts(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    npy::<2>(out, "<i2", count, 600, |row| random.fill(row.as_flattened_mut()))
}

pub fn sparse_shorts(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    npy::<2>(out, "<i2", count, 600, |row| {
        row.fill([0; 2]);
        for _ in 0..2 {
            let column = random.below(row.len() as u64) as usize;
            random.fill(&mut row[column]);
        }
    })
}

/// Writes an array of `count` rows of `columns` values, each of `SIZE` bytes.
fn npy<const SIZE: usize>(
    out: &mut Output,
    dtype: &str,
    count: u64,
    columns: usize,
    mut fill: impl FnMut(&mut [[u8; SIZE]]),
) -> io::Result<()> {
    // The magic, the version, and a length that ends the header at byte 128.
    out.write_all(b"\x93NUMPY\x01\x00\x76\x00")?;
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({count}, {columns}), }}");
    writeln!(out, "{header:117}")?;
    let mut row = vec![[0; SIZE]; columns];
    for _ in 0..count {
        fill(&mut row);
        out.write_all(row.as_flattened())?;
    }
    Ok(())
}

pub fn decimals(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    const NINETEEN_DIGITS: u64 = 10_u64.pow(19);
    for line in 0..count {
        let mut digits = Random::new(mix(random.below(count.div_ceil(4))));
        let high = digits.below(NINETEEN_DIGITS);
        let low = digits.below(NINETEEN_DIGITS);
        writeln!(out, "{high:019}{low:019} {:08}", line % 100_000_000)?;
    }
    Ok(())
}
