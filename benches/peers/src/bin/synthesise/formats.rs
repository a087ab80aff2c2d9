//! Files in the formats whose keys or headers cost more than raw records do.

use std::io::{self, Write};

use extsort_peers::random::Random;

use crate::Output;

/// Lines of `WIDTH` bytes that start with a number of up to 12 digits, aligned to the right.
pub fn numbers<const WIDTH: usize>(
    random: &mut Random,
    count: u64,
    out: &mut Output,
) -> io::Result<()> {
    const DIGITS: usize = 12;
    let rest = WIDTH - DIGITS - " \n".len();
    for line in 0..count {
        writeln!(out, "{:DIGITS$} {line:0rest$}", random.below(10_u64.pow(DIGITS as u32)))?;
    }
    Ok(())
}

/// LAS 1.2 with point format 3: random places and times, and no other values.
pub fn points(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    const HEADER_SIZE: u16 = 227;
    const POINT_SIZE: u16 = 34;
    const GPS_TIME: usize = 20;
    const SPAN: u64 = 1_000_000;

    let mut header = [0; HEADER_SIZE as usize];
    let mut put = |at: usize, bytes: &[u8]| header[at..][..bytes.len()].copy_from_slice(bytes);
    // Signature, version, header size, offset of the points, their format, size and number, scales.
    put(0, b"LASF");
    put(24, &[1, 2]);
    put(94, &HEADER_SIZE.to_le_bytes());
    put(96, &u32::from(HEADER_SIZE).to_le_bytes());
    put(104, &[3]);
    put(105, &POINT_SIZE.to_le_bytes());
    put(107, &u32::try_from(count).map_err(io::Error::other)?.to_le_bytes());
    put(131, &0.01_f64.to_le_bytes().repeat(3));
    out.write_all(&header)?;

    let mut point = [0; POINT_SIZE as usize];
    for _ in 0..count {
        for coordinate in &mut point.as_chunks_mut().0[..3] {
            *coordinate = (random.below(SPAN) as u32).to_le_bytes();
        }
        let time = random.below(SPAN * SPAN) as f64 / SPAN as f64;
        point[GPS_TIME..][..size_of::<f64>()].copy_from_slice(&time.to_le_bytes());
        out.write_all(&point)?;
    }
    Ok(())
}

/// A FITS table of four random i64, with checksums that a sort must verify and write anew.
pub fn table(random: &mut Random, count: u64, out: &mut Output) -> io::Result<()> {
    const BLOCK: usize = 2880;
    const ROW_SIZE: usize = 32;

    // The rows are made twice, since their sum stands in front of them.
    let seed = random.bits();
    let rows = || {
        let mut random = Random::new(seed);
        (0..count).map(move |_| {
            let mut row = [0; ROW_SIZE];
            random.fill(&mut row);
            row
        })
    };
    let mut sum = 0u128;
    for row in rows() {
        for &word in row.as_chunks().0 {
            sum += u128::from(u32::from_be_bytes(word));
        }
    }
    let datasum = sum % u128::from(u32::MAX);

    let number = |name: &str, value: &dyn std::fmt::Display| format!("{name:8}= {value:>20}");
    let text = |name: &str, value: &str| format!("{name:8}= '{value:8}'");
    let primary = [number("SIMPLE", &'T'), number("BITPIX", &8), number("NAXIS", &0)];
    let table = [
        text("XTENSION", "BINTABLE"),
        number("BITPIX", &8),
        number("NAXIS", &2),
        number("NAXIS1", &ROW_SIZE),
        number("NAXIS2", &count),
        number("PCOUNT", &0),
        number("GCOUNT", &1),
        number("TFIELDS", &2),
        text("TTYPE1", "id"),
        text("TFORM1", "K"),
        text("TTYPE2", "rest"),
        text("TFORM2", "3K"),
        // A blank checksum is one that is not known.
        text("CHECKSUM", ""),
        text("DATASUM", &datasum.to_string()),
    ];
    for cards in [&primary[..], &table] {
        let cards: String = cards.iter().map(|card| format!("{card:80}")).collect();
        write!(out, "{:BLOCK$}", cards + "END")?;
    }
    for row in rows() {
        out.write_all(&row)?;
    }
    let size = count as usize * ROW_SIZE;
    out.write_all(&vec![0; size.next_multiple_of(BLOCK) - size])
}
