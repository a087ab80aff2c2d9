//! `extsort._native`, which the Python package wraps. Its interface is in `_native.pyi`.

mod argsort;
mod batches;
mod error;
mod format;
mod options;
mod pair_runs;
mod program;
mod shards;
mod sort;
mod spool;
mod staged;
mod table;
mod task;
mod whole_files;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::options::{option_names, parse_size};
    #[pymodule_export]
    use crate::sort::{Sort, argsort_files, files_from};
    #[pymodule_export]
    use crate::table::{SortedTable, sort_table};
    #[pymodule_export]
    use crate::{batches::Batches, program::program, shards::Shards, staged::StagedParts};
    #[pymodule_export]
    use crate::{task::uninterrupted, whole_files::WholeFiles};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const BATCH_SIZE: usize = crate::batches::BATCH_SIZE;
}
