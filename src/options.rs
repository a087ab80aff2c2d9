//! The options of the program and of the Python package, and the one place that turns them into
//! a sort.
//!
//! A new option is one more entry in [`DEFINITIONS`]. The program makes its arguments, help and
//! completions from that table, and the Python package looks its keywords up in it; a test
//! there fails until its types list the new one.

use std::path::{Path, PathBuf};

use crate::backend::{backend_named, preferred_backend};
use crate::formats::{FileFormat, Format, FormatKind};
use crate::records::Bytes;
use crate::strategy::{LoserTree, PriorityQueue, RangeSort};
use crate::{Compress, Error, Report, Result, Sort, Sorted, Sorter, Tuning};

/// The backend where none is named. It falls back where it cannot run.
const DEFAULT_BACKEND: &str = "bypass";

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
pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "files_from",
        short: None,
        group: Group::Inputs,
        value_name: "FILE",
        help: "A file with the names of more inputs, one on each line; - is standard input",
        setter: Setter::File(|mut o, path| {
            o.list_of_inputs = Some(path.into());
            o.files_read.push(path.into());
            Ok(o)
        }),
    },
    Definition {
        name: "format",
        short: None,
        group: Group::Layout,
        value_name: "FORMAT",
        help: "The format of the inputs; an .npy, LAS or FITS file needs none",
        setter: Setter::Choice(
            || FormatKind::ALL.iter().map(|kind| kind.name()).collect(),
            |o, name| Ok(Options { format: o.format.kind(name.parse()?), ..o }),
        ),
    },
    Definition {
        name: "record_size",
        short: None,
        group: Group::Layout,
        value_name: "N",
        help: "The bytes in one record; the records are then raw",
        setter: Setter::Count(|o, bytes| Options { format: o.format.record_size(bytes), ..o }),
    },
    Definition {
        name: "header",
        short: None,
        group: Group::Layout,
        value_name: "N",
        help: "The bytes (for text and lines, the lines) in front of each input's records; those of \
               the first input that is not empty are copied to the output",
        setter: Setter::Count(|o, size| Options { format: o.format.header(size as u64), ..o }),
    },
    Definition {
        name: "trailer",
        short: None,
        group: Group::Layout,
        value_name: "N",
        help: "The bytes (for text and lines, the lines) after each input's records; those of the \
               first input that is not empty end the output",
        setter: Setter::Count(|o, size| Options { format: o.format.trailer(size as u64), ..o }),
    },
    Definition {
        name: "metadata",
        short: None,
        group: Group::Layout,
        value_name: "WHICH",
        help: "With same, inputs whose headers, trailers, coordinate systems or other tables differ \
               are refused; first keeps those of the first input and drops the others [default: same]",
        setter: Setter::Choice(
            || vec!["same", "first"],
            |o, which| Ok(Options { format: o.format.metadata(which.parse()?), ..o }),
        ),
    },
    Definition {
        name: "chars",
        short: None,
        group: Group::Layout,
        value_name: "",
        help: "With --format lines, the offsets and sizes of fields count UTF-8 characters",
        setter: Setter::Flag(|o| Options { format: o.format.chars(), ..o }),
    },
    Definition {
        name: "layout",
        short: None,
        group: Group::Layout,
        value_name: "FILE",
        help: "A TOML or JSON file that names the fields",
        setter: Setter::File(|mut o, path| {
            o.format = o.format.layout_file(path)?;
            o.files_read.push(path.into());
            Ok(o)
        }),
    },
    Definition {
        name: "dtype",
        short: None,
        group: Group::PythonLayout,
        value_name: "DESCR",
        help: "The NumPy dtype of raw records",
        setter: Setter::Text(|o, descr| Options { format: o.format.dtype(descr), ..o }),
    },
    Definition {
        name: "key",
        short: Some('k'),
        group: Group::Layout,
        value_name: "KEY",
        help: "OFFSET:TYPE, NAME or #COLUMN, which may end in :desc, and in :nulls-first or \
               :nulls-last; repeat it to break ties. Offsets and columns start at 0. \
               TYPE is bytesN, numN (a number as \
               text), decN (an integer as text), packedN or zonedN (COBOL's decimals), u8 to u128, \
               i8 to i128, f16 to f64, time64 or morton64 (little-endian, or big-endian as in \
               u32be), or bits such as bits0-2. N counts bytes [default: the whole record, or \
               gensort's key]",
        setter: Setter::Texts(|o, spec| Options { format: o.format.key(spec), ..o }),
    },
    Definition {
        name: "reverse",
        short: Some('r'),
        group: Group::Direction,
        value_name: "",
        help: "Order from the largest key to the smallest",
        setter: Setter::Flag(|o| Options { reverse: true, ..o }),
    },
    Definition {
        name: "unique",
        short: Some('u'),
        group: Group::Result,
        value_name: "",
        help: "Keep only one record of each key",
        setter: Setter::Flag(|o| Options { unique: true, ..o }),
    },
    Definition {
        name: "sum",
        short: None,
        group: Group::Result,
        value_name: "FIELD",
        help: "Keep one record of each key, with the total of this OFFSET:TYPE or NAME; repeat it \
               for more fields",
        setter: Setter::Texts(|o, field| Options { format: o.format.sum(field), sums: true, ..o }),
    },
    Definition {
        name: "keep",
        short: None,
        group: Group::Result,
        value_name: "WHICH",
        help: "Which record of each key --unique and --sum keep, in the order of the input \
               [default: first]",
        setter: Setter::Choice(
            || vec!["first", "last"],
            |o, which| Ok(Options { format: o.format.keep(which.parse()?), keeps: true, ..o }),
        ),
    },
    Definition {
        name: "limit",
        short: None,
        group: Group::Result,
        value_name: "N",
        help: "Keep only the first N records of the result",
        setter: Setter::Count(|o, records| Options { limit: Some(records as u64), ..o }),
    },
    Definition {
        name: "parts",
        short: None,
        group: Group::Result,
        value_name: "N",
        help: "Write N files, part-00000 and so on, into the new or empty directory OUTPUT",
        setter: Setter::Count(|o, parts| Options { parts: Some(parts), ..o }),
    },
    Definition {
        name: "memory",
        short: Some('S'),
        group: Group::Resources,
        value_name: "SIZE",
        help: "The budget for all buffers and threads, such as 512M, 1.5g or 400MB [default: 25%]",
        setter: Setter::Size(|o, bytes| Options { sorter: o.sorter.memory(bytes), ..o }),
    },
    Definition {
        name: "threads",
        short: None,
        group: Group::Resources,
        value_name: "N",
        help: "The most threads that sort and merge [default: one a core]",
        setter: Setter::Count(|o, threads| Options { sorter: o.sorter.threads(threads), ..o }),
    },
    Definition {
        name: "temp_dir",
        short: Some('T'),
        group: Group::Resources,
        value_name: "DIR",
        help: "A directory for scratch; repeat it to share the load [default: $TMPDIR, or one on \
               a disk]",
        setter: Setter::Directories(|o, dir| Options { sorter: o.sorter.temp_dir(dir), ..o }),
    },
    Definition {
        name: "compress",
        short: None,
        group: Group::Resources,
        value_name: "WHEN",
        help: "Whether scratch is compressed; auto does so where the records shrink [default: auto]",
        setter: Setter::Choice(
            || Compress::ALL.iter().map(|choice| choice.name()).collect(),
            |o, when| Ok(Options { sorter: o.sorter.compress(when.parse()?), ..o }),
        ),
    },
    Definition {
        name: "no_space_check",
        short: None,
        group: Group::Resources,
        value_name: "",
        help: "Start even if the disks seem too full, as those that compress do",
        setter: Setter::Flag(|o| Options { sorter: o.sorter.no_space_check(), ..o }),
    },
    Definition {
        name: "backend",
        short: None,
        group: Group::Resources,
        value_name: "BACKEND",
        help: "Insist on one way to read and write files; without this, the program falls back \
               where it must",
        setter: Setter::Choice(
            || vec!["pread", "bypass", "glommio"],
            |o, name| Ok(Options { sorter: o.sorter.backend(backend_named(name)?), ..o }),
        ),
    },
    Definition {
        name: "merger",
        short: None,
        group: Group::Resources,
        value_name: "MERGER",
        help: "How runs are merged [default: range-sort for most records of up to 64 bytes, else \
               loser-tree]",
        setter: Setter::Choice(
            || vec!["loser-tree", "priority-queue", "range-sort"],
            |o, name| match name.to_ascii_lowercase().as_str() {
                "loser-tree" => Ok(Options { sorter: o.sorter.merger(LoserTree), ..o }),
                "priority-queue" => Ok(Options { sorter: o.sorter.merger(PriorityQueue), ..o }),
                "range-sort" => Ok(Options { sorter: o.sorter.merger(RangeSort), ..o }),
                _ => Err(Error::invalid_option(format!(
                    "{name:?} is not a merger; choose loser-tree, priority-queue or range-sort"
                ))),
            },
        ),
    },
    Definition {
        name: "chunk_size",
        short: None,
        group: Group::Tuning,
        value_name: "SIZE",
        help: "How much is sorted at once, and so the size of a run",
        setter: Setter::Size(|o, bytes| o.tune(|tuning| tuning.chunk_size = Some(bytes))),
    },
    Definition {
        name: "read_size",
        short: None,
        group: Group::Tuning,
        value_name: "SIZE",
        help: "The size of a read",
        setter: Setter::Size(|o, bytes| o.tune(|tuning| tuning.read_size = Some(bytes))),
    },
    Definition {
        name: "write_size",
        short: None,
        group: Group::Tuning,
        value_name: "SIZE",
        help: "The size of a write",
        setter: Setter::Size(|o, bytes| o.tune(|tuning| tuning.write_size = Some(bytes))),
    },
    Definition {
        name: "writer_depth",
        short: None,
        group: Group::Tuning,
        value_name: "N",
        help: "The batches of output in memory at once; 1 makes writing synchronous",
        setter: Setter::Count(|o, depth| o.tune(|tuning| tuning.writer_depth = Some(depth))),
    },
];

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
    unique: bool,
    /// Whether the format has been told to sum, and which record to keep.
    sums: bool,
    keeps: bool,
    limit: Option<u64>,
    tuning: Tuning,
}

impl Options {
    /// The defaults.
    pub fn new() -> Result<Self> {
        Ok(Self {
            sorter: Sorter::new().backend(preferred_backend(DEFAULT_BACKEND)?),
            format: FileFormat::new(),
            reverse: false,
            parts: None,
            files_read: Vec::new(),
            list_of_inputs: None,
            unique: false,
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
        self.sorter.resources(None).temp_dirs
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
        if self.keeps && !self.unique && !self.sums {
            let cause = "keep chooses the record that unique or sum keeps; give one of them too";
            return Err(Error::invalid_option(cause));
        }
        let mut sort = self.sorter.format(format);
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

    /// Writes a result to the file `output`, or as parts into that directory.
    pub fn write(&self, sorted: Sorted<'_, Bytes>, output: &Path) -> Result<Report> {
        match self.parts {
            // A list of the parts would hold two records of each, outside the budget.
            Some(parts) => sorted.write_parts_with(output, parts, |_| Ok(())),
            None => sorted.write_file(output),
        }
    }
}
