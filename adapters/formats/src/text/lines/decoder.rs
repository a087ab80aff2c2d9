//! Turns lines into pairs.
//!
//! | Order                              | The pair's key     | Its value            |
//! |------------------------------------|--------------------|----------------------|
//! | Whole lines, or their first bytes  | Those bytes        | The rest of the line |
//! | By any other fields                | The encoded fields | The whole line       |

use std::sync::Arc;

use extsort_core::{Decoder, PairBatch};
use memchr::{memchr_iter, memrchr};

use crate::LineKey;
use crate::text::line::{LineEnd, completion, without_end};

/// The buffers of a sort have room for the longest line and its key. A key that may be larger than
/// this is given as much room as the line, so that a wide field does not ask for a large budget.
const LARGEST_RESERVED_KEY: usize = 16 << 10;

/// What lines are ordered by.
#[derive(Clone)]
pub enum LineOrder {
    /// Their first bytes, up to so many, without the line end.
    Prefix(usize),
    Fields(LineKey),
}

impl LineOrder {
    /// With no `key`, it is the order of whole lines.
    pub fn new(key: Option<LineKey>) -> Self {
        match key {
            None => Self::Prefix(usize::MAX),
            Some(key) => key.as_prefix().map_or(Self::Fields(key), Self::Prefix),
        }
    }
}

#[derive(Clone)]
pub struct LineDecoder {
    pub order: LineOrder,
    /// The lines in front of the first record.
    pub header_lines: u64,
    /// What a last line gets if it has no end.
    pub missing_end: LineEnd,
}

impl LineDecoder {
    /// Adds the pair of a `line` that has its end.
    #[inline(always)]
    fn add(&self, line: &[u8], out: &mut PairBatch) -> Result<(), String> {
        let text = without_end(line);
        match &self.order {
            LineOrder::Fields(key) => out.push_with(|bytes| key.append(text, bytes), line)?,
            LineOrder::Prefix(size) => out.push_split(line, text.len().min(*size)),
        }
        Ok(())
    }
}

impl Decoder for LineDecoder {
    fn whole_records(&self, bytes: &[u8], is_last: bool) -> usize {
        if is_last { bytes.len() } else { memrchr(b'\n', bytes).map_or(0, |newline| newline + 1) }
    }

    fn decode(&self, lines: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let mut start = 0;
        for newline in memchr_iter(b'\n', lines) {
            self.add(&lines[start..=newline], out)?;
            start = newline + 1;
            if out.is_full() {
                return Ok(start);
            }
        }
        if let last @ [_, ..] = &lines[start..] {
            self.add(&[last, completion(last, self.missing_end)].concat(), out)?;
        }
        Ok(lines.len())
    }

    fn name_record(&self, number: u64) -> String {
        format!("record {} (line {})", number + 1, self.header_lines + number + 1)
    }

    fn terminator(&self) -> Option<u8> {
        Some(b'\n')
    }

    fn key_starts_record(&self) -> bool {
        matches!(self.order, LineOrder::Prefix(_))
    }

    fn largest_key(&self) -> Option<usize> {
        let LineOrder::Fields(key) = &self.order else { return Some(0) };
        Some(key.largest_size()).filter(|&size| size <= LARGEST_RESERVED_KEY)
    }

    fn for_reverse(&self) -> Option<Arc<dyn Decoder>> {
        let LineOrder::Fields(key) = &self.order else { return None };
        Some(Arc::new(Self { order: LineOrder::Fields(key.clone().for_reverse()), ..self.clone() }))
    }
}
