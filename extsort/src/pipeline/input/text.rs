//! Reads records of varying length, and has the format's framer turn them into pairs.

use std::sync::Arc;

use super::pieces::Pieces;
use super::reader::InputReader;
use crate::io::Block;
use crate::pairs::{Framer, PairLimit};
use crate::pipeline::spec::{Amount, PairSpec, Spec};
use crate::{Error, MAX_RECORD_SIZE, Result};

pub struct TextReader<'a> {
    pieces: Pieces<'a>,
    framer: Arc<dyn Framer>,
    limit: PairLimit,
    /// Room for a record that lies in several pieces.
    joined: Block,
    /// The size of the next record, if it is in `joined`. Otherwise 0.
    joined_size: usize,
    has_ended: bool,
    records: u64,
}

impl<'a> TextReader<'a> {
    /// It holds `read_size` bytes of `input`, and the longest record.
    pub fn new(input: InputReader<'a>, spec: &PairSpec, read_size: usize) -> Result<Self> {
        let limit = spec.limit;
        Ok(Self {
            // Only a record that is joined can then be longer than the limit.
            pieces: Pieces::new(input, read_size, limit.record_size())?,
            framer: spec.framer.clone().expect("only records with a framer are read"),
            limit,
            joined: Block::new(limit.record_size())?,
            joined_size: 0,
            has_ended: false,
            records: 0,
        })
    }

    /// The bytes that have been read.
    pub fn position(&self) -> u64 {
        self.pieces.position()
    }

    pub fn has_more(&mut self) -> Result<bool> {
        let has_text = self.joined_size > 0 || !self.pieces.text().is_empty();
        Ok(has_text || !self.has_ended && self.pieces.has_more()?)
    }

    /// Puts up to `most` pairs into `out`. It gives none only at the end, or if the next is too
    /// large for `out`.
    pub fn read(&mut self, out: &mut [u8], most: u64) -> Result<Amount> {
        if self.joined_size == 0 && self.framer.first_size(self.pieces.text()).is_none() {
            self.join()?;
        }
        // No pair that is beyond the limit then finds room.
        let room = out.len().min(self.limit.pair_size());
        let text = match self.joined_size {
            0 => self.pieces.text(),
            size => &self.joined[..size],
        };
        let invalid = |reason| Error::invalid_input(self.pieces.input.name(), reason);
        let framed = self.framer.frame(text, self.has_ended, self.records, &mut out[..room], most);
        let framed = framed.map_err(invalid)?;
        if framed.records == 0 && framed.next_size > self.limit.pair_size() {
            return Err(invalid(self.limit.refuse_pair(self.records, framed.next_size)));
        }
        match self.joined_size {
            0 => self.pieces.consume(framed.text_size),
            _ => self.joined_size -= framed.text_size,
        }
        self.records += framed.records;
        Ok(Amount { records: framed.records, bytes: framed.pairs_size as u64 })
    }

    /// Reads on to the end of the next record, and collects it. One that is too long is read only to
    /// learn its size.
    fn join(&mut self) -> Result<()> {
        let mut size = 0;
        while !self.has_ended && size <= 2 * MAX_RECORD_SIZE {
            let text = self.pieces.text();
            let end = self.framer.first_size(text);
            let part = &text[..end.unwrap_or(text.len())];
            if let Some(place) = self.joined.get_mut(size..size + part.len()) {
                place.copy_from_slice(part);
            }
            size += part.len();
            self.pieces.consume(part.len());
            if end.is_some() {
                break;
            }
            self.pieces.advance()?;
            self.has_ended = self.pieces.text().is_empty();
        }
        if size > self.limit.record_size() {
            let reason = PairLimit::refuse_record(self.records, size);
            return Err(Error::invalid_input(self.pieces.input.name(), reason));
        }
        self.joined_size = size;
        Ok(())
    }
}

/// Reads the records of one input in order, whatever their kind, into buffers of the caller's.
pub enum Feed<'a> {
    /// A stream of fixed-width records.
    Fixed(Box<InputReader<'a>>),
    Text(Box<TextReader<'a>>),
}

impl<'a> Feed<'a> {
    pub fn new(input: InputReader<'a>, spec: &Spec, read_size: usize) -> Result<Self> {
        match &spec.pairs {
            Some(pairs) => Ok(Self::Text(Box::new(TextReader::new(input, pairs, read_size)?))),
            None => Ok(Self::Fixed(Box::new(input))),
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
