//! Finds out whether io_uring can run, and says what to do where it cannot.

use io_uring::IoUring;
use rustix::process::{Resource, getrlimit};

use crate::os;

/// glommio's own minimum.
const MIN_LOCKED_MEMORY: u64 = 512 << 10;

/// The executor's rings and eventfds, and the files of the smallest merge.
const MIN_DESCRIPTORS: usize = 16;

/// What is missing, and what to do about it. glommio itself checks that the kernel is new enough.
pub fn check() -> Result<(), String> {
    let or_else = "or use the bypass backend";
    let locked_memory = getrlimit(Resource::Memlock).current.unwrap_or(u64::MAX);
    if locked_memory < MIN_LOCKED_MEMORY {
        let limit = locked_memory >> 10;
        let needed = MIN_LOCKED_MEMORY >> 10;
        return Err(format!(
            "locked memory is limited to {limit} KiB; raise `ulimit -l` to {needed}, {or_else}"
        ));
    }
    if os::free_descriptors() < MIN_DESCRIPTORS {
        return Err(format!(
            "it needs {MIN_DESCRIPTORS} free descriptors; raise `ulimit -n`, {or_else}"
        ));
    }
    // A filter may allow a ring and forbid its use, which glommio would answer with a panic.
    IoUring::new(2).and_then(|ring| ring.submit()).map_err(|error| {
        format!(
            "io_uring is denied: {error}; allow it in the seccomp profile and in \
             kernel.io_uring_disabled, {or_else}"
        )
    })?;
    Ok(())
}
