//! Sinks: a file, a stream, or a directory of files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::blocks::Blocks;
use super::context::Context;
use super::ordered::Ordered;
use super::writer::{Batches, Writer, page_size};
use crate::format::Header;
use crate::io::{Block, File, IoDir, Opened, retry};
use crate::{Error, Report, Result};

/// Part names have five digits, and must sort as their numbers do.
const MAX_PARTS: usize = 100_000;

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

/// Writes the header and the next `len` records, or all that are left, and commits the file.
pub(super) fn write_file(
    context: &Context,
    batches: &mut Batches,
    file: &File,
    records: &mut Ordered<'_>,
    len: u64,
) -> Result<PartFile> {
    let (len, size) = (len.min(records.most()), context.record_size);
    let header = context.schema.header_for(len);
    // A header is rewritten in whole pages, so the records that share its last one are kept.
    let head_size = header.len().next_multiple_of(page_size(context));
    let mut head = header.clone();
    let mut part = PartFile { path: file.path().into(), records: 0, ends: None };

    let mut writer =
        Writer::new(context, batches, file, 0, header.len() as u64 + context.bytes(len));
    writer.write_bytes(&header)?;
    writer.write_all(|out| {
        let room = context.bytes(len - part.records).min(out.len() as u64) as usize;
        let filled = records.fill(&mut out[..room])?;
        if filled > 0 {
            head.extend_from_slice(&out[..filled.min(head_size - head.len())]);
            let (_, last) = part.ends.get_or_insert_with(|| (out[..size].to_vec(), Vec::new()));
            out[filled - size..filled].clone_into(last);
            part.records += (filled / size) as u64;
        }
        Ok(filled)
    })?;
    let end = writer.finish()?;
    batches.drain()?;

    let true_header = context.schema.header_for(part.records);
    if true_header != header {
        assert_eq!(true_header.len(), header.len(), "a counted header keeps its length");
        head[..header.len()].copy_from_slice(&true_header);
        let mut block = Block::new(head.len().next_multiple_of(file.alignment()))?;
        block[..head.len()].copy_from_slice(&head);
        file.write(block, 0)?.wait()?;
    }
    context.check_cancelled()?;
    file.commit(end)?;
    context.report().records_out += part.records;
    Ok(part)
}

/// Refuses a stream that would need its header rewritten.
pub(super) fn check_streamable(context: &Context, name: &Path) -> Result<()> {
    if context.fold.is_some() && matches!(context.schema.header, Header::Counted(_)) {
        return Err(Error::invalid_option(format!(
            "{}: this format states its count of records first, which is unknown until equal keys \
             are folded; write to a regular file",
            name.display()
        )));
    }
    Ok(())
}

pub(super) fn write_stream(
    context: &Arc<Context>,
    name: &Path,
    stream: &mut dyn Write,
    records: Ordered<'static>,
) -> Result<Report> {
    let failed = |error| Error::io(name, "write", error);
    let mut write = |bytes: &[u8]| {
        context.io.counters().bytes_written.fetch_add(bytes.len() as u64, Relaxed);
        context.io.waiting(|| stream.write_all(bytes)).map_err(failed)
    };
    write(&context.schema.header_for(records.most()))?;
    let mut blocks = Blocks::new(context, records)?;
    while blocks.advance()? {
        write(blocks.block())?;
    }
    retry(|| stream.flush()).map_err(failed)?;
    Ok(blocks.finish())
}

/// Files that appear together or not at all.
pub(super) struct Directory {
    context: Arc<Context>,
    path: PathBuf,
    staged: Box<dyn IoDir>,
    files: u64,
}

impl Directory {
    pub fn create(context: &Arc<Context>, path: &Path) -> Result<Self> {
        let staged = context.io.create_dir(path)?;
        Ok(Self { context: context.clone(), path: path.into(), staged, files: 0 })
    }

    pub fn check_parts(parts: usize) -> Result<()> {
        match parts {
            1..=MAX_PARTS => Ok(()),
            _ => Err(Error::invalid_option(format!(
                "there can be 1 to {MAX_PARTS} parts, not {parts}"
            ))),
        }
    }

    /// Divides `records` evenly among `parts` files.
    pub fn write_parts(
        &mut self,
        records: &mut Ordered<'_>,
        parts: usize,
    ) -> Result<Vec<PartFile>> {
        let mut batches = Batches::default();
        let write_part = |left: u64| {
            let len = if left == 1 { u64::MAX } else { records.remaining()?.div_ceil(left) };
            self.write(&format!("part-{:05}", self.files), &mut batches, records, len)
        };
        (1..=parts as u64).rev().map(write_part).collect()
    }

    pub fn write_run(&mut self, batches: &mut Batches, records: &mut Ordered<'_>) -> Result<()> {
        self.write(&format!("run-{:010}", self.files), batches, records, u64::MAX).map(drop)
    }

    fn write(
        &mut self,
        name: &str,
        batches: &mut Batches,
        records: &mut Ordered<'_>,
        len: u64,
    ) -> Result<PartFile> {
        let path = self.path.join(name);
        let Opened::File(file) =
            self.context.io.create_as(&self.staged.staged_path(name), &path)?
        else {
            return Err(Error::io(path, "create", std::io::ErrorKind::NotSeekable.into()));
        };
        self.files += 1;
        write_file(&self.context, batches, &file, records, len)
    }

    pub fn commit(self) -> Result<()> {
        let Self { context, path, staged, .. } = self;
        context.check_cancelled()?;
        context.io.waiting(|| staged.commit()).map_err(|error| Error::io(path, "commit", error))
    }
}
