//! Learns from the headers of messages how much memory the inputs take to read. A batch is read whole.

use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::read_footer_length;
use arrow_ipc::{CompressionType, MessageHeader, RecordBatch, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;

use super::has_footer;
use super::message::{Message, check_all_listed};
use crate::failure::Fallible;
use crate::file::InputFile;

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
        let lists = [
            (footer.dictionaries(), MessageHeader::DictionaryBatch),
            (footer.recordBatches(), MessageHeader::RecordBatch),
        ];
        let mut ends = Vec::new();
        for (blocks, kind) in lists {
            for block in blocks.into_iter().flatten() {
                let message = Message::at(file, block.offset().try_into()?)?;
                // The reader takes a message of no kind for the end of the file.
                let message = message
                    .filter(|message| message.kind == kind)
                    .ok_or("its footer lists a batch where there is none")?;
                let end = block
                    .offset()
                    .checked_add(block.bodyLength())
                    .and_then(|end| end.checked_add(block.metaDataLength().into()));
                // The reader allocates what the block states.
                if end.map(u64::try_from).transpose()? != Some(message.end) {
                    return Err("its footer and a batch differ in their sizes".into());
                }
                self.add_message(file, &message, &mut None)?;
                ends.push(message.end);
            }
        }
        check_all_listed(file, &footer, &ends)?;
        let entries = footer.custom_metadata().into_iter().flatten();
        let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
        let metadata = entries.map(|entry| (text(entry.key()), text(entry.value()))).collect();
        Ok((try_fb_to_schema(footer.schema().ok_or("it has no schema")?)?.into(), Some(metadata)))
    }

    fn add_stream(&mut self, file: &InputFile) -> Fallible<Head> {
        let (mut position, mut schema) = (0, None);
        while position < file.size() {
            let Some(message) = Message::at(file, position)? else {
                if file.size() - position > 2 * size_of::<u32>() as u64 {
                    let cause = "it goes on after the end of its stream; give each stream as an input of its own";
                    return Err(file.invalid(cause).into());
                }
                break;
            };
            self.add_message(file, &message, &mut schema)?;
            position = message.end;
        }
        Ok((schema.ok_or("it has no schema")?, None))
    }

    fn add_message(
        &mut self,
        file: &InputFile,
        message: &Message,
        schema: &mut Option<SchemaRef>,
    ) -> Fallible<()> {
        let (body, body_size) = (message.body, message.end - message.body);
        let message = root_as_message(&message.header).map_err(|error| error.to_string())?;
        if let Some(own) = message.header_as_schema() {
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
        } else {
            return Err("it has a message that is no schema, batch or dictionary".into());
        }
        Ok(())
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
