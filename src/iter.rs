//! The result of a sort, a record at a time.

use std::iter::FusedIterator;
use std::sync::Arc;

use bytemuck::Pod;
use extsort_core::pipeline::Blocks;

use crate::failure::Failure;
use crate::records::{Bytes, Plain, Pushable};
use crate::{Error, Report, Result};

/// The records of a [`Sorted`](crate::Sorted), in order. It is `Send`, and ends after an error.
///
/// A large merge runs ahead of it in the background. Dropping it stops the sort and frees its scratch.
pub struct Iter<R> {
    records: Arc<R>,
    blocks: Result<Blocks, Failure>,
    known_len: Option<u64>,
    /// Where the next record is in the current block.
    offset: usize,
    /// A combined pair that came in several blocks.
    joined: Vec<u8>,
    /// What the sort had done when its merge failed.
    report_at_failure: Option<Box<Report>>,
}

impl<R> Iter<R> {
    pub(crate) fn new(records: Arc<R>, blocks: Result<Blocks>) -> Self {
        Self {
            records,
            known_len: blocks.as_ref().ok().and_then(|blocks| blocks.records),
            blocks: blocks.map_err(Failure::unreported),
            offset: 0,
            joined: Vec::new(),
            report_at_failure: None,
        }
    }

    /// Fails now if the sort has failed to read its input.
    #[cfg(feature = "arrow")]
    pub(crate) fn started(mut self) -> Result<Self> {
        match &mut self.blocks {
            Ok(_) => Ok(self),
            Err(failure) => Err(failure.report()),
        }
    }

    /// The number of all its records, those that it has given too. A fold hides it, and so does an input
    /// of a merge that does not state its own.
    pub fn known_len(&self) -> Option<u64> {
        self.known_len
    }

    /// Ends the sort wherever it is, and returns its report. It is an error if the sort has failed.
    pub fn finish(self) -> Result<Report> {
        self.blocks.map(Blocks::finish).map_err(|mut failure| failure.report())
    }

    /// As [`finish`](Self::finish), but a sort that was cancelled or failed during its merge also
    /// tells what it had done, with its warnings. There is no report after any other failure.
    pub fn into_report(self) -> Option<Report> {
        self.blocks.map(Blocks::finish).ok().or(self.report_at_failure.map(|report| *report))
    }

    /// The bytes of the next record, and the kind that reads them.
    #[inline(always)]
    pub(crate) fn next_record(&mut self) -> Option<Result<(&R, &[u8])>> {
        let place = match &self.blocks {
            Ok(blocks) => blocks.record_at(self.offset),
            Err(_) => None,
        };
        let Some((place, next)) = place else { return self.next_beyond_block() };
        let block = self.blocks.as_ref().ok()?.block();
        self.offset = next;
        Some(Ok((&*self.records, &block[place])))
    }

    /// The same, where the current block does not have all of the record.
    #[cold]
    fn next_beyond_block(&mut self) -> Option<Result<(&R, &[u8])>> {
        if self.blocks.as_ref().is_ok_and(|blocks| self.offset == blocks.block().len()) {
            self.advance();
        }
        let mut place = None;
        if let Ok(blocks) = &self.blocks {
            if blocks.block().is_empty() {
                return None;
            }
            place = blocks.record_at(self.offset);
            if place.is_none() {
                self.join(blocks.record_size_at(self.offset));
            }
        }
        let record = match (&mut self.blocks, place) {
            (Ok(_), None) => &self.joined[..],
            (Ok(blocks), Some((place, next))) => {
                self.offset = next;
                &blocks.block()[place]
            }
            (Err(failure), _) => return failure.unreported.take().map(Err),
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

    /// The bytes of all records that are left in the current block, or else of the next block.
    fn rest_of_block(&mut self) -> Option<Result<&[u8]>> {
        if self.blocks.as_ref().is_ok_and(|blocks| self.offset == blocks.block().len()) {
            self.advance();
        }
        match &mut self.blocks {
            Ok(blocks) => {
                let rest = &blocks.block()[self.offset..];
                self.offset += rest.len();
                (!rest.is_empty()).then_some(Ok(rest))
            }
            Err(failure) => failure.unreported.take().map(Err),
        }
    }

    /// The sort counts as failed meanwhile, and stays so if a panic comes through.
    #[cold]
    fn advance(&mut self) {
        if let Ok(mut blocks) = std::mem::replace(&mut self.blocks, Err(Failure::panic())) {
            self.offset = 0;
            self.blocks = match blocks.advance() {
                Ok(_) => Ok(blocks),
                Err(error) => {
                    self.report_at_failure = Some(Box::new(blocks.finish()));
                    Err(Failure::unreported(error))
                }
            };
        }
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        self.blocks = Err(Failure::reported(&error));
        error
    }
}

impl<T: Pod, K> Iter<Plain<T, K>> {
    /// The next records, as many as are at hand and at least one. They are not copied. Calls of
    /// this and of `next` may be mixed.
    pub fn next_block(&mut self) -> Option<Result<&[T]>> {
        Some(self.rest_of_block()?.map(bytemuck::cast_slice))
    }
}

impl Iter<Bytes> {
    /// The next records, one after another: as many as are at hand, and at least one. They are not
    /// copied. Calls of this and of `next` may be mixed.
    pub fn next_block(&mut self) -> Option<Result<&[u8]>> {
        self.rest_of_block()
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
