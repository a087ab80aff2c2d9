//! A whole sort or merge, from its inputs to one of the sinks.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::blocks::Blocks;
use super::context::{Context, Settings};
use super::intake::Intake;
use super::ordered::Ordered;
use super::sink::{self, Directory, PartFile};
use super::split::Target;
use super::writer::Batches;
use super::{passes, space};
use crate::io::Opened;
use crate::{Input, Report, Result, Source};

/// A sort that is planned. The work starts once its sink is open, so a bad output fails early.
pub struct Job<'a> {
    context: Arc<Context>,
    feed: Feed<'a>,
}

/// Pushes the records that have yet to come.
type Fill<'a> = Box<dyn FnOnce(&mut Intake) -> Result<()> + 'a>;

enum Feed<'a> {
    Unsorted(Vec<Source<'a>>),
    Sorted(Vec<Source<'a>>),
    Pushed(Intake, Fill<'a>),
}

impl<'a> Job<'a> {
    /// Sorts `inputs` as one sequence.
    pub fn sort(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (context, sources) = Context::open(settings, Some(inputs))?;
        Ok(Self { context, feed: Feed::Unsorted(sources) })
    }

    /// Merges `inputs`, each of which is sorted.
    pub fn merge(settings: Settings, inputs: Vec<Input<'a>>) -> Result<Self> {
        let (context, sources) = Context::open(settings, Some(inputs))?;
        Ok(Self { context, feed: Feed::Sorted(sources) })
    }

    /// Sorts what `intake` has taken in, and what `fill` then pushes.
    pub fn pushed(intake: Intake, fill: impl FnOnce(&mut Intake) -> Result<()> + 'a) -> Self {
        Self { context: intake.context.clone(), feed: Feed::Pushed(intake, Box::new(fill)) }
    }

    /// The pipeline: takes the input in, a chunk at a time, and spills the chunks as sorted runs;
    /// merges the surplus of runs; and returns the last merge, or the gather of the only chunk,
    /// folded and limited, for a sink to pull from.
    fn run(self, output: Option<&Path>) -> Result<Ordered<'static>> {
        let Self { context, feed } = self;
        let overflows = context.records > Some(context.plan.first_chunk_len as u64);
        let spills = overflows && !context.plan.keeps_best && matches!(feed, Feed::Unsorted(_));
        space::check(&context, spills, output)?;
        let intake = match feed {
            Feed::Sorted(sources) => return Ok(passes::merge_sources(&context, sources)?.reduced()),
            Feed::Unsorted(sources) => Intake::new(&context, Target::scratch()).with(sources)?,
            Feed::Pushed(mut intake, fill) => fill(&mut intake).map(|()| intake)?,
        };
        let (split, last_chunk) = intake.finish()?;
        Ok(split.into_ordered(last_chunk)?.reduced())
    }

    /// Writes the result to `path`.
    pub fn write_file(self, path: &Path) -> Result<Report> {
        let context = self.context.clone();
        match context.io.create(path)? {
            Opened::Stream(mut stream) => return self.write_stream(path, &mut stream),
            Opened::File(file) => {
                let mut records = self.run(Some(path))?;
                sink::write_file(&context, &mut Batches::default(), &file, &mut records, u64::MAX)?;
            }
        }
        Ok(context.finish())
    }

    /// Writes the result to `stream`, which errors call `name`.
    pub fn write_stream(self, name: &Path, stream: &mut dyn Write) -> Result<Report> {
        let context = self.context.clone();
        sink::check_streamable(&context, name)?;
        sink::write_stream(&context, name, stream, self.run(None)?)
    }

    /// Writes the result as `parts` files in the new directory `path`, which appears only once
    /// `describe` has succeeded with each.
    pub fn write_parts<P>(
        self,
        path: &Path,
        parts: usize,
        describe: impl FnMut(PartFile) -> Result<P>,
    ) -> Result<(Vec<P>, Report)> {
        Directory::check_parts(parts)?;
        let context = self.context.clone();
        let mut directory = Directory::create(&context, path)?;
        let parts = directory.write_parts(&mut self.run(Some(path))?, parts)?;
        let parts = parts.into_iter().map(describe).collect::<Result<_>>()?;
        directory.commit()?;
        Ok((parts, context.finish()))
    }

    /// Hands the result to the caller.
    pub fn into_blocks(self) -> Result<Blocks> {
        let context = self.context.clone();
        Blocks::new(&context, self.run(None)?)
    }
}

/// Runs the split alone, and keeps its runs as files in the new directory `path`.
pub fn split(settings: Settings, inputs: Vec<Input<'_>>, path: &Path) -> Result<Report> {
    let (context, sources) = Context::open(settings, Some(inputs))?;
    let target = Target::Directory(Directory::create(&context, path)?);
    space::check(&context, false, Some(path))?;
    let (split, last_chunk) = Intake::new(&context, target).with(sources)?.finish()?;
    if let Target::Directory(directory) = split.into_target(last_chunk)? {
        directory.commit()?;
    }
    Ok(context.finish())
}
