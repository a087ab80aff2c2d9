//! Runs: sorted records, wherever they lie. No code outside this folder knows how one is stored.
//!
//! A run in scratch is a sequence of *segments*, each a few whole records, and an *index* with the
//! size, the codec and the checksum of each. A run that is *held* in memory is bare records, and so
//! is an input of a merge.

pub(crate) mod codec;
mod index;
mod probe;
mod read_ahead;
mod reader;
mod regions;
mod scratch;
mod segments;
mod stored;
mod window;
mod writer;

use std::path::Path;
use std::sync::OnceLock;

use self::index::Index;
pub(super) use self::probe::Probe;
pub(super) use self::reader::RunReader;
pub(super) use self::scratch::Scratch;
pub(super) use self::writer::{RunWriter, hold};
use super::runtime::Stripes;
use super::spec::{Amount, Spec};
use super::stream::Stream;
use crate::io::Block;
use crate::plan::{RunKind, RunSize};
use crate::source::SourceFile;
use crate::{Result, Source};

/// The size that a stream is taken to have when the buffers of a merge are shared out.
const NOMINAL_STREAM_SIZE: u64 = 1 << 30;

/// Pairs that are held are looked up in pieces of this size, whose marks take a 4096th of theirs.
const MARKED_SIZE: usize = 64 << 10;

pub(super) struct Run {
    /// [`Amount::UNKNOWN`] for a stream.
    pub amount: Amount,
    /// The merges that its records have been through.
    pub passes: u32,
    place: Place,
}

enum Place {
    Stored(Stored),
    Held {
        block: Block,
        /// Where the records start.
        start: usize,
        /// For pairs, what is before each of their pieces, and then all. Only a cut needs it.
        marks: OnceLock<Vec<Amount>>,
    },
    /// An input of a merge. It is opened when its turn comes.
    Input(SourceFile),
    /// An input of a merge that is read on the caller's thread, as a stream or text must be.
    Stream {
        /// Its place among the inputs.
        number: usize,
        name: Box<Path>,
        is_file: bool,
        /// The size of the largest record that it may have.
        largest_record: u64,
    },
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

    /// Input `number`, a stream that is said to be sorted.
    pub fn stream(number: usize, source: &Source<'_>, spec: &Spec) -> Self {
        let place = Place::Stream {
            number,
            name: source.name().into(),
            is_file: source.size().is_some(),
            largest_record: spec.largest_record() as u64,
        };
        Self { amount: Amount::UNKNOWN, passes: 0, place }
    }

    /// Sorted records from `start` in `block`. If they leave most of it empty they move to a smaller.
    pub fn held(mut block: Block, mut start: usize, amount: Amount) -> Result<Self> {
        if amount.size() < block.len() / 2 {
            let mut smaller = Block::new(amount.size())?;
            smaller.copy_from_slice(&block[start..][..amount.size()]);
            block = smaller;
            start = 0;
        }
        Ok(Self { amount, passes: 0, place: Place::Held { block, start, marks: OnceLock::new() } })
    }

    /// The records of a run that is held.
    pub fn held_records(&self) -> Option<&[u8]> {
        match &self.place {
            Place::Held { block, start, .. } => Some(&block[*start..][..self.amount.size()]),
            _ => None,
        }
    }

    /// Where the pieces of a held run of pairs start, and where the last ends.
    fn marks(&self, spec: &Spec) -> &[Amount] {
        let (Place::Held { marks, .. }, Some(records)) = (&self.place, self.held_records()) else {
            panic!("the run is not held")
        };
        marks.get_or_init(|| {
            let mut marks = spec.pieces(records, MARKED_SIZE);
            let mut passed = Amount::default();
            for mark in &mut marks {
                passed += std::mem::replace(mark, passed);
            }
            marks.push(passed);
            marks
        })
    }

    /// At least the size of its largest record.
    pub fn largest_record(&self, spec: &Spec) -> u64 {
        match (&spec.pairs, &self.place) {
            (Some(_), Place::Stored(stored)) => stored.index.largest_segment(),
            (Some(_), Place::Held { .. }) => {
                let sizes =
                    self.marks(spec).windows(2).map(|marks| marks[1].bytes - marks[0].bytes);
                sizes.max().unwrap_or(0)
            }
            _ => spec.largest_record() as u64,
        }
    }

    /// The memory that its records take.
    pub fn held_memory(&self) -> u64 {
        match &self.place {
            Place::Held { block, .. } => block.len().next_multiple_of(crate::plan::PAGE) as u64,
            _ => 0,
        }
    }

    /// Forgets the first records of a run that is held.
    pub fn drop_front(&mut self, amount: Amount) {
        let Place::Held { start, marks, .. } = &mut self.place else {
            panic!("the run is not held")
        };
        marks.take();
        *start += amount.size();
        self.amount -= amount;
    }

    /// Its place among the inputs, if it is a stream.
    pub fn stream_number(&self) -> Option<usize> {
        match self.place {
            Place::Stream { number, .. } => Some(number),
            _ => None,
        }
    }

    /// Whether it is the caller's, and so not known to be sorted.
    pub fn is_input(&self) -> bool {
        matches!(self.place, Place::Input(_) | Place::Stream { .. })
    }

    /// Whether reading it takes a descriptor of its own.
    pub fn needs_descriptor(&self) -> bool {
        matches!(self.place, Place::Input(_) | Place::Stream { is_file: true, .. })
    }

    /// What the buffers for reading it depend on.
    pub fn size(&self) -> RunSize {
        let size = RunSize {
            bytes: self.amount.bytes,
            stored: 0,
            largest_segment: 0,
            kind: RunKind::Read,
        };
        match &self.place {
            Place::Stored(Stored { index, .. }) => RunSize {
                stored: index.stored_size(),
                largest_segment: index.largest_segment(),
                ..size
            },
            Place::Held { .. } => RunSize { kind: RunKind::Held, ..size },
            Place::Input(_) => RunSize { stored: size.bytes, kind: RunKind::Input, ..size },
            Place::Stream { largest_record, .. } => RunSize {
                bytes: NOMINAL_STREAM_SIZE,
                largest_segment: *largest_record,
                kind: RunKind::Fed,
                ..size
            },
        }
    }

    /// The memory that it takes in a table of runs.
    pub fn table_memory(&self) -> usize {
        let index = match &self.place {
            Place::Stored(stored) => stored.index.memory() + stored.stripes.memory(),
            _ => 0,
        };
        // A table that grows has up to twice the room that it needs.
        2 * size_of::<Self>() + index
    }
}

/// Takes the sorted chunks of a split.
pub(super) trait RunSink: Send + 'static {
    /// Writes `records` as the next run.
    fn write(&mut self, records: &mut dyn Stream) -> Result<()>;

    /// The part of the sink that keeps runs in memory, if it does.
    fn holder(&mut self) -> Option<&mut dyn Holder> {
        None
    }

    /// Whether the next run must be followed by [`compact`](Self::compact).
    fn is_nearly_full(&self) -> bool {
        false
    }

    /// Makes room for more runs. It may use all of the budget.
    fn compact(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Keeps runs in memory for as long as there is room.
pub(super) trait Holder {
    /// Takes the next run, which is held.
    fn hold(&mut self, run: Run) -> Result<()>;

    /// The memory of the runs that it holds.
    fn held_memory(&self) -> u64;

    /// Writes out the oldest records until no more than `bytes` are held.
    fn shrink_to(&mut self, bytes: u64) -> Result<()>;

    /// Whether it has a use for held runs even if they cannot all stay to the end.
    fn wants_runs(&self) -> bool {
        false
    }
}
