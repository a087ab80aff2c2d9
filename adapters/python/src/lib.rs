//! `extsort._native`, which the Python package wraps. Its interface is in `_native.pyi`.

mod error;
mod interrupt;
mod options;
mod shards;
mod sort;
mod staged;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::options::{option_names, parse_size};
    #[pymodule_export]
    use crate::{shards::Shards, sort::Sort, staged::StagedDir};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
