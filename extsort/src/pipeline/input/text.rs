//! Reads records of varying length, and has the format's framer turn them into pairs.

use std::ops::Range;
use std::sync::Arc;

use super::reader::InputReader;
use crate::io::{Block, slack};
use crate::pairs::{Framer, PairLimit};
use crate::pipeline::spec::{Amount, PairSpec, Spec};
use crate::{Error, MAX_RECORD_SIZE, Result};

/// The requests of one read, which are in flight together.
const REQUESTS: usize = 4;

pub struct TextReader<'a> {
    input: InputReader<'a>,
    framer: Arc<dyn Framer>,
    limit: PairLimit,
    read_size: usize,
    buffer: Block,
    /// The text in `buffer` that has not been framed.
    text: Range<usize>,
    has_ended: bool,
    records: u64,
}

impl<'a> TextReader<'a> {
    /// Reads `input` about `read_size` bytes at a time. It holds as many, and the longest record.
    pub fn new(input: InputReader<'a>, spec: &PairSpec, read_size: usize) -> Result<Self> {
        let framer = spec.framer.clone().expect("only records with a framer are read");
        let slack = 2 * slack(input.alignment());
        let buffer = Block::new(spec.limit.record_size() + read_size + slack)?;
        let limit = spec.limit;
        Ok(Self {
            input,
            framer,
            limit,
            read_size,
            buffer,
            text: 0..0,
            has_ended: false,
            records: 0,
        })
    }

    /// The bytes that have been read.
    pub fn position(&self) -> u64 {
        self.input.position()
    }

    pub fn has_more(&mut self) -> Result<bool> {
        Ok(!self.text.is_empty() || !self.has_ended && self.input.has_more()?)
    }

    /// Puts up to `most` pairs into `out`. It gives none only at the end, or if the next is too
    /// large for `out`.
    pub fn read(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        // No pair that is beyond the limit then finds room.
        let room = out.len().min(self.limit.pair_size());
        let out = &mut out[..room];
        loop {
            let text = &self.buffer[self.text.clone()];
            // A whole record that is too long cannot be here, but for the first.
            let first_size = self.framer.first_size(text);
            if first_size.unwrap_or(text.len()) > self.limit.record_size() {
                return Err(self.refuse()?);
            }
            let invalid = |reason| Error::invalid_input(self.input.name(), reason);
            let framed = self.framer.frame(text, self.has_ended, self.records, out, most);
            let framed = framed.map_err(invalid)?;
            if framed.records == 0 && framed.next_size > self.limit.pair_size() {
                return Err(invalid(self.limit.refuse_pair(self.records, framed.next_size)));
            }
            if framed.records > 0 || first_size.is_some() || self.has_ended {
                self.text.start += framed.text_size;
                self.records += framed.records;
                return Ok(Amount { records: framed.records, bytes: framed.pairs_size as u64 });
            }
            self.read_on()?;
        }
    }

    /// Adds to the text, which is less than a record.
    fn read_on(&mut self) -> Result<()> {
        // Only the first record of the text may then be longer than the limit.
        let size = self.read_size.min(self.limit.record_size());
        let left = self.text.len();
        if self.text.start > 0 {
            self.buffer.copy_within(self.text.clone(), 0);
        }
        let request_size = size.div_ceil(REQUESTS);
        let place = self.input.read(&mut self.buffer, left, size, request_size, |_| Ok(()))?;
        self.has_ended = place.len() < size;
        // An aligned read leaves a gap, which the shorter of its two sides closes.
        if left <= place.len() {
            self.buffer.copy_within(..left, place.start - left);
            self.text = place.start - left..place.end;
        } else {
            self.buffer.copy_within(place.clone(), left);
            self.text = 0..left + place.len();
        }
        Ok(())
    }

    /// The error for the next record, which is too long. It reads on to learn the record's size.
    fn refuse(&mut self) -> Result<Error> {
        let mut size = 0;
        loop {
            let end = self.framer.first_size(&self.buffer[self.text.clone()]);
            size += end.unwrap_or(self.text.len());
            if end.is_some() || self.has_ended || size > 2 * MAX_RECORD_SIZE {
                let reason = PairLimit::refuse_record(self.records, size);
                return Ok(Error::invalid_input(self.input.name(), reason));
            }
            self.text = 0..0;
            self.read_on()?;
        }
    }
}

/// Reads the records of one input in order, whatever their kind, into buffers of the caller's.
pub enum Feed<'a> {
    /// A stream of fixed-width records.
    Fixed(InputReader<'a>),
    Text(TextReader<'a>),
}

impl<'a> Feed<'a> {
    pub fn new(input: InputReader<'a>, spec: &Spec, read_size: usize) -> Result<Self> {
        match &spec.pairs {
            Some(pairs) => TextReader::new(input, pairs, read_size).map(Self::Text),
            None => Ok(Self::Fixed(input)),
        }
    }

    pub fn has_more(&mut self) -> Result<bool> {
        match self {
            Self::Fixed(input) => input.has_more(),
            Self::Text(text) => text.has_more(),
        }
    }

    /// Fills `out` with as many records as fit.
    pub fn read(&mut self, spec: &Spec, out: &mut [u8]) -> Result<Amount> {
        match self {
            Self::Fixed(input) => {
                let room = spec.amount_in(out.len()).size();
                Ok(spec.amount_in(input.read_stream(&mut out[..room])?))
            }
            Self::Text(text) => {
                let mut filled = Amount::default();
                loop {
                    match text.read(&mut out[filled.size()..], u64::MAX)? {
                        more if more.is_empty() => return Ok(filled),
                        more => filled += more,
                    }
                }
            }
        }
    }
}
