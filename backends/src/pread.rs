//! The portable backend: `pread` and `pwrite` through the page cache.

use std::io;
use std::ops::Range;
use std::path::Path;

use extsort_core::io::{IoBackend, IoDir, IoFile, Volume};

use crate::disk::{self, DiskFile};
use crate::{OpenedInput, OpenedOutput};

/// Reads and writes through the page cache. It runs on any Unix and any file system.
#[derive(Clone, Debug, Default)]
pub struct Pread {
    pub(crate) fallback: Option<String>,
}

impl Pread {
    /// The backend, which holds no resource of its own.
    pub fn new() -> Self {
        Self::default()
    }
}

impl IoBackend for Pread {
    fn name(&self) -> &str {
        "pread"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        disk::serve(disk::open(path)?, |file| Ok(Box::new(file)))
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        Ok(Box::new(disk::create_scratch(dir)?))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        disk::serve(disk::create(path)?, |file| Ok(Box::new(EagerOutput(file))))
    }

    fn create_dir(&self, path: &Path) -> io::Result<Box<dyn IoDir>> {
        disk::create_dir(path)
    }

    fn max_open_files(&self) -> usize {
        disk::max_open_files(1)
    }

    fn volume(&self, path: &Path) -> Option<Volume> {
        disk::volume(path)
    }

    fn fallback(&self) -> Option<String> {
        self.fallback.clone()
    }
}

/// Starts the write-back of each write at once, so that the disk works during the merge and not
/// after it. Scratch is left alone: with luck it is freed before it reaches the disk.
struct EagerOutput(DiskFile);

impl IoFile for EagerOutput {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        let count = self.0.write_at(buffer, offset)?;
        #[cfg(target_os = "linux")]
        {
            /// Smaller writes are left to the kernel, which joins them into larger ones.
            const MIN_WRITE_BACK: usize = 256 << 10;
            if count >= MIN_WRITE_BACK {
                // Only a hint: without a wait flag, a failure stays for the commit's sync to find.
                let flags = libc::SYNC_FILE_RANGE_WRITE;
                let _ = crate::sys::write_back(&self.0.file, offset, count, flags);
            }
        }
        Ok(count)
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.0.commit(size)
    }

    fn allocate(&self, bytes: Range<u64>) -> io::Result<()> {
        self.0.allocate(bytes)
    }
}
