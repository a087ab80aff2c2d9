//! The backend that leaves the page cache as it found it, without io_uring.

#[cfg(target_os = "linux")]
mod cached;
#[cfg(target_os = "linux")]
mod uncached;

use std::io;

use extsort_core::io::{IoBackend, IoFile};
use extsort_core::{Error, Result};

#[cfg(all(feature = "glommio", target_os = "linux"))]
pub use self::uncached::Uncached;
use crate::choose::Policy;
use crate::disk::{self, DiskFile};

/// Reads and writes around the page cache, so that a sort evicts nothing and pays for no copy.
///
/// On Linux it uses `O_DIRECT`; where a file system refuses that, `RWF_DONTCACHE`, or else
/// write-back and `POSIX_FADV_DONTNEED`. Input that is already cached is read from the cache. On
/// macOS it uses `F_NOCACHE`.
#[derive(Clone, Debug)]
pub struct Bypass {
    policy: Policy,
}

impl Bypass {
    /// The backend, on Linux or macOS. It refuses files on tmpfs, which has only the page cache;
    /// [`preferred_backend`](crate::preferred_backend) gives one that accepts them.
    pub fn new() -> Result<Self> {
        Self::with_policy(Policy::Strict)
    }

    pub(crate) fn with_policy(policy: Policy) -> Result<Self> {
        if cfg!(any(target_os = "linux", target_os = "macos")) {
            Ok(Self { policy })
        } else {
            Err(Error::backend_unavailable("bypass", "it needs Linux or macOS; use pread"))
        }
    }

    #[cfg(target_os = "linux")]
    fn serve(&self, file: DiskFile) -> io::Result<Box<dyn IoFile>> {
        let file = uncached::Uncached::new(file);
        if self.policy == Policy::Strict && file.is_in_ram() {
            let reason = "it is in RAM (tmpfs), where the page cache cannot be bypassed; use a \
                          path on a disk, or the pread backend";
            return Err(io::Error::new(io::ErrorKind::Unsupported, reason));
        }
        Ok(Box::new(file.reading_cached_input()))
    }

    #[cfg(not(target_os = "linux"))]
    fn serve(&self, file: DiskFile) -> io::Result<Box<dyn IoFile>> {
        #[cfg(target_os = "macos")]
        rustix::fs::fcntl_nocache(&file.file, true)?;
        Ok(Box::new(file))
    }
}

/// A page. Devices accept less, but writes that share a block of the file system run one at a time.
pub fn alignment() -> usize {
    rustix::param::page_size().max(4096)
}

impl IoBackend for Bypass {
    fn name(&self) -> &str {
        "bypass"
    }

    fn alignment(&self) -> usize {
        alignment()
    }

    fn fallback(&self) -> Option<String> {
        self.policy.fallback()
    }

    // An input has a second descriptor, for what is cached.
    disk::backend_methods!(descriptors_per_input: 2);
}
