//! What the caller asks of a sort.

use std::path::PathBuf;
use std::sync::Arc;

use crate::io::IoBackend;
use crate::pairs::Combine;
use crate::strategy::{MergeStrategy, RunStrategy};
use crate::{CancelToken, Compress, Fold, Format, Progress, Tuning};

/// Everything about a sort but its inputs and its output. The front documents each field.
#[allow(missing_docs)]
pub struct Settings {
    pub format: Arc<dyn Format>,
    pub reverse: bool,
    pub fold: Option<Arc<dyn Fold>>,
    /// The fold of records of any length.
    pub combine: Option<Arc<dyn Combine>>,
    pub limit: Option<u64>,
    pub resources: Resources,
}

/// The settings that do not change the result.
#[allow(missing_docs)]
#[derive(Clone)]
pub struct Resources {
    pub memory: u64,
    pub threads: usize,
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
