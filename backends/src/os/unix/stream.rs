//! Pipes, devices and inherited descriptors, which are used from start to end.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;

use extsort_core::io::FileVersion;
use rustix::event::{PollFd, PollFlags, poll};

use super::{durable, handle};

pub fn stream(file: File) -> impl Read + Write + Send {
    BlockingStream(file)
}

pub fn standard_input() -> io::Result<Box<dyn Read + Send>> {
    Ok(Box::new(stream(duplicate(io::stdin())?)))
}

pub fn standard_output() -> io::Result<Box<dyn Write + Send>> {
    Ok(Box::new(stream(duplicate(io::stdout())?)))
}

pub fn standard_input_version() -> io::Result<FileVersion> {
    Ok(handle::version(&duplicate(io::stdin())?.metadata()?))
}

fn duplicate(descriptor: impl AsFd) -> io::Result<File> {
    Ok(descriptor.as_fd().try_clone_to_owned()?.into())
}

/// A stream that blocks, even if the process that it came from made it non-blocking.
struct BlockingStream(File);

impl BlockingStream {
    /// Makes `call`, and waits for `event` each time that it would block.
    fn blocking(
        &self,
        event: PollFlags,
        mut call: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match call(&self.0) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(&self.0, event)], None)?;
                }
                outcome => return outcome,
            }
        }
    }
}

impl Read for BlockingStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.blocking(PollFlags::IN, |mut file| file.read(buffer))
    }
}

impl Write for BlockingStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.blocking(PollFlags::OUT, |mut file| file.write(bytes))
    }

    /// The engine flushes once, after the last record.
    fn flush(&mut self) -> io::Result<()> {
        durable::check_close(&self.0)
    }
}
