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

/// Those of all columns. Clones share them.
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
        Ok(Box::new(ColumnPages { all: self.clone(), places: Vec::new() }))
    }
}

struct ColumnPages {
    all: SpooledPages,
    places: Vec<Range<u64>>,
}

impl PageStore for ColumnPages {
    fn put(&mut self, page: Bytes) -> ParquetResult<PageKey> {
        let place = lock(&self.all.spool).append(&page);
        self.places.push(place.map_err(|error| self.all.failure.keep(error))?);
        Ok(PageKey::new(self.places.len() as u64 - 1))
    }

    fn take(&mut self, key: PageKey) -> ParquetResult<Bytes> {
        let page = lock(&self.all.spool).read(self.places[key.get() as usize].clone());
        Ok(page.map_err(|error| self.all.failure.keep(error))?.into())
    }
}
