//! One budget and one pool of threads for many sorts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use extsort_core::pipeline::SharedThreads;

use crate::{Error, Result};

/// What a thread of the pool may allocate for whichever sort it works for.
const THREAD_MEMORY: u64 = 1 << 20;
/// The threads take at most this share of the budget.
const THREADS_SHARE: u64 = 4;

pub(crate) struct Shared {
    pub threads: Arc<SharedThreads>,
    pub thread_count: usize,
    /// The budget of each sort.
    pub share: u64,
    pub sorts: usize,
    open: Arc<AtomicUsize>,
}

/// One share of the budget, until it is dropped.
struct Lease(Arc<AtomicUsize>);

impl Shared {
    pub fn new(memory: u64, threads: usize, sorts: usize) -> Self {
        let affordable =
            usize::try_from(memory / THREADS_SHARE / THREAD_MEMORY).unwrap_or(usize::MAX);
        let thread_count = threads.min(affordable.max(1));
        // Each sort plans for one thread at least.
        let for_sorts = memory - thread_count.saturating_sub(1) as u64 * THREAD_MEMORY;
        let threads = Arc::new(SharedThreads::new(thread_count));
        Self {
            threads,
            thread_count,
            share: for_sorts / sorts.max(1) as u64,
            sorts,
            open: Arc::default(),
        }
    }

    /// To wait for a share could hang a thread that holds the others, so there is an error instead.
    pub fn lease(&self) -> Result<Arc<dyn Send + Sync>> {
        match self.open.fetch_update(SeqCst, SeqCst, |open| (open < self.sorts).then_some(open + 1))
        {
            Ok(_) => Ok(Arc::new(Lease(self.open.clone()))),
            Err(open) => Err(Error::invalid_option(format!(
                "{open} sorts are open, as many as share this budget; drop one, or share it among more"
            ))),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
