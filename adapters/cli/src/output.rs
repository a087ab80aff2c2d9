//! What the program writes itself: standard output, and files that appear whole or not at all.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use extsort::backend::{IoBackend, Pread};
use extsort::{Error, OutputFile, Result, Sorter};

use crate::stdout::{self, Stdout};

pub const SPACE_ADVICE: &str =
    "if the file system compresses, turn the check off with --no-space-check";

/// Whether the reader of a pipe has left with all that it wants, as `head` does.
pub fn is_unread(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == ErrorKind::BrokenPipe)
}

/// Refuses a file that its disk has no room for.
pub fn check_space(path: &Path, need: u64) -> Result<()> {
    match Pread::default().volume(path) {
        Some(volume) if volume.free < need && !stdout::is_named_by(path) => {
            let have = volume.free;
            let cause =
                format!("not enough free space: need {need} bytes, have {have}; {SPACE_ADVICE}");
            Err(Error::io(path, "create", io::Error::new(ErrorKind::StorageFull, cause)))
        }
        _ => Ok(()),
    }
}

/// An open output. If it is dropped unwritten, what is at its path stays as it was.
pub enum Output {
    Stdout(Stdout),
    File(PathBuf, OutputFile),
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        if stdout::is_named_by(path) {
            return stdout::open().map(Self::Stdout);
        }
        let sorter = Sorter::new().backend(Arc::new(Pread::default()));
        Ok(Self::File(path.into(), sorter.create_output(path)?))
    }

    /// Lets `write` produce the whole content, and commits it.
    pub fn write_with(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self {
            Self::Stdout(mut stream) => {
                let written = write(&mut stream).and_then(|()| stream.flush());
                written.map_err(|error| Error::io(stdout::NAME, "write", error))
            }
            Self::File(path, mut file) => {
                write(&mut file).map_err(|error| Error::io(path, "write", error))?;
                file.commit()
            }
        }
    }
}
