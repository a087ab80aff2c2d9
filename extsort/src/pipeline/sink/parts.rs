//! A directory of files that appear together or not at all: parts, or the run files of a split.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Output;
use super::file::FileSink;
use crate::io::{File, IoDir, Opened};
use crate::pipeline::run::RunSink;
use crate::pipeline::sequence::{Observed, Sequence};
use crate::{Error, Result};

/// Part names have five digits, and must sort as their numbers do.
const MAX_PARTS: usize = 100_000;

/// The names that `write_parts` gives this many parts, in key order: `part-00000` and so on. A format
/// may add an extension. It is an error unless there are 1 to 100,000.
pub fn part_names(parts: usize) -> Result<Vec<String>> {
    Directory::check_parts(parts)?;
    Ok((0..parts as u64).map(part_name).collect())
}

fn part_name(number: u64) -> String {
    format!("part-{number:05}")
}

/// One file of a directory of parts.
#[derive(Debug)]
pub struct PartFile {
    /// Where it is once the directory has been committed.
    pub path: PathBuf,
    /// The records in it.
    pub records: u64,
    /// Its first and last record, if it has any.
    pub ends: Option<(Vec<u8>, Vec<u8>)>,
}

pub struct Directory {
    output: Output,
    path: PathBuf,
    staged: Box<dyn IoDir>,
    files: u64,
}

impl Directory {
    pub fn create(output: Output, path: &Path) -> Result<Self> {
        let staged = output.runtime.io.create_dir(path)?;
        Ok(Self { output, path: path.into(), staged, files: 0 })
    }

    pub fn check_parts(parts: usize) -> Result<()> {
        match parts {
            1..=MAX_PARTS => Ok(()),
            _ => Err(Error::invalid_option(format!(
                "there can be 1 to {MAX_PARTS} parts, not {parts}"
            ))),
        }
    }

    /// Writes the next part: an even share of `records` among the `left` parts that are to come.
    pub fn write_part(&mut self, records: &mut dyn Sequence, left: usize) -> Result<PartFile> {
        let count = if left == 1 { u64::MAX } else { records.estimate()?.div_ceil(left as u64) };
        let of_container = self.output.spec.container.as_ref().map_or("", |c| c.extension());
        let name = part_name(self.files) + &self.output.schema.part_extension + of_container;
        let file = self.create_file(&name)?;
        let path = file.path().to_owned();
        let spec = &self.output.spec;
        let most = Some(count.min(records.most().records));
        let mut sink = FileSink::begin(&self.output, file, most)?;
        let mut ends = None;
        let mut observe = |batch: &[u8]| {
            let first = || (spec.as_in_file(&batch[..spec.first_size(batch)]).to_vec(), Vec::new());
            spec.as_in_file(spec.last_record(batch))
                .clone_into(&mut ends.get_or_insert_with(first).1);
            Ok(())
        };
        sink.append(&mut Observed { inner: records, observe: &mut observe }, count)?;
        let records = sink.written().records;
        sink.commit()?;
        Ok(PartFile { path, records, ends })
    }

    fn create_file(&mut self, name: &str) -> Result<File> {
        let path = self.path.join(name);
        self.files += 1;
        match self.output.runtime.io.create_as(&self.staged.staged_path(name), &path)? {
            Opened::File(file) => Ok(file),
            Opened::Stream(_) => Err(Error::io(path, "create", ErrorKind::NotSeekable.into())),
        }
    }

    pub fn commit(self) -> Result<()> {
        let Self { output, path, staged, .. } = self;
        output.runtime.stop.check()?;
        let committed = output.runtime.io.waiting(|| staged.commit());
        committed.map_err(|error| Error::io(path, "commit", error))
    }
}

impl RunSink for Directory {
    fn write(&mut self, records: &mut dyn Sequence) -> Result<()> {
        let file = self.create_file(&format!("run-{:010}", self.files))?;
        self.output.meter.report().runs += 1;
        self.output.write_file(file, records)
    }
}
