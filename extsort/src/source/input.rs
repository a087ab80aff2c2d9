//! Inputs as the caller names them.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::BatchSource;

/// A file or a reader to take records from. Paths convert into it.
pub struct Input<'a> {
    pub(super) name: PathBuf,
    pub(super) reader: Option<Box<dyn Read + 'a>>,
    pub(super) batches: Option<Box<dyn BatchSource>>,
    pub(crate) records: Option<Range<u64>>,
}

impl<'a> Input<'a> {
    /// The file at `path`, read through the backend. A FIFO or a device is read as a stream.
    /// All inputs are opened before any is read, so each FIFO needs a writer of its own.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { name: path.as_ref().into(), reader: None, batches: None, records: None }
    }

    /// A stream, read to its end on the calling thread. Errors call it `name`.
    pub fn reader(name: impl AsRef<Path>, reader: impl Read + 'a) -> Self {
        Self { reader: Some(Box::new(reader)), ..Self::file(name) }
    }

    /// Pairs that the caller has already made, for a format whose schema is [of batches](crate::Schema::of_batches).
    pub fn batches(name: impl AsRef<Path>, batches: Box<dyn BatchSource>) -> Self {
        Self { batches: Some(batches), ..Self::reader(name, io::empty()) }
    }

    /// A way to make it again on any thread, if it is only a path.
    #[doc(hidden)]
    pub fn as_sendable(&self) -> Option<impl FnOnce() -> Self + Send + use<'a>> {
        let (name, records) = (self.name.clone(), self.records.clone());
        self.reader.is_none().then_some(move || Self { records, ..Self::file(name) })
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    /// Takes only these records of a regular file, counted from 0.
    pub fn range(self, records: Range<u64>) -> Self {
        Self { records: Some(records), ..self }
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, records, .. } = self;
        f.debug_struct("Input").field("name", name).field("range", records).finish_non_exhaustive()
    }
}

impl<P: AsRef<Path>> From<P> for Input<'_> {
    fn from(path: P) -> Self {
        Self::file(path)
    }
}
