//! Formats that wrap or stand in for the options' own.

use std::sync::{Arc, OnceLock};

use extsort::formats::{FileFormat, Format, Schema, Source};
use extsort::{Error, Result};

/// A closure as a format.
pub struct FormatFn<F>(pub F);

impl<F: Fn(&mut [Source<'_>]) -> Result<Schema> + Send + Sync> Format for FormatFn<F> {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        self.0(sources)
    }
}

/// Refuses lines, which the Python function of this name cannot take.
pub fn of_one_size(format: FileFormat, function: &'static str) -> impl Format {
    FormatFn(move |sources: &mut [Source<'_>]| match format.open(sources)? {
        schema if schema.is_variable_length() => Err(Error::invalid_option(format!(
            "{function} needs records of one size, which the lines format and tables do not have; \
             use sort_file or sort_table, or the text format for lines of one width"
        ))),
        schema => Ok(schema),
    })
}

/// Keeps what a format finds, which a sort does not give back. Clones share it.
#[derive(Clone)]
pub struct Recording {
    format: Arc<dyn Format>,
    found: Arc<OnceLock<Schema>>,
}

impl Recording {
    pub fn new(format: impl Format + 'static) -> Self {
        Self { format: Arc::new(format), found: Arc::default() }
    }

    pub fn schema(&self) -> &Schema {
        self.found.get().expect("a sort has opened the format")
    }
}

impl Format for Recording {
    fn open(&self, sources: &mut [Source<'_>]) -> Result<Schema> {
        let schema = self.format.open(sources)?;
        Ok(self.found.get_or_init(|| schema).clone())
    }
}
