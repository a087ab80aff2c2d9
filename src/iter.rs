//! The result of a sort, a record at a time.

use std::iter::FusedIterator;
use std::sync::Arc;

use extsort_core::pipeline::Blocks;

use crate::failure::Failure;
use crate::records::Pushable;
use crate::{Error, Report, Result};

/// The records of a [`Sorted`](crate::Sorted), in order. It is `Send`, and ends after an error.
///
/// The merge runs ahead of it in the background. Dropping it stops the sort and frees its scratch.
pub struct Iter<R> {
    records: Arc<R>,
    blocks: Result<Blocks, Failure>,
    /// Where the next record is in the current block.
    offset: usize,
    /// A combined pair that came in several blocks.
    joined: Vec<u8>,
}

impl<R> Iter<R> {
    pub(crate) fn new(records: Arc<R>, blocks: Result<Blocks>) -> Self {
        Self { records, blocks: blocks.map_err(Failure::unreported), offset: 0, joined: Vec::new() }
    }

    /// Ends the sort wherever it is, and returns its report. It is an error if the sort has failed.
    pub fn finish(self) -> Result<Report> {
        self.blocks.map(Blocks::finish).map_err(|mut failure| failure.report())
    }

    /// The bytes of the next record, and the kind that reads them.
    #[inline(always)]
    pub(crate) fn next_record(&mut self) -> Option<Result<(&R, &[u8])>> {
        let size = match &self.blocks {
            Ok(blocks) => blocks.whole_record_at(self.offset),
            Err(_) => None,
        };
        let Some(size) = size else { return self.next_beyond_block() };
        let block = self.blocks.as_ref().ok()?.block();
        self.offset += size;
        Some(Ok((&*self.records, &block[self.offset - size..self.offset])))
    }

    /// The same, where the current block does not have all of the record.
    #[cold]
    fn next_beyond_block(&mut self) -> Option<Result<(&R, &[u8])>> {
        if self.blocks.as_ref().is_ok_and(|blocks| self.offset == blocks.block().len()) {
            self.advance();
        }
        let mut size = 0;
        let mut is_joined = false;
        if let Ok(blocks) = &self.blocks {
            if blocks.block().is_empty() {
                return None;
            }
            size = blocks.record_size_at(self.offset);
            is_joined = self.offset + size > blocks.block().len();
        }
        if is_joined {
            self.join(size);
        }
        let record = match &mut self.blocks {
            Ok(_) if is_joined => &self.joined[..],
            Ok(blocks) => {
                self.offset += size;
                &blocks.block()[self.offset - size..self.offset]
            }
            Err(failure) => return failure.unreported.take().map(Err),
        };
        Some(Ok((&*self.records, record)))
    }

    /// Collects a record of `size` bytes from this block and the next ones, unless the sort fails.
    #[cold]
    fn join(&mut self, size: usize) {
        self.joined.clear();
        self.joined.reserve_exact(size);
        while let Ok(blocks) = &self.blocks {
            let rest = &blocks.block()[self.offset..];
            assert!(!rest.is_empty(), "the blocks end with a whole record");
            let piece = &rest[..rest.len().min(size - self.joined.len())];
            self.joined.extend_from_slice(piece);
            self.offset += piece.len();
            if self.joined.len() == size {
                return;
            }
            self.advance();
        }
    }

    /// The result as blocks of encoded records, in place of single ones. Call it before `next`.
    #[doc(hidden)]
    pub fn into_blocks(self) -> Result<Blocks> {
        self.blocks.map_err(|mut failure| failure.report())
    }

    /// The sort counts as failed meanwhile, and stays so if a panic comes through.
    #[cold]
    fn advance(&mut self) {
        if let Ok(mut blocks) = std::mem::replace(&mut self.blocks, Err(Failure::panic())) {
            self.offset = 0;
            self.blocks = blocks.advance().map(|_| blocks).map_err(Failure::unreported);
        }
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        self.blocks = Err(Failure::reported(&error));
        error
    }
}

impl<R: Pushable> Iterator for Iter<R> {
    type Item = Result<R::Item>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.next_record()? {
            Ok((records, bytes)) => records.decode(bytes).map_err(|error| self.fail(error)),
            Err(error) => Err(error),
        })
    }
}

impl<R: Pushable> FusedIterator for Iter<R> {}
