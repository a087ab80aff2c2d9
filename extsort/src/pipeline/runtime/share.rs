//! Work that its caller shares with whichever threads of the pool are idle.
//!
//! A parallel loop would wait for the pool, which may be busy with a chunk for a long time. Here the
//! caller starts on the items at once, and never waits for a thread that has not taken one.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::Runtime;
use crate::Result;
use crate::parallel;

impl Runtime {
    /// Applies `work` to each of `items`, and returns them in their order.
    pub fn share<T: Send + 'static>(
        &self,
        mut items: Vec<T>,
        work: impl Fn(&mut T) + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        self.stop.check()?;
        let count = items.len();
        if count < 2 {
            items.iter_mut().for_each(work);
            return Ok(items);
        }
        let (offer, offered) = crossbeam_channel::bounded(count);
        let (give_back, done) = crossbeam_channel::bounded(count);
        for numbered in items.into_iter().enumerate() {
            offer.send(numbered).expect("the channel has room for all");
        }
        let help: Arc<dyn Fn() + Send + Sync> = Arc::new(move || {
            for (number, mut item) in offered.try_iter() {
                let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut item)));
                // The caller waits for every item.
                let _ = give_back.send((number, outcome.map(|()| item)));
            }
        });
        self.as_started().workers()?.ask_for_help(count - 1, &help);
        let mut outcomes: Vec<_> = parallel::shared(|| {
            help();
            done.iter().take(count).collect()
        });
        outcomes.sort_unstable_by_key(|&(number, _)| number);
        let items = outcomes.into_iter().map(|(_, outcome)| outcome);
        Ok(items.map(|item| item.unwrap_or_else(|panic| resume_unwind(panic))).collect())
    }
}
