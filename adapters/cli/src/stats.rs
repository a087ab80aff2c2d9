//! The report that `--stats` asks for.

use std::path::{Path, PathBuf};

use extsort::{Error, Result, printable};
use extsort_backends::is_same_place;
use serde::Serialize;

use crate::args::Reporting;
use crate::input::is_dash;
use crate::output::{Output, is_unread};
use crate::stdout;

/// Opened before the work, so that a bad path costs none.
pub struct Stats(Option<Opened>);

struct Opened {
    report: Output,
    path: PathBuf,
    /// The output of the sort.
    output: Option<PathBuf>,
}

impl Stats {
    /// Refuses a report that would replace one of the `inputs`, or mix with the `output`.
    pub fn create<'a>(
        options: &Reporting,
        inputs: impl Iterator<Item = &'a PathBuf>,
        output: Option<&'a Path>,
    ) -> Result<Self> {
        let Some(path) = options.stats.clone() else { return Ok(Self(None)) };
        let inputs = inputs.map(PathBuf::as_path).filter(|input| !is_dash(input));
        check_apart(&path, inputs.chain(output))?;
        Ok(Self(Some(Opened {
            report: Output::create(&path)?,
            path,
            output: output.map(Path::to_owned),
        })))
    }

    pub fn write(self, report: &impl Serialize) -> Result<()> {
        let Some(opened) = self.0 else { return Ok(()) };
        // Where case is ignored, two new names turn out to be one only once the output is there.
        check_apart(&opened.path, opened.output.as_deref())?;
        let json = escape(&serde_json::to_string_pretty(report).map_err(Error::other)?) + "\n";
        match opened.report.write_with(|writer| writer.write_all(json.as_bytes())) {
            // The exit status of a check must still tell its verdict.
            Err(error) if is_unread(&error) => Ok(()),
            outcome => outcome,
        }
    }
}

fn check_apart<'a>(report: &Path, others: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let is_report = |other| match (stdout::is_named_by(report), stdout::is_named_by(other)) {
        (false, false) => is_same_place(report, other),
        (report_is_stdout, other_is_stdout) => report_is_stdout && other_is_stdout,
    };
    if others.into_iter().any(is_report) {
        return Err(Error::invalid_option(format!(
            "--stats {}: that is also an input or the output; give the report a file of its own",
            report.display()
        )));
    }
    Ok(())
}

/// Escapes the unprintable characters that JSON allows in a string. They read back the same.
fn escape(json: &str) -> String {
    let mut escaped = String::new();
    for character in json.chars() {
        let is_printable = printable(character) == character.to_string();
        // A newline within a string is escaped already, so this one is between values.
        if character != '\n' && !is_printable {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
