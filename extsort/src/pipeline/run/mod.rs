//! Runs: sorted records, wherever they lie. No code outside this folder knows how one is stored.
//!
//! A run in scratch is a sequence of *segments*, each a few whole records, and an *index* with the
//! size, the codec and the checksum of each. A run that is *held* in memory is bare records. An input
//! of a merge is a run too, in its own format.

pub(crate) mod codec;
mod index;
mod packer;
mod probe;
mod reader;
mod scratch;
mod stored;
mod window;
mod writer;

use std::path::Path;
use std::sync::{Mutex, OnceLock};

use self::index::Index;
pub(super) use self::probe::RunProbe;
pub(super) use self::reader::RunReader;
pub(super) use self::scratch::Scratch;
pub(super) use self::writer::{RunWriter, hold};
use super::input::BatchReader;
use super::sequence::Sequence;
use super::spec::Spec;
use crate::amount::Amount;
use crate::io::{Block, Stripes};
use crate::pairs::{HEADER_SIZE, Measure, pairs};
use crate::plan::{RunKind, RunSize};
use crate::source::SourceFile;
use crate::{BatchSource, Result, Source};

/// The size that a stream is taken to have when the buffers of a merge are shared out.
const NOMINAL_STREAM_SIZE: u64 = 1 << 30;

/// Pairs that are held are looked up in pieces of this size, whose marks take a 4096th of theirs.
const MARKED_SIZE: usize = 64 << 10;

pub(super) struct Run {
    /// [`Amount::UNKNOWN`] for an input that must be read to tell.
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
        marks: OnceLock<Vec<Measure>>,
    },
    /// An input of a merge. It is opened when its turn comes.
    Input {
        file: SourceFile,
        /// If it is decoded, the size of the largest pair that it may have.
        largest_pair: Option<u64>,
    },
    /// An input of a merge that is read on the thread which drives the merge.
    Stream {
        /// Its place among the inputs.
        number: usize,
        name: Box<Path>,
        is_decoded: bool,
        /// The size of the largest record that it may have.
        largest_record: u64,
        /// If any thread may read it, its pairs, until its merge takes them.
        batches: Mutex<Option<Box<dyn BatchSource>>>,
    },
}

/// Segments that lie one after another, and their index.
struct Stored {
    stripes: Stripes,
    index: Index,
    /// Whether they are the records of an output, which a decoder must make pairs of.
    needs_decoder: bool,
    /// Whether its disks have ample room, so that it need not be freed sooner than the limit says.
    may_linger: bool,
}

impl Run {
    /// An input that is said to be sorted.
    pub fn input(file: SourceFile, spec: &Spec) -> Self {
        if spec.pairs.is_some() {
            return Self::surveyed_input(file, Amount::UNKNOWN, spec.largest_record() as u64);
        }
        let amount = spec.amount(file.size() / spec.record_size as u64);
        Self { amount, passes: 0, place: Place::Input { file, largest_pair: None } }
    }

    /// The same for an input that is decoded to this `amount` of pairs, none of which is beyond `largest`.
    pub fn surveyed_input(file: SourceFile, amount: Amount, largest: u64) -> Self {
        Self { amount, passes: 0, place: Place::Input { file, largest_pair: Some(largest) } }
    }

    /// Input `number`, a stream that is said to be sorted.
    pub fn stream(number: usize, source: &Source<'_>, spec: &Spec) -> Self {
        let place = Place::Stream {
            number,
            name: source.name().into(),
            is_decoded: spec.pairs.is_some(),
            largest_record: spec.largest_record() as u64,
            batches: Mutex::default(),
        };
        Self { amount: Amount::UNKNOWN, passes: 0, place }
    }

    /// The same for an input whose pairs come in `batches`.
    pub fn batches(number: usize, name: &Path, batches: Box<dyn BatchSource>, spec: &Spec) -> Self {
        let with_headers = |(records, bytes): (u64, u64)| Amount {
            records,
            bytes: bytes.saturating_add(records.saturating_mul(HEADER_SIZE as u64)),
        };
        let amount = batches.size().map_or(Amount::UNKNOWN, with_headers);
        let largest_record = batches
            .largest_pair()
            .saturating_add(HEADER_SIZE as u64)
            .min(spec.largest_record() as u64);
        let batches = Mutex::new(Some(batches));
        let place =
            Place::Stream { number, name: name.into(), is_decoded: false, largest_record, batches };
        Self { amount, passes: 0, place }
    }

