//! Turns lines into pairs.
//!
//! | Order         | The pair's key           | Its value             |
//! |---------------|--------------------------|-----------------------|
//! | Whole lines   | The line without its end | The end               |
//! | By key fields | The encoded fields       | The line with its end |

use std::sync::Arc;

use extsort_core::pairs::{Form, Framed, Framer, HEADER_SIZE, LONG, MEDIUM, Pair, copy_over};
use extsort_core::strategy::prefetch;
use memchr::{memchr, memchr_iter};

use crate::LineKey;
use crate::text::line::{LineEnd, completion, without_end};

/// The text, and the room for its pairs, are asked for this far ahead. Neither is in this core's cache.
const AHEAD: usize = 2 << 10;

#[derive(Clone)]
pub struct LineFramer {
    /// `None` orders whole lines.
    pub key: Option<LineKey>,
    /// The lines in front of the first record.
    pub header_lines: u64,
    /// What a last line gets if it has no end.
    pub missing_end: LineEnd,
}

/// The pairs of one call of [`Framer::frame`].
struct PairWriter<'a> {
    framer: &'a LineFramer,
    /// The number of the first record.
    first: u64,
    most: u64,
    out: &'a mut [u8],
    encoded_key: Vec<u8>,
    framed: Framed,
}

impl PairWriter<'_> {
    /// Adds the pair of the line in the first `len` bytes of `rest`, which has its end. Returns whether
    /// there was room.
    #[inline(always)]
    fn add(&mut self, rest: &[u8], len: usize) -> Result<bool, String> {
        let line = &rest[..len];
        let text = without_end(line);
        let mut header = Pair::header(text.len(), line.len() - text.len());
        if let Some(key) = &self.framer.key {
            self.encoded_key.clear();
            key.append(text, &mut self.encoded_key).map_err(|cause| self.complaint(&cause))?;
            header = Pair::header(self.encoded_key.len(), line.len());
        }
        let size = HEADER_SIZE + self.encoded_key.len() + line.len();
        let place = &mut self.out[self.framed.pairs_size..];
        if size > place.len() || self.framed.records == self.most {
            self.framed.next_size = size;
            return Ok(false);
        }
        place[..HEADER_SIZE].copy_from_slice(&header);
        if !self.encoded_key.is_empty() {
            place[HEADER_SIZE..size - line.len()].copy_from_slice(&self.encoded_key);
        }
        for line in [AHEAD, AHEAD + MEDIUM] {
            prefetch(rest.as_ptr().wrapping_add(line));
            prefetch(place.as_ptr().wrapping_add(line));
        }
        copy_over::<LONG>(&mut place[size - len..], rest, len);
        self.framed.records += 1;
        self.framed.pairs_size += size;
        Ok(true)
    }

    #[cold]
    fn complaint(&self, cause: &str) -> String {
        let record = self.first + self.framed.records + 1;
        let line = self.framer.header_lines + record;
        format!("record {record} (line {line}): {cause}")
    }

    fn add_all(&mut self, text: &[u8], is_last: bool) -> Result<(), String> {
        for newline in memchr_iter(b'\n', text) {
            let start = self.framed.text_size;
            if !self.add(&text[start..], newline + 1 - start)? {
                return Ok(());
            }
            self.framed.text_size = newline + 1;
        }
        let rest = &text[self.framed.text_size..];
        if is_last && !rest.is_empty() {
            let line = [rest, completion(rest, self.framer.missing_end)].concat();
            if self.add(&line, line.len())? {
                self.framed.text_size = text.len();
            }
        }
        Ok(())
    }
}

impl Framer for LineFramer {
    fn first_size(&self, text: &[u8]) -> Option<usize> {
        memchr(b'\n', text).map(|newline| newline + 1)
    }

    fn frame(
        &self,
        text: &[u8],
        is_last: bool,
        first: u64,
        out: &mut [u8],
        most: u64,
    ) -> Result<Framed, String> {
        let framed = Framed::default();
        let mut writer =
            PairWriter { framer: self, first, most, out, encoded_key: Vec::new(), framed };
        writer.add_all(text, is_last)?;
        Ok(writer.framed)
    }

    fn form(&self) -> Form {
        if self.key.is_none() { Form::KeyAndValue } else { Form::Value }
    }

    fn for_reverse(&self) -> Option<Arc<dyn Framer>> {
        let key = Some(self.key.clone()?.for_reverse());
        Some(Arc::new(Self { key, ..self.clone() }))
    }
}
