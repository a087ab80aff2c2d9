//! The portable backend: `pread` and `pwrite` through the page cache.

use std::io;

use extsort_core::io::{IoBackend, IoFile};

use crate::disk::{self, DiskFile, Role};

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

    fn serve(&self, file: DiskFile) -> io::Result<Box<dyn IoFile>> {
        Ok(match file.role {
            Role::Output(_) => Box::new(EagerOutput { disk: file }),
            _ => Box::new(file),
        })
    }
}

impl IoBackend for Pread {
    fn name(&self) -> &str {
        "pread"
    }

    fn fallback(&self) -> Option<String> {
        self.fallback.clone()
    }

    disk::backend_methods!(descriptors_per_input: 1);
}

/// Starts the write-back of each write at once, so that the disk works during the merge and not
/// after it. Scratch is left alone: with luck it is freed before it reaches the disk.
struct EagerOutput {
    disk: DiskFile,
}

impl IoFile for EagerOutput {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.disk.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        let count = self.disk.write_at(buffer, offset)?;
        #[cfg(target_os = "linux")]
        {
            /// Smaller writes are left to the kernel, which joins them into larger ones.
            const MIN_WRITE_BACK: usize = 256 << 10;
            if count >= MIN_WRITE_BACK {
                // Only a hint: without a wait flag, a failure stays for the commit's sync to find.
                let flags = libc::SYNC_FILE_RANGE_WRITE;
                let _ = crate::sys::write_back(&self.disk.file, offset, count, flags);
            }
        }
        Ok(count)
    }

    disk::file_methods!(disk);
}
