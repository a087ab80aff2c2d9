//! The commands `sort` and `merge`.

use std::path::{Path, PathBuf};

use extsort::{Error, Result};

use crate::args::SortOptions;
use crate::input::{self, is_dash};
use crate::messages;
use crate::progress::Bar;
use crate::stats::Stats;
use crate::stdout;
use crate::terminal::TextOnly;

pub enum Mode {
    Sort,
    Merge,
}

/// Returns false only if it was to check the order, and found disorder.
pub fn run(mode: Mode, named: &[PathBuf], arguments: &SortOptions) -> Result<bool> {
    let SortOptions { settings, gnu, reporting, .. } = arguments;
    let output = arguments.output.as_deref().unwrap_or(Path::new("-"));
    let mut options = gnu.apply(settings.options()?)?;
    let paths = &input::paths(&gnu.inputs(named)?, &options)?;
    if let Some(check) = gnu.check() {
        let verdict = check.run(&options, input::open(paths, reporting.quiet)?);
        return verdict.map_err(|error| settings.explain(error));
    }
    if options.parts.is_some() && is_dash(output) {
        return Err(Error::invalid_option("--parts writes a directory; name it with -o"));
    }
    let bar = Bar::new(reporting.quiet || input::is_terminal(paths) || stdout::is_terminal(output));
    options.sorter = options.sorter.progress(bar.callback());
    let sort = if arguments.output.is_none() && stdout::is_terminal(output) {
        options
            .sort_as(TextOnly { format: options.format.clone(), compresses: options.compresses })?
    } else {
        options.sort()?
    };
    let stats = Stats::create(reporting, paths.iter().chain(&options.files_read), Some(output))?;

    let inputs = input::open(paths, reporting.quiet)?;
    let sorted = match mode {
        Mode::Sort if !gnu.merge => sort.sort(inputs),
        Mode::Sort | Mode::Merge => sort.merge(inputs),
    };
    let outcome = if options.parts.is_none() && stdout::is_named_by(output) {
        sorted.write_to(stdout::open()?)
    } else {
        options.write(sorted, output)
    };
    drop(bar);
    let report = outcome.map_err(|error| settings.explain(error))?;

    if !reporting.quiet {
        messages::warn(&report.warnings);
    }
    stats.write(&report).map(|()| true).map_err(|error| {
        Error::other(format!("{error}; the output is complete, and only the report is missing"))
    })
}
