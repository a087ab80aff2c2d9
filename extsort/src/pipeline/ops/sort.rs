//! A whole sort or merge, from its inputs to one of the sinks.

use std::io::{ErrorKind, Write};
use std::path::Path;

use super::iterators::{self, Splitters};
use super::last_pass::{LastPass, Records};
use super::open::Operation;
use super::presorted::{Presorted, Target};
use super::push::Intake;
use super::sorted_inputs::{self, Readiness};
use super::space;
use crate::io::{File, Opened};
use crate::pipeline::Settings;
use crate::pipeline::merge::Streams;
use crate::pipeline::sink::{Blocks, Consume, Content, Directory, FileSink, PartFile};
use crate::pipeline::split::{Filler, Outcome, Purpose};
use crate::{Destination, Error, Input, Report, Result, Source};

/// A sort that is planned. The work starts once its sink is open, so a bad output fails early.
pub struct Job<'a> {
    operation: Operation,
    inputs: Inputs<'a>,
}

/// Pushes the records that have yet to come.
type Fill<'a> = Box<dyn FnOnce(&mut Intake) -> Result<()> + 'a>;

enum Inputs<'a> {
    Unsorted(Vec<Source<'a>>),
    Sorted(Vec<Source<'a>>),
    Pushed(Box<Intake>, Fill<'a>),
}

/// The sort: takes the input in and splits it into runs, then merges runs until one merge is left.
/// A sink pulls the result from that merge, or from the only chunk.
///
/// Input that is in order may go to `file` on the way. The pipes of a merge are returned unread.
fn sort<'a>(
    operation: &Operation,
    inputs: Inputs<'a>,
    file: Option<File>,
    readiness: Readiness,
) -> Result<(LastPass, Streams<'a>, Target)> {
    let purpose = if file.is_some() { Purpose::File } else { Purpose::Sequence };
    let (outcome, mut streams) = split(operation, inputs, file, readiness, purpose)?;
    let _serial = operation.meter.serial_work();
    let (table, target) = outcome.sink.finish()?;
    let records = match outcome.only_chunk {
        Some(chunk) => Records::Chunk(Box::new(chunk)),
        None => Records::Runs(table.reduce(&mut streams)?),
    };
    Ok((LastPass::new(operation, records), streams, target))
}

/// The first half of that.
fn split<'a>(
    operation: &Operation,
    inputs: Inputs<'a>,
    file: Option<File>,
    readiness: Readiness,
    purpose: Purpose,
) -> Result<(Outcome<Presorted>, Streams<'a>)> {
    let mut streams = Streams::default();
    let outcome = match inputs {
        Inputs::Unsorted(sources) => {
            let runs = Presorted::new(operation, operation.run_table(), file);
            let mut filler = Filler::new(operation.split(), runs);
            filler.read(sources)?;
            filler.finish(purpose)?
        }
        Inputs::Pushed(mut intake, fill) => {
            intake.filler.with_sink(|runs| runs.offer(file))?;
            fill(&mut intake)?;
            intake.filler.finish(purpose)?
        }
        Inputs::Sorted(sources) => {
            let table = sorted_inputs::table(operation, sources, readiness, &mut streams)?;
            Outcome { sink: Presorted::new(operation, table, file), only_chunk: None }
        }
    };
    Ok((outcome, streams))
}

impl<'a> Job<'a> {
    /// Sorts `inputs` as one sequence.
    pub fn sort(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (operation, sources) = Operation::open(settings, Some(inputs))?;
        Ok(Self { operation, inputs: Inputs::Unsorted(sources) })
    }

    /// Merges `inputs`, each of which is sorted.
    pub fn merge(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (operation, sources) = Operation::open_to_merge(settings, inputs)?;
        Ok(Self { operation, inputs: Inputs::Sorted(sources) })
    }

    /// Sorts what `intake` has taken in, and what `fill` then pushes.
    pub fn pushed(intake: Intake, fill: impl FnOnce(&mut Intake) -> Result<()> + 'a) -> Self {
        let operation = intake.operation.clone();
        Self { operation, inputs: Inputs::Pushed(Box::new(intake), Box::new(fill)) }
    }

    fn check_space(&self, output: Option<&Path>) -> Result<()> {
        space::check(&self.operation, matches!(self.inputs, Inputs::Unsorted(_)), output)
    }

    /// A container needs the header ahead of the records, as a stream does.
    fn check_header(&self, output: &Path) -> Result<()> {
        match self.operation.spec.container {
            Some(_) => self.operation.output().check_streamable(output),
            None => Ok(()),
        }
    }

    /// Lets the format refuse the place of the output. `file` is its path, if it is one file.
    fn check_destination(&self, file: Option<&Path>) -> Result<()> {
        let destination =
            Destination::new(&self.operation.runtime.io, file, self.operation.spec.is_reversed);
        self.operation.schema.envelope.check_destination(&destination)
    }

