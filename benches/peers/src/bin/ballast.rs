//! Holds memory, so that a file of a few gigabytes no longer fits in the page cache.

use std::{fs, io};

use anyhow::{Context, Result};
use clap::Parser;
use extsort_peers::blocks::{self, ALIGNMENT};

const STEP: usize = 64 << 20;

/// Takes memory, prints how many bytes, and holds them until standard input closes.
#[derive(Parser)]
struct Options {
    /// Bytes to leave available
    leave_free: usize,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // If memory runs out, this is the process to lose.
    fs::write("/proc/self/oom_score_adj", "1000").context("oom_score_adj")?;
    let mut held = Vec::new();
    while available()? >= options.leave_free + STEP {
        let mut memory = blocks::huge_pages(STEP)?;
        memory.iter_mut().step_by(ALIGNMENT).for_each(|byte| *byte = 1);
        held.push(memory);
    }
    println!("{}", held.len() * STEP);
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

fn available() -> Result<usize> {
    let text = fs::read_to_string("/proc/meminfo")?;
    let mut words = text.split_whitespace().skip_while(|&word| word != "MemAvailable:");
    let kibibytes: usize = words.nth(1).context("no MemAvailable in /proc/meminfo")?.parse()?;
    Ok(kibibytes << 10)
}
