//! Writes sorted rows as a Parquet file. The threads share out the columns of each batch, while one
//! makes the next batch.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use arrow_array::RecordBatch;
use extsort_core::{Container, ContainerWriter, Error, Result, Spool};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::page_store::SpooledPages;
use super::schema::Schemas;
use super::settings::ROW_GROUP_ROWS;
use crate::RowDecoder;
use crate::batches::Conversion;
use crate::failure::{Failure, Fallible, lock};

/// The bytes of the file that are handed to the engine at a time.
const PIECE_SIZE: usize = 128 << 10;

pub struct ParquetContainer {
    pub schemas: Arc<Schemas>,
    pub properties: WriterPropertiesPtr,
    pub conversion: Conversion,
    pub memory: usize,
    pub thread_memory: usize,
    pub row_group_size: usize,
    /// Each output gets another.
    pub spool: Spool,
}

impl Container for ParquetContainer {
    fn writer(&self) -> Result<Box<dyn ContainerWriter>> {
        let spool = Arc::new(Mutex::new(self.spool.another()));
        let pages = SpooledPages { spool, failure: Failure::default() };
        let writer = pages.failure.clone().catch(|| self.begin(pages), cannot_write)?;
        Ok(Box::new(writer))
    }

    fn memory(&self) -> usize {
        self.memory
    }

    fn thread_memory(&self) -> usize {
        self.thread_memory
    }
}

impl ParquetContainer {
    fn begin(&self, pages: SpooledPages) -> Fallible<Writer> {
        let Schemas { written, stored, .. } = &*self.schemas;
        let file =
            File::new(Pieces::default(), written.root_schema_ptr(), self.properties.clone())?;
        let factory = ArrowRowGroupWriterFactory::try_new(&file, stored.clone())?;
        let dictionaries = lock(&self.conversion.dictionaries);
        Ok(Writer {
            rows: RowDecoder::new(stored.clone(), &dictionaries, self.conversion.slice_size)?,
            factory: factory.with_page_store_factory(Arc::new(pages.clone())),
            pages,
            row_group_size: self.row_group_size,
            group: RowGroup::default(),
            state: State::Encoding(Box::new(file)),
        })
    }
}

fn cannot_write(cause: String) -> Error {
    Error::other(format!("cannot write Parquet: {cause}"))
}

type File = SerializedFileWriter<Pieces>;

struct Writer {
    rows: RowDecoder,
    factory: ArrowRowGroupWriterFactory,
    pages: SpooledPages,
    row_group_size: usize,
    group: RowGroup,
    state: State,
}

#[derive(Default)]
struct RowGroup {
    /// One for each leaf. There are none before the first batch.
    columns: Vec<ArrowColumnWriter>,
    /// The last batch, which is yet to be encoded.
    waiting: Option<RecordBatch>,
    rows: usize,
    size: usize,
}

#[derive(Default)]
enum State {
    Encoding(Box<File>),
    /// arrow-rs writes a whole row group in one call. So a thread makes that call, and waits for the
    /// engine to take each piece. It gives the file back, unless it has finished it.
    Copying(Receiver<Vec<u8>>, JoinHandle<Fallible<Option<Box<File>>>>),
    #[default]
    Finished,
}

impl ContainerWriter for Writer {
    fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        let failure = self.pages.failure.clone();
        let step = || {
            if self.copy_piece(out)? {
                return Ok(0);
            }
            let taken = self.rows.take(bytes);
            if self.rows.is_full() {
                self.encode()?;
                if self.group.rows >= ROW_GROUP_ROWS || self.group.size >= self.row_group_size {
                    self.end_row_group(false)?;
                }
            }
            Ok(taken)
        };
        failure.catch(step, cannot_write)
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let failure = self.pages.failure.clone();
        let step = || {
            if self.copy_piece(out)? {
                return Ok(false);
            } else if matches!(self.state, State::Finished) {
                return Ok(true);
            }
            self.encode()?;
            self.end_row_group(true).map(|()| false)
        };
        failure.catch(step, cannot_write)
    }
}

impl Writer {
    /// Encodes the waiting batch, and makes the next of the rows that have come.
    fn encode(&mut self) -> Fallible<()> {
        let RowGroup { columns, waiting, rows, size } = &mut self.group;
        *size += self.rows.size();
        if let (State::Encoding(file), true) =
            (&self.state, columns.is_empty() && waiting.is_some())
        {
            *columns = self.factory.create_column_writers(file.flushed_row_groups().len())?;
        }
        let last = waiting.take();
        let encode_last = || last.map_or(Ok(()), |batch| encode_batch(&batch, columns));
        let (next, encoded) = rayon::join(|| self.rows.batch(), encode_last);
        *waiting = next?;
        *rows += waiting.as_ref().map_or(0, RecordBatch::num_rows);
        encoded
    }

    /// Starts to copy the row group into the file, and after the last one the footer.
    fn end_row_group(&mut self, is_last: bool) -> Fallible<()> {
        self.encode()?;
        let columns = std::mem::take(&mut self.group).columns;
        let chunks: Vec<_> =
            columns.into_par_iter().map(ArrowColumnWriter::close).collect::<Result<_, _>>()?;
        let State::Encoding(mut file) = std::mem::take(&mut self.state) else {
            unreachable!("the last row group has been copied");
        };
        let (sender, receiver) = sync_channel(1);
        file.inner_mut().sender = Some(sender);
        let copy = move || {
            if !chunks.is_empty() {
                let mut group = file.next_row_group()?;
                chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
                group.close()?;
            }
            if is_last {
                file.finish()?;
            }
            file.flush()?;
            file.inner_mut().sender = None;
            Ok((!is_last).then_some(file))
        };
        self.state = State::Copying(
            receiver,
            thread::Builder::new().name("extsort-parquet".into()).spawn(copy)?,
        );
        Ok(())
    }

    /// Puts the next piece into `out`, if a row group is being copied and has one.
    fn copy_piece(&mut self, out: &mut Vec<u8>) -> Fallible<bool> {
        let State::Copying(pieces, _) = &self.state else { return Ok(false) };
        if let Ok(piece) = pieces.recv() {
            out.extend_from_slice(&piece);
            return Ok(true);
        }
        if let State::Copying(_, thread) = std::mem::take(&mut self.state) {
            let file = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.state = file.map_or(State::Finished, State::Encoding);
        }
        lock(&self.pages.spool).clear();
        Ok(false)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // The thread fails once no one takes its pieces, and closes the scratch file as it ends.
        if let State::Copying(pieces, thread) = std::mem::take(&mut self.state) {
            drop(pieces);
            let _ = thread.join();
        }
    }
}

fn encode_batch(batch: &RecordBatch, columns: &mut [ArrowColumnWriter]) -> Fallible<()> {
    let mut leaves = Vec::with_capacity(columns.len());
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        leaves.extend(compute_leaves(field, column)?);
    }
    Ok(columns.par_iter_mut().zip(leaves).try_for_each(|(column, leaf)| column.write(&leaf))?)
}

/// Sends the bytes of the file in pieces.
#[derive(Default)]
struct Pieces {
    piece: Vec<u8>,
    /// Without one, bytes wait. Those are only the few that start the file.
    sender: Option<SyncSender<Vec<u8>>>,
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() >= PIECE_SIZE {
            self.flush()?;
        }
        let size = bytes.len().min(PIECE_SIZE);
        self.piece.extend_from_slice(&bytes[..size]);
        Ok(size)
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(sender) = self.sender.as_ref().filter(|_| !self.piece.is_empty()) else {
            return Ok(());
        };
        sender.send(std::mem::take(&mut self.piece)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
