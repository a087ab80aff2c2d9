//! Encodes sorted rows as the row groups of Parquet. The threads share out the columns of each batch, while
//! one makes the next batch.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use extsort_core::{Container, ContainerWriter, Error, Result, Spool};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::properties::WriterPropertiesPtr;
use rayon::prelude::*;

use super::file_writer::{File, FileWriter, Pieces};
use super::page_store::SpooledPages;
use super::schema::Schemas;
use super::settings::ROW_GROUP_ROWS;
use crate::RowDecoder;
use crate::batches::Conversion;
use crate::failure::{Failure, Fallible, lock};

pub struct ParquetContainer {
    pub schemas: Arc<Schemas>,
    pub properties: WriterPropertiesPtr,
    pub conversion: Conversion,
    pub memory: usize,
    pub thread_memory: usize,
    pub row_group_size: usize,
    /// Each row group gets another.
    pub spool: Spool,
}

impl Container for ParquetContainer {
    fn writer(&self) -> Result<Box<dyn ContainerWriter>> {
        Ok(Box::new(Failure::default().catch(|| self.begin(), cannot_write)?))
    }

    fn memory(&self) -> usize {
        self.memory
    }

    fn thread_memory(&self) -> usize {
        self.thread_memory
    }
}

impl ParquetContainer {
    fn begin(&self) -> Fallible<Writer> {
        let Schemas { written, stored, .. } = &*self.schemas;
        let file =
            File::new(Pieces::default(), written.root_schema_ptr(), self.properties.clone())?;
        let Conversion { dictionaries, slice_size, .. } = &self.conversion;
        Ok(Writer {
            rows: RowDecoder::new(stored.clone(), &lock(dictionaries), *slice_size)?,
            factory: Some(ArrowRowGroupWriterFactory::try_new(&file, stored.clone())?),
            spool: self.spool.another(),
            failure: Failure::default(),
            row_group_size: self.row_group_size,
            groups_begun: 0,
            group: OpenRowGroup::default(),
            file: FileWriter::new(file),
        })
    }
}

fn cannot_write(cause: String) -> Error {
    Error::other(format!("cannot write Parquet: {cause}"))
}

struct Writer {
    rows: RowDecoder,
    /// It is gone only while it is given the next spool.
    factory: Option<ArrowRowGroupWriterFactory>,
    spool: Spool,
    failure: Failure,
    row_group_size: usize,
    groups_begun: usize,
    group: OpenRowGroup,
    file: FileWriter,
}

#[derive(Default)]
struct OpenRowGroup {
    /// One for each leaf. There are none before the first batch.
    columns: Vec<ArrowColumnWriter>,
    /// The last batch, which is yet to be encoded.
    waiting: Option<RecordBatch>,
    rows: usize,
    size: usize,
}

impl ContainerWriter for Writer {
    fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        let failure = self.failure.clone();
        let step = || {
            let mut taken = 0;
            loop {
                let is_full =
                    self.group.rows >= ROW_GROUP_ROWS || self.group.size >= self.row_group_size;
                self.file.take_pieces(out, is_full)?;
                if !out.is_empty() || taken == bytes.len() {
                    return Ok(taken);
                } else if is_full {
                    self.end_row_group(false)?;
                }
                taken += self.rows.take(&bytes[taken..]);
                if self.rows.is_full() {
                    self.encode()?;
                }
            }
        };
        failure.catch(step, cannot_write)
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let failure = self.failure.clone();
        let step = || {
            self.file.take_pieces(out, true)?;
            if out.is_empty() && !self.file.is_finished() {
                self.encode()?;
                self.end_row_group(true)?;
            }
            Ok(self.file.is_finished())
        };
        failure.catch(step, cannot_write)
    }
}

impl Writer {
    /// Encodes the waiting batch, and makes the next of the rows that have come.
    fn encode(&mut self) -> Fallible<()> {
        if self.group.columns.is_empty() && self.group.waiting.is_some() {
            self.group.columns = self.column_writers()?;
        }
        let OpenRowGroup { columns, waiting, rows, size } = &mut self.group;
        *size += self.rows.size();
        let last = waiting.take();
        let encode_last = || last.map_or(Ok(()), |batch| encode_batch(&batch, columns));
        let (next, encoded) = rayon::join(|| self.rows.batch(), encode_last);
        *waiting = next?;
        *rows += waiting.as_ref().map_or(0, RecordBatch::num_rows);
        encoded
    }

    fn column_writers(&mut self) -> Fallible<Vec<ArrowColumnWriter>> {
        let spool = Arc::new(Mutex::new(self.spool.another()));
        let pages = Arc::new(SpooledPages { spool, failure: self.failure.clone() });
        self.factory = self.factory.take().map(|factory| factory.with_page_store_factory(pages));
        self.groups_begun += 1;
        Ok(self
            .factory
            .as_ref()
            .ok_or("no factory")?
            .create_column_writers(self.groups_begun - 1)?)
    }

    fn end_row_group(&mut self, is_last: bool) -> Fallible<()> {
        self.encode()?;
        let columns = std::mem::take(&mut self.group).columns.into_par_iter();
        self.file.start(columns.map(ArrowColumnWriter::close).collect::<Result<_, _>>()?, is_last)
    }
}

fn encode_batch(batch: &RecordBatch, columns: &mut [ArrowColumnWriter]) -> Fallible<()> {
    let mut leaves = Vec::with_capacity(columns.len());
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        leaves.extend(compute_leaves(field, column)?);
    }
    Ok(columns.par_iter_mut().zip(leaves).try_for_each(|(column, leaf)| column.write(&leaf))?)
}