    /// A reader of those batches, for the first who asks.
    pub fn take_batches(&self, spec: &Spec) -> Result<Option<BatchReader>> {
        let Place::Stream { name, batches, .. } = &self.place else { return Ok(None) };
        let batches = batches.lock().ok().and_then(|mut batches| batches.take());
        batches.map(|batches| BatchReader::new(name, batches, spec)).transpose()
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
    fn marks(&self, spec: &Spec) -> &[Measure] {
        let (Place::Held { marks, .. }, Some(records)) = (&self.place, self.held_records()) else {
            panic!("the run is not held")
        };
        marks.get_or_init(|| {
            let mut marks = vec![Measure::default()];
            let mut passed = Measure::default();
            for pair in pairs(records) {
                let piece_size = (passed - marks[marks.len() - 1]).amount.size();
                if piece_size > 0 && piece_size + pair.size() > MARKED_SIZE {
                    marks.push(passed);
                }
                let kept = spec.as_in_file(&records[passed.amount.size()..]);
                let skipped = (pair.size() - kept.len()) as u64;
                passed = passed.and(Measure { amount: Amount::one(pair.size()), skipped });
            }
            marks.push(passed);
            marks
        })
    }

    /// All its records, which are the sort's own.
    fn measure(&self, spec: &Spec) -> Measure {
        match &self.place {
            Place::Stored(stored) => stored.index.end().measure(),
            _ => *self.marks(spec).last().expect("the last mark is the end"),
        }
    }

    /// At least the size of its largest record.
    pub fn largest_record(&self, spec: &Spec) -> u64 {
        match (&spec.pairs, &self.place) {
            (Some(_), Place::Stored(stored)) => stored.index.largest_segment(),
            (Some(_), Place::Held { .. }) => {
                let sizes =
                    self.marks(spec).windows(2).map(|marks| (marks[1] - marks[0]).amount.bytes);
                sizes.max().unwrap_or(0)
            }
            _ => spec.largest_record() as u64,
        }
    }

    /// Whether its scratch, if it has any, need not be freed as soon as it can be.
    pub fn may_linger(&self) -> bool {
        !matches!(self.place, Place::Stored(Stored { may_linger: false, .. }))
    }

    /// What an output would have of it. 0 unless it is in scratch.
    pub fn stored_in_output(&self) -> u64 {
        let Place::Stored(stored) = &self.place else { return 0 };
        stored.index.end().measure().in_output().bytes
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
        if !amount.is_empty() {
            marks.take();
        }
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
        matches!(self.place, Place::Input { .. } | Place::Stream { .. })
    }

    /// Whether reading it takes a descriptor of its own.
    pub fn needs_descriptor(&self) -> bool {
        matches!(self.place, Place::Input { .. })
    }

    /// What the buffers for reading it depend on.
    pub fn size(&self) -> RunSize {
        let size = RunSize {
            bytes: self.amount.bytes,
            stored: 0,
            largest_segment: 0,
            kind: RunKind::Stored,
            is_decoded: false,
        };
        match &self.place {
            Place::Stored(Stored { index, needs_decoder, .. }) => RunSize {
                is_decoded: *needs_decoder,
                stored: index.stored_size(),
                largest_segment: index.largest_segment(),
                ..size
            },
            Place::Held { .. } => RunSize { kind: RunKind::Held, ..size },
            Place::Input { file, largest_pair } => RunSize {
                bytes: self.amount.known().map_or(file.size(), |amount| amount.bytes),
                stored: file.size(),
                largest_segment: largest_pair.unwrap_or(0),
                kind: RunKind::Input,
                is_decoded: largest_pair.is_some(),
            },
            Place::Stream { largest_record, is_decoded, .. } => RunSize {
                is_decoded: *is_decoded,
                bytes: NOMINAL_STREAM_SIZE,
                largest_segment: *largest_record,
                kind: RunKind::Stream,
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
    fn write(&mut self, records: &mut dyn Sequence) -> Result<()>;

    /// The part of the sink that keeps runs in memory, if it does.
    fn held_runs(&mut self) -> Option<&mut dyn HeldRuns> {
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
pub(super) trait HeldRuns {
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
