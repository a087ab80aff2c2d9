//! The inputs that the command line names, standard input among them.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use extsort::options::Options;
use extsort::{Error, Input, Result};
use extsort_backends::stdio;

use crate::messages;

const STDIN: &str = "standard input";
const END_KEY: &str = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };

/// Whether the path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether records would be read from a terminal.
pub fn is_terminal(paths: &[PathBuf]) -> bool {
    (paths.is_empty() || paths.iter().any(|path| is_dash(path))) && io::stdin().is_terminal()
}

/// A path that opens what this one stands for.
pub fn path_of(path: &Path) -> &Path {
    if is_dash(path) { Path::new(stdio::INPUT_PATH) } else { path }
}

/// The inputs that are `named` on the command line, and those of `--files-from`.
pub fn paths(named: &[PathBuf], options: &Options) -> Result<Vec<PathBuf>> {
    let paths = options.inputs(named)?;
    let is_stdin = |path: &PathBuf| path_of(path) == stdio::INPUT_PATH;
    if options.files_read.iter().any(is_stdin) && paths.iter().any(is_stdin) {
        return Err(Error::invalid_input(STDIN, "it can be read only once; give - once"));
    }
    Ok(paths)
}

/// No path means standard input.
pub fn open(paths: &[PathBuf], quiet: bool) -> Result<Vec<Input<'static>>> {
    let refuse = |reason: &str| Err(Error::invalid_input(STDIN, reason));
    if paths.iter().filter(|path| is_dash(path)).count() > 1 {
        return refuse("it can be read only once; give - once");
    }
    if is_terminal(paths) {
        if paths.is_empty() {
            return refuse("it is a terminal; name an input file, or give - to type the records");
        } else if !quiet {
            messages::say(format!("reading records from the terminal; end them with {END_KEY}"));
        }
    }
    match paths {
        [] => Ok(vec![open_one(Path::new("-"))?]),
        _ => paths.iter().map(|path| open_one(path)).collect(),
    }
}

pub fn open_one(path: &Path) -> Result<Input<'static>> {
    if !is_dash(path) {
        return Ok(Input::file(path));
    }
    let file = stdio::input().map_err(|error| Error::io(STDIN, "open", error))?;
    Ok(Input::reader(STDIN, StandardInput { file, has_ended: false }))
}

struct StandardInput {
    file: Box<dyn Read + Send>,
    /// A terminal would go on after its end, and want another Ctrl-D.
    has_ended: bool,
}

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended || buffer.is_empty() {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        self.has_ended = count == 0;
        Ok(count)
    }
}
