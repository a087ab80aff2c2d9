//! The record formats of typed-extsort.
//!
//! Depend on `typed-extsort`, which re-exports what is stable here.

/// Returns an `Error::InvalidOption` with this message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err(extsort_core::Error::invalid_option(format!($($message)*)))
    };
}

mod compression;
mod field;
mod format;
pub mod gensort;
pub mod limits;
mod size;
mod text;

pub use compression::OutputCodec;
pub use extsort_core::Metadata;
pub use field::{ByteOrder, Field, FieldLayout, FieldType, LineKey};
#[cfg(feature = "arrow")]
pub use format::table::sort_columns;
pub use format::{FileFormat, FormatKind, Keep};
pub use size::parse_size;

/// What `format` finds in `source`, and its first `records`, as text. It serves `extsort::show`.
pub fn show(
    format: &FileFormat,
    source: extsort_core::Source<'_>,
    records: usize,
) -> extsort_core::Result<String> {
    format.show(source, records)
}
