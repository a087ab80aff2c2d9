//! The caller's settings, and the state that all stages of one sort share.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::workers::Workers;
use crate::io::{Io, IoBackend};
use crate::layout::Reversed;
use crate::plan::{Demand, Plan};
use crate::source::Body;
use crate::strategy::{MergeStrategy, RunStrategy, default_run_strategy};
use crate::{CancelToken, Error, Fold, Format, Input, Layout, Phase, Progress, Report, Result};
use crate::{MAX_KEY_SIZE, MAX_RECORD_SIZE, Schema, Source, Tuning};

/// Everything about a sort but its inputs and its output. The front documents each field.
#[allow(missing_docs)]
pub struct Settings {
    pub format: Arc<dyn Format>,
    pub reverse: bool,
    pub fold: Option<Arc<dyn Fold>>,
    pub limit: Option<u64>,
    pub means: Means,
}

/// The settings that do not change the result.
#[allow(missing_docs)]
pub struct Means {
    pub memory: u64,
    pub threads: usize,
    /// Not empty.
    pub temp_dirs: Vec<PathBuf>,
    pub backend: Arc<dyn IoBackend>,
    pub run_strategy: Option<Arc<dyn RunStrategy>>,
    pub merge_strategy: Arc<dyn MergeStrategy>,
    pub tuning: Tuning,
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub cancel: CancelToken,
}

pub(super) struct Context {
    pub settings: Settings,
    pub schema: Schema,
    /// The schema's layout, reversed if that was asked for.
    pub layout: Arc<dyn Layout>,
    pub record_size: usize,
    pub fold: Option<Arc<dyn Fold>>,
    /// The records in all inputs, if that is known before they are read.
    pub records: Option<u64>,
    pub plan: Plan,
    pub io: Io,
    /// Stops the background threads of a sort that its owner has dropped.
    pub abandoned: CancelToken,
    workers: Mutex<Option<Arc<Workers>>>,
    report: Mutex<Report>,
    phase: Mutex<(Progress, Instant)>,
}

