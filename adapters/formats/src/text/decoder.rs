//! Turns the records of any kind of text into pairs.
//!
//! | Order                              | The pair's key            | Its value                  |
//! |------------------------------------|---------------------------|----------------------------|
//! | Whole lines, or their first bytes  | Those bytes               | The rest of the line       |
//! | By fields, and then whole lines    | The fields, and the line  | The line's end             |
//! | Any other, and any under a fold    | The fields                | The record, with any count |
//!
//! Where there may be comments, each key starts with a byte that puts those first.

use std::sync::Arc;

use extsort_core::{Decoder, PairBatch};
use memchr::{memchr, memrchr};

use super::fold::CountStyle;
use super::line::{LineEnd, completion};

/// The first byte of a record's key, where there may be comments. Theirs is one less or one more.
pub const RANK_OF_RECORDS: u8 = 1;

/// How the records of one kind of text are found, and their keys made.
pub trait Syntax: Clone + Send + Sync + 'static {
    /// What is kept from record to record.
    type Buffers: Default;

    /// The size of all whole records at the start of `bytes`.
    fn whole_records(&self, bytes: &[u8], terminator: u8) -> usize {
        memrchr(terminator, bytes).map_or(0, |last| last + 1)
    }

    /// Finds the first record of `bytes`, which are not empty. It may lack its terminator.
    #[inline(always)]
    fn scan(&self, bytes: &[u8], terminator: u8, _: &mut Self::Buffers) -> Result<Scanned, String> {
        Ok(Scanned { size: line_size(bytes, terminator), more_lines: 0 })
    }

    /// Whether a record with this `text` is an empty line that means nothing.
    fn is_dropped(&self, _text: &[u8]) -> bool {
        false
    }

    /// Appends the key of the record that was scanned last. Its text is the first `size` of `bytes`.
    fn write_key(
        &self,
        bytes: &[u8],
        size: usize,
        buffers: &mut Self::Buffers,
        key: &mut Vec<u8>,
    ) -> Result<(), String>;

    /// The syntax for a sort that turns the order of the keys round.
    fn for_reverse(&self) -> Self;

    /// The most bytes that [`write_key`](Self::write_key) appends, if that is little.
    fn largest_key(&self) -> Option<usize> {
        None
    }

    /// Whether a terminator always ends a record.
    fn has_one_line_each(&self) -> bool {
        true
    }

    /// What messages call the record that starts on this `line`, from 1.
    fn name_record(&self, line: u64) -> String {
        format!("line {line}")
    }

    /// Why the record with this `start` may have no end.
    fn explain_long_record(&self, _start: &[u8]) -> Option<String> {
        None
    }
}

pub struct Scanned {
    /// With its terminator.
    pub size: usize,
    /// The line breaks within it.
    pub more_lines: usize,
}

/// The size of the first line, with its terminator.
#[inline(always)]
pub fn line_size(bytes: &[u8], terminator: u8) -> usize {
    memchr(terminator, bytes).map_or(bytes.len(), |at| at + 1)
}

/// What ends each key, after its fields.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyEnd {
    Nothing,
    /// The record's first bytes, up to so many.
    Start(usize),
    /// The whole record, which only breaks ties. So a fold leaves it out.
    LastResort,
}

#[derive(Clone)]
pub struct TextDecoder<S> {
    pub syntax: S,
    pub key_end: KeyEnd,
    /// What a last record gets if it has no end.
    pub line_end: LineEnd,
    pub comment: Option<Arc<[u8]>>,
    pub count: Option<CountStyle>,
    pub folds: bool,
    pub is_reversed: bool,
}

/// Where a pair has its record.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    /// The key is nothing but its start.
    Split,
    /// The key ends with its start.
    Overlapping,
    Value,
}

impl<S: Syntax> TextDecoder<S> {
    /// The first bytes of a record that its key ends with, at most.
    fn overlap(&self) -> usize {
        match self.key_end {
            KeyEnd::Start(size) => size,
            KeyEnd::LastResort if !self.folds => usize::MAX,
            KeyEnd::LastResort | KeyEnd::Nothing => 0,
        }
    }

    fn placement(&self) -> Placement {
        let has_no_fields = self.syntax.largest_key() == Some(0) && self.comment.is_none();
        match self.overlap() {
            0 => Placement::Value,
            _ if has_no_fields && self.count.is_none() => Placement::Split,
            _ if self.folds => Placement::Value,
            _ => Placement::Overlapping,
        }
    }

