//! The floor: moves a sort's bytes without sorting them.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use extsort_peers::blocks::{self, REQUEST_SIZE};
use extsort_peers::page_cache;

/// Copies a file in 2 MiB requests on four streams, and syncs the copy.
#[derive(Parser)]
struct Options {
    input: PathBuf,
    output: PathBuf,
    /// Copy all of it to a scratch file in this directory first
    #[arg(long)]
    temp_dir: Option<PathBuf>,
    #[arg(long)]
    direct_input: bool,
    #[arg(long)]
    direct_scratch: bool,
    #[arg(long)]
    direct_output: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut source = blocks::open(&options.input, options.direct_input)?;
    let size = source.metadata()?.len();
    if let Some(directory) = &options.temp_dir {
        let path = directory.join("floor-scratch");
        let scratch = blocks::create(&path, size, options.direct_scratch)?;
        fs::remove_file(path)?;
        copy(&source, &scratch, size, false)?;
        source = scratch;
    }
    let output = blocks::create(&options.output, size, options.direct_output)?;
    copy(&source, &output, size, !options.direct_output)?;
    output.set_len(size)?;
    Ok(output.sync_all()?)
}

fn copy(from: &File, to: &File, size: u64, write_back: bool) -> io::Result<()> {
    blocks::map_blocks(size, REQUEST_SIZE, |block| {
        block.read(from)?;
        block.write(to)?;
        if write_back {
            page_cache::start_write_back(to, block.offset, REQUEST_SIZE)?;
        }
        Ok(())
    })?;
    Ok(())
}
