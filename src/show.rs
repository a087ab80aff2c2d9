//! A look at one file before it is sorted.

use std::sync::Arc;

use extsort_core::Source;
use extsort_core::io::Io;

use crate::backend::Pread;
use crate::formats::FileFormat;
use crate::{Input, Result};

/// The layout that `format` finds in `input`, and a table of its first `records`, as text for a
/// person to read. Only those records are read, and one that holds no value is shown as invalid.
///
/// It needs the feature `formats`.
pub fn show<'a>(
    format: &FileFormat,
    input: impl Into<Input<'a>>,
    records: usize,
) -> Result<String> {
    let io = Io::new(Arc::new(Pread::new()));
    extsort_formats::show(format, Source::open(&io, input.into())?, records)
}
