//! The commands `sort` and `merge`.

use std::path::PathBuf;

use extsort::formats::FileFormat;
use extsort::records::Bytes;
use extsort::{CancelToken, Error, Result, Sort, Sorter};

use crate::args::SortOptions;
use crate::input::{self, is_dash};
use crate::progress::Bar;
use crate::stats::Stats;
use crate::{messages, output, signals};

pub enum Mode {
    Sort,
    Merge,
}

pub fn run(mode: Mode, paths: &[PathBuf], options: &SortOptions) -> Result<()> {
    let SortOptions { output, result, means, tuning, reporting, layout } = options;
    if result.parts.is_some() && is_dash(output) {
        return Err(Error::invalid_option("--parts writes a directory; name it with -o"));
    }
    let bar = Bar::new(reporting.quiet || input::is_terminal(paths) || output::is_terminal(output));
    let cancel = CancelToken::new();
    let sorter = means.sorter(tuning)?.progress(bar.callback()).cancel_token(cancel.clone());
    let sort = order(&sorter, options)?;
    let stats = Stats::create(reporting, paths.iter().chain(&layout.layout), Some(output))?;

    // Only parts are staged under a name, which a signal would leave behind.
    let inputs = input::open(paths, reporting.quiet, result.parts.map(|_| &cancel))?;
    if result.parts.is_some() {
        signals::catch(&cancel)?;
    }
    let sorted = match mode {
        Mode::Sort => sort.sort(inputs),
        Mode::Merge => sort.merge(inputs),
    };
    let outcome = match result.parts {
        Some(parts) => sorted.write_parts(output, parts).map(|(_, report)| report),
        None if is_dash(output) => sorted.write_to(output::stdout()?),
        None => sorted.write_file(output),
    };
    drop(bar);
    let report = outcome.map_err(|error| means.explain(error))?;

    if !reporting.quiet {
        messages::warn(&report.warnings);
    }
    stats.write(&report)
}

fn order(sorter: &Sorter, SortOptions { layout, result, .. }: &SortOptions) -> Result<Sort<Bytes>> {
    let mut sort = sorter.format(result.sums.iter().fold(layout.file_format()?, FileFormat::sum));
    if result.reverse {
        sort = sort.reverse();
    }
    if result.unique {
        sort = sort.unique();
    }
    if let Some(records) = result.limit {
        sort = sort.limit(records);
    }
    Ok(sort)
}
