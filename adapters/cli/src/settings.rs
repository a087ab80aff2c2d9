//! Turns options into the library's settings.

use extsort::backend::{backend_named, preferred_backend};
use extsort::formats::FileFormat;
use extsort::strategy::{LoserTree, PriorityQueue};
use extsort::{Error, Result, Sorter, parse_size};

use crate::args::{Layout, Means, Merger, Tuning};

/// The backend without `--backend`. It falls back where it cannot run.
const DEFAULT_BACKEND: &str = "bypass";

impl Layout {
    pub fn file_format(&self) -> Result<FileFormat> {
        let mut format = FileFormat::new().keys(&self.keys);
        if let Some(kind) = self.format {
            format = format.kind(kind);
        }
        if let Some(bytes) = self.record_size {
            format = format.record_size(bytes);
        }
        if let Some(size) = self.header {
            format = format.header(size);
        }
        match &self.layout {
            Some(path) => format.layout_file(path),
            None => Ok(format),
        }
    }
}

impl Means {
    pub fn sorter(&self, tuning: &Tuning) -> Result<Sorter> {
        let backend = match &self.backend {
            Some(name) => backend_named(name)?,
            None => preferred_backend(DEFAULT_BACKEND)?,
        };
        let mut sorter = Sorter::new().backend(backend).tuning(tuning.overrides());
        if let Some(text) = &self.memory {
            // Only the plan knows the minimum for these records. It refuses 0 before any work, and
            // `explain` then puts the real cause in front.
            sorter = sorter.memory(parse_size(text).unwrap_or(0));
        }
        if let Some(threads) = self.threads {
            sorter = sorter.threads(threads);
        }
        sorter = self.temp_dirs.iter().fold(sorter, Sorter::temp_dir);
        Ok(match self.merger {
            Merger::LoserTree => sorter.merger(LoserTree),
            Merger::PriorityQueue => sorter.merger(PriorityQueue),
        })
    }

    /// Words a refused budget in terms of the option that gave it.
    pub fn explain(&self, error: Error) -> Error {
        let (Error::BudgetTooSmall { minimum, .. }, Some(text)) = (&error, &self.memory) else {
            return error;
        };
        let cause = match parse_size(text) {
            Err(cause) => cause.to_string(),
            // To GNU sort, a bare number counts KiB.
            Ok(1..) if text.parse::<u64>().is_ok() => {
                format!("{text} is too small, as a number without a unit counts bytes")
            }
            Ok(_) => format!("{text} is too small"),
        };
        let minimum = minimum.div_ceil(1024);
        Error::invalid_option(format!("--memory {cause}; the minimum for this job is {minimum}K"))
    }
}

impl Tuning {
    fn overrides(&self) -> extsort::Tuning {
        let mut tuning = extsort::Tuning::default();
        tuning.chunk_size = self.chunk_size;
        tuning.read_size = self.read_size;
        tuning.write_size = self.write_size;
        tuning.writer_depth = self.writer_depth;
        tuning
    }
}
