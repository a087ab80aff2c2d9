//! Reads batches on a thread of its own, so that waiting for a page does not hold up the sort.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use arrow_array::RecordBatch;
use extsort_core::Result;
use extsort_core::io::spawn_thread;

use crate::batches::Batches;
use crate::file::InputFile;

/// A smaller file is not worth a thread.
const SMALLEST_FILE: u64 = 4 << 20;

/// The batches that wait.
pub const DEPTH: usize = 4;

pub fn if_worthwhile(file: &InputFile, batches: Batches) -> Batches {
    match file.size() < SMALLEST_FILE {
        true => batches,
        false => Box::new(ReadAhead { unstarted: Some(batches), running: None }),
    }
}

struct ReadAhead {
    unstarted: Option<Batches>,
    running: Option<(Receiver<Result<RecordBatch>>, JoinHandle<()>)>,
}

impl Iterator for ReadAhead {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(batches) = self.unstarted.take() {
            let (sender, receiver) = sync_channel(DEPTH);
            let read = move || {
                for batch in batches {
                    let has_failed = batch.is_err();
                    if sender.send(batch).is_err() || has_failed {
                        break;
                    }
                }
            };
            match spawn_thread("extsort-parquet", read) {
                Ok(thread) => self.running = Some((receiver, thread)),
                Err(error) => return Some(Err(error)),
            }
        }
        let batch = self.running.as_ref()?.0.recv().ok();
        // A thread that has panicked must not pass for the end of the file.
        if let Some((_, thread)) = self.running.take_if(|_| batch.is_none()) {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        batch
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        if let Some((batches, thread)) = self.running.take() {
            drop(batches);
            let _ = thread.join();
        }
    }
}