    /// Writes the result to `path`.
    pub fn write_file(self, path: &Path) -> Result<Report> {
        let file = match self.operation.runtime.io.create(path)? {
            Opened::File(file) => file,
            Opened::Stream(mut stream) => return self.write_stream(path, &mut stream),
        };
        self.check_header(path)?;
        self.check_destination(Some(path))?;
        self.check_space(Some(path))?;
        let successor = self.early_successor(&file)?;
        let Self { operation, inputs } = self;
        let needs_count = operation.spec.container.is_some() && operation.output().needs_count();
        let readiness = if needs_count { Readiness::Counted } else { Readiness::None };
        let (sorted, streams, target) = sort(&operation, inputs, Some(file), readiness)?;
        let serial = operation.meter.serial_work();
        let mut sink = match target {
            Target::Begun(sink) => *sink,
            Target::Untouched(file) => {
                let file = file.or(successor).map_or_else(|| create_again(&operation, path), Ok)?;
                FileSink::begin(&operation.output(), file, sorted.most())?
            }
        };
        sorted.append_to(&mut sink, streams)?;
        sink.commit()?;
        drop(serial);
        Ok(operation.report())
    }

    /// A second output, in case `file` becomes a run. It is made ahead of the work only if it would
    /// replace a file: an output notes that file as it is created, and checks it at the commit.
    fn early_successor(&self, file: &File) -> Result<Option<File>> {
        let plan = &self.operation.plan.split;
        let is_split = !matches!(self.inputs, Inputs::Sorted(_));
        let may_become_run = is_split && plan.holds() && !plan.fits_one_chunk();
        let is_needed = may_become_run && file.version()?.is_some();
        is_needed.then(|| create_again(&self.operation, file.path())).transpose()
    }

    /// Writes the result to `stream`, which errors call `name`.
    pub fn write_stream(self, name: &Path, stream: &mut dyn Write) -> Result<Report> {
        let output = self.operation.output();
        output.check_streamable(name)?;
        self.check_destination(None)?;
        self.check_space(None)?;
        let readiness = if output.needs_count() { Readiness::Counted } else { Readiness::None };
        let (sorted, streams, _) = sort(&self.operation, self.inputs, None, readiness)?;
        let most = sorted.most();
        output.write_stream(name, stream, most, |write| {
            sorted.for_each_block(&output, streams, write)
        })?;
        Ok(self.operation.report())
    }

    /// Writes the result as `parts` files in the new directory `path`, which appears only once
    /// `describe` has succeeded with each.
    pub fn write_parts(
        self,
        path: &Path,
        parts: usize,
        mut describe: impl FnMut(PartFile) -> Result<()>,
    ) -> Result<Report> {
        Directory::check_parts(parts)?;
        self.check_header(path)?;
        self.check_destination(None)?;
        let mut directory = Directory::create(self.operation.output(), path)?;
        self.check_space(Some(path))?;
        let (sorted, streams, _) = sort(&self.operation, self.inputs, None, Readiness::Counted)?;
        let serial = self.operation.meter.serial_work();
        let mut records = sorted.into_sequence(streams)?;
        let write_part = |left| describe(directory.write_part(&mut *records, left)?);
        (1..=parts).rev().try_for_each(write_part)?;
        drop(records);
        directory.commit()?;
        drop(serial);
        Ok(self.operation.report())
    }

    /// Gives `consume` each block of the result, on this thread.
    pub fn for_each_block(self, consume: Consume<'_>) -> Result<Report> {
        self.check_space(None)?;
        let (sorted, streams, _) = sort(&self.operation, self.inputs, None, Readiness::None)?;
        sorted.for_each_block(&self.operation.output(), streams, consume)?;
        Ok(self.operation.report())
    }

    /// Hands the result to the caller, who may take it to another thread.
    pub fn into_blocks(self, content: Content) -> Result<Blocks> {
        self.check_space(None)?;
        let (sorted, ..) = sort(&self.operation, self.inputs, None, Readiness::Detached)?;
        sorted.into_blocks(self.operation.output(), content)
    }

    /// The same in several parts, in order.
    pub fn into_iterators(self, splitters: Splitters) -> Result<Vec<Blocks>> {
        self.check_space(None)?;
        let Self { operation, inputs } = self;
        let boundaries = splitters.into_boundaries(&operation)?;
        let (outcome, streams) = split(&operation, inputs, None, Readiness::None, Purpose::Runs)?;
        iterators::into_blocks(&operation, outcome.sink.finish()?.0, streams, &boundaries)
    }
}

/// A second output, to take the place of one that has become a run.
fn create_again(operation: &Operation, path: &Path) -> Result<File> {
    match operation.runtime.io.create(path)? {
        Opened::File(file) => Ok(file),
        Opened::Stream(_) => Err(Error::io(path, "create", ErrorKind::NotSeekable.into())),
    }
}
