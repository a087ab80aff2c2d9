//! How the split and the merge scale with temp directories, each on a simulated disk of its own.
//! The input and the output are in memory, and as fast as that.

mod common;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use extsort::backend::{IoBackend, IoFile, Memory, OpenedInput, OpenedOutput};
use extsort::gensort::Record;
use extsort::{Report, Result, Sorter};

use crate::common::disk::{Disk, SlowFile};

const MB: f64 = 1e6;

#[derive(Parser)]
struct Options {
    /// The numbers of directories to compare
    #[arg(long, value_delimiter = ',', default_value = "1,4")]
    directories: Vec<usize>,
    /// What one disk moves, in MB/s. Keep all of them together well under what the cores sort
    #[arg(long, default_value_t = 100.0)]
    rate: f64,
    /// What a request takes on top of its transfer, in milliseconds
    #[arg(long, default_value_t = 1.0)]
    latency: f64,
    /// Multiplies the input of 500 MB, and the budget of 50 MB
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    #[arg(long, default_value_t = 2)]
    threads: usize,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Simulated {
    memory: Memory,
    disks: HashMap<PathBuf, Arc<Disk>>,
}

impl IoBackend for Simulated {
    fn name(&self) -> &str {
        "simulated"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        self.memory.open(path)
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        let disk = self.disks.get(dir).ok_or(io::ErrorKind::NotFound)?.clone();
        let file = self.memory.create_scratch(dir)?;
        Ok(Box::new(SlowFile { file, reads: disk.clone(), writes: disk }))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        self.memory.create(path)
    }
}

fn sort(options: &Options, memory: &Memory, directories: usize) -> Result<Report> {
    let mut sorter = Sorter::new().memory((50.0 * MB * options.scale) as u64);
    let mut disks = HashMap::new();
    for number in 0..directories {
        let path = PathBuf::from(format!("disk-{number}"));
        let disk = Disk::new(options.rate * MB, Duration::from_secs_f64(options.latency / 1000.0));
        sorter = sorter.temp_dir(&path);
        disks.insert(path, disk);
    }
    let backend = Arc::new(Simulated { memory: memory.clone(), disks });
    sorter.threads(options.threads).backend(backend).sort_file::<Record>("input", "output")
}

fn main() -> Result<()> {
    let options = Options::parse();
    // Binary records do not compress, so the disks move every byte.
    let records = common::gensort_records((5e6 * options.scale) as usize, false);
    let megabytes = size_of_val(&records[..]) as f64 / MB;
    let memory = Memory::new();
    memory.insert("input", bytemuck::cast_slice::<Record, u8>(&records));
    drop(records);

    let mut reports = vec![Vec::new(); options.directories.len()];
    for _ in 0..options.rounds {
        for (reports, &directories) in reports.iter_mut().zip(&options.directories) {
            reports.push(sort(&options, &memory, directories)?);
        }
    }
    let rate = |reports: &[Report], time: fn(&Report) -> Duration| {
        megabytes / common::median(reports.iter().map(|report| time(report).as_secs_f64()))
    };
    let split = |reports| rate(reports, |report| report.split_time);
    let merge = |reports| rate(reports, |report| report.merge_time + report.output_time);
    println!(
        "{megabytes} MB in a tenth of that, on disks of {} MB/s and {} ms; medians of {}.\n",
        options.rate, options.latency, options.rounds
    );
    println!("| Directories | Split, MB/s | Over the first | Merge, MB/s | Over the first |");
    println!("|--:|--:|--:|--:|--:|");
    for (directories, these) in options.directories.iter().zip(&reports) {
        println!(
            "| {directories} | {:.0} | {:.2} | {:.0} | {:.2} |",
            split(these),
            split(these) / split(&reports[0]),
            merge(these),
            merge(these) / merge(&reports[0]),
        );
    }
    Ok(())
}
