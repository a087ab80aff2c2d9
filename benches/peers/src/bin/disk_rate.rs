//! Measures a disk, so that a figure can be stated with its rate.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use extsort_peers::blocks::{self, REQUEST_SIZE};
use extsort_peers::random::Random;

/// Writes and then reads a file with O_DIRECT, in 2 MiB requests on four streams, and prints the
/// bytes a second as JSON.
#[derive(Parser)]
struct Options {
    directory: PathBuf,
    size: u64,
}

fn main() -> Result<()> {
    let Options { directory, size } = Options::parse();
    let path = directory.join("disk-rate");
    let file = blocks::create(&path, size, true)?;
    fs::remove_file(path)?;
    // Some disks do not store zeros.
    let mut noise = vec![0; REQUEST_SIZE];
    Random::new(0).fill(&mut noise);

    let start = Instant::now();
    blocks::map_blocks(size, REQUEST_SIZE, |block| {
        let bytes = block.bytes();
        bytes.copy_from_slice(&noise[..bytes.len()]);
        block.write(&file)
    })?;
    file.sync_all()?;
    let write = size as f64 / start.elapsed().as_secs_f64();

    let start = Instant::now();
    blocks::map_blocks(size, REQUEST_SIZE, |block| block.read(&file))?;
    let read = size as f64 / start.elapsed().as_secs_f64();
    println!(r#"{{"write": {write:.0}, "read": {read:.0}}}"#);
    Ok(())
}
