//! Ways for a format to put something else in the place of an input's bytes.

use std::io::{self, Cursor, Read};

use super::lazy_bytes::PIECE_SIZE;
use super::{Body, LazyBytes, Source};
use crate::{BatchSource, Result, Spool};

impl<'a> Source<'a> {
    /// Makes the source a stream of what `reader` gives.
    pub fn replace_with(&mut self, reader: impl Read + 'a) {
        self.body = Body::Stream { peeked: Cursor::default(), reader: Box::new(reader) };
    }

    /// Has `batches` give the pairs of this input, for a [`Schema::of_batches`](crate::Schema::of_batches).
    pub fn replace_with_batches(&mut self, batches: impl BatchSource + 'static) {
        self.replace_with(io::empty());
        self.batches = Some(Box::new(batches));
    }

    /// Makes the source a stream of what `filter` makes of the bytes that are left. A file is read a
    /// piece at a time, and is not open in between.
    pub fn pass_through<R: Read + 'a>(&mut self, filter: impl FnOnce(Box<dyn Read + 'a>) -> R) {
        match &self.body {
            Body::File(file) => {
                let reader = LazyBytes::of_file(file).reader();
                self.replace_with(filter(Box::new(reader)));
            }
            Body::Stream { .. } => self.filter(filter),
        }
    }

    /// Moves all bytes that are left into a spool, for a format that cannot read a stream in order.
    pub fn spool(&mut self) -> Result<Spool> {
        let mut spool = Spool::new(&self.io);
        loop {
            let piece = self.peek(0..PIECE_SIZE)?;
            if piece.is_empty() {
                return Ok(spool);
            }
            spool.append(&piece)?;
            self.skip(piece.len() as u64)?;
        }
    }
}
