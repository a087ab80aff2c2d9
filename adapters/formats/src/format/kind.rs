//! The names of the formats.

use std::fmt;
use std::str::FromStr;

use extsort_core::{Error, Result};

/// A format of files. It parses from its name in any letter case, and displays as it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FormatKind {
    /// The 100-byte records of the Sort Benchmark.
    Gensort,
    /// Records of any one size, after an optional header.
    Raw,
    /// Lines of one width.
    Text,
    /// A NumPy array, whose first axis is sorted.
    Npy,
    /// A LAS point cloud.
    Las,
    /// The first binary table of a FITS file.
    Fits,
    /// Lines of any length.
    Lines,
    /// Rows of cells between commas, or semicolons, tabs or bars. It needs the feature `tables`.
    Csv,
    /// The same, where a file with one column is taken to have tabs.
    Tsv,
    /// One value of JSON in each line. It needs the feature `tables`.
    Jsonl,
    /// A Parquet file. It needs the feature `arrow`.
    Parquet,
    /// Arrow IPC: a file, also called Feather, or a stream. It needs the feature `arrow`.
    Arrow,
}

impl FormatKind {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Gensort,
        Self::Raw,
        Self::Text,
        Self::Npy,
        Self::Lines,
        Self::Las,
        Self::Fits,
        Self::Csv,
        Self::Tsv,
        Self::Jsonl,
        Self::Parquet,
        Self::Arrow,
    ];

    /// Its name on the command line and in a layout file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gensort => "gensort",
            Self::Raw => "raw",
            Self::Text => "text",
            Self::Lines => "lines",
            Self::Npy => "npy",
            Self::Las => "las",
            Self::Fits => "fits",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
        }
    }

    /// Whether only the options say what is in a record, and what is around the records.
    pub(crate) fn is_bare(self) -> bool {
        matches!(self, Self::Raw | Self::Text | Self::Lines)
    }

    /// Whether its keys are columns, and its records vary in length.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Jsonl | Self::Parquet | Self::Arrow)
    }

    /// Whether its files are text.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Lines | Self::Csv | Self::Tsv | Self::Jsonl)
    }

    /// What messages call a file of this format.
    pub(crate) fn a_file(self) -> String {
        match self {
            Self::Npy => "an .npy file".into(),
            Self::Las => "a LAS file".into(),
            Self::Fits => "a FITS file".into(),
            Self::Parquet => "a Parquet file".into(),
            Self::Arrow => "an Arrow IPC file or stream".into(),
            other => format!("a {other} file"),
        }
    }
}

impl FromStr for FormatKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::ALL.iter().find(|kind| kind.name().eq_ignore_ascii_case(text.trim())) {
            Some(&kind) => Ok(kind),
            None => {
                let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
                refuse!("{text:?} is not a format; the formats are {}", names.join(", "))
            }
        }
    }
}

impl fmt::Display for FormatKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
