//! What the caller asks of a sort.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SharedThreads;
use crate::io::IoBackend;
use crate::pairs::Combine;
use crate::strategy::{MergeStrategy, RunStrategy};
use crate::{CancelToken, Compress, Fold, Format, Progress, Tuning};

/// Everything about a sort but its inputs. The front documents each field.
#[allow(missing_docs)]
pub struct Settings {
    pub format: Arc<dyn Format>,
    pub reverse: bool,
    /// Whether only the first record of each key is kept. It excludes the folds.
    pub unique: bool,
    pub fold: Option<Arc<dyn Fold>>,
    /// The fold of records of any length.
    pub combine: Option<Arc<dyn Combine>>,
    pub limit: Option<u64>,
    pub place: Place,
    pub resources: Resources,
}

/// Where a result goes.
#[derive(Clone)]
pub enum Place {
    /// One file, or whatever else has this path.
    File(PathBuf),
    /// Files in this directory.
    Parts(PathBuf),
    /// The same, for files that a merge will read as they are.
    Runs(PathBuf),
    /// A writer of the caller's.
    Stream,
    /// The caller's own code, or nowhere.
    Caller,
}

impl Place {
    /// The file or the directory.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Parts(path) | Self::Runs(path) => Some(path),
            Self::Stream | Self::Caller => None,
        }
    }
}

/// The settings that do not change the result.
#[allow(missing_docs)]
#[derive(Clone)]
pub struct Resources {
    pub memory: u64,
    pub threads: usize,
    pub shared_threads: Option<Arc<SharedThreads>>,
    /// Whatever must last as long as the sort holds memory.
    pub lease: Option<Arc<dyn Send + Sync>>,
    /// Not empty.
    pub temp_dirs: Vec<PathBuf>,
    pub space_check: bool,
    pub compress: Compress,
    pub backend: Arc<dyn IoBackend>,
    pub run_strategy: Option<Arc<dyn RunStrategy>>,
    pub merge_strategy: Option<Arc<dyn MergeStrategy>>,
    pub tuning: Tuning,
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub cancel: CancelToken,
    /// What is wrong with the temp directories, for the report of a sort that might need them.
    pub warnings: Vec<String>,
}
