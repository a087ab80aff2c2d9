//! Linux's three ways around the page cache. A file falls back to the next when its file system refuses one.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::num::NonZeroU64;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use extsort_core::io::IoFile;
use rustix::fs::{Advice, AtFlags, OFlags, StatxFlags, fadvise, fcntl_setfl, statx};
use rustix::io::{Errno, ReadWriteFlags, preadv2, pwritev2};

use super::cached::CachedInput;
use crate::bypass::alignment;
use crate::disk::{self, DiskFile, Role};
use crate::os::unix::calls;
use crate::os::unix::file_system::FileSystem;

/// `O_DIRECT`: the bytes never enter the page cache.
const DIRECT: u8 = 0;
/// `RWF_DONTCACHE`, from Linux 6.14: the kernel drops each page once it is done with it.
const DONT_CACHE: u8 = 1;
/// We drop the pages ourselves.
const DROP_BEHIND: u8 = 2;
/// The page cache is the storage.
const IN_RAM: u8 = 3;

const DONT_CACHE_FLAG: ReadWriteFlags = ReadWriteFlags::from_bits_retain(libc::RWF_DONTCACHE as _);

/// A file whose reads and writes leave nothing in the page cache.
pub struct Uncached {
    pub disk: DiskFile,
    mode: AtomicU8,
    cached: OnceLock<Option<CachedInput>>,
    file_system: FileSystem,
}

impl Uncached {
    pub fn new(disk: DiskFile) -> Self {
        let file_system = FileSystem::of(&disk.file);
        // tmpfs accepts `O_DIRECT` and ignores it.
        let mode = if file_system == FileSystem::Ram {
            IN_RAM
        } else if set_direct(&disk.file) {
            DIRECT
        } else {
            DONT_CACHE
        };
        if file_system == FileSystem::Btrfs {
            // What `finish_read` cannot drop must not be read ahead.
            let _ = fadvise(&disk.file, 0, None, Advice::Random);
        }
        Self { disk, mode: AtomicU8::new(mode), cached: OnceLock::from(None), file_system }
    }

    /// Lets an input be read from the page cache where it is there already.
    pub fn reading_cached_input(mut self) -> Self {
        if matches!(self.disk.role, Role::Input) && !self.is_in_ram() {
            // It is opened by the first read, since many inputs are opened only for their size.
            self.cached = OnceLock::new();
        }
        self
    }

    pub fn is_in_ram(&self) -> bool {
        self.mode.load(SeqCst) == IN_RAM
    }

    #[cfg(feature = "glommio")]
    pub fn is_direct(&self) -> bool {
        self.mode.load(SeqCst) == DIRECT
    }

    /// Readies a buffer for a direct read. btrfs takes no page faults during one: at the first
    /// page that is not in memory yet, it reads the rest through the page cache.
    pub fn prepare_to_read(&self, buffer: &mut [u8]) {
        if self.file_system == FileSystem::Btrfs {
            for page in buffer.chunks_mut(alignment()) {
                page[0] = 0;
            }
        }
    }

    /// Cleans up after a direct read. btrfs reads compressed data through the page cache, a whole
    /// extent at a time, and does not tell when it has.
    pub fn finish_read(&self, offset: u64, len: usize) {
        const MAX_COMPRESSED_EXTENT: u64 = 128 << 10;
        if self.file_system == FileSystem::Btrfs {
            let start = offset.saturating_sub(MAX_COMPRESSED_EXTENT);
            let end = offset + len as u64 + MAX_COMPRESSED_EXTENT;
            self.drop_pages(start, (end - start) as usize);
        }
    }

