//! A format of your own: sorts FASTQ, whose records are four lines, by their sequence.
//!
//! `cargo run --example fastq -- INPUT OUTPUT` sorts a file. Without arguments it sorts a sample.

use std::process::ExitCode;
use std::sync::Arc;

use extsort::formats::{Decoder, Format, PairBatch, Schema, Source};
use extsort::{Input, Sorter};

/// A read is its name, its sequence, a plus sign, and the quality of each base.
const LINES: usize = 4;

const SAMPLE: &str = "@one\nTTGA\n+\nIIII\n@two\nACGT\n+\n@III\n@three\nGATC\n+\nII#I";

struct Fastq;

impl Format for Fastq {
    fn open(&self, _: &mut [Source<'_>]) -> extsort::Result<Schema> {
        Ok(Schema::decoded_by(Arc::new(Fastq)))
    }
}

impl Decoder for Fastq {
    // A line of qualities may start with @ too, so only counting lines tells where a read ends.
    fn whole_records(&self, bytes: &[u8], is_last: bool) -> usize {
        let line_ends = (1..).zip(bytes).filter(|(_, byte)| **byte == b'\n').map(|(end, _)| end);
        let read_ends = line_ends.skip(LINES - 1).step_by(LINES);
        if is_last { bytes.len() } else { read_ends.last().unwrap_or(0) }
    }

    // All threads call this at once, each on reads of its own.
    fn decode(&self, reads: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let mut lines = reads.split_inclusive(|&byte| byte == b'\n');
        let lines: [_; LINES] = std::array::from_fn(|_| lines.next().unwrap_or_default());
        let [name, sequence, plus, qualities] = lines.map(<[u8]>::trim_ascii_end);
        if !name.starts_with(b"@") || !plus.starts_with(b"+") {
            return Err("it is not a name after @, a sequence, a + and qualities".into());
        } else if sequence.len() != qualities.len() {
            return Err(format!("{} bases have {} qualities", sequence.len(), qualities.len()));
        }
        let read = &reads[..lines.iter().map(|line| line.len()).sum()];
        match lines[LINES - 1].ends_with(b"\n") {
            true => out.push(sequence, read),
            // The last read of a file may come out anywhere, so it needs its line end.
            false => out.push(sequence, &[read, b"\n"].concat()),
        }
        Ok(read.len())
    }
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> extsort::Result<()> {
    let sort = Sorter::new().format(Fastq);
    let report = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [input, output] => sort.sort_file(input, output)?,
        _ => sort.sort([Input::reader("sample", SAMPLE.as_bytes())]).write_to(std::io::stdout())?,
    };
    eprintln!("{} reads", report.records);
    Ok(())
}
