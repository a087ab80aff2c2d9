//! Standard input and output, and lists of paths, which are the same bytes on every system.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::os;

/// The path that [`open`] takes for standard input, on Windows too.
pub const INPUT_PATH: &str = "/dev/stdin";

/// Standard input, without a buffer. It blocks, even if the parent process made it non-blocking.
pub fn input() -> io::Result<Box<dyn Read + Send>> {
    os::standard_input()
}

/// Standard output, without std's buffer, which would search every write for newlines. It blocks as
/// [`input`] does. A flush reports the failures that NFS and FUSE show only at a close.
pub fn output() -> io::Result<Box<dyn Write + Send>> {
    os::standard_output()
}

/// Opens a file that is read from start to end, or standard input for [`INPUT_PATH`].
pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    if path == INPUT_PATH { input() } else { Ok(Box::new(File::open(path)?)) }
}

/// The path that a list names with `bytes`. On Windows they must be UTF-8.
pub fn path_from_bytes(bytes: Vec<u8>) -> Option<PathBuf> {
    os::path_from_bytes(bytes)
}
