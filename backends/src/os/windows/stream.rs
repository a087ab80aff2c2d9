//! Devices, pipes and the standard streams, which are used from start to end.
//!
//! Their handles carry bytes as they are. Only the C library would turn LF into CR LF.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::{Path, PathBuf, Prefix};

use extsort_core::io::{FileVersion, Opened};
use windows_sys::Win32::Foundation::ERROR_PIPE_NOT_CONNECTED;
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};

use super::version::version;
use super::{Handle, is_any_of, prefix};
use crate::os::Caching;

/// A device or a named pipe, such as `NUL` or `\\.\pipe\name`. Even a look at a pipe would connect to it.
pub struct Special(PathBuf);

impl Special {
    /// What the absolute `path` stands for, unless it is an ordinary one.
    pub fn at(path: &Path) -> Option<Self> {
        let is_special = match prefix(path)? {
            // `\\.\C:\data` is a file.
            Prefix::DeviceNS(name) => is_pipe(name) || path.file_name().is_none(),
            Prefix::Verbatim(name) | Prefix::UNC(_, name) | Prefix::VerbatimUNC(_, name) => {
                is_pipe(name)
            }
            _ => false,
        };
        is_special.then(|| Self(path.into()))
    }

    /// None of them leads to a regular file.
    pub fn file(&self) -> Option<FileVersion> {
        None
    }

    pub fn open(self, _: Caching) -> io::Result<Opened<Handle, File>> {
        File::open(self.0).map(Opened::Stream)
    }

    pub fn create(self) -> io::Result<Box<dyn Write + Send>> {
        Ok(Box::new(Stream(OpenOptions::new().write(true).open(self.0)?)))
    }
}

fn is_pipe(name: &std::ffi::OsStr) -> bool {
    name.eq_ignore_ascii_case("pipe")
}

pub fn stream(file: File) -> impl Read + Write + Send {
    Stream(file)
}

struct Stream(File);

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Stream {
    /// A reader may also leave by disconnecting, for which std has no kind of error.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|error| match is_any_of(&error, &[ERROR_PIPE_NOT_CONNECTED]) {
            true => io::Error::new(io::ErrorKind::BrokenPipe, error),
            false => error,
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A console speaks UTF-16, which std turns into UTF-8.
pub fn standard_input() -> io::Result<Box<dyn Read + Send>> {
    let stdin = io::stdin();
    Ok(if stdin.is_terminal() { Box::new(stdin) } else { Box::new(duplicate(stdin)?) })
}

pub fn standard_output() -> io::Result<Box<dyn Write + Send>> {
    let stdout = io::stdout();
    Ok(if stdout.is_terminal() { Box::new(stdout) } else { Box::new(Stream(duplicate(stdout)?)) })
}

pub fn standard_input_version() -> io::Result<FileVersion> {
    let stdin = duplicate(io::stdin())?;
    // A question to a pipe would wait until every read of it has ended.
    // SAFETY: `stdin` keeps the handle open.
    match unsafe { GetFileType(stdin.as_raw_handle()) } {
        FILE_TYPE_DISK => version(&stdin),
        _ => Err(io::ErrorKind::NotSeekable.into()),
    }
}

fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}
