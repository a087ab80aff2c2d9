//! The report that `--stats` asks for.

use std::path::{Path, PathBuf};

use extsort::backend::{IoBackend, Pread};
use extsort::{Error, Result, printable};
use serde::Serialize;

use crate::args::Reporting;
use crate::input::is_dash;
use crate::output::{Output, is_unread};
use crate::stdout;

/// Opened before the work, so that a bad path costs none.
pub struct Stats(Option<Output>);

impl Stats {
    /// Refuses a report that would replace one of the `inputs`, or mix with the `output`.
    pub fn create<'a>(
        options: &Reporting,
        inputs: impl Iterator<Item = &'a PathBuf>,
        output: Option<&'a Path>,
    ) -> Result<Self> {
        let Some(path) = &options.stats else { return Ok(Self(None)) };
        let place = Place::of(path);
        let mut taken = inputs.map(PathBuf::as_path).filter(|input| !is_dash(input)).chain(output);
        if place.is_some() && taken.any(|other| Place::of(other) == place) {
            return Err(Error::invalid_option(format!(
                "--stats {}: that is also an input or the output; give the report a file of its own",
                path.display()
            )));
        }
        Ok(Self(Some(Output::create(path)?)))
    }

    pub fn write(self, report: &impl Serialize) -> Result<()> {
        let Some(output) = self.0 else { return Ok(()) };
        let json = escape(&serde_json::to_string_pretty(report).map_err(Error::other)?) + "\n";
        match output.write_with(|writer| writer.write_all(json.as_bytes())) {
            // The exit status of a check must still tell its verdict.
            Err(error) if is_unread(&error) => Ok(()),
            outcome => outcome,
        }
    }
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

/// Equal for paths that lead to the same file, whether or not it exists yet.
#[derive(PartialEq)]
enum Place {
    Stdout,
    File(same_file::Handle),
    New(PathBuf),
}

impl Place {
    /// `None` for a device, which may take any number of writers.
    fn of(path: &Path) -> Option<Self> {
        if stdout::is_named_by(path) {
            return Some(Self::Stdout);
        }
        // On Windows even a look at a pipe would connect to it. A stream has no volume.
        let is_device = cfg!(windows) && Pread::new().volume(path).is_none();
        if is_device || path.metadata().is_ok_and(|found| !found.is_file()) {
            return None;
        } else if let Ok(file) = same_file::Handle::from_path(path) {
            return Some(Self::File(file));
        }
        let path = std::path::absolute(path).ok()?;
        Some(Self::New(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    }
}
