//! The backend that leaves the page cache as it found it, without io_uring.

use std::io;

use extsort_core::io::{IoBackend, IoFile};
use extsort_core::{Error, Result};

use crate::choose::Policy;
use crate::disk::{self, DiskFile};
use crate::os;

/// Reads and writes around the page cache, so that a sort evicts nothing and pays for no copy.
///
/// On Linux it uses `O_DIRECT`; where a file system refuses that, `RWF_DONTCACHE`, or else
/// write-back and `POSIX_FADV_DONTNEED`. Input that is already cached is read from the cache. On
/// macOS it uses `F_NOCACHE`, and on Windows `FILE_FLAG_NO_BUFFERING`.
#[derive(Clone, Debug)]
pub struct Bypass {
    policy: Policy,
}

impl Bypass {
    /// The backend, on Linux, macOS or Windows. It refuses files on tmpfs, which has only the page cache;
    /// [`preferred_backend`](crate::preferred_backend) gives one that accepts them.
    pub fn new() -> Result<Self> {
        Self::with_policy(Policy::Strict)
    }

    pub(crate) fn with_policy(policy: Policy) -> Result<Self> {
        if os::HAS_UNBUFFERED {
            Ok(Self { policy })
        } else {
            Err(Error::backend_unavailable("bypass", "it needs Linux, macOS or Windows; use pread"))
        }
    }

    fn serve(&self, file: DiskFile) -> io::Result<Box<dyn IoFile>> {
        os::unbuffered(file, self.policy == Policy::Strict)
    }
}

/// A page. Devices accept less, but writes that share a block of the file system run one at a time.
pub fn alignment() -> usize {
    os::page_size().max(4096)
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
    disk::backend_methods!(Unbuffered, descriptors_per_input: 2);
}
