//! The split alone, into lasting run files.

use std::path::Path;

use super::open::Operation;
use super::space;
use crate::pipeline::Settings;
use crate::pipeline::sink::Directory;
use crate::pipeline::split::Filler;
use crate::{Decoder, Error, Input, Report, Result};

/// Runs the split alone, and keeps its runs as files in the new directory `path`.
pub fn write_run_files(settings: Settings, inputs: Vec<Input<'_>>, path: &Path) -> Result<Report> {
    let (operation, sources) = Operation::open(settings, Some(inputs))?;
    let spec = &operation.spec;
    let keeps_records = spec.pairs.is_none() || spec.decoder().is_some_and(Decoder::keeps_records);
    if spec.encoder().is_some() || !keeps_records {
        let cause = "run files must be read again, and this format's encoder or decoder writes \
                     something else";
        return Err(Error::invalid_option(cause));
    }
    let directory = Directory::create(operation.output(), path)?;
    space::check(&operation, false, Some(path))?;
    let mut split = operation.split();
    split.plan = split.plan.writing_every_chunk();
    // A subtotal is private to one sort.
    split.reducer.folds_partly = false;
    let mut filler = Filler::new(split, directory);
    filler.read(sources)?;
    // An empty input still gets one run file, which carries its header.
    filler.into_sink()?.commit()?;
    Ok(operation.report())
}
