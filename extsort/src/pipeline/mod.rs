//! The one pipeline. `typed-extsort` is its typed front, and its only client.
//!
//! ```text
//! inputs -> split -+-> the only chunk ---+-> fold -> limit -> sink
//!                  +-> runs -> merge ----+
//! ```
//!
//! The three stages, `split`, `merge` and `sink`, never import each other: `ops` joins them. They
//! share what lies below them: runs, sequences of sorted records, and the runtime.

mod input;
mod merge;
mod ops;
pub(crate) mod run;
mod runtime;
mod sequence;
mod settings;
mod sink;
mod spec;
mod split;

pub use ops::{
    BoundKey, Intake, Job, Scan, Sharder, Splitters, check, is_sorted, lookup, write_run_files,
};
pub use runtime::SharedThreads;
pub use settings::{Place, Resources, Settings};
pub use sink::{Blocks, Content, PartFile, part_names};
