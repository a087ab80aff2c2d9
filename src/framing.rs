//! How a sort finds the records in its inputs.

use std::sync::Arc;

use extsort_core::pairs::PairSchema;
use extsort_core::{CopiedEnvelope, Format, Metadata, Schema, Source};

use crate::{Error, Layout, Result};

type Open = dyn Fn(&mut [Source<'_>], Header) -> Result<Schema> + Send + Sync;

/// A kind of records as a [`Format`], with the header that the sort was given.
#[derive(Clone)]
pub(crate) struct Framing {
    open: Arc<Open>,
    pub header: Header,
}

/// What a sort says of the header of its inputs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Header {
    pub size: u64,
    pub metadata: Metadata,
}

impl Header {
    fn take(self, layout: Arc<dyn Layout>, sources: &mut [Source<'_>]) -> Result<Schema> {
        let mut envelope = CopiedEnvelope::of_bytes(sources, self.size, 0, self.metadata)?;
        envelope.count_records(sources, layout.record_size());
        Ok(Schema::new(layout).envelope(envelope))
    }
}

impl Framing {
    fn new(
        open: impl Fn(&mut [Source<'_>], Header) -> Result<Schema> + Send + Sync + 'static,
    ) -> Self {
        Self { open: Arc::new(open), header: Header::default() }
    }

    pub fn layout(layout: impl Layout + 'static) -> Self {
        let layout = Arc::new(layout);
        Self::new(move |sources, header| header.take(layout.clone(), sources))
    }

    /// A layout that depends on the inputs, of which there are none if the records are pushed.
    #[cfg(feature = "serde")]
    pub fn layout_for(
        layout: impl Fn(&[Source<'_>]) -> Arc<dyn Layout> + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |sources, header| header.take(layout(sources), sources))
    }

    pub fn pairs(pairs: PairSchema) -> Self {
        Self::of(Schema::of_pairs(pairs))
    }

    /// Records that need no look at the inputs.
    pub fn of(schema: Schema) -> Self {
        Self::new(move |_, _| Ok(schema.clone()))
    }

    pub fn format(format: impl Format + 'static) -> Self {
        Self::new(move |sources, header| match header {
            Header { size: 0, metadata: Metadata::Same } => format.open(sources),
            Header { size: 0, .. } => Err(Error::invalid_option(
                "give the rule for metadata to the format, not to the sort",
            )),
            _ => Err(Error::invalid_option("give the header to the format, not to the sort")),
        })
    }
}

impl Format for Framing {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        (self.open)(sources, self.header)
    }
}
