//! The options of the program and of the Python package, and the one place that turns them into
//! a sort.
//!
//! A new option is one more of the [`definitions`]. The program makes its arguments, help and
//! completions from those, and the Python package looks its keywords up in them; a test
//! there fails until its types list the new one.

mod layout;
mod resources;
mod result;
mod text;

use std::path::{Path, PathBuf};

use extsort_backends::machine::PROGRAM_BACKEND;

use crate::backend::preferred_backend;
use crate::formats::{FileFormat, Format};
use crate::records::Bytes;
use crate::{Error, Report, Result, Sort, Sorted, Sorter, Tuning};

/// One option.
pub struct Definition {
    /// The Python keyword. The long option of the program has hyphens for its underscores.
    pub name: &'static str,
    /// The short option of the program.
    pub short: Option<char>,
    /// Which commands take it, and where the help lists it.
    pub group: Group,
    /// What the help calls its value.
    pub value_name: &'static str,
    /// What the help says of it.
    pub help: &'static str,
    /// The type of its value, and what the value does.
    pub setter: Setter,
}

/// What an option is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// Which files are read.
    Inputs,
    /// What the records are, and their key.
    Layout,
    /// The same, in a form that only Python has.
    PythonLayout,
    /// How lines and tables are read.
    Text,
    /// GNU sort's orderings of lines.
    Orderings,
    /// The direction of the order, which a check needs too.
    Direction,
    /// Which records come out, and in how many files.
    Result,
    /// Memory, threads and disks.
    Resources,
    /// Overrides of the plan.
    Tuning,
}

/// Applies one value of an option.
pub enum Setter {
    /// An option without a value.
    Flag(fn(Options) -> Options),
    /// A number from 0.
    Count(fn(Options, usize) -> Options),
    /// A number of bytes, which may be written as [`parse_size`](crate::parse_size) reads it.
    Size(fn(Options, u64) -> Options),
    /// One of these words, in any letter case. The setter refuses any other.
    Choice(fn() -> Vec<&'static str>, fn(Options, &str) -> Result<Options>),
    /// Any text.
    Text(fn(Options, &str) -> Options),
    /// Any text, any number of times.
    Texts(fn(Options, &str) -> Options),
    /// The path of a file.
    File(fn(Options, &Path) -> Result<Options>),
    /// The path of a directory, any number of times.
    Directories(fn(Options, &Path) -> Options),
}

/// Every option, in the order of the help.
pub fn definitions() -> impl Iterator<Item = &'static Definition> {
    [layout::DEFINITIONS, result::DEFINITIONS, text::DEFINITIONS, resources::DEFINITIONS]
        .into_iter()
        .flatten()
}

/// What the options that were given add up to.
#[derive(Clone)]
pub struct Options {
    /// The resources. A caller adds its progress callback and its cancel token.
    pub sorter: Sorter,
    /// The layout, the key and the sums.
    pub format: FileFormat,
    /// Whether the largest key goes first.
    pub reverse: bool,
    /// The number of output files, if the output is a directory.
    pub parts: Option<usize>,
    /// The files that options name, which a report must not replace.
    pub files_read: Vec<PathBuf>,
    /// It is read only once the budget is known.
    list_of_inputs: Option<PathBuf>,
    /// Whether only one record of each key is kept.
    pub unique: bool,
    /// Whether the options ask for a compressed output.
    pub compresses: bool,
    /// Whether the format has been told to sum or count, and which record to keep.
    sums: bool,
    keeps: bool,
    limit: Option<u64>,
    tuning: Tuning,
}

impl Options {
    /// The defaults.
    pub fn new() -> Result<Self> {
        Ok(Self {
            sorter: Sorter::new().backend(preferred_backend(PROGRAM_BACKEND)?),
            format: FileFormat::new(),
            reverse: false,
            parts: None,
            files_read: Vec::new(),
            list_of_inputs: None,
            unique: false,
            compresses: false,
            sums: false,
            keeps: false,
            limit: None,
            tuning: Tuning::default(),
        })
    }

    fn tune(mut self, change: impl FnOnce(&mut Tuning)) -> Self {
        change(&mut self.tuning);
        Self { sorter: self.sorter.tuning(self.tuning), ..self }
    }

    /// The inputs that were `named` directly, and then those of a list, which this reads.
    pub fn inputs(&self, named: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut inputs = named.to_vec();
        if let Some(list) = &self.list_of_inputs {
            inputs.extend(self.sorter.files_from(list)?);
        }
        Ok(inputs)
    }

    /// The directories for scratch: those that were given, or else the default one.
    pub fn temp_dirs(&self) -> Vec<PathBuf> {
        self.sorter.temp_dirs(None)
    }

    /// How many of `records` come out of the sort, unless that depends on their keys.
    pub fn records_out(&self, records: u64) -> Option<u64> {
        (!self.unique && !self.sums).then(|| records.min(self.limit.unwrap_or(u64::MAX)))
    }

    /// The sort that the options describe.
    pub fn sort(&self) -> Result<Sort<Bytes>> {
        self.sort_as(self.format.clone())
    }

    /// The same, with the inputs read by a `format` that wraps or stands in for the options' own.
    pub fn sort_as(&self, format: impl Format + 'static) -> Result<Sort<Bytes>> {
        self.ordered(self.sorter.format(format))
    }

    fn ordered<R: 'static>(&self, mut sort: Sort<R>) -> Result<Sort<R>> {
        if self.keeps && !self.unique && !self.sums {
            let cause =
                "keep chooses the record that unique, count or sum keeps; give one of them too";
            return Err(Error::invalid_option(cause));
        }
        if self.reverse {
            sort = sort.reverse();
        }
        // A format that keeps one record does this already. With a sum, the sort refuses it.
        if self.unique && (!self.keeps || self.sums) {
            sort = sort.unique();
        }
        if let Some(records) = self.limit {
            sort = sort.limit(records);
        }
        Ok(sort)
    }

    /// The sort of record batches that the options describe.
    #[cfg(feature = "arrow")]
    pub fn table_sort(&self) -> Result<Sort<crate::table::Table>> {
        let sort = self.ordered(self.sorter.table(self.format.stated_keys()))?;
        Ok(self.format.stated_keep().into_iter().fold(sort, Sort::keep))
    }

    /// Writes a result to the file `output`, or as parts into that directory.
    pub fn write(&self, sorted: Sorted<'_, Bytes>, output: &Path) -> Result<Report> {
        match self.parts {
            // A list of the parts would hold two records of each, outside the budget.
            Some(parts) => sorted.write_parts_with(output, parts, |_| Ok(())),
            None => sorted.write_file(output),
        }
    }
}
