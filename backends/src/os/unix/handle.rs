//! Open regular files.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::{Deref, Range};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use extsort_core::io::{FileVersion, Opened};

use super::{durable, space};
use crate::os::Caching;

/// A regular file, which is read and written as its descriptor's flags say.
pub struct Handle(pub(super) File);

pub fn open_input(path: &Path, _: Caching) -> io::Result<Opened<Handle, File>> {
    let file = File::open(path)?;
    let found = file.metadata()?;
    let is_regular = found.is_file() && size_is_true(&file, &found);
    Ok(if is_regular { Opened::File(Handle(file)) } else { Opened::Stream(file) })
}

/// Files in `/proc` claim a size of 0 and those in `/sys` of one page, whatever they hold.
fn size_is_true(file: &File, found: &Metadata) -> bool {
    const LARGEST_PAGE: u64 = 64 << 10;
    let size = found.len();
    let ends_there = || {
        let count = file.read_at(&mut [0; 2], size.saturating_sub(1));
        count.is_ok_and(|count| count as u64 == size.min(1))
    };
    found.blocks() > 0 || size > LARGEST_PAGE || ends_there()
}

/// Creates a file that has no name.
pub fn create_scratch(dir: &Path, _: Caching) -> io::Result<Handle> {
    tempfile::tempfile_in(dir).map(Handle)
}

/// The version of what is at `path` itself, even if that is a symlink.
pub fn version_at(path: &Path) -> io::Result<FileVersion> {
    Ok(version(&fs::symlink_metadata(path)?))
}

/// Uses the time of the last change, which no program can set back as it can that of the content.
pub fn version(found: &Metadata) -> FileVersion {
    FileVersion::new((found.dev(), found.ino()), (found.len(), found.ctime(), found.ctime_nsec()))
}

impl Handle {
    pub fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    pub fn set_size(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    pub fn version(&self) -> io::Result<FileVersion> {
        Ok(version(&self.0.metadata()?))
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }

    pub fn write_all_at(&self, buffer: &[u8], offset: u64) -> io::Result<()> {
        self.0.write_all_at(buffer, offset)
    }

    pub fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        space::allocate(&self.0, bytes)
    }

    pub fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        space::punch_hole(&self.0, bytes)
    }

    pub fn sync(&self) -> io::Result<()> {
        durable::sync(&self.0)
    }

    /// The last call before a rename. It reports the failures that only a close shows.
    pub fn finish(&self) -> io::Result<()> {
        durable::check_close(&self.0)
    }
}

impl Deref for Handle {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl AsFd for Handle {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
