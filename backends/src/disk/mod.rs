//! The file handling that all real backends share. They differ only in how bytes move.

mod dir;
mod input;
mod output;
mod target;

use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use extsort_core::io::{FileVersion, IoFile, Opened};

pub use self::dir::{create_dir, not_a_directory, not_empty};
pub use self::input::{max_open_files, open};
pub use self::output::create;
pub use self::target::{is_same_place, parent, volume};
use crate::os::{self, Caching};

/// A regular file, and what it is for.
pub struct DiskFile {
    pub file: os::Handle,
    pub role: Role,
}

pub enum Role {
    Input,
    Scratch,
    Output(Box<output::Staging>),
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Scratch => "scratch",
            Self::Output(_) => "output",
        })
    }
}

pub fn create_scratch(dir: &Path, caching: Caching) -> io::Result<DiskFile> {
    Ok(DiskFile { file: os::create_scratch(dir, caching)?, role: Role::Scratch })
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

impl DiskFile {
    fn staging(&self) -> io::Result<&output::Staging> {
        match &self.role {
            Role::Output(staging) => Ok(staging),
            _ => Err(not_an_output()),
        }
    }
}

impl IoFile for DiskFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.file.read_at(buffer, offset)
    }

    /// Writes all of it. A write that meets `ulimit -f` or the end of the disk is cut short, and only
    /// a write of the rest tells why. With direct I/O the engine cannot make that one, since it may
    /// start inside a page.
    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        self.file.write_all_at(buffer, offset).map(|()| buffer.len())
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.staging()?.commit(&self.file, size, None)
    }

    fn version(&self) -> io::Result<Option<FileVersion>> {
        match &self.role {
            Role::Output(staging) => Ok(staging.replaced_version()),
            _ => self.file.version().map(Some),
        }
    }

    fn commit_if_unchanged(&self, size: u64, expected: FileVersion) -> io::Result<()> {
        self.staging()?.commit(&self.file, size, Some(expected))
    }

    fn is_readable(&self) -> bool {
        true
    }

    fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        self.file.allocate(bytes)
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        self.file.discard(bytes)
    }
}

/// The methods of `IoBackend` that are alike for every backend on disk. The backend supplies
/// `fn serve(&self, DiskFile) -> io::Result<Box<dyn IoFile>>`.
macro_rules! backend_methods {
    ($caching:ident, descriptors_per_input: $descriptors:literal) => {
        fn open(&self, path: &std::path::Path) -> std::io::Result<$crate::OpenedInput> {
            $crate::disk::serve($crate::disk::open(path, $crate::os::Caching::$caching)?, |file| {
                self.serve(file)
            })
        }

        fn create_scratch(&self, dir: &std::path::Path) -> std::io::Result<Box<dyn IoFile>> {
            self.serve($crate::disk::create_scratch(dir, $crate::os::Caching::$caching)?)
        }

        fn create(&self, path: &std::path::Path) -> std::io::Result<$crate::OpenedOutput> {
            let created = $crate::disk::create(path, $crate::os::Caching::$caching)?;
            $crate::disk::serve(created, |file| self.serve(file))
        }

        fn create_dir(
            &self,
            path: &std::path::Path,
        ) -> std::io::Result<Box<dyn extsort_core::io::IoDir>> {
            $crate::disk::create_dir(path)
        }

        fn max_open_files(&self) -> usize {
            $crate::disk::max_open_files($descriptors)
        }

        fn volume(&self, path: &std::path::Path) -> Option<extsort_core::io::Volume> {
            $crate::disk::volume(path)
        }
    };
}

/// The methods of `IoFile` that move no bytes, passed on to a field.
#[cfg(target_os = "linux")]
macro_rules! file_methods {
    ($($field:ident).+) => {
        fn is_readable(&self) -> bool {
            true
        }

        fn size(&self) -> std::io::Result<u64> {
            self.$($field).+.size()
        }

        fn commit(&self, size: u64) -> std::io::Result<()> {
            self.$($field).+.commit(size)
        }

        fn version(&self) -> std::io::Result<Option<extsort_core::io::FileVersion>> {
            self.$($field).+.version()
        }

        fn commit_if_unchanged(
            &self,
            size: u64,
            expected: extsort_core::io::FileVersion,
        ) -> std::io::Result<()> {
            self.$($field).+.commit_if_unchanged(size, expected)
        }

        fn allocate(&self, bytes: std::ops::Range<u64>) -> std::io::Result<()> {
            self.$($field).+.allocate(bytes)
        }

        fn discard(&self, bytes: std::ops::Range<u64>) -> std::io::Result<()> {
            self.$($field).+.discard(bytes)
        }
    };
}

pub(crate) use backend_methods;
#[cfg(target_os = "linux")]
pub(crate) use file_methods;
