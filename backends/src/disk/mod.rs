//! The file handling that all real backends share. They differ only in how bytes move.

mod dir;
mod input;
mod output;
mod space;
mod target;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use extsort_core::io::{IoFile, Opened};

pub use dir::{create_dir, not_a_directory, not_empty};
pub use input::open;
pub use output::create;
pub use space::{is_ram, max_open_files, volume};

/// A regular file, read and written as its descriptor's flags say.
pub struct DiskFile {
    pub file: File,
    pub role: Role,
}

pub enum Role {
    Input,
    Scratch,
    Output(output::Staging),
}

/// Creates a file that has no name.
pub fn create_scratch(dir: &Path) -> io::Result<DiskFile> {
    Ok(DiskFile { file: tempfile::tempfile_in(dir)?, role: Role::Scratch })
}

/// Hands a regular file to a backend's `serve`, and lets a stream pass.
pub fn serve<S>(
    opened: Opened<DiskFile, S>,
    serve: impl FnOnce(DiskFile) -> io::Result<Box<dyn IoFile>>,
) -> io::Result<Opened<Box<dyn IoFile>, S>> {
    match opened {
        Opened::File(file) => serve(file).map(Opened::File),
        Opened::Stream(stream) => Ok(Opened::Stream(stream)),
    }
}

pub fn not_an_output() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "it is not an output")
}

impl IoFile for DiskFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.file.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.file.write_at(buffer, offset)
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        match &self.role {
            Role::Output(staging) => staging.commit(&self.file, size),
            _ => Err(not_an_output()),
        }
    }

    fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        space::allocate(&self.file, bytes)
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        space::punch_hole(&self.file, bytes)
    }
}
