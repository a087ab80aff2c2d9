//! The plan: how one memory budget is divided. A pure function of sizes, all in bytes.
//!
//! ```text
//!              threads  run table  batches   the room
//! in memory    ........ .......... ......... | the input             | workspace |
//! split        ........ .......... ......... | chunk     | chunk     | workspace |
//! held chunks  ........ .......... ......... | runs in memory   | chunks, workspace |
//! merge        ........ .......... ......... | runs in memory   | reads, windows |
//! ```
//!
//! The *workspace* is what a run strategy calls its scratch. Here, scratch is always on disk.
//!
//! All threads share one chunk, so the length of a run does not shrink with the number of cores.

mod budget;
mod decode;
mod merge;
mod split;
#[cfg(test)]
mod tests;
mod tuning;
mod write;

use std::ops::Deref;
use std::sync::Arc;

pub use self::budget::input_memory;
use self::budget::{
    CHUNK_PER_THREAD, FEW_THREADS, LARGE_REQUEST, PAIR_CODEC_MEMORY, READ_SHARE,
    RECORDS_PER_THREAD, SMALLEST, TABLE_SHARE, THREAD_ALLOWANCE, THREAD_OVERHEAD, THREADS_SHARE,
};
pub(crate) use self::budget::{DECODED_GROWTH, LARGE_SEGMENT, PAGE, decoded_room};
pub(crate) use self::decode::DecodePlan;
pub(crate) use self::merge::{Buffers, MergePlan, RunKind, RunSize};
pub(crate) use self::split::{ChunkPlan, SplitPlan};
pub use self::tuning::Tuning;
pub(crate) use self::write::WritePlan;
use crate::io::IoBackend;
use crate::pairs::PairCap;
use crate::strategy::{MergeStrategy, RunStrategy};
use crate::{Container, Decoder, Encoder, Error, Result};

/// The plans that are tried in order to spill nothing, each with half the batches and threads of the one before.
const LEANER_PLANS: usize = 4;

/// The caller's strategy, or the default.
pub(crate) enum StrategyChoice<T: ?Sized + 'static> {
    Named(Arc<T>),
    Default(&'static T),
    /// The default for pairs: code in `handles` that works on the keys themselves. A sort takes the
    /// workspace of this strategy.
    OfPairs(&'static T),
}

impl<T: ?Sized> StrategyChoice<T> {
    pub fn new(named: &Option<Arc<T>>, default: &'static T) -> Self {
        named.clone().map_or(Self::Default(default), Self::Named)
    }
}

impl<T: ?Sized> Clone for StrategyChoice<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Named(strategy) => Self::Named(strategy.clone()),
            Self::Default(strategy) => Self::Default(strategy),
            Self::OfPairs(strategy) => Self::OfPairs(strategy),
        }
    }
}

impl<T: ?Sized> Deref for StrategyChoice<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Named(strategy) => strategy,
            Self::Default(strategy) | Self::OfPairs(strategy) => strategy,
        }
    }
}

/// All that a plan depends on.
#[derive(Clone)]
pub(crate) struct PlanInput<'a> {
    /// The bytes of records in all inputs, if that is known before they are read.
    pub input_size: Option<u64>,
    /// What the list of inputs takes from the budget.
    pub input_memory: u64,
    /// The bytes in a record, or in the handle of a pair.
    pub record_size: usize,
    /// `None` for fixed-width records.
    pub pair_cap: Option<PairCap>,
    /// Whether a comparator decodes the keys.
    pub decodes_keys: bool,
    /// What makes the pairs, if they come from files.
    pub decoder: Option<&'a dyn Decoder>,
    pub encoder: Option<&'a dyn Encoder>,
    pub container: Option<&'a dyn Container>,
    /// What the format allocates for each stream that is being read.
    pub stream_memory: u64,
    /// Whether the inputs are sorted, and are the runs themselves.
    pub merges_inputs: bool,
    pub memory: u64,
    pub threads: usize,
    pub temp_dirs: usize,
    pub tuning: Tuning,
    pub folds: bool,
    pub compresses: bool,
    /// The limit, if it may be applied to every chunk.
    pub early_limit: Option<u64>,
    pub backend: &'a dyn IoBackend,
    pub run_strategy: StrategyChoice<dyn RunStrategy>,
    pub merge_strategy: StrategyChoice<dyn MergeStrategy>,
}

#[derive(Clone)]
pub(crate) struct Plan {
    pub split: SplitPlan,
    pub merge: MergePlan,
    pub write: WritePlan,
}

/// What the split and the merge both plan with.
struct Shares {
    /// The budget of which the shares were taken.
    scale: u64,
    split_threads: usize,
    merge_threads: usize,
    read_size: u64,
    table_size: u64,
    /// What is left for chunks, or for the buffers of runs.
    room: u64,
}

impl Plan {
    pub fn new(request: &PlanInput<'_>) -> Result<Self> {
        request.tuning.check(request.threads)?;
        if !request.backend.alignment().is_power_of_two() {
            return Err(Error::invalid_option("a backend's alignment must be a power of two"));
        }
        // Compression needs batches of its own, and is no reason to refuse a sort.
        let uncompressed = PlanInput { compresses: false, ..request.clone() };
        request
            .best_plan()
            .or_else(|| uncompressed.best_plan())
            .ok_or_else(|| uncompressed.refusal())
    }
}

