//! What the program writes itself: standard output, and files that appear whole or not at all.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use extsort::backend::{IoBackend, IoFile, Opened, OpenedOutput, Pread};
use extsort::{Error, Result};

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
pub struct Output {
    name: PathBuf,
    opened: OpenedOutput,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        if stdout::is_named_by(path) {
            let opened = Opened::Stream(Box::new(Stdout::open()?) as _);
            return Ok(Self { name: stdout::NAME.into(), opened });
        }
        let opened = Pread::default().create(path).map_err(|e| Error::io(path, "create", e))?;
        Ok(Self { name: path.into(), opened })
    }

    /// Lets `write` produce the whole content, and commits it.
    pub fn write_with(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let outcome = match self.opened {
            Opened::Stream(mut stream) => write(&mut stream).and_then(|()| stream.flush()),
            Opened::File(file) => {
                let mut appender = Appender { file, size: 0 };
                write(&mut appender).and_then(|()| appender.file.commit(appender.size))
            }
        };
        outcome.map_err(|error| Error::io(self.name, "write", error))
    }
}

struct Appender {
    file: Box<dyn IoFile>,
    size: u64,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write_at(bytes, self.size)?;
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
