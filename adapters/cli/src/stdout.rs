//! Standard output, whatever the parent process made it.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use extsort::{Error, Result};
use extsort_backends::stdio;

use crate::input::is_dash;

pub const NAME: &str = "standard output";

/// Whether the path stands for standard output.
pub fn is_named_by(path: &Path) -> bool {
    is_dash(path) || path == "/dev/stdout"
}

/// Whether what is written to the path goes to a terminal.
pub fn is_terminal(path: &Path) -> bool {
    is_named_by(path) && io::stdout().is_terminal()
}

pub type Stdout = Box<dyn Write + Send>;

pub fn open() -> Result<Stdout> {
    stdio::output().map_err(|error| Error::io(NAME, "open", error))
}
