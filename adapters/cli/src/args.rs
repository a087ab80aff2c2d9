//! The command line. The help, the man page and the completions all come from this definition.
//!
//! The options that Python has too are in the library's `options/`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use extsort::options::Group;

use crate::gnu::GnuOptions;
use crate::help;
use crate::settings::{Groups, Settings};

/// Sort lines, tables and records that are far larger than memory
#[derive(Parser)]
#[command(name = "extsort", version, after_help = help::OVERVIEW, max_term_width = 100)]
#[command(args_override_self = true, infer_long_args = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Sort lines, the rows of a table, or records
    #[command(before_help = help::SORT_FIRST, after_help = help::SORT)]
    #[command(help_template = help::SORT_TEMPLATE)]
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
        #[arg(value_name = "INPUT", required_unless_present = "files_from")]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        options: SortOptions,
    },
    /// Report on order, count, duplicates and checksum, as the Sort Benchmark's valsort does
    #[command(after_help = help::CHECK)]
    Check(CheckOptions),
    /// Print the layout as it was understood, and the first records as a table
    #[command(after_help = help::SHOW)]
    Show(ShowOptions),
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
    /// Where the result goes, which may be an input [default: -, standard output]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings<Self>,
    #[command(flatten)]
    pub gnu: GnuOptions,
    #[command(flatten)]
    pub reporting: Reporting,
}

impl Groups for SortOptions {
    const GROUPS: &[Group] = &[
        Group::Inputs,
        Group::Layout,
        Group::Text,
        Group::Orderings,
        Group::Direction,
        Group::Result,
        Group::Resources,
        Group::Tuning,
    ];
}

#[derive(Args)]
pub struct CheckOptions {
    /// The files to check, as one sequence; - is standard input
    #[arg(value_name = "INPUT", required_unless_present = "files_from")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub settings: Settings<Self>,
    #[command(flatten)]
    pub reporting: Reporting,
}

impl Groups for CheckOptions {
    const GROUPS: &[Group] = &[
        Group::Inputs,
        Group::Layout,
        Group::Text,
        Group::Orderings,
        Group::Direction,
        Group::Resources,
        Group::Tuning,
    ];
}

#[derive(Args)]
pub struct ShowOptions {
    /// The file to look at; - is standard input
    #[arg(value_name = "FILE")]
    pub input: PathBuf,
    /// How many records to print
    #[arg(short = 'n', long, value_name = "RECORDS", default_value_t = 10)]
    pub records: usize,
    #[command(flatten)]
    pub settings: Settings<Self>,
}

impl Groups for ShowOptions {
    const GROUPS: &[Group] = &[Group::Layout, Group::Text, Group::Orderings];
    const OWN_SHORTS: &[char] = &['n'];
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
    /// Skip the check of free space, which is too strict for a file system that compresses
    #[arg(long)]
    pub no_space_check: bool,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reporting {
    /// Write the report to this file as JSON; - is standard output
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub stats: Option<PathBuf>,
    /// Print nothing on standard error but errors
    #[arg(short, long)]
    pub quiet: bool,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_definition_is_consistent() {
        super::Cli::command().debug_assert();
    }
}
