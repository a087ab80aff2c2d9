//! Records of varying length. Each function stops once it has written `size` bytes.

use std::io::{self, Write};

use extsort_peers::pairs;
use extsort_peers::random::{Random, Zipf};

use crate::Output;

/// Made-up words of 2 to 12 letters, drawn by Zipf's law. The common ones are short.
pub struct Vocabulary {
    words: Vec<Vec<u8>>,
    popularity: Zipf,
}

impl Vocabulary {
    pub fn new(random: &mut Random, size: usize) -> Self {
        let mut taken = std::collections::HashSet::new();
        let mut words = Vec::new();
        while words.len() < size {
            let shortest = 2 + u64::from((words.len() + 1).ilog10());
            let len = shortest + random.below(6);
            let word = random.text(b"aaabcddeeeefghhiiijkllmnnoooprrssttttuvwy", len);
            if taken.insert(word.clone()) {
                words.push(word);
            }
        }
        Self { words, popularity: Zipf::new(size) }
    }

    pub fn draw(&self, random: &mut Random) -> &[u8] {
        &self.words[self.popularity.draw(random)]
    }
}

/// One of 100,000 hosts, a path of words, and an id in hexadecimal. Most are short.
pub fn urls(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    const SHORTEST: usize = 30;
    const LONGEST: usize = 300;
    const ID: usize = "?id=00000000".len();

    let hosts = Vocabulary::new(random, 100_000);
    let words = Vocabulary::new(random, 50_000);
    let mut line = Vec::new();
    let mut written = 0;
    while written < size {
        let len = (SHORTEST + random.exponential(60.0) as usize).min(LONGEST);
        line.clear();
        line.extend(b"https://www.");
        line.extend(hosts.draw(random));
        line.extend(b".com");
        while line.len() < len - ID {
            line.push(b'/');
            line.extend(words.draw(random));
        }
        line.truncate(LONGEST - ID);
        writeln!(line, "?id={:08x}", random.bits() as u32)?;
        out.write_all(&line)?;
        written += line.len() as u64;
    }
    Ok(())
}

/// Peaks on 24 chromosomes, as a BED file has them. They start anywhere in the first 250 million bases.
pub fn intervals(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    let numbered = (1..=22).map(|number| number.to_string());
    let chromosomes: Vec<String> = numbered.chain(["X", "Y"].map(String::from)).collect();
    let mut line = Vec::new();
    let mut written = 0;
    let mut number = 0_u64;
    while written < size {
        let chromosome = &chromosomes[random.below(chromosomes.len() as u64) as usize];
        let start = random.below(250_000_000);
        let end = start + 50 + random.below(950);
        let score = random.below(1000);
        let strand = if random.below(2) == 0 { '+' } else { '-' };
        line.clear();
        writeln!(line, "chr{chromosome}\t{start}\t{end}\tpeak{number}\t{score}\t{strand}")?;
        out.write_all(&line)?;
        written += line.len() as u64;
        number += 1;
    }
    Ok(())
}

/// Each line is the one before without its last 20 letters.
pub fn staircase(_: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    const STEP: u64 = 20;
    let steps = (2 * size / STEP).isqrt();
    (1..=steps).rev().try_for_each(|step| writeln!(out, "{}", "a".repeat((step * STEP) as usize)))
}

/// One of 200,000 words, and the little-endian u32 number of a document of about 200 words.
pub fn postings(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    let words = Vocabulary::new(random, 200_000);
    let mut document = 0_u32;
    let mut written = 0;
    while written < size {
        document += u32::from(random.below(200) == 0);
        written += pairs::write(out, words.draw(random), &document.to_le_bytes())? as u64;
    }
    Ok(())
}

/// A distinct big-endian u64, and a payload of small numbers, as a tile's geometry has: 20 to 90
/// bytes, or 10 to 60 KB once in 1,000.
pub fn tiles(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    const KEY_MASK: u64 = (1 << 40) - 1;

    let mut payload = Vec::new();
    let mut written = 0;
    let mut number = 0_u64;
    while written < size {
        // Each step is one to one on 40 bits.
        let key = number.wrapping_mul(0x9E37_79B9_7F4A_7C15) & KEY_MASK;
        let key = (key ^ key >> 20).wrapping_mul(0xBF58_476D_1CE4_E5B9) & KEY_MASK;
        let len = match random.below(1000) {
            0 => 10_000 + random.below(50_001),
            _ => 20 + random.below(71),
        };
        payload.resize(len as usize, 0);
        random.fill(&mut payload);
        // The low bits choose how many of the high bits remain.
        payload.iter_mut().for_each(|byte| *byte >>= 3 + (*byte & 3));
        written += pairs::write(out, &key.to_be_bytes(), &payload)? as u64;
        number += 1;
    }
    Ok(())
}

/// A chromosome's name, and then the start and the end as little-endian u32 and one of 10,000
/// barcodes of 18 characters.
pub fn fragments(random: &mut Random, size: u64, out: &mut Output) -> io::Result<()> {
    let numbered = (1..=22).map(|number| format!("chr{number}"));
    let others = ["chrX", "chrY", "chrM", "chrUn_KI270742v1"].map(String::from);
    let chromosomes: Vec<String> = numbered.chain(others).collect();
    let barcodes: Vec<_> =
        (0..10_000).map(|_| [&random.text(b"ACGT", 16)[..], b"-1"].concat()).collect();
    let mut value = Vec::new();
    let mut written = 0;
    while written < size {
        let chromosome = &chromosomes[random.below(chromosomes.len() as u64) as usize];
        let start = random.below(150_000_000) as u32;
        let end = start + 30 + random.exponential(170.0) as u32;
        value.clear();
        value.extend(start.to_le_bytes());
        value.extend(end.to_le_bytes());
        value.extend(&barcodes[random.below(barcodes.len() as u64) as usize]);
        written += pairs::write(out, chromosome.as_bytes(), &value)? as u64;
    }
    Ok(())
}