    /// The whole key of every comment.
    fn comment_key(&self) -> &'static [u8] {
        if self.is_reversed { &[RANK_OF_RECORDS + 1] } else { &[RANK_OF_RECORDS - 1] }
    }

    /// Lines that are their own keys need no more than their ends found.
    fn split_lines(&self, lines: &[u8], out: &mut PairBatch) -> usize {
        let (terminator, overlap) = (self.line_end.terminator(), self.overlap());
        let mut start = 0;
        for last in memchr::memchr_iter(terminator, lines) {
            let line = &lines[start..=last];
            out.push_split(line, self.line_end.text_of(line).len().min(overlap));
            start = last + 1;
            if out.is_full() {
                return start;
            }
        }
        if let last @ [_, ..] = &lines[start..] {
            self.split_lines(&[last, completion(last, self.line_end)].concat(), out);
        }
        lines.len()
    }

    /// Adds the pair of the first record of `bytes`, and returns its size.
    #[inline(always)]
    fn add(
        &self,
        bytes: &[u8],
        state: &mut State<S>,
        out: &mut PairBatch,
    ) -> Result<usize, String> {
        let terminator = self.line_end.terminator();
        let is_comment = self.comment.as_ref().is_some_and(|prefix| bytes.starts_with(prefix));
        let Scanned { size, more_lines } = match is_comment {
            true => Scanned { size: line_size(bytes, terminator), more_lines: 0 },
            false => self.syntax.scan(bytes, terminator, &mut state.buffers)?,
        };
        let mut record = &bytes[..size];
        if record[size - 1] != terminator {
            state.completed = [record, completion(record, self.line_end)].concat();
            record = &state.completed;
        }
        let text = self.line_end.text_of(record);
        if !is_comment && self.syntax.is_dropped(text) {
            out.skip_record();
            return Ok(size);
        }
        let overlap = if is_comment { 0 } else { text.len().min(state.overlap) };
        let mut write_fields = |key: &mut Vec<u8>| {
            if self.comment.is_some() {
                key.push(if is_comment { self.comment_key()[0] } else { RANK_OF_RECORDS });
            }
            match is_comment {
                true => Ok(()),
                false => self.syntax.write_key(bytes, text.len(), &mut state.buffers, key),
            }
        };
        if state.placement == Placement::Overlapping {
            out.push_overlapping(write_fields, record, overlap)?;
        } else {
            if let Some(style) = self.count.as_ref().filter(|_| !is_comment) {
                state.counted.clear();
                style.write(text, 1, &record[text.len()..], &mut state.counted)?;
                record = &state.counted;
            }
            let write_key = |key: &mut Vec<u8>| {
                write_fields(key).map(|()| key.extend_from_slice(&text[..overlap]))
            };
            out.push_with(write_key, record)?;
        }
        (0..more_lines).for_each(|_| out.skip_record());
        Ok(size)
    }
}

/// What one call of `decode` works with.
struct State<S: Syntax> {
    placement: Placement,
    overlap: usize,
    buffers: S::Buffers,
    /// A last record with the end that it lacked.
    completed: Vec<u8>,
    /// A record with its count.
    counted: Vec<u8>,
}

impl<S: Syntax> Decoder for TextDecoder<S> {
    fn whole_records(&self, bytes: &[u8], is_last: bool) -> usize {
        if is_last {
            bytes.len()
        } else {
            self.syntax.whole_records(bytes, self.line_end.terminator())
        }
    }

    fn decode(&self, records: &[u8], out: &mut PairBatch) -> Result<usize, String> {
        let placement = self.placement();
        if placement == Placement::Split {
            return Ok(self.split_lines(records, out));
        }
        let (buffers, completed, counted) = Default::default();
        let mut state = State { placement, overlap: self.overlap(), buffers, completed, counted };
        let mut start = 0;
        loop {
            start += self.add(&records[start..], &mut state, out)?;
            if start == records.len() || out.is_full() {
                return Ok(start);
            }
        }
    }

    fn name_record(&self, number: u64) -> String {
        self.syntax.name_record(number + 1)
    }

    fn explain_long_record(&self, start: &[u8]) -> Option<String> {
        self.syntax.explain_long_record(start)
    }

    fn terminator(&self) -> Option<u8> {
        self.syntax.has_one_line_each().then_some(self.line_end.terminator())
    }

    fn key_starts_record(&self) -> bool {
        self.placement() == Placement::Split
    }

    fn key_overlaps_record(&self) -> bool {
        self.placement() == Placement::Overlapping
    }

    fn keeps_records(&self) -> bool {
        self.count.is_none()
    }

    fn largest_key(&self) -> Option<usize> {
        self.syntax.largest_key().filter(|_| self.comment.is_none() && self.count.is_none())
    }

    fn uncounted_key(&self) -> Option<&[u8]> {
        self.comment.is_some().then(|| self.comment_key())
    }

    fn for_reverse(&self) -> Option<Arc<dyn Decoder>> {
        Some(Arc::new(Self {
            syntax: self.syntax.for_reverse(),
            is_reversed: true,
            ..self.clone()
        }))
    }
}
