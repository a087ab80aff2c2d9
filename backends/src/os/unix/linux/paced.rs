//! Steers Linux's page cache, which otherwise finds out late that a sort's files pass through once.
//!
//! Left alone, it starts to write only when much is dirty, and then stalls the writer. And a large
//! input pushes out the scratch, which is the only data that will be read again.

use std::io;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use extsort_core::io::IoFile;
use rustix::fs::{Advice, fadvise};

use crate::disk::{self, DiskFile, Role};
use crate::os::unix::file_system::FileSystem;
use crate::os::unix::{calls, memory};

/// Smaller writes are left to the kernel, which joins them into larger ones.
const MIN_WRITE_BACK: u64 = 256 << 10;

/// Pages are dropped in windows of this size, one window behind the requests. By then their
/// write-back has ended, and a window is a whole number of the cache's large pages.
const WINDOW: u64 = 16 << 20;

/// Scratch is written back once it passes a sixteenth of the cache. The kernel would start at a
/// tenth. Less is left alone: with luck it is freed before it reaches the disk.
const SCRATCH_SHARE: u64 = 16;

/// An input or output is dropped behind if it is larger than half of the cache, since the two
/// could not both stay.
const FILE_SHARE: u64 = 2;

/// A file that is read and written through the page cache.
pub struct Paced {
    disk: DiskFile,
    /// The bytes that the cache can take. Only files larger than a window ask.
    cache_size: OnceLock<u64>,
    /// Linux lets one thread write to a file at a time, and the others would wait by spinning.
    write_turn: Mutex<()>,
}

impl Paced {
    pub fn new(disk: DiskFile) -> Self {
        Self { disk, cache_size: OnceLock::new(), write_turn: Mutex::default() }
    }

    fn exceeds_share(&self, size: u64, share: u64) -> bool {
        size > WINDOW && size > self.cache_size.get_or_init(memory::cache_size) / share
    }

    /// Whether scratch that has reached `size` should be written back. btrfs frees an extent only
    /// once all of it is a hole, and late write-back makes extents of up to 128 MiB.
    fn is_scratch_due(&self, size: u64) -> bool {
        self.exceeds_share(size, SCRATCH_SHARE)
            || (size > WINDOW && FileSystem::of(&self.disk.file) == FileSystem::Btrfs)
    }

    /// Only a hint: without a wait flag, a failure stays for the commit's sync to find.
    fn start_write_back(&self, bytes: &Range<u64>) {
        let len = bytes.end - bytes.start;
        if len >= MIN_WRITE_BACK {
            let flags = libc::SYNC_FILE_RANGE_WRITE;
            let _ = calls::write_back(&self.disk.file, bytes.start, len as usize, flags);
        }
    }

    /// If a request for `bytes` has entered a new window of a large file, drops an earlier one.
    fn drop_behind(&self, bytes: &Range<u64>) {
        let first = bytes.start / WINDOW;
        let last = bytes.end / WINDOW;
        if first < last && self.size().is_ok_and(|size| self.exceeds_share(size, FILE_SHARE)) {
            let start = first.saturating_sub(1) * WINDOW;
            if let Some(len) = NonZeroU64::new((last - 1) * WINDOW - start) {
                let _ = fadvise(&self.disk.file, start, Some(len), Advice::DontNeed);
            }
        }
    }
}

impl IoFile for Paced {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.disk.read_at(buffer, offset)?;
        if matches!(self.disk.role, Role::Input) {
            self.drop_behind(&(offset..offset + count as u64));
        }
        Ok(count)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        let turn = self.write_turn.lock();
        let count = self.disk.write_at(buffer, offset)?;
        drop(turn);
        let written = offset..offset + count as u64;
        if matches!(self.disk.role, Role::Output(_)) {
            // The disk then works during the merge, and not after it.
            self.start_write_back(&written);
            self.drop_behind(&written);
        } else if self.is_scratch_due(written.end) {
            self.start_write_back(&written);
        }
        Ok(count)
    }

    disk::file_methods!(disk);
}

#[cfg(all(test, feature = "bypass"))]
mod tests {
    use extsort_core::io::Opened;

    use super::*;
    use crate::os::Caching;

    const SIZE: u64 = 3 * WINDOW;

    /// Reads a new file with a cache of this size, and tells whether its start is still cached.
    fn stays_cached(cache_size: u64) -> bool {
        // The directory of the program is on a disk, as the usual temp directory may not be.
        let dir = tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        let path = dir.path().join("input");
        std::fs::File::create(&path).unwrap().set_len(SIZE).unwrap();
        let Ok(Opened::File(input)) = disk::open(&path, Caching::Buffered) else {
            panic!("not a regular file")
        };
        let input = Paced { cache_size: cache_size.into(), ..Paced::new(input) };
        // Not a whole number of pages.
        let mut buffer = vec![0; 1_000_000];
        for offset in (0..SIZE).step_by(buffer.len()) {
            input.read_at(&mut buffer, offset).unwrap();
        }
        calls::is_cached(&input.disk.file, WINDOW / 2, 1)
    }

    #[test]
    fn only_an_input_that_is_too_large_for_the_cache_is_dropped_behind() {
        assert!(stays_cached(4 * SIZE));
        assert!(!stays_cached(SIZE));
    }
}
