//! The command `check`.

use std::io::{self, Write};

use extsort::{CheckReport, Result};
use serde_json::json;

use crate::args::CheckOptions;
use crate::progress::Bar;
use crate::stats::Stats;
use crate::{input, messages};

/// Returns whether the inputs are in order.
pub fn run(arguments: &CheckOptions) -> Result<bool> {
    let CheckOptions { settings, reporting, .. } = arguments;
    let mut options = settings.options()?;
    let paths = input::paths(&arguments.inputs, &options)?;
    let bar = Bar::new(reporting.quiet || input::is_terminal(&paths));
    options.sorter = options.sorter.progress(bar.callback());
    let stats = Stats::create(reporting, paths.iter().chain(&options.files_read), None)?;
    let inputs = input::open(&paths, reporting.quiet)?;
    if reporting.quiet && reporting.stats.is_none() {
        // Nobody gets the counts, so the first disorder settles it.
        return options.sort()?.is_sorted(inputs).map_err(|error| settings.explain(error));
    }
    let outcome = options.sort()?.check(inputs);
    drop(bar);
    let report = outcome.map_err(|error| settings.explain(error))?;

    if !reporting.quiet {
        messages::warn(&report.warnings);
        // The exit status tells the verdict even if nobody reads this.
        let _ = io::stderr().write_all(valsort_lines(&report).as_bytes());
    }
    stats.write(&json!({
        "records": report.records,
        "duplicates": report.duplicates,
        "unordered": report.unordered,
        "first_unordered": report.first_unordered,
        // Many readers of JSON would round a number this large.
        "checksum": format!("{:x}", report.checksum),
        "warnings": report.warnings,
    }))?;
    Ok(report.is_sorted())
}

/// Scripts parse these lines, so they are valsort's to the letter: they count records from 0.
fn valsort_lines(report: &CheckReport) -> String {
    let CheckReport { records, checksum, duplicates, unordered, .. } = report;
    let totals = format!("Records: {records}\nChecksum: {checksum:x}");
    match report.first_unordered {
        None => {
            format!("{totals}\nDuplicate keys: {duplicates}\nSUCCESS - all records are in order\n")
        }
        Some(first) => format!(
            "First unordered record is record {first}\n{totals}\n\
             ERROR - there are {unordered} unordered records\n"
        ),
    }
}
