//! Reads the records of any format in the order that they are in.

use std::sync::Arc;

use extsort_core::pipeline::{self, Settings};

use crate::formats::{Format, Schema, Source};
use crate::{Error, Input, Layout, Report, Result};

/// Inputs that are open and have yet to be read. [`Sort::scan`](crate::Sort::scan) makes one.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("codes");
/// std::fs::write(&path, "#b2a1")?;
/// let codes = extsort::Sorter::new().records::<u16>().header(1);
/// let mut records = Vec::new();
/// codes.scan([&path])?.for_each_block(|block| {
///     records.extend_from_slice(block);
///     Ok(())
/// })?;
/// assert_eq!(records, b"b2a1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing is read until `for_each_block`"]
pub struct Scan<'a>(pipeline::Scan<'a>);

impl<'a> Scan<'a> {
    pub(crate) fn open(mut settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        settings.format = Arc::new(FixedWidthOnly(settings.format));
        pipeline::Scan::open(settings, inputs).map(Self)
    }

    /// The size and the key of the records. Its order is reversed if the sort's is.
    pub fn layout(&self) -> Arc<dyn Layout> {
        self.0.layout()
    }

    /// Hands the records to `callback` on the calling thread, in blocks of 2 MiB at most, or of one
    /// record. One that the layout refuses is an error, as it is in a sort.
    pub fn for_each_block(self, callback: impl FnMut(&[u8]) -> Result<()>) -> Result<Report> {
        self.0.for_each_block(callback)
    }
}

struct FixedWidthOnly(Arc<dyn Format>);

impl Format for FixedWidthOnly {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        let schema = self.0.open(sources)?;
        if schema.is_variable_length() {
            return Err(Error::invalid_option("a scan needs records of one size"));
        }
        Ok(schema)
    }
}
