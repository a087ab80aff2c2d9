//! What the machine offers, for the defaults of a sort.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::{disk, os};

/// The name of the backend that the program and the Python package prefer on this system.
pub const PROGRAM_BACKEND: &str = os::PROGRAM_BACKEND;

/// An answer that takes longer to find than a small sort takes, and so is kept for a while.
pub(crate) struct Recent<T>(Mutex<Option<(Instant, T)>>);

impl<T: Copy> Recent<T> {
    const KEPT: Duration = Duration::from_secs(10);

    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(&self, find: impl FnOnce() -> T) -> T {
        // A forked child may have inherited the lock, and must not wait for it.
        let Ok(mut known) = self.0.try_lock() else { return find() };
        let recent = known.filter(|(time, _)| time.elapsed() < Self::KEPT);
        known.insert(recent.unwrap_or_else(|| (Instant::now(), find()))).1
    }
}

/// The cores that this process may use.
pub fn cores() -> usize {
    static CORES: Recent<usize> = Recent::new();
    CORES.get(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// The bytes of RAM that this process may use: the machine's, or less if a cgroup, `ulimit` or a job
/// object of Windows says so.
pub fn memory() -> u64 {
    os::memory()
}

/// Where scratch goes unless the caller says: `TMPDIR` if that is set. Otherwise, on Unix, it is the first
/// of `/tmp`, `/var/tmp` and the directory of `output` that is writable and not in RAM. On Windows it
/// is the user's temp directory.
pub fn default_temp_dir(output: Option<&Path>) -> PathBuf {
    if let Some(dir) = std::env::var_os("TMPDIR").filter(|dir| !dir.is_empty()) {
        return dir.into();
    }
    let regular = output.filter(|output| disk::volume(output).is_some());
    let beside =
        regular.and_then(|output| Some(std::path::absolute(output).ok()?.parent()?.into()));
    os::temp_dir(beside)
}
