//! The inputs that the command line names, standard input among them.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use extsort::{CancelToken, Error, Input, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::messages;

const STDIN: &str = "standard input";

/// Whether the path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether records would be read from a terminal.
pub fn is_terminal(paths: &[PathBuf]) -> bool {
    (paths.is_empty() || paths.iter().any(|path| is_dash(path))) && io::stdin().is_terminal()
}

/// No path means standard input. A wait for a pipe ends once `cancel` is cancelled.
pub fn open(
    paths: &[PathBuf],
    quiet: bool,
    cancel: Option<&CancelToken>,
) -> Result<Vec<Input<'static>>> {
    let refuse = |reason: &str| Err(Error::invalid_input(STDIN, reason));
    if paths.iter().filter(|path| is_dash(path)).count() > 1 {
        return refuse("it can be read only once; give - once");
    }
    if is_terminal(paths) {
        if paths.is_empty() {
            return refuse("it is a terminal; name an input file, or give - to type the records");
        } else if !quiet {
            messages::say("reading records from the terminal; end them with Ctrl-D");
        }
    }
    match paths {
        [] => Ok(vec![open_one(Path::new("-"), cancel)?]),
        _ => paths.iter().map(|path| open_one(path, cancel)).collect(),
    }
}

fn open_one(path: &Path, cancel: Option<&CancelToken>) -> Result<Input<'static>> {
    let may_stall = || {
        let kind = path.metadata().map(|found| found.file_type());
        kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device())
    };
    let (name, file) = if is_dash(path) {
        (Path::new(STDIN), io::stdin().as_fd().try_clone_to_owned().map(File::from))
    } else if cancel.is_some() && may_stall() {
        (path, File::open(path))
    } else {
        return Ok(Input::file(path));
    };
    let file = file.map_err(|error| Error::io(name, "open", error))?;
    Ok(Input::reader(name, Stream { file, cancel: cancel.cloned(), has_ended: false }))
}

struct Stream {
    file: File,
    cancel: Option<CancelToken>,
    /// A terminal would go on after its end, and want another Ctrl-D.
    has_ended: bool,
}

impl Stream {
    fn wait(&self, cancel: &CancelToken) -> io::Result<()> {
        // The signal that cancels may go to another thread, and so not interrupt this one.
        const LOOK_AGAIN: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        while !cancel.is_cancelled() {
            if poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&LOOK_AGAIN))? > 0 {
                return Ok(());
            }
        }
        Err(io::Error::other(Error::Cancelled))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended || buffer.is_empty() {
            return Ok(0);
        }
        if let Some(cancel) = &self.cancel {
            self.wait(cancel)?;
        }
        let count = loop {
            match self.file.read(buffer) {
                // The parent process may have made the pipe non-blocking.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(&self.file, PollFlags::IN)], None)?;
                }
                outcome => break outcome?,
            }
        };
        self.has_ended = count == 0;
        Ok(count)
    }
}
