//! Whether a phase takes the larger of the cores' time and the disk's, or their sum. The input, the
//! scratch and the output all lie on one simulated disk. `cases.py overlap` runs it on each workload.

mod common;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use extsort::backend::{IoBackend, IoFile, Memory, Opened, OpenedInput, OpenedOutput, Volume};
use extsort::formats::FileFormat;
use extsort::{Result, Sorter};

use crate::common::disk::{Disk, SlowFile};

const LATENCY: Duration = Duration::from_micros(200);
/// The disk's rates, as multiples of that at which it takes as long as the cores.
const FACTORS: [f64; 3] = [0.5, 1.0, 2.0];
const PHASES: [&str; 2] = ["split", "merge"];

/// Prints a line for each phase: its name, its seconds with an unthrottled disk, the disk's balanced rate
/// in MB/s, and at each rate its time over the larger of the two.
#[derive(Parser)]
struct Options {
    input: Option<PathBuf>,
    #[arg(long, default_value = "raw")]
    format: String,
    #[arg(long)]
    record_size: Option<usize>,
    #[arg(short)]
    key: Vec<String>,
    /// The budget is this share of the input
    #[arg(long, default_value_t = 10)]
    share: u64,
    #[arg(long, default_value_t = 2)]
    threads: usize,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// The phases do not overlap, so each can have a disk of its own rate.
struct Simulated {
    memory: Memory,
    split: Arc<Disk>,
    merge: Arc<Disk>,
}

fn slow(file: Box<dyn IoFile>, reads: &Arc<Disk>, writes: &Arc<Disk>) -> Box<dyn IoFile> {
    Box::new(SlowFile { file, reads: reads.clone(), writes: writes.clone() })
}

impl IoBackend for Simulated {
    fn name(&self) -> &str {
        "simulated"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        let Opened::File(file) = self.memory.open(path)? else { unreachable!("it has only files") };
        Ok(Opened::File(slow(file, &self.split, &self.split)))
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        Ok(slow(self.memory.create_scratch(dir)?, &self.merge, &self.split))
    }

    fn create(&self, _: &Path) -> io::Result<OpenedOutput> {
        Ok(Opened::File(slow(Box::new(Nowhere), &self.merge, &self.merge)))
    }

    fn volume(&self, _: &Path) -> Option<Volume> {
        Some(Volume::new(0, u64::MAX / 2, false))
    }
}

/// An output that keeps nothing, since a real disk would take it without the cores.
struct Nowhere;

impl IoFile for Nowhere {
    fn size(&self) -> io::Result<u64> {
        Ok(0)
    }

    fn read_at(&self, _: &mut [u8], _: u64) -> io::Result<usize> {
        Ok(0)
    }

    fn write_at(&self, buffer: &[u8], _: u64) -> io::Result<usize> {
        Ok(buffer.len())
    }

    fn commit(&self, _: u64) -> io::Result<()> {
        Ok(())
    }
}

/// What a phase took.
#[derive(Clone, Copy)]
struct Phase {
    seconds: f64,
    bytes: f64,
}

impl Phase {
    /// The rate at which a disk would take as long.
    fn balanced_rate(self) -> f64 {
        self.bytes / self.seconds
    }
}

/// Sorts on `disks`, one for each phase.
fn sort(
    options: &Options,
    memory: &Memory,
    budget: u64,
    disks: [Arc<Disk>; 2],
) -> Result<[Phase; 2]> {
    let [split, merge] = disks.clone();
    let backend = Arc::new(Simulated { memory: memory.clone(), split, merge });
    let format = FileFormat::new().kind(options.format.parse()?).keys(&options.key);
    let format = options.record_size.into_iter().fold(format, FileFormat::record_size);
    let sorter = Sorter::new().memory(budget).threads(options.threads).backend(backend);
    let report = sorter.temp_dir("temp").format(format).sort_file("input", "output")?;
    let times = [report.split_time, report.merge_time + report.output_time];
    Ok([0, 1].map(|n| Phase { seconds: times[n].as_secs_f64(), bytes: disks[n].bytes() as f64 }))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let Some(input) = &options.input else {
        println!("overlap needs an input; run benches/peers/cases.py overlap");
        return Ok(());
    };
    let memory = Memory::new();
    memory.insert("input", std::fs::read(input)?);
    let budget = input.metadata()?.len() / options.share;
    let sort = |disks| sort(&options, &memory, budget, disks);
    let unthrottled = || sort(PHASES.map(|_| Disk::new(f64::INFINITY, Duration::ZERO)));

    // The cores' speed drifts, so each throttled sort is held against the one just before it.
    unthrottled()?;
    let mut references = Vec::new();
    let mut ratios = FACTORS.map(|_| Vec::new());
    for _ in 0..options.rounds {
        for (factor, ratios) in FACTORS.into_iter().zip(&mut ratios) {
            let alone = unthrottled()?;
            let rates = alone.map(|phase| phase.balanced_rate() * factor);
            let throttled = sort(rates.map(|rate| Disk::new(rate, LATENCY)))?;
            let larger = |n: usize| alone[n].seconds.max(throttled[n].bytes / rates[n]);
            ratios.push([0, 1].map(|n| throttled[n].seconds / larger(n)));
            references.push(alone);
        }
    }
    for (n, name) in PHASES.into_iter().enumerate() {
        let seconds = common::median(references.iter().map(|alone| alone[n].seconds));
        let rate = common::median(references.iter().map(|alone| alone[n].balanced_rate() / 1e6));
        let at_rate = |ratios: &Vec<[f64; 2]>| common::median(ratios.iter().map(|both| both[n]));
        let ratios = ratios.each_ref().map(|ratios| format!("{:.2}", at_rate(ratios)));
        println!("{name} {seconds:.2} {rate:.0} {}", ratios.join(" "));
    }
    Ok(())
}
