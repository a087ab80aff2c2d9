//! The resources of a sort, and the choice of its records.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use extsort_backends::{default_backend, machine};
use extsort_core::io::IoBackend;
use extsort_core::pipeline::Resources;
use extsort_core::strategy::{MergeStrategy, RunStrategy};
use extsort_core::{ByKey, Format, Typed};

use crate::framing::Framing;
use crate::records::{Bytes, Plain};
use crate::shared::Shared;
use crate::{CancelToken, Compress, FixedKey, Key, Layout, Progress, Report, Result, Sort, Tuning};

/// The default budget is this share of the memory that the process may use.
const DEFAULT_MEMORY_SHARE: u64 = 4;

/// The resources of a sort: memory, threads, disks. None of them changes the result.
///
/// It is cheap to clone, and serves any number of sorts. Each has the whole budget and threads of its
/// own, unless they are [`shared`](Self::shared).
#[derive(Clone, Default)]
#[must_use]
pub struct Sorter {
    memory: Option<u64>,
    threads: Option<usize>,
    temp_dirs: Vec<PathBuf>,
    skips_space_check: bool,
    compress: Compress,
    backend: Option<Arc<dyn IoBackend>>,
    run_strategy: Option<Arc<dyn RunStrategy>>,
    merger: Option<Arc<dyn MergeStrategy>>,
    tuning: Tuning,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    cancel: CancelToken,
    shared: Option<Arc<Shared>>,
}

impl Sorter {
    /// A sorter whose defaults fit the machine, container limits included.
    pub fn new() -> Self {
        Self::default()
    }

