//! Formats: how files that hold more than bare records get in and out.

use std::fmt;
use std::sync::Arc;

use crate::{Error, Fold, Layout, Result, Source};

/// The longest header: 1 MiB. It is held in memory, outside the budget.
pub const MAX_HEADER_SIZE: u64 = 1 << 20;

/// A kind of file: finds the records in each input, and says how they are laid out.
pub trait Format: Send + Sync {
    /// Looks at all the inputs, in order, and narrows each to its records with
    /// [`Source::skip`] and its kin. There are none when the records are pushed.
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema>;
}

/// What a [`Format`] found: the layout of the records, and what goes in front of the output.
#[derive(Clone)]
pub struct Schema {
    pub(crate) layout: Arc<dyn Layout>,
    pub(crate) header: Header,
    pub(crate) fold: Option<Arc<dyn Fold>>,
    pub(crate) warnings: Vec<String>,
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let record_size = self.layout.record_size();
        f.debug_struct("Schema").field("record_size", &record_size).finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(crate) enum Header {
    Fixed(Arc<[u8]>),
    Counted(Arc<dyn Fn(u64) -> Vec<u8> + Send + Sync>),
}

impl Schema {
    /// Records of this layout, with no header.
    pub fn new(layout: Arc<dyn Layout>) -> Self {
        Self { layout, header: Header::Fixed(Arc::default()), fold: None, warnings: Vec::new() }
    }

    /// Starts every output file with these bytes.
    pub fn header(self, bytes: Vec<u8>) -> Self {
        Self { header: Header::Fixed(bytes.into()), ..self }
    }

    /// Skips the first `size` bytes of every source that is not empty, and makes those of the first
    /// the header.
    pub fn take_header(self, sources: &mut [Source<'_>], size: u64) -> Result<Self> {
        if size > MAX_HEADER_SIZE {
            let limit = format!("a header has at most {MAX_HEADER_SIZE} bytes, not {size}");
            return Err(Error::invalid_option(limit));
        } else if size > 0 && sources.is_empty() {
            let cause = "a header is copied from the first input, and pushed records have none";
            return Err(Error::invalid_option(cause));
        }
        let mut header = Vec::new();
        for source in sources {
            if header.is_empty() {
                header = source.peek(0..size)?;
            }
            if size > 0 && !source.is_empty()? {
                source.skip(size)?;
            }
        }
        Ok(self.header(header))
    }

    /// Starts every output file with a header that states its number of records. The header must
    /// be equally long for every count, because it is rewritten in place before the commit.
    pub fn counted_header(self, header: impl Fn(u64) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self { header: Header::Counted(Arc::new(header)), ..self }
    }

    /// Folds the records that have equal keys.
    pub fn fold(self, fold: Arc<dyn Fold>) -> Self {
        Self { fold: Some(fold), ..self }
    }

    /// Adds to the [warnings](crate::Report::warnings) of the sort.
    pub fn warn(mut self, warning: String) -> Self {
        self.warnings.push(warning);
        self
    }

    /// The layout of the records.
    pub fn layout(&self) -> &Arc<dyn Layout> {
        &self.layout
    }

    /// The header of an output that holds this many records.
    pub fn header_for(&self, records: u64) -> Vec<u8> {
        match &self.header {
            Header::Fixed(bytes) => bytes.to_vec(),
            Header::Counted(header) => header(records),
        }
    }
}
