//! Learns from the headers of messages how much memory the inputs take to read. A batch is read whole.

use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::read_footer_length;
use arrow_ipc::{CompressionType, RecordBatch, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;

use super::has_footer;
use crate::failure::Fallible;
use crate::file::InputFile;

/// It comes before the size of a message's header, in all but the oldest files.
const CONTINUATION: u32 = u32::MAX;

/// A file ends with the size of its footer, and the magic.
const TAIL_SIZE: usize = 10;

/// A long row is there in each of its forms.
const COPIES_OF_ROW: usize = 4;

/// Of all inputs so far.
#[derive(Default)]
pub struct Sizes {
    /// What reading one file allocates at most.
    pub read_memory: usize,
    /// The bytes of a row in the batch that has the longest.
    pub row_size: usize,
    /// That of the first batch.
    pub compression: Option<CompressionType>,
    pub rows: u64,
    pub batches: u64,
}

/// The schema, and the metadata in the footer if there is one.
pub type Head = (SchemaRef, Option<Vec<(String, String)>>);

impl Sizes {
    pub fn add(&mut self, file: &InputFile) -> Fallible<Head> {
        if has_footer(file)? { self.add_file(file) } else { self.add_stream(file) }
    }

    fn add_file(&mut self, file: &InputFile) -> Fallible<Head> {
        let before = |end: u64, size: usize| end.checked_sub(size as u64).ok_or("it has no footer");
        let tail_start = before(file.size(), TAIL_SIZE)?;
        let size = read_footer_length(file.bytes(tail_start, TAIL_SIZE)?[..].try_into()?)?;
        let bytes = file.bytes(before(tail_start, size)?, size)?;
        let footer = root_as_footer(&bytes).map_err(|error| error.to_string())?;
        for block in footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten() {
            let end = block
                .offset()
                .checked_add(block.bodyLength())
                .and_then(|end| end.checked_add(block.metaDataLength().into()));
            let own_end = self.add_message(file, block.offset().try_into()?, &mut None)?;
            // The reader allocates what the block states.
            if own_end.is_none() || end.map(u64::try_from).transpose()? != own_end {
                return Err("its footer and a batch differ in their sizes".into());
            }
        }
        let entries = footer.custom_metadata().into_iter().flatten();
        let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
        let metadata = entries.map(|entry| (text(entry.key()), text(entry.value()))).collect();
        Ok((try_fb_to_schema(footer.schema().ok_or("it has no schema")?)?.into(), Some(metadata)))
    }

    fn add_stream(&mut self, file: &InputFile) -> Fallible<Head> {
        let (mut position, mut schema) = (0, None);
        while position < file.size() {
            let Some(end) = self.add_message(file, position, &mut schema)? else {
                if file.size() - position > 2 * size_of::<u32>() as u64 {
                    let cause = "it goes on after the end of its stream; give each stream as an input of its own";
                    return Err(file.invalid(cause).into());
                }
                break;
            };
            position = end;
        }
        Ok((schema.ok_or("it has no schema")?, None))
    }

    /// Returns where the message at `position` ends, or nothing for the mark that ends a stream.
    fn add_message(
        &mut self,
        file: &InputFile,
        mut position: u64,
        schema: &mut Option<SchemaRef>,
    ) -> Fallible<Option<u64>> {
        let mut size = CONTINUATION;
        while size == CONTINUATION {
            size = u32::from_le_bytes(file.bytes(position, size_of::<u32>())?[..].try_into()?);
            position += size_of::<u32>() as u64;
        }
        if size == 0 {
            return Ok(None);
        }
        let header = file.bytes(position, size as usize)?;
        let message = root_as_message(&header).map_err(|error| error.to_string())?;
        let (body, body_size) = (position + u64::from(size), u64::try_from(message.bodyLength())?);
        if body_size > file.size() - body {
            return Err("it ends within a batch".into());
        } else if let Some(own) = message.header_as_schema() {
            schema.get_or_insert(try_fb_to_schema(own)?.into());
        } else if let Some(batch) = message.header_as_record_batch() {
            if self.batches == 0 {
                self.compression = batch.compression().map(|compression| compression.codec());
            }
            let rows = u64::try_from(batch.length())?;
            (self.rows, self.batches) = (self.rows.saturating_add(rows), self.batches + 1);
            let decoded = self.add_batch(file, batch, body, body_size)?;
            self.row_size = self.row_size.max((decoded / rows.max(1)) as usize);
        } else if let Some(values) =
            message.header_as_dictionary_batch().and_then(|batch| batch.data())
        {
            self.add_batch(file, values, body, body_size)?;
        }
        Ok(Some(body + body_size))
    }

    /// Returns the bytes of the batch once it is decompressed.
    fn add_batch(
        &mut self,
        file: &InputFile,
        batch: RecordBatch<'_>,
        body: u64,
        body_size: u64,
    ) -> Fallible<u64> {
        let mut decompressed = 0u64;
        if batch.compression().is_some_and(|own| own.codec() == CompressionType::ZSTD)
            && !cfg!(feature = "zstd")
        {
            let cause =
                "it is compressed with zstd, which this build lacks; turn on the feature `zstd`";
            return Err(file.invalid(cause).into());
        }
        // Each compressed buffer starts with its true size, which is -1 if it is stored as it is.
        let buffers = batch.compression().and(batch.buffers()).into_iter().flatten();
        for buffer in buffers.filter(|buffer| buffer.length() > 0) {
            let start = body.saturating_add(buffer.offset().try_into()?);
            let size = i64::from_le_bytes(file.bytes(start, size_of::<i64>())?[..].try_into()?);
            decompressed = decompressed.saturating_add(size.try_into().unwrap_or(0));
        }
        let decoded = body_size.max(decompressed);
        let row_size = decoded / u64::try_from(batch.length())?.max(1);
        let memory = body_size
            .saturating_add(decompressed)
            .saturating_add(row_size.saturating_mul(COPIES_OF_ROW as u64));
        self.read_memory = self.read_memory.max(usize::try_from(memory)?);
        Ok(decoded)
    }
}
