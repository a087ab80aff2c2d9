//! Writes sorted rows as Arrow IPC: a file or a stream, as the first input is.

use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use extsort_core::{Container, ContainerWriter, Error, Result};

use super::Ipc;
use crate::RowDecoder;
use crate::batches::Conversion;
use crate::failure::{Fallible, lock};

/// The rows that are collected, the batch that is made of them, the one before it, and its message.
/// The other three are a margin.
const COPIES_OF_BATCH: usize = 7;

/// What a compressor allocates.
const COMPRESSOR_MEMORY: usize = 2 << 20;

pub struct IpcContainer {
    pub(super) like: Ipc,
    pub conversion: Conversion,
}

impl IpcContainer {
    fn begin(&self) -> Fallible<Writer> {
        let Ipc { schema, footer, compression, .. } = &self.like;
        let options = IpcWriteOptions::default().try_with_compression(*compression)?;
        let messages = match footer {
            None => {
                Messages::Stream(StreamWriter::try_new_with_options(Vec::new(), schema, options)?)
            }
            Some(metadata) => {
                let mut file = FileWriter::try_new_with_options(Vec::new(), schema, options)?;
                metadata.iter().for_each(|(key, value)| file.write_metadata(key, value));
                Messages::File(file)
            }
        };
        let rows = RowDecoder::new(
            schema.clone(),
            &lock(&self.conversion.dictionaries),
            self.conversion.output_batch_size(),
        )?;
        Ok(Writer { rows, waiting: None, messages })
    }
}

impl Container for IpcContainer {
    fn writer(&self) -> Result<Box<dyn ContainerWriter>> {
        Ok(Box::new(self.begin().map_err(Error::other)?))
    }

    fn memory(&self) -> usize {
        let compressor = self.like.compression.map_or(0, |_| COMPRESSOR_MEMORY);
        let batch = self.conversion.output_batch_size().saturating_add(self.like.row_size);
        batch.saturating_mul(COPIES_OF_BATCH).saturating_add(compressor)
    }
}

struct Writer {
    rows: RowDecoder,
    /// The last batch, which is yet to be encoded.
    waiting: Option<RecordBatch>,
    messages: Messages,
}

enum Messages {
    File(FileWriter<Vec<u8>>),
    Stream(StreamWriter<Vec<u8>>),
}

impl Writer {
    /// Encodes the waiting batch, while another thread makes the next of the rows that have come.
    fn encode(&mut self) -> Result<()> {
        let last = self.waiting.take();
        let encode_last = || match (&last, &mut self.messages) {
            (None, _) => Ok(()),
            (Some(batch), Messages::File(file)) => file.write(batch),
            (Some(batch), Messages::Stream(stream)) => stream.write(batch),
        };
        let (next, encoded) = rayon::join(|| self.rows.batch(), encode_last);
        self.waiting = next?;
        encoded.map_err(Error::other)
    }

    fn hand_over(&mut self, out: &mut Vec<u8>) {
        out.append(match &mut self.messages {
            Messages::File(file) => file.get_mut(),
            Messages::Stream(stream) => stream.get_mut(),
        });
    }
}

impl ContainerWriter for Writer {
    fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        let taken = self.rows.take(bytes);
        if self.rows.is_full() {
            self.encode()?;
            self.hand_over(out);
        }
        Ok(taken)
    }

    fn finish(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        self.encode()?;
        let is_done = self.waiting.is_none();
        let finished = match &mut self.messages {
            _ if !is_done => Ok(()),
            Messages::File(file) => file.finish(),
            Messages::Stream(stream) => stream.finish(),
        };
        finished.map_err(Error::other)?;
        self.hand_over(out);
        Ok(is_done)
    }
}
