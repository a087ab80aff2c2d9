//! Reads from the page cache what is there already, and brings nothing into it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::{Mutex, PoisonError};

use rustix::fs::{Advice, fadvise, major, minor};

use crate::bypass::alignment;
use crate::os::unix::calls;

/// An input, opened a second time without `O_DIRECT`.
pub struct CachedInput {
    file: File,
    size: u64,
    read_ahead: u64,
}

impl CachedInput {
    /// `None` if the kernel does not tell what is cached.
    pub fn new(input: &File) -> Option<Self> {
        let found = input.metadata().ok()?;
        // To a user who neither owns a file nor may write it, `mincore` reports every page as
        // cached, even one far beyond the end.
        if calls::is_cached(input, (found.len() + 1).next_multiple_of(1 << 30), 1) {
            return None;
        }
        let file = File::open(super::descriptor_path(input)).ok()?;
        // A page that is evicted between the look and the read comes back alone.
        fadvise(&file, 0, None, Advice::Random).ok()?;
        Some(Self { file, size: found.len(), read_ahead: read_ahead(found.dev()) })
    }

    /// `None` unless the bytes are all cached.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Option<io::Result<usize>> {
        // An earlier reader may have marked a page to start read-ahead, whatever our advice. That
        // does nothing if the window after the page is cached too. Else the new pages carry a
        // mark in turn, and the whole file follows.
        let len = buffer.len() as u64;
        let window = self.read_ahead.max(len) + alignment() as u64;
        let wanted = self.size.saturating_sub(offset).min(len + window);
        calls::is_cached(&self.file, offset, wanted as usize)
            .then(|| self.file.read_at(buffer, offset))
    }
}

/// The device's read-ahead window, in bytes. The last answer is kept, for thousands of small files.
fn read_ahead(device: u64) -> u64 {
    static LAST: Mutex<Option<(u64, u64)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    let known = last.filter(|&(known, _)| known == device);
    last.insert(known.unwrap_or_else(|| (device, look_up_read_ahead(device)))).1
}

fn look_up_read_ahead(device: u64) -> u64 {
    /// More than any default.
    const ASSUMED_KIB: u64 = 16 << 10;
    let id = format!("{}:{}", major(device), minor(device));
    // A partition has the window of its disk.
    let places = [format!("/sys/class/bdi/{id}"), format!("/sys/dev/block/{id}/../bdi")];
    let read = |dir| fs::read_to_string(format!("{dir}/read_ahead_kb")).ok()?.trim().parse().ok();
    places.into_iter().find_map(read).unwrap_or(ASSUMED_KIB) << 10
}
