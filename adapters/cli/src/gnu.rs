//! The options of GNU sort that only the program has.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use extsort::formats::FileFormat;
use extsort::options::Options;
use extsort::{Error, Input, Result};

use extsort_backends::stdio;

use crate::{input, messages};

#[derive(Args)]
#[command(next_help_heading = "Other options of GNU sort", version, disable_version_flag = true)]
pub struct GnuOptions {
    /// Merge inputs that are sorted already
    #[arg(short, long)]
    pub merge: bool,
    /// Only check the order, and say where it first fails
    #[arg(short = 'c', conflicts_with_all = ["output", "check_quietly"])]
    check_aloud: bool,
    /// Only check the order, and say nothing
    #[arg(short = 'C', conflicts_with = "output")]
    check_quietly: bool,
    /// The same as -c, or as -C
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "diagnose-first", conflicts_with = "output")]
    check: Option<Check>,
    /// An ordering, by its name
    #[arg(long, value_name = "WORD")]
    sort: Vec<Ordering>,
    /// A file with the names of more inputs, each ended by NUL; - is standard input
    #[arg(long, value_name = "FILE")]
    files0_from: Option<PathBuf>,

    // Without it, this would be short for --version-sort.
    #[arg(long, hide = true, action = clap::ArgAction::Version)]
    version: (),

    // The budget decides what these tune, and the result is the same.
    #[arg(long, hide = true)]
    batch_size: Option<u64>,
    #[arg(long, hide = true)]
    compress_program: Option<PathBuf>,

    // These are here to be refused by name.
    #[arg(short = 'R', long, hide = true)]
    random_sort: bool,
    #[arg(long, hide = true)]
    random_source: Option<PathBuf>,
    #[arg(long, hide = true)]
    debug: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Check {
    DiagnoseFirst,
    #[value(alias = "silent")]
    Quiet,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Ordering {
    GeneralNumeric,
    HumanNumeric,
    Month,
    Numeric,
    #[value(hide = true)]
    Random,
    Version,
}

impl GnuOptions {
    pub fn check(&self) -> Option<Check> {
        let short = self.check_aloud.then_some(Check::DiagnoseFirst);
        short.or(self.check_quietly.then_some(Check::Quiet)).or(self.check)
    }

    /// Adds the orderings to `options`, and refuses what we do not do.
    pub fn apply(&self, mut options: Options) -> Result<Options> {
        let refuse = |cause: &str| Err(Error::invalid_option(cause));
        let no_shuffle = "-R and --random-sort are not supported; to shuffle lines, use shuf";
        if self.random_sort {
            return refuse(no_shuffle);
        } else if self.random_source.is_some() {
            return refuse("--random-source is not supported, nor is any random order");
        } else if self.debug {
            return refuse("--debug is not supported; `extsort show` prints the key of each line");
        }
        for ordering in &self.sort {
            let add = match ordering {
                Ordering::GeneralNumeric => FileFormat::general_numeric_sort,
                Ordering::HumanNumeric => FileFormat::human_numeric_sort,
                Ordering::Month => FileFormat::month_sort,
                Ordering::Numeric => FileFormat::numeric_sort,
                Ordering::Random => return refuse(no_shuffle),
                Ordering::Version => FileFormat::version_sort,
            };
            options.format = add(options.format);
        }
        options
            .files_read
            .extend(self.files0_from.as_deref().map(|list| input::path_of(list).into()));
        Ok(options)
    }

    /// The inputs that are `named` on the command line, and then those of `--files0-from`.
    pub fn inputs(&self, named: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut inputs = named.to_vec();
        let Some(list) = self.files0_from.as_deref().map(input::path_of) else { return Ok(inputs) };
        let file = stdio::open(list).map_err(|error| Error::io(list, "open", error))?;
        for name in BufReader::new(file).split(0) {
            let name = name.map_err(|error| Error::io(list, "read", error))?;
            let not_text = || Error::invalid_input(list, "a name in it is not UTF-8");
            inputs.push(stdio::path_from_bytes(name).ok_or_else(not_text)?);
        }
        match inputs.len() > named.len() {
            true => Ok(inputs),
            false => Err(Error::invalid_input(list, "it names no file")),
        }
    }
}

/// Makes `-t=` name the separator `=`, as it does for GNU sort. clap would take that sign away.
pub fn keep_equals_sign(
    arguments: impl IntoIterator<Item = OsString>,
) -> impl Iterator<Item = OsString> {
    let mut has_options = true;
    arguments.into_iter().map(move |mut argument| {
        has_options &= argument != "--";
        let flags = argument.to_str().and_then(|text| text.strip_prefix('-')?.strip_suffix("t="));
        if has_options
            && flags.is_some_and(|flags| flags.chars().all(|flag| "bdfghiMnrsuVz".contains(flag)))
        {
            argument.push("=");
        }
        argument
    })
}

impl Check {
    /// Whether `inputs` are in order. With `-u`, no two records may have one key.
    pub fn run(self, options: &Options, inputs: Vec<Input<'_>>) -> Result<bool> {
        if self == Self::Quiet && !options.unique {
            return options.sort()?.is_sorted(inputs);
        }
        let report = options.sort()?.check(inputs)?;
        let disorder = match report.first_unordered {
            Some(record) => format!("record {} belongs before the one ahead of it", record + 1),
            None if options.unique && report.duplicates > 0 => {
                format!("{} of the records have the key of the one ahead", report.duplicates)
            }
            None => return Ok(true),
        };
        if self == Self::DiagnoseFirst {
            messages::say(format_args!("disorder: {disorder}"));
        }
        Ok(false)
    }
}
