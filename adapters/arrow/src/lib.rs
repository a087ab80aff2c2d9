//! Parquet and Arrow for typed-extsort.
//!
//! Depend on `typed-extsort` with the feature `arrow`, which re-exports what is stable here.
//!
//! ```text
//! file -> record batches -> pairs -> the engine -> rows -> record batches -> file
//! ```
//!
//! The key of a pair is the key's columns, and its value the whole row. Both are in the row format of
//! arrow-rs, which may change in any release, and so never leaves a sort.

mod batches;
mod checks;
mod columns;
mod dictionaries;
mod failure;
mod file;
mod ipc;
mod key;
mod parquet;
mod preview;
mod row_sizes;
mod rows;
mod stream;
mod table;
mod types;

pub use columns::{Class, Column, SortColumn, columns};
pub use preview::Preview;
pub use rows::RowDecoder;
pub use stream::BatchStream;
pub use table::Table;
pub use {::parquet as parquet_rs, arrow_array, arrow_schema};
