//! The portable backend: `pread` and `pwrite` through the page cache.

#[cfg(target_os = "linux")]
mod paced;

use std::io;

use extsort_core::io::{IoBackend, IoFile};

use crate::disk::{self, DiskFile};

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
        #[cfg(target_os = "linux")]
        let file = paced::Paced::new(file);
        Ok(Box::new(file))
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
