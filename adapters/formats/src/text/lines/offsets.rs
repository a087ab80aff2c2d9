//! Lines that are ordered as a whole, or by fields at fixed offsets.

use crate::LineKey;
use crate::text::decoder::{KeyEnd, Syntax};

/// The buffers of a sort have room for the longest line and its key. A key that may be larger than
/// this is given as much room as the line, so that a wide field does not ask for a large budget.
const LARGEST_RESERVED_KEY: usize = 16 << 10;

#[derive(Clone)]
pub struct ByOffsets {
    /// `None` if the key is just the start of the line.
    fields: Option<LineKey>,
    /// The lines in front of the first record.
    header_lines: u64,
}

impl ByOffsets {
    /// With no `key`, it is the order of whole lines.
    pub fn new(key: Option<LineKey>, header_lines: u64) -> (Self, KeyEnd) {
        match key.as_ref().map_or(Some(usize::MAX), LineKey::as_prefix) {
            Some(size) => (Self { fields: None, header_lines }, KeyEnd::Start(size)),
            None => (Self { fields: key, header_lines }, KeyEnd::Nothing),
        }
    }
}

impl Syntax for ByOffsets {
    type Buffers = ();

    #[inline(always)]
    fn write_key(
        &self,
        bytes: &[u8],
        size: usize,
        (): &mut (),
        key: &mut Vec<u8>,
    ) -> Result<(), String> {
        self.fields.as_ref().map_or(Ok(()), |fields| fields.append(&bytes[..size], key))
    }

    fn for_reverse(&self) -> Self {
        Self { fields: self.fields.clone().map(LineKey::for_reverse), ..*self }
    }

    fn largest_key(&self) -> Option<usize> {
        let size = self.fields.as_ref().map_or(0, LineKey::largest_size);
        (size <= LARGEST_RESERVED_KEY).then_some(size)
    }

    fn name_record(&self, line: u64) -> String {
        format!("record {} (line {line})", line.saturating_sub(self.header_lines))
    }
}
