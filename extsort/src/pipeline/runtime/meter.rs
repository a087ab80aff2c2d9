//! The meter: progress while a sort runs, and the report when it ends.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::{Stop, lock};
use crate::io::Io;
use crate::parallel::serial_time;
use crate::{Phase, Progress, Report, Result};

type Callback = Arc<dyn Fn(Progress) + Send + Sync>;

/// Clones share their figures.
#[derive(Clone)]
pub struct Meter(Arc<Shared>);

struct Shared {
    callback: Option<Callback>,
    stop: Stop,
    report: Mutex<Report>,
    phase: Mutex<CurrentPhase>,
}

struct CurrentPhase {
    progress: Progress,
    start: Instant,
}

impl Meter {
    /// A meter whose first phase began at `start`.
    pub fn new(report: Report, callback: Option<Callback>, stop: Stop, start: Instant) -> Self {
        let progress = Progress { phase: Phase::Split, done: 0, total: None };
        let phase = Mutex::new(CurrentPhase { progress, start });
        Self(Arc::new(Shared { callback, stop, report: Mutex::new(report), phase }))
    }

    /// Ends the current phase, and begins one that will take in `total` bytes.
    pub fn begin(&self, phase: Phase, total: Option<u64>) {
        let next =
            CurrentPhase { progress: Progress { phase, done: 0, total }, start: Instant::now() };
        let ended = std::mem::replace(&mut *lock(&self.0.phase), next);
        let mut report = self.report();
        let time = match ended.progress.phase {
            Phase::Split | Phase::Check => &mut report.split_time,
            Phase::Merge => &mut report.merge_time,
            Phase::Output => &mut report.output_time,
        };
        *time += ended.start.elapsed();
    }

    /// Counts bytes of input. It fails if the sort is to stop, as the callback may have asked.
    pub fn count_input(&self, bytes: usize) -> Result<()> {
        self.advance([Phase::Split, Phase::Check], bytes)
    }

    /// Counts bytes that were merged or gathered. During the split they are no progress.
    pub fn count_ordered(&self, bytes: usize) -> Result<()> {
        self.advance([Phase::Merge, Phase::Output], bytes)
    }

    fn advance(&self, phases: [Phase; 2], bytes: usize) -> Result<()> {
        if let Some(callback) = &self.0.callback {
            let progress = &mut lock(&self.0.phase).progress;
            if phases.contains(&progress.phase) {
                progress.done += bytes as u64;
                callback(*progress);
            }
        }
        self.0.stop.check()
    }

    /// Notes the records in each range of a merge.
    pub fn count_ranges(&self, lengths: impl ExactSizeIterator<Item = u64> + Clone) {
        let mut report = self.report();
        report.ranges = lengths.len();
        report.smallest_range = lengths.clone().min().unwrap_or(0);
        report.largest_range = lengths.max().unwrap_or(0);
    }

    /// Counts this thread's processor time as serial, until the result is dropped.
    pub fn serial_work(&self) -> SerialWork {
        SerialWork { meter: self.clone(), start: serial_time() }
    }

    /// The report so far, to add to.
    pub fn report(&self) -> MutexGuard<'_, Report> {
        lock(&self.0.report)
    }

    /// The final report. Call it once every file is closed, so that their fallbacks are in.
    pub fn finish(&self, io: &Io) -> Report {
        self.begin(Phase::Output, None);
        let counters = io.counters();
        Report {
            io_wait: Duration::from_nanos(counters.wait_nanos.load(Relaxed)),
            bytes_read: counters.bytes_read.load(Relaxed),
            bytes_written: counters.bytes_written.load(Relaxed),
            fallbacks: lock(&counters.fallbacks).clone(),
            ..self.report().clone()
        }
    }
}

pub struct SerialWork {
    meter: Meter,
    start: Duration,
}

impl Drop for SerialWork {
    fn drop(&mut self) {
        self.meter.report().serial_time += serial_time().saturating_sub(self.start);
    }
}
