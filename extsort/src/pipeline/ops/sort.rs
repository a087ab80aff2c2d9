//! A whole sort or merge, from its inputs to one of the sinks.

use std::io::Write;
use std::path::Path;

use super::open::Operation;
use super::{sorted_inputs, space};
use crate::io::Opened;
use crate::pipeline::Settings;
use crate::pipeline::merge::{Merger, RunTable};
use crate::pipeline::run::Run;
use crate::pipeline::sink::{Blocks, Directory, PartFile};
use crate::pipeline::spec::Amount;
use crate::pipeline::split::{self, Outcome, SortedChunk};
use crate::pipeline::stream::{BoxedStream, Reducer};
use crate::{Input, Phase, Report, Result, Source};

/// A sort that is planned. The work starts once its sink is open, so a bad output fails early.
pub struct Job<'a> {
    operation: Operation,
    feed: Feed<'a>,
}

/// Pushes the records that have yet to come.
type Fill<'a> = Box<dyn FnOnce(&mut Intake) -> Result<()> + 'a>;

enum Feed<'a> {
    Unsorted(Vec<Source<'a>>),
    Sorted(Vec<Source<'a>>),
    Pushed(Box<Intake>, Fill<'a>),
}

/// The sort: takes the input in and splits it into runs, then merges runs until one merge is left.
/// A sink pulls the result from that merge, or from the only chunk.
fn sort(operation: &Operation, feed: Feed<'_>, output: Option<&Path>) -> Result<Sorted> {
    space::check(operation, matches!(feed, Feed::Unsorted(_)), output)?;
    let outcome = match feed {
        Feed::Unsorted(sources) => {
            let mut intake = split::Intake::new(operation.split(), operation.run_table());
            intake.read(sources)?;
            intake.finish()?
        }
        Feed::Pushed(mut intake, fill) => {
            fill(&mut intake)?;
            intake.inner.finish()?
        }
        Feed::Sorted(sources) => Outcome::Runs(sorted_inputs::table(operation, sources)?),
    };
    let records = match outcome {
        Outcome::Chunk(chunk) => Records::Chunk(chunk),
        Outcome::Runs(table) => Records::Runs(table.reduce()?, operation.merger()),
    };
    operation.meter.begin(Phase::Output, Some(records.amount().bytes));
    Ok(Sorted { records, reducer: operation.reducer() })
}

/// All records, one step from their order.
struct Sorted {
    records: Records,
    reducer: Reducer,
}

enum Records {
    Chunk(Box<SortedChunk>),
    Runs(Vec<Run>, Merger),
}

impl Records {
    fn amount(&self) -> Amount {
        match self {
            Self::Chunk(chunk) => chunk.amount(),
            Self::Runs(runs, _) => runs.iter().map(|run| run.amount).sum(),
        }
    }
}

impl Sorted {
    /// The records of the result, if that is known before it is pulled.
    fn count(&self) -> Option<u64> {
        let spec = &self.reducer.spec;
        let count = self.records.amount().records.min(spec.limit.unwrap_or(u64::MAX));
        spec.fold.is_none().then_some(count)
    }

    /// The result: gathered or merged, then folded and limited.
    fn into_stream(self) -> Result<BoxedStream<'static>> {
        let (runtime, records) = match self.records {
            Records::Chunk(chunk) => (chunk.runtime().clone(), chunk.into_stream()),
            Records::Runs(runs, merger) => (merger.runtime.clone(), merger.stream(runs)?),
        };
        Ok(self.reducer.reduce(records, &runtime))
    }
}

impl<'a> Job<'a> {
    /// Sorts `inputs` as one sequence.
    pub fn sort(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (operation, sources) = Operation::open(settings, Some(inputs))?;
        Ok(Self { operation, feed: Feed::Unsorted(sources) })
    }

    /// Merges `inputs`, each of which is sorted.
    pub fn merge(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (operation, sources) = Operation::open(settings, Some(inputs))?;
        Ok(Self { operation, feed: Feed::Sorted(sources) })
    }

    /// Sorts what `intake` has taken in, and what `fill` then pushes.
    pub fn pushed(intake: Intake, fill: impl FnOnce(&mut Intake) -> Result<()> + 'a) -> Self {
        Self {
            operation: intake.operation.clone(),
            feed: Feed::Pushed(Box::new(intake), Box::new(fill)),
        }
    }

    /// Writes the result to `path`.
    pub fn write_file(self, path: &Path) -> Result<Report> {
        let file = match self.operation.runtime.io.create(path)? {
            Opened::File(file) => file,
            Opened::Stream(mut stream) => return self.write_stream(path, &mut stream),
        };
        let Self { operation, feed } = self;
        let sorted = sort(&operation, feed, Some(path))?;
        operation.output().write_file(file, &mut *sorted.into_stream()?)?;
        Ok(operation.report())
    }

    /// Writes the result to `stream`, which errors call `name`.
    pub fn write_stream(self, name: &Path, stream: &mut dyn Write) -> Result<Report> {
        let output = self.operation.output();
        output.check_streamable(name)?;
        let sorted = sort(&self.operation, self.feed, None)?;
        let count = sorted.count();
        let mut blocks = Blocks::start(output.clone(), || sorted.into_stream())?;
        output.write_stream(name, stream, &mut blocks, count)?;
        Ok(blocks.finish())
    }

    /// Writes the result as `parts` files in the new directory `path`, which appears only once
    /// `describe` has succeeded with each.
    pub fn write_parts<P>(
        self,
        path: &Path,
        parts: usize,
        mut describe: impl FnMut(PartFile) -> Result<P>,
    ) -> Result<(Vec<P>, Report)> {
        Directory::check_parts(parts)?;
        let Self { operation, feed } = self;
        let mut directory = Directory::create(operation.output(), path)?;
        let mut records = sort(&operation, feed, Some(path))?.into_stream()?;
        let write_part = |left| describe(directory.write_part(&mut *records, left)?);
        let parts = (1..=parts).rev().map(write_part).collect::<Result<_>>()?;
        drop(records);
        directory.commit()?;
        Ok((parts, operation.report()))
    }

    /// Hands the result to the caller.
    pub fn into_blocks(self) -> Result<Blocks> {
        let sorted = sort(&self.operation, self.feed, None)?;
        Blocks::start(self.operation.output(), || sorted.into_stream())
    }
}

/// A sort that takes in pushed records.
pub struct Intake {
    operation: Operation,
    inner: split::Intake<RunTable>,
}

impl Intake {
    /// Plans the sort.
    pub fn open(settings: Settings) -> Result<Self> {
        let (operation, _) = Operation::open(settings, None)?;
        let inner = split::Intake::new(operation.split(), operation.run_table());
        Ok(Self { operation, inner })
    }

    /// The bytes in one record.
    pub fn record_size(&self) -> usize {
        self.operation.spec.record_size
    }

    /// Appends whole records.
    pub fn push(&mut self, records: &[u8]) -> Result<()> {
        self.inner.push(records)
    }
}

/// Runs the split alone, and keeps its runs as files in the new directory `path`.
pub fn split(settings: Settings, inputs: Vec<Input<'_>>, path: &Path) -> Result<Report> {
    let (operation, sources) = Operation::open(settings, Some(inputs))?;
    let directory = Directory::create(operation.output(), path)?;
    space::check(&operation, false, Some(path))?;
    let mut split = operation.split();
    split.plan.keeps_best = false;
    let mut intake = split::Intake::new(split, directory);
    intake.read(sources)?;
    // An empty input still gets one run file, which carries its header.
    intake.into_sink()?.commit()?;
    Ok(operation.report())
}
