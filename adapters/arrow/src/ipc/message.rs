//! Finds the messages of a file, without reading their bodies.

use std::collections::HashSet;

use arrow_ipc::{Footer, MessageHeader, root_as_message};

use crate::failure::Fallible;
use crate::file::InputFile;

/// It comes before the size of a message's header, in all but the oldest files.
const CONTINUATION: u32 = u32::MAX;

/// Where a file's schema starts: after the magic, which some writers pad further with zeros.
const SCHEMA_AT: u64 = 8;
const PADDED_SCHEMA_AT: u64 = 64;

pub struct Message {
    /// A FlatBuffers table.
    pub header: Vec<u8>,
    pub kind: MessageHeader,
    /// Where its body starts.
    pub body: u64,
    pub end: u64,
}

impl Message {
    /// The message at `position`, or nothing for the mark that ends a stream.
    pub fn at(file: &InputFile, mut position: u64) -> Fallible<Option<Self>> {
        let mut size = CONTINUATION;
        while size == CONTINUATION {
            size = u32::from_le_bytes(file.bytes(position, size_of::<u32>())?[..].try_into()?);
            position += size_of::<u32>() as u64;
        }
        if size == 0 {
            return Ok(None);
        } else if u64::from(size) > file.budget {
            return Err("the header of a message is larger than the memory budget".into());
        }
        let header = file.bytes(position, size as usize)?;
        let table = root_as_message(&header).map_err(|error| error.to_string())?;
        let (body, body_size) = (position + u64::from(size), u64::try_from(table.bodyLength())?);
        if body_size > file.size() - body {
            return Err("it ends within a batch".into());
        }
        Ok(Some(Self { kind: table.header_type(), header, body, end: body + body_size }))
    }
}

/// Refuses a file with a batch that its footer does not list, since the reader would skip those rows.
/// The first such batch follows the schema, or a message that is listed. Those have these `ends`.
pub fn check_all_listed(file: &InputFile, footer: &Footer<'_>, ends: &[u64]) -> Fallible<()> {
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let listed: HashSet<_> = blocks.map(|block| block.offset() as u64).collect();
    // What lies between the listed messages need not be a message.
    let message_at = |position| Message::at(file, position).ok().flatten();
    let after_schema = match Message::at(file, SCHEMA_AT) {
        Ok(None) => message_at(PADDED_SCHEMA_AT),
        found => found.ok().flatten(),
    }
    .map(|schema| schema.end);
    let unlisted = ends.iter().copied().chain(after_schema).filter(|end| !listed.contains(end));
    match unlisted.filter_map(message_at).any(|found| found.kind == MessageHeader::RecordBatch) {
        true => Err("it has a batch that its footer does not list".into()),
        false => Ok(()),
    }
}
