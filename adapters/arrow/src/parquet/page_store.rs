//! Keeps the finished pages of a row group in scratch. A file has them column by column, so none can be
//! written before the last row is encoded.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use extsort_core::Spool;
use parquet::arrow::arrow_writer::{PageKey, PageStore, PageStoreArgs, PageStoreFactory};
use parquet::errors::Result as ParquetResult;

use crate::failure::{Failure, lock};

/// The header of a page comes as a piece of its own. Such pieces stay in memory, which spares half the reads.
const LARGEST_HELD: usize = 64;

/// Those of all columns of one row group. Clones share them.
#[derive(Clone)]
pub struct SpooledPages {
    pub spool: Arc<Mutex<Spool>>,
    pub failure: Failure,
}

impl fmt::Debug for SpooledPages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpooledPages").finish_non_exhaustive()
    }
}

impl PageStoreFactory for SpooledPages {
    fn create(&self, _: &PageStoreArgs<'_>) -> ParquetResult<Box<dyn PageStore>> {
        Ok(Box::new(ColumnPages { all: self.clone(), pieces: Vec::new() }))
    }
}

struct ColumnPages {
    all: SpooledPages,
    pieces: Vec<Piece>,
}

enum Piece {
    Held(Box<[u8]>),
    Spooled(Range<u64>),
}

impl PageStore for ColumnPages {
    fn put(&mut self, piece: Bytes) -> ParquetResult<PageKey> {
        self.pieces.push(if piece.len() <= LARGEST_HELD {
            Piece::Held(piece[..].into())
        } else {
            let place = lock(&self.all.spool).append(&piece);
            Piece::Spooled(place.map_err(|error| self.all.failure.keep(error))?)
        });
        Ok(PageKey::new(self.pieces.len() as u64 - 1))
    }

    fn take(&mut self, key: PageKey) -> ParquetResult<Bytes> {
        let piece = match &self.pieces[key.get() as usize] {
            Piece::Held(piece) => Ok(piece.to_vec()),
            Piece::Spooled(place) => lock(&self.all.spool).read(place.clone()),
        };
        Ok(piece.map_err(|error| self.all.failure.keep(error))?.into())
    }
}
