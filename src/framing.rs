//! How a sort finds the records in its inputs.

use std::sync::Arc;

use extsort_core::pairs::PairSchema;
use extsort_core::{Format, Schema, Source};

use crate::{Error, Layout, Result};

type Open = dyn Fn(&mut [Source<'_>], u64) -> Result<Schema> + Send + Sync;

/// A kind of records as a [`Format`], with the header that the sort was given.
#[derive(Clone)]
pub(crate) struct Framing {
    open: Arc<Open>,
    header: u64,
}

impl Framing {
    fn new(
        open: impl Fn(&mut [Source<'_>], u64) -> Result<Schema> + Send + Sync + 'static,
    ) -> Self {
        Self { open: Arc::new(open), header: 0 }
    }

    pub fn layout(layout: impl Layout + 'static) -> Self {
        let schema = Schema::new(Arc::new(layout));
        Self::new(move |sources, header| schema.clone().take_header(sources, header))
    }

    /// A layout that depends on the inputs, of which there are none if the records are pushed.
    #[cfg(feature = "serde")]
    pub fn layout_for(
        layout: impl Fn(&[Source<'_>]) -> Arc<dyn Layout> + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |sources, header| Schema::new(layout(sources)).take_header(sources, header))
    }

    pub fn pairs(pairs: PairSchema) -> Self {
        let schema = Schema::of_pairs(pairs);
        Self::new(move |_, _| Ok(schema.clone()))
    }

    pub fn format(format: impl Format + 'static) -> Self {
        Self::new(move |sources, header| match header {
            0 => format.open(sources),
            _ => Err(Error::invalid_option("give the header to the format, not to the sort")),
        })
    }

    pub fn header(self, header: u64) -> Self {
        Self { header, ..self }
    }
}

impl Format for Framing {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        (self.open)(sources, self.header)
    }
}
