//! Runs: sorted records, wherever they lie. No code outside this folder knows how one is stored.
//!
//! A run in scratch is a sequence of *segments*, each a few whole records, and an *index* with the
//! size and the checksum of each. An input of a merge is a run too, of bare records.

mod index;
mod read_ahead;
mod reader;
mod scratch;
mod writer;

use self::index::Index;
pub(super) use self::reader::RunReader;
pub(super) use self::scratch::Scratch;
use super::runtime::Stripes;
use super::spec::{Amount, Spec};
use super::stream::Stream;
use crate::Result;
use crate::plan::RunSize;
use crate::source::SourceFile;

pub(super) struct Run {
    pub amount: Amount,
    /// The merges that its records have been through.
    pub passes: u32,
    place: Place,
}

enum Place {
    Scratch(Stored),
    /// An input of a merge. It is opened when its turn comes.
    Input(SourceFile),
}

/// Segments that lie one after another, and their index.
struct Stored {
    stripes: Stripes,
    index: Index,
}

impl Run {
    /// An input that is said to be sorted.
    pub fn input(file: SourceFile, spec: &Spec) -> Self {
        let amount = spec.amount(file.size() / spec.record_size as u64);
        Self { amount, passes: 0, place: Place::Input(file) }
    }

    /// Whether reading it takes a descriptor of its own.
    pub fn needs_descriptor(&self) -> bool {
        matches!(self.place, Place::Input(_))
    }

    /// What the buffers for reading it depend on.
    pub fn size(&self) -> RunSize {
        let bytes = self.amount.bytes;
        match &self.place {
            Place::Scratch(stored) => RunSize { bytes, stored: stored.index.stored_size() },
            Place::Input(_) => RunSize { bytes, stored: bytes },
        }
    }

    /// The memory that it takes in a table of runs.
    pub fn table_memory(&self) -> usize {
        let index = match &self.place {
            Place::Scratch(stored) => stored.index.memory(),
            Place::Input(_) => 0,
        };
        // A table that grows has up to twice the room that it needs.
        2 * size_of::<Self>() + index
    }
}

/// Takes the sorted chunks of a split.
pub(super) trait RunSink: Send + 'static {
    /// Makes `records` the next run.
    fn add(&mut self, records: &mut dyn Stream) -> Result<()>;

    /// Whether the next run must be followed by [`compact`](Self::compact).
    fn is_nearly_full(&self) -> bool {
        false
    }

    /// Makes room for more runs. It may use all of the budget.
    fn compact(&mut self) -> Result<()> {
        Ok(())
    }
}
