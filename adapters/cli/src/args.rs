//! The command line. The help, the man page and the completions all come from this definition.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use clap_complete::Shell;
use extsort::formats::FormatKind;
use extsort::parse_size;

use crate::help;

/// Sort files of fixed-width records that are far larger than memory
#[derive(Parser)]
#[command(name = "extsort", version, after_help = help::OVERVIEW, max_term_width = 100)]
#[command(args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Sort records; those with equal keys keep their order
    #[command(after_help = help::SORT)]
    Sort {
        /// The files to sort, as one sequence [default: -, standard input]
        #[arg(value_name = "INPUT")]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        options: SortOptions,
    },
    /// Merge inputs that are already sorted; it takes the options of sort
    #[command(after_help = help::MERGE)]
    Merge {
        /// The sorted files; - is standard input
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        options: SortOptions,
    },
    /// Report on order, count, duplicates and checksum, as valsort does
    #[command(after_help = help::CHECK)]
    Check(CheckOptions),
    /// Write the Sort Benchmark's 100-byte records, as gensort does
    #[command(after_help = help::GEN)]
    Gen(GenOptions),
    /// Print the completion script for a shell
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Print the man page
    #[command(after_help = help::MAN)]
    Man,
}

#[derive(Args)]
pub struct SortOptions {
    /// Where the result goes, which may be an input; - is standard output
    #[arg(short, long, default_value = "-")]
    pub output: PathBuf,
    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub result: Outcome,
    #[command(flatten)]
    pub means: Means,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten)]
    pub reporting: Reporting,
}

#[derive(Args)]
pub struct CheckOptions {
    /// The files to check, as one sequence; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// Expect the largest key first
    #[arg(short, long)]
    pub reverse: bool,
    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub means: Means,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten)]
    pub reporting: Reporting,
}

#[derive(Args)]
pub struct GenOptions {
    /// How many records to write
    pub records: u64,
    /// Where they go; - is standard output
    pub output: PathBuf,
    /// Write printable lines that end in CR LF
    #[arg(long)]
    pub ascii: bool,
    /// Make keys that share prefixes
    #[arg(long)]
    pub skewed: bool,
    /// The number of the first record
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub begin: u128,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Layout")]
pub struct Layout {
    /// The format of the inputs; an .npy file needs none
    #[arg(long, ignore_case = true, value_parser = format_kind())]
    pub format: Option<FormatKind>,
    /// The bytes in one record; implies --format raw
    #[arg(long, value_name = "N")]
    pub record_size: Option<usize>,
    /// The bytes (for text, the lines) in front of each input's records; those of the first input
    /// are copied to the output
    #[arg(long, value_name = "N")]
    pub header: Option<u64>,
    /// A TOML or JSON file that names the fields
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub layout: Option<PathBuf>,
    #[arg(short, long = "key", value_name = "KEY", help = help::KEY)]
    pub keys: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Result")]
pub struct Outcome {
    /// Put the largest key first
    #[arg(short, long)]
    pub reverse: bool,
    /// Keep only the first record of each key
    #[arg(short, long)]
    pub unique: bool,
    /// Keep the first record of each key, with the total of this OFFSET:TYPE or NAME; repeat it for
    /// more fields
    #[arg(long = "sum", value_name = "FIELD", conflicts_with = "unique")]
    pub sums: Vec<String>,
    /// Keep only the first N records of the result
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// Write N files, part-00000 and so on, into the new or empty directory OUTPUT
    #[arg(long, value_name = "N")]
    pub parts: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Means")]
pub struct Means {
    /// The budget for all buffers and threads, such as 512M, 1.5g or 400MB [default: 25%]
    #[arg(short = 'S', long, value_name = "SIZE")]
    pub memory: Option<String>,
    /// The most threads that sort and merge [default: one a core]
    #[arg(long, visible_alias = "parallel", value_name = "N")]
    pub threads: Option<usize>,
    /// A directory for scratch; repeat it to share the load [default: $TMPDIR, or one on a disk]
    #[arg(short = 'T', long = "temp-dir", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub temp_dirs: Vec<PathBuf>,
    /// Insist on one way to read and write files; without this, the program falls back where it must
    #[arg(long, ignore_case = true, value_parser = ["pread", "bypass", "glommio"])]
    pub backend: Option<String>,
    /// How runs are merged
    #[arg(long, ignore_case = true, default_value = "loser-tree")]
    pub merger: Merger,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Merger {
    LoserTree,
    PriorityQueue,
}

#[derive(Args)]
#[command(next_help_heading = "Tuning")]
pub struct Tuning {
    /// How much is sorted at once, and so the size of a run
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub chunk_size: Option<u64>,
    /// The size of a read
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub read_size: Option<u64>,
    /// The size of a write
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub write_size: Option<u64>,
    /// The batches of output in memory at once; 1 makes writing synchronous
    #[arg(long, value_name = "N")]
    pub writer_depth: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Reporting {
    /// Write the report to this file as JSON; - is standard output
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub stats: Option<PathBuf>,
    /// Print nothing on standard error but errors
    #[arg(short, long)]
    pub quiet: bool,
}

fn format_kind() -> impl TypedValueParser<Value = FormatKind> {
    let names = FormatKind::ALL.iter().map(|kind| kind.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<FormatKind>())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_definition_is_consistent() {
        super::Cli::command().debug_assert();
    }
}