    /// Makes a request in the first mode that takes it. `shape` is its offset, its length and its
    /// address, ORed: an unaligned request is the caller's fault, and not the file system's.
    fn with_fallback(
        &self,
        shape: u64,
        mut attempt: impl FnMut(u8) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let mode = self.mode.load(SeqCst);
            let outcome = attempt(mode);
            match (mode, outcome.as_ref().err().and_then(Errno::from_io_error)) {
                (DIRECT, Some(Errno::INVAL)) if shape.is_multiple_of(alignment() as u64) => {
                    fcntl_setfl(&self.disk.file, OFlags::empty())?;
                }
                (DONT_CACHE, Some(Errno::OPNOTSUPP | Errno::NOSYS)) => {
                    // What is read ahead would stay.
                    let _ = fadvise(&self.disk.file, 0, None, Advice::Random);
                }
                _ => return outcome,
            }
            self.mode.fetch_max(mode + 1, SeqCst);
        }
    }

    fn drop_pages(&self, offset: u64, len: usize) -> usize {
        if let Some(len) = NonZeroU64::new(len.next_multiple_of(alignment()) as u64) {
            let _ = fadvise(&self.disk.file, offset, Some(len), Advice::DontNeed);
        }
        len
    }
}

fn set_direct(file: &File) -> bool {
    // From Linux 6.1 a file system may say what it needs. 0 means that it would accept the flag
    // and use the cache all the same.
    let fits = |needed: u32| (1..=alignment()).contains(&(needed as usize));
    let is_refused =
        statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::DIOALIGN).is_ok_and(|found| {
            found.stx_mask & StatxFlags::DIOALIGN.bits() != 0
                && !(fits(found.stx_dio_offset_align) && fits(found.stx_dio_mem_align))
        });
    !is_refused && fcntl_setfl(file, OFlags::DIRECT).is_ok()
}

fn shape(buffer: &[u8], offset: u64) -> u64 {
    offset | (buffer.len() | buffer.as_ptr().addr()) as u64
}

impl IoFile for Uncached {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let cached = self.cached.get_or_init(|| CachedInput::new(&self.disk.file));
        if let Some(outcome) = cached.as_ref().and_then(|file| file.read_at(buffer, offset)) {
            return outcome;
        }
        self.prepare_to_read(buffer);
        self.with_fallback(shape(buffer, offset), |mode| match mode {
            DONT_CACHE => {
                let buffers = &mut [IoSliceMut::new(buffer)];
                Ok(preadv2(&self.disk.file, buffers, offset, DONT_CACHE_FLAG)?)
            }
            DROP_BEHIND => Ok(self.drop_pages(offset, self.disk.read_at(buffer, offset)?)),
            _ => self.disk.read_at(buffer, offset).inspect(|&len| self.finish_read(offset, len)),
        })
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        const WRITE_AND_WAIT: libc::c_uint = libc::SYNC_FILE_RANGE_WAIT_BEFORE
            | libc::SYNC_FILE_RANGE_WRITE
            | libc::SYNC_FILE_RANGE_WAIT_AFTER;
        let file = &self.disk.file;
        self.with_fallback(shape(buffer, offset), |mode| match mode {
            DONT_CACHE => {
                let count = pwritev2(file, &[IoSlice::new(buffer)], offset, DONT_CACHE_FLAG)?;
                // If that was cut short, the rest tells why.
                Ok(count + self.disk.write_at(&buffer[count..], offset + count as u64)?)
            }
            DROP_BEHIND => {
                let count = self.disk.write_at(buffer, offset)?;
                // Dirty pages cannot be dropped. The wait takes any error of the write-back from
                // the file, so the commit's sync would not see it again.
                match calls::write_back(file, offset, count, WRITE_AND_WAIT) {
                    Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(error),
                    _ => Ok(self.drop_pages(offset, count)),
                }
            }
            _ => self.disk.write_at(buffer, offset),
        })
    }

    fn fallback(&self) -> Option<String> {
        let how = match self.mode.load(SeqCst) {
            DIRECT => return None,
            DONT_CACHE => "has no O_DIRECT: used RWF_DONTCACHE",
            DROP_BEHIND => "has no O_DIRECT: dropped the pages after each request",
            _ => "is in RAM (tmpfs): used the page cache",
        };
        Some(format!("the file system of the {} {how}", self.disk.role))
    }

    disk::file_methods!(disk);
}