    /// The budget for every buffer, index and thread, in bytes. A small input uses only what it
    /// needs. The default is a quarter of the memory that the process may use.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }.sharing_again()
    }

    /// The most threads that sort and merge, in a pool of the sort's own. A small budget allows
    /// fewer. The default is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }.sharing_again()
    }

    /// Has up to so many `sorts` at once share the budget and one pool of threads. That holds for all sorts
    /// of this sorter and of its later clones, unless a clone gets another budget or number of threads.
    ///
    /// Each sort has an even share of the budget, from its start until it is dropped with its result. One
    /// more is refused. An iterator then has no thread that merges ahead of it.
    ///
    /// ```
    /// let sorter = extsort::Sorter::new().memory(256 << 20).threads(4).shared(50);
    /// let open: Vec<_> = (0..50).map(|_| sorter.records::<u64>().start()).collect::<Result<_, _>>()?;
    /// assert!(sorter.records::<u64>().start().is_err());
    /// # Ok::<(), extsort::Error>(())
    /// ```
    pub fn shared(self, sorts: usize) -> Self {
        let shared = Shared::new(self.whole_budget(), self.thread_count(), sorts);
        Self { shared: Some(Arc::new(shared)), ..self }
    }

    fn sharing_again(self) -> Self {
        match self.shared.as_ref().map(|shared| shared.sorts) {
            Some(sorts) => self.shared(sorts),
            None => self,
        }
    }

    /// Adds a directory for scratch; several share the load. The default is `TMPDIR`, or else a
    /// temp directory that is not RAM.
    pub fn temp_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.temp_dirs.push(dir.as_ref().into());
        self
    }

    /// Whether scratch is compressed. By default it is, wherever the records shrink.
    pub fn compress(self, compress: Compress) -> Self {
        Self { compress, ..self }
    }

    /// Starts a sort even if its disks seem too full, as a file system that compresses does. By default,
    /// one that cannot fit is refused with [`Error::NoSpace`](crate::Error::NoSpace).
    pub fn no_space_check(self) -> Self {
        Self { skips_space_check: true, ..self }
    }

    /// The backend for inputs, scratch and outputs. The default follows the features: `glommio`,
    /// else `bypass`, else `pread`.
    pub fn backend(self, backend: Arc<dyn IoBackend>) -> Self {
        Self { backend: Some(backend), ..self }
    }

    /// How a chunk is ordered. The default is [`Direct`](crate::strategy::Direct) for records of up
    /// to 32 bytes, and [`KeyIndex`](crate::strategy::KeyIndex) for larger ones.
    pub fn run_strategy(self, strategy: impl RunStrategy + 'static) -> Self {
        Self { run_strategy: Some(Arc::new(strategy)), ..self }
    }

    /// How runs are merged. The default is [`RangeSort`](crate::strategy::RangeSort) for records of up
    /// to 64 bytes, and the [`LoserTree`](crate::strategy::LoserTree) for larger ones.
    pub fn merger(self, strategy: impl MergeStrategy + 'static) -> Self {
        Self { merger: Some(Arc::new(strategy)), ..self }
    }

    /// Overrides parts of the plan.
    pub fn tuning(self, tuning: Tuning) -> Self {
        Self { tuning, ..self }
    }

    /// Calls `callback` for every block of work, from one of the sort's threads at a time. The sort
    /// waits for it, so keep it short.
    pub fn progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(callback)), ..self }
    }

    /// Lets another thread stop the sort through `token`. A cancelled sort leaves no output.
    pub fn cancel_token(self, token: CancelToken) -> Self {
        Self { cancel: token, ..self }
    }

    /// Sorts a file of `T` into `output`, which may be `input`. Short for
    /// [`records`](Self::records) and [`Sort::sort_file`].
    pub fn sort_file<T: FixedKey>(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
    ) -> Result<Report> {
        self.records::<T>().sort_file(input, output)
    }

    /// Records of a type that knows its key.
    pub fn records<T: FixedKey>(&self) -> Sort<Plain<T, T::Key>> {
        Sort::new(self, Plain::new(T::key), Framing::layout(Typed::<T>::default()))
    }

    /// Records of any plain-data type, ordered by what `key` returns. It is called several times a
    /// record, so keep it cheap and pure.
    pub fn by_key<T: Pod, K: Key>(
        &self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Sort<Plain<T, K>> {
        let key = Arc::new(key);
        let twin = key.clone();
        let layout = ByKey::new(move |record: &T| twin(record));
        Sort::new(self, Plain::new(move |record| key(record)), Framing::layout(layout))
    }

    /// Records whose size and key are known only at run time.
    pub fn layout(&self, layout: impl Layout + 'static) -> Sort<Bytes> {
        Sort::new(self, Bytes(()), Framing::layout(layout))
    }

    /// The records of a file format, which may learn their layout from the input.
    pub fn format(&self, format: impl Format + 'static) -> Sort<Bytes> {
        Sort::new(self, Bytes(()), Framing::format(format))
    }

    /// Creates a file for bytes of your own, on this sorter's backend. Like the output of a sort, it
    /// appears whole or not at all.
    pub fn create_output(&self, path: impl AsRef<Path>) -> Result<crate::OutputFile> {
        let backend = self.chosen_backend();
        crate::OutputFile::create(backend, self.cancel.clone(), path.as_ref())
    }

    /// The budget of one sort in bytes: what [`memory`](Self::memory) has set, or else the default, or
    /// a share of that.
    pub fn budget(&self) -> u64 {
        self.shared.as_ref().map_or_else(|| self.whole_budget(), |shared| shared.share)
    }

    fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(machine::cores)
    }

    pub(crate) fn given_backend(&self) -> Option<&dyn IoBackend> {
        self.backend.as_deref()
    }

    /// The directories for scratch. The default may depend on where the `output` goes.
    pub(crate) fn temp_dirs(&self, output: Option<&Path>) -> Vec<PathBuf> {
        if self.temp_dirs.is_empty() {
            vec![machine::default_temp_dir(output)]
        } else {
            self.temp_dirs.clone()
        }
    }

    fn whole_budget(&self) -> u64 {
        self.memory.unwrap_or_else(|| machine::memory() / DEFAULT_MEMORY_SHARE)
    }

    fn chosen_backend(&self) -> Arc<dyn IoBackend> {
        self.backend.clone().unwrap_or_else(default_backend)
    }

    /// Fills in the defaults, for a sort that is about to start.
    pub(crate) fn resources(&self, output: Option<&Path>) -> Result<Resources> {
        let backend = self.chosen_backend();
        let (temp_dirs, shared) = (self.temp_dirs(output), self.shared.as_deref());
        Ok(Resources {
            memory: self.budget(),
            threads: shared.map_or_else(|| self.thread_count(), |shared| shared.thread_count),
            shared_threads: shared.map(|shared| shared.threads.clone()),
            lease: shared.map(Shared::lease).transpose()?,
            warnings: temp_dirs.iter().filter_map(|dir| warn_if_missing(dir, &*backend)).collect(),
            temp_dirs,
            space_check: !self.skips_space_check,
            compress: self.compress,
            backend,
            run_strategy: self.run_strategy.clone(),
            merge_strategy: self.merger.clone(),
            tuning: self.tuning,
            progress: self.progress.clone(),
            cancel: self.cancel.clone(),
        })
    }
}

/// A small input needs no scratch, and so would hide the mistake until a large one comes.
fn warn_if_missing(dir: &Path, backend: &dyn IoBackend) -> Option<String> {
    // The paths of a backend without volumes need not be those of the file system.
    let is_missing = !dir.is_dir() && backend.volume(dir).is_some();
    let consequence = "a sort that does not fit in memory will fail";
    is_missing.then(|| format!("{}: no such temp directory; {consequence}", dir.display()))
}

impl fmt::Debug for Sorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sorter")
            .field("memory", &self.memory)
            .field("threads", &self.threads)
            .field("temp_dirs", &self.temp_dirs)
            .field("backend", &self.backend.as_ref().map(|backend| backend.name()))
            .field("tuning", &self.tuning)
            .finish_non_exhaustive()
    }
}