impl Context {
    /// Opens and frames the inputs, and plans their sort. Pushed records have no inputs.
    pub fn open<'a>(
        settings: Settings,
        inputs: Option<Vec<Input<'a>>>,
    ) -> Result<(Arc<Self>, Vec<Source<'a>>)> {
        let start = Instant::now();
        let io = Io::new(settings.means.backend.clone());
        let is_pushed = inputs.is_none();
        let inputs = inputs.unwrap_or_default();
        let selections: Vec<_> = inputs.iter().map(|input| input.records.clone()).collect();
        let mut sources: Vec<_> =
            inputs.into_iter().map(|input| Source::open(&io, input)).collect::<Result<_>>()?;
        let schema = settings.format.open(&mut sources)?;
        check_limits(&*schema.layout)?;
        let record_size = schema.layout.record_size();

        let mut records = (!is_pushed).then_some(0);
        for (source, selection) in sources.iter_mut().zip(selections) {
            source.select(&*schema.layout, selection)?;
            records = records.zip(source.size()).map(|(n, size)| n + size / record_size as u64);
        }
        if settings.fold.is_some() && schema.fold.is_some() {
            let conflict = "a sum cannot be combined with `unique` or another fold";
            return Err(Error::invalid_option(conflict));
        }
        let fold = settings.fold.clone().or(schema.fold.clone());
        let plan = Plan::new(&Demand {
            records,
            record_size,
            memory: settings.means.memory,
            threads: settings.means.threads,
            tuning: settings.means.tuning,
            folds: fold.is_some(),
            early_limit: settings
                .limit
                .filter(|_| fold.as_ref().is_none_or(|f| f.is_associative())),
            backend: &*settings.means.backend,
            run_strategy: run_strategy(&settings, record_size),
            merge_strategy: &*settings.means.merge_strategy,
        })?;
        let report = Report {
            record_size,
            memory: settings.means.memory,
            threads: plan.split_threads.max(plan.merge_threads),
            backend: settings.means.backend.name().into(),
            warnings: schema.warnings.clone(),
            ..Report::default()
        };
        let layout = match settings.reverse {
            true => Arc::new(Reversed(schema.layout.clone())),
            false => schema.layout.clone(),
        };
        let total = records.map(|n| n * record_size as u64);
        let context = Self {
            settings,
            schema,
            layout,
            record_size,
            fold,
            records,
            plan,
            io,
            abandoned: CancelToken::new(),
            workers: Mutex::default(),
            report: Mutex::new(report),
            phase: Mutex::new((Progress { phase: Phase::Split, done: 0, total }, start)),
        };
        Ok((Arc::new(context), sources))
    }

    pub fn run_strategy(&self) -> &dyn RunStrategy {
        run_strategy(&self.settings, self.record_size)
    }

    /// The bytes in this many records.
    pub fn bytes(&self, records: u64) -> u64 {
        records * self.record_size as u64
    }

    /// The records in one piece of a parallel scan: enough to be worth a task.
    pub fn piece_len(&self) -> usize {
        ((256 << 10) / self.record_size).max(1)
    }

    /// Runs `work` in the sorter's own pool, which is rebuilt if a phase wants other `threads`.
    pub fn in_pool<T: Send>(
        &self,
        threads: usize,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        self.check_cancelled()?;
        let workers = {
            let mut slot = lock(&self.workers);
            let kept = slot.take().filter(|workers| workers.threads() == threads);
            let new = || Workers::new(threads, self.record_size).map(Arc::new);
            slot.insert(kept.map_or_else(new, Ok)?).clone()
        };
        workers.run(work)
    }

    /// Runs `work` in the pool as the current phase has it.
    pub fn in_current_pool<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let threads = lock(&self.workers).as_ref().map(|workers| workers.threads());
        self.in_pool(threads.unwrap_or(self.plan.merge_threads), work)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        match self.settings.means.cancel.is_cancelled() || self.abandoned.is_cancelled() {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    /// Ends the current phase, and begins one that will take in `records`.
    pub fn begin(&self, phase: Phase, records: Option<u64>) {
        let next = Progress { phase, done: 0, total: records.map(|n| self.bytes(n)) };
        let (ended, start) = std::mem::replace(&mut *lock(&self.phase), (next, Instant::now()));
        let mut report = self.report();
        match ended.phase {
            Phase::Split | Phase::Check => report.split_time += start.elapsed(),
            Phase::Merge => report.merge_time += start.elapsed(),
            Phase::Output => report.output_time += start.elapsed(),
        }
    }

    /// Tells the caller that `bytes` more are done, if the current phase is one of `phases`. A
    /// merge in the middle of the split is no progress of the split.
    pub fn advance(&self, phases: &[Phase], bytes: usize) -> Result<()> {
        if let Some(callback) = &self.settings.means.progress {
            let (progress, _) = &mut *lock(&self.phase);
            if phases.contains(&progress.phase) {
                progress.done += bytes as u64;
                callback(*progress);
            }
        }
        self.check_cancelled()
    }

    pub fn report(&self) -> MutexGuard<'_, Report> {
        lock(&self.report)
    }

    /// The final report. Call it once every file is closed, so that their fallbacks are in.
    pub fn finish(&self) -> Report {
        self.begin(Phase::Output, None);
        let counters = self.io.counters();
        Report {
            io_wait: Duration::from_nanos(counters.wait_nanos.load(Relaxed)),
            bytes_read: counters.bytes_read.load(Relaxed),
            bytes_written: counters.bytes_written.load(Relaxed),
            fallbacks: lock(&counters.fallbacks).clone(),
            ..self.report().clone()
        }
    }

    /// Reads on in a stream until `out` is full or the stream ends. `before` bytes of its records
    /// have been read already.
    pub fn read_stream(
        &self,
        source: &mut Source<'_>,
        before: u64,
        out: &mut [u8],
    ) -> Result<usize> {
        debug_assert!(matches!(source.body, Body::Stream { .. }));
        let count = self.io.waiting(|| source.read_stream(out))?;
        self.io.counters().bytes_read.fetch_add(count as u64, Relaxed);
        if count % self.record_size != 0 {
            let first = before / self.record_size as u64;
            let size = before + count as u64;
            return Err(source.partial_record(&*self.layout, size, &out[..count], first));
        }
        Ok(count)
    }
}

/// A panic under one of these locks is on its way to the caller, and has left no value half made.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run_strategy(settings: &Settings, record_size: usize) -> &dyn RunStrategy {
    settings.means.run_strategy.as_deref().unwrap_or(default_run_strategy(record_size))
}

fn check_limits(layout: &dyn Layout) -> Result<()> {
    let sizes = [
        ("record", layout.record_size(), MAX_RECORD_SIZE),
        ("key", layout.key_size(), MAX_KEY_SIZE),
    ];
    match sizes.iter().find(|(_, size, limit)| !(1..=*limit).contains(size)) {
        Some((what, size, limit)) => {
            Err(Error::invalid_option(format!("a {what} has 1 to {limit} bytes, not {size}")))
        }
        None => Ok(()),
    }
}
