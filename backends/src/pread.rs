//! The portable backend: positioned reads and writes through the page cache.

use std::io;

use extsort_core::io::{IoBackend, IoFile};

use crate::disk::{self, DiskFile};
use crate::os;

/// Reads and writes through the page cache. It runs on any system and any file system.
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
        Ok(os::buffered(file))
    }
}

impl IoBackend for Pread {
    fn name(&self) -> &str {
        "pread"
    }

    fn fallback(&self) -> Option<String> {
        self.fallback.clone()
    }

    disk::backend_methods!(Buffered, descriptors_per_input: 1);
}
