//! Containers: what the bytes of an output go through last, such as a compressor.

use std::sync::Arc;

use crate::{Destination, Result};

/// Makes the container of an output, for a format whose files are not records one after another.
pub type NewContainer = Arc<dyn Fn(&Destination<'_>) -> Arc<dyn Container> + Send + Sync>;

/// A kind of file that holds an output in a form of its own. Give it to
/// [`Schema::contained_in`](crate::Schema::contained_in).
///
/// It gets the header, the records and the trailer as one run of bytes. So the header must be known
/// ahead of the records, as for a stream.
pub trait Container: Send + Sync {
    /// Begins one output: a file, a part or a stream.
    fn writer(&self) -> Result<Box<dyn ContainerWriter>>;

    /// What it adds to the name of a part, such as `.gz`.
    fn extension(&self) -> &str {
        ""
    }

    /// The bytes that a writer allocates, with its output. They come out of the budget.
    fn memory(&self) -> usize {
        0
    }

    /// The same for each thread of the sort.
    fn thread_memory(&self) -> usize {
        0
    }
}

/// Writes one output. Its methods run in the sort's rayon pool, so their parallel loops use the
/// sort's threads. The engine writes and clears `out` after each call.
pub trait ContainerWriter: Send {
    /// Takes in the first of `bytes`, and returns how many. It may take none if it adds to `out`.
    ///
    /// Where one call's bytes end depends on the budget, and may be within a record.
    fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Result<usize>;

    /// Adds more of what is left to `out`, and returns whether that was all.
    fn finish(&mut self, out: &mut Vec<u8>) -> Result<bool>;
}