impl PlanInput<'_> {
    /// Threads, batches and reads take their shares of the budget. Where that leaves too little room they
    /// take them of half the budget, and so on, down to their smallest sizes. So a larger budget never
    /// fails where a smaller one works.
    fn best_plan(&self) -> Option<Plan> {
        let halvings = 0..=u64::BITS;
        let plans = halvings.map(|n| self.plan(self.memory.unbounded_shr(n)));
        // Smaller batches and fewer threads are a fair price for spilling nothing.
        let mut lean = plans.clone().take(LEANER_PLANS).flatten();
        lean.find(|plan| !plan.split.spills()).or_else(|| plans.flatten().next())
    }

    /// The plan whose shares are those of a budget of `scale`, if it fits the real one.
    fn plan(&self, scale: u64) -> Option<Plan> {
        let affordable = (scale / THREADS_SHARE / self.thread_memory()).max(1);
        let threads = self.threads.min(usize::try_from(affordable).unwrap_or(usize::MAX));
        let for_chunk = self.tuning.chunk_size.unwrap_or(u64::MAX) / CHUNK_PER_THREAD;
        let for_chunk = usize::try_from(for_chunk).unwrap_or(usize::MAX).max(FEW_THREADS);
        let split_threads = self.tuning.split_threads.unwrap_or(threads.min(for_chunk));
        let merge_threads = self.tuning.merge_threads.unwrap_or(threads);
        let threads = split_threads.max(merge_threads) as u64;
        let write = WritePlan::new(self, scale, threads)?;

        let memory = self.memory.min(isize::MAX as u64);
        let default_read = (scale / READ_SHARE).clamp(SMALLEST, LARGE_REQUEST);
        let read_size = self.tuning.read_size.unwrap_or(default_read);
        let request_size = read_size.max(write.request_size as u64).min(memory);
        let table_size = (scale.min(memory) / TABLE_SHARE).max(SMALLEST);
        let room = memory
            .checked_sub(table_size)?
            .checked_sub(self.input_memory)?
            .checked_sub(
                threads.checked_mul(self.thread_memory())?.saturating_sub(THREAD_ALLOWANCE),
            )?
            .checked_sub(self.backend.memory(request_size as usize) as u64)?
            .checked_sub(write.memory(self)?)?
            // The thread that reads the input decodes too.
            .checked_sub(self.format_memory())?
            .checked_sub(self.edge_memory())?;

        let shares = Shares { scale, split_threads, merge_threads, read_size, table_size, room };

        let merge = MergePlan::new(self, &shares, &write)?;
        let split = SplitPlan::new(self, &shares, &merge)?;
        Some(Plan { split, merge, write })
    }

    /// What the format allocates to read a stream, and for the container of the output.
    fn edge_memory(&self) -> u64 {
        let container = self.container.map_or(0, Container::memory) as u64;
        // A merge counts each stream with its buffers. A sort has read all before a container gets any.
        if self.merges_inputs { container } else { container.max(self.stream_memory) }
    }

    fn thread_memory(&self) -> u64 {
        let strategy = self.run_strategy.thread_memory(self.record_size) as u64;
        let codec = if self.pair_cap.is_some() { PAIR_CODEC_MEMORY } else { 0 };
        let records = RECORDS_PER_THREAD * self.record_size as u64;
        let container = self.container.map_or(0, Container::thread_memory) as u64;
        let format = self.format_memory().saturating_add(container);
        let decoded =
            DECODED_GROWTH * decoded_room(self.memory, self.threads) * u64::from(self.decodes_keys);
        (codec + THREAD_OVERHEAD + records + strategy + decoded).saturating_add(format)
    }

    /// What the format allocates on a thread, which decodes or encodes but never both at once.
    fn format_memory(&self) -> u64 {
        let decoding = self.decoder.map_or(0, Decoder::thread_memory);
        decoding.max(self.encoder.map_or(0, Encoder::thread_memory)) as u64
    }

    /// The size of the largest record that a pair is made from. 0 for fixed-width records.
    fn largest_decoded(&self) -> u64 {
        self.pair_cap.map_or(0, |cap| cap.with_budget(self.memory).record_size() as u64)
    }

    /// The size of the largest pair, in whole handles. 0 for fixed-width records.
    fn largest_pair(&self) -> u64 {
        let cap = self.pair_cap.map(|cap| cap.with_budget(self.memory));
        cap.map_or(0, |cap| cap.pair_size().next_multiple_of(self.record_size) as u64)
    }

    /// `bytes` rounded down to whole records, but to no less than one.
    fn whole_records(&self, bytes: u64) -> u64 {
        let size = self.record_size as u64;
        (bytes / size).max(1) * size
    }

    /// The error for a budget that holds no plan.
    fn refusal(&self) -> Error {
        let is_too_small = |memory| PlanInput { memory, ..self.clone() }.plan(0).is_none();
        if is_too_small(u64::MAX) {
            return Error::invalid_option("no memory budget can hold this tuning");
        }
        Error::BudgetTooSmall { budget: self.memory, minimum: largest(is_too_small) + 1 }
    }
}

/// The largest number below 2^63 for which `holds`, which holds up to some number and never after.
fn largest(holds: impl Fn(u64) -> bool) -> u64 {
    let mut known = 0;
    for bit in (0..63).rev() {
        if holds(known | 1 << bit) {
            known |= 1 << bit;
        }
    }
    known
}
