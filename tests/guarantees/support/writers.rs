//! Counts the threads that make an output. Each range or region reports its progress from its own.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use extsort::{Phase, Sorter};

#[derive(Clone, Default)]
pub struct Writers(Arc<Mutex<HashSet<ThreadId>>>);

impl Writers {
    pub fn watch(&self, sorter: Sorter) -> Sorter {
        let seen = self.0.clone();
        sorter.progress(move |progress| {
            if progress.phase == Phase::Output {
                seen.lock().unwrap().insert(std::thread::current().id());
            }
        })
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}
