//! The destination of an output, for formats whose files come with other files.

use std::path::Path;

use crate::io::{Io, IoFile, Opened, retry};
use crate::{Input, Source, Spool};

/// Where an output is about to be written, and a view of the files that are there already.
pub struct Destination<'a> {
    io: &'a Io,
    path: Option<&'a Path>,
    is_reversed: bool,
}

impl<'a> Destination<'a> {
    pub(crate) fn new(io: &'a Io, path: Option<&'a Path>, is_reversed: bool) -> Self {
        Self { io, path, is_reversed }
    }

    /// Whether the sort turns the order of the keys round, for a file that states its order.
    pub fn is_reversed(&self) -> bool {
        self.is_reversed
    }

    /// An empty spool, for bytes of the output that cannot be written yet.
    pub fn spool(&self) -> Spool {
        Spool::new(self.io)
    }

    /// The path of the output file. It is `None` for a stream, and for parts, which go into a new
    /// directory.
    pub fn path(&self) -> Option<&Path> {
        self.path
    }

    /// The regular file at `path`, if there is one that can be read.
    pub fn file(&self, path: &Path) -> Option<Source<'static>> {
        Source::open(self.io, Input::file(path)).ok().filter(|source| source.size().is_some())
    }

    /// Whether the output takes the place of the regular file `input`, under any of its names.
    pub fn replaces(&self, input: &Path) -> bool {
        let Some(output) = self.path else { return false };
        let version = |path| self.open(path)?.version().ok()?;
        let is_same_file = || Some(version(output)?.is_same_file(version(input)?));
        output == input || is_same_file() == Some(true)
    }

    fn open(&self, path: &Path) -> Option<Box<dyn IoFile>> {
        match retry(|| self.io.backend().open(path)).ok()? {
            Opened::File(file) => Some(file),
            Opened::Stream(_) => None,
        }
    }
}
