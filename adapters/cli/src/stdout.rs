//! Standard output, whatever the parent process made it.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use extsort::{Error, Result};
use rustix::event::{PollFd, PollFlags, poll};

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

/// Standard output without std's buffer, which would search every write for newlines.
pub struct Stdout(File);

impl Stdout {
    pub fn open() -> Result<Self> {
        let descriptor = io::stdout().as_fd().try_clone_to_owned();
        Ok(Self(descriptor.map_err(|error| Error::io(NAME, "open", error))?.into()))
    }
}

impl Write for Stdout {
    /// Waits where a non-blocking pipe is full. Other processes share that mode, so it stays.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(&self.0, PollFlags::OUT)], None)?;
                }
                outcome => return outcome,
            }
        }
    }

    /// NFS and FUSE report a failed write only when a descriptor is closed, any duplicate
    /// included. std drops that error.
    fn flush(&mut self) -> io::Result<()> {
        Ok(nix::unistd::close(self.0.try_clone()?)?)
    }
}
