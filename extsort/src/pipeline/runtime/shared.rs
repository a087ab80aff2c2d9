//! Threads that many sorts share.

use std::sync::{Arc, Mutex};

use super::workers::Workers;
use super::{SMALL_RECORD, lock};
use crate::Result;
use crate::io::IoThreads;

/// The most threads that make blocking calls for all the sorts.
const IO_THREADS: usize = 16;

/// Workers, and threads for I/O. They start when they are first needed, and end when this is dropped.
pub struct SharedThreads {
    count: usize,
    workers: Mutex<Option<Arc<Workers>>>,
    pub(crate) io: Arc<IoThreads>,
}

impl SharedThreads {
    /// It has `count` workers.
    pub fn new(count: usize) -> Self {
        Self { count, workers: Mutex::default(), io: Arc::new(IoThreads::at_most(IO_THREADS)) }
    }

    pub(super) fn workers(&self) -> Result<Arc<Workers>> {
        let mut workers = lock(&self.workers);
        let started = workers
            .take()
            .map_or_else(|| Workers::new(self.count, SMALL_RECORD).map(Arc::new), Ok)?;
        Ok(workers.insert(started).clone())
    }
}
