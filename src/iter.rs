//! The result of a sort, a record at a time.

use std::iter::FusedIterator;
use std::sync::Arc;

use extsort_core::pipeline::Blocks;

use crate::failure::Failure;
use crate::records::Records;
use crate::{Error, Report, Result};

/// The records of a [`Sorted`](crate::Sorted), in order. It is `Send`, and ends after an error.
///
/// The merge runs ahead of it in the background. Dropping it stops the sort and frees its scratch.
pub struct Iter<R> {
    records: Arc<R>,
    blocks: Result<Blocks, Failure>,
    /// Where the next record is in the current block.
    offset: usize,
}

impl<R: Records> Iter<R> {
    pub(crate) fn new(records: Arc<R>, blocks: Result<Blocks>) -> Self {
        Self { records, blocks: blocks.map_err(Failure::unreported), offset: 0 }
    }

    /// Ends the sort wherever it is, and returns its report. It is an error if the sort has failed.
    pub fn finish(self) -> Result<Report> {
        self.blocks.map(Blocks::finish).map_err(|mut failure| failure.report())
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

impl<R: Records> Iterator for Iter<R> {
    type Item = Result<R::Item>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.blocks.as_ref().is_ok_and(|blocks| self.offset == blocks.block().len()) {
            self.advance();
        }
        let blocks = match &mut self.blocks {
            Ok(blocks) if blocks.block().is_empty() => return None,
            Ok(blocks) => blocks,
            Err(failure) => return failure.unreported.take().map(Err),
        };
        let record = &blocks.block()[self.offset..][..blocks.record_size_at(self.offset)];
        self.offset += record.len();
        Some(self.records.decode(record).map_err(|error| self.fail(error)))
    }
}

impl<R: Records> FusedIterator for Iter<R> {}
