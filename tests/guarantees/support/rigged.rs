//! Disks in memory that have a capacity, and that go wrong at a call of a chosen kind.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use extsort::backend::{Call, IoBackend, IoFile, Memory, Opened, OpenedInput};
use extsort::backend::{OpenedOutput, Volume};

const ALIGNMENT: usize = 4096;

/// The first component of a path names its disk. Clones share the disks and the counts.
#[derive(Clone, Default)]
pub struct Rigged {
    disks: Arc<Mutex<Vec<Disk>>>,
    calls: Arc<Mutex<HashMap<Call, u64>>>,
    /// The bytes that writes to scratch have passed over, less those that have been written since.
    scratch_gaps: Arc<AtomicI64>,
    failing: Option<(Call, u64)>,
    damaged_write: Option<u64>,
    lacks_holes: bool,
}

#[derive(Clone)]
struct Disk {
    name: PathBuf,
    files: Memory,
    capacity: u64,
}

impl Rigged {
    /// Limits the disk `name`, which must not have been used, to this many bytes.
    pub fn capacity(self, name: &str, capacity: u64) -> Self {
        let files = Memory::new().alignment(ALIGNMENT);
        self.disks.lock().unwrap().push(Disk { name: name.into(), files, capacity });
        self
    }

    /// Frees nothing of a file until it is closed, as some file systems do.
    pub fn without_holes(self) -> Self {
        Self { lacks_holes: true, ..self }
    }

    /// Makes the `nth` call of this kind fail with `EIO`, counting from 1.
    pub fn failing(self, call: Call, nth: u64) -> Self {
        Self { failing: Some((call, nth)), ..self }
    }

    /// Flips a bit in the `nth` write to an output, counting from 1.
    pub fn damaging_output(self, nth: u64) -> Self {
        Self { damaged_write: Some(nth), ..self }
    }

    pub fn calls(&self, call: Call) -> u64 {
        self.calls.lock().unwrap().get(&call).copied().unwrap_or(0)
    }

    /// Whether a scratch file has had a stretch before its end that was never written.
    pub fn has_scratch_gaps(&self) -> bool {
        self.scratch_gaps.load(Relaxed) > 0
    }

    /// The files on the disk of `path`.
    pub fn files(&self, path: &str) -> Memory {
        self.disk(path.as_ref()).1.files
    }

    /// The bytes on all disks, in files with a name or without.
    pub fn stored_bytes(&self) -> u64 {
        self.disks.lock().unwrap().iter().map(|disk| disk.files.stored_bytes()).sum()
    }

    /// The disk of `path`, and its number.
    fn disk(&self, path: &Path) -> (usize, Disk) {
        let name = PathBuf::from(path.iter().next().unwrap());
        let mut disks = self.disks.lock().unwrap();
        let number = disks.iter().position(|disk| disk.name == name).unwrap_or_else(|| {
            let files = Memory::new().alignment(ALIGNMENT);
            disks.push(Disk { name, files, capacity: u64::MAX });
            disks.len() - 1
        });
        (number, disks[number].clone())
    }

    /// Counts a call, and returns its number among its kind.
    fn count(&self, call: Call) -> io::Result<u64> {
        let mut calls = self.calls.lock().unwrap();
        let count = calls.entry(call).or_default();
        *count += 1;
        match self.failing == Some((call, *count)) {
            true => Err(io::Error::from_raw_os_error(crate::support::IO_FAILURE)),
            false => Ok(*count),
        }
    }

    fn file(&self, inner: Box<dyn IoFile>, disk: Disk, is_scratch: bool) -> Box<dyn IoFile> {
        Box::new(RiggedFile { backend: self.clone(), inner, disk, is_scratch, end: 0.into() })
    }
}

impl IoBackend for Rigged {
    fn name(&self) -> &str {
        "rigged"
    }

    fn open(&self, path: &Path) -> io::Result<OpenedInput> {
        self.count(Call::Open)?;
        let (_, disk) = self.disk(path);
        let Opened::File(file) = disk.files.open(path)? else { unreachable!() };
        Ok(Opened::File(self.file(file, disk, false)))
    }

    fn create_scratch(&self, dir: &Path) -> io::Result<Box<dyn IoFile>> {
        self.count(Call::CreateScratch)?;
        let (_, disk) = self.disk(dir);
        Ok(self.file(disk.files.create_scratch(dir)?, disk, true))
    }

    fn create(&self, path: &Path) -> io::Result<OpenedOutput> {
        self.count(Call::Create)?;
        let (_, disk) = self.disk(path);
        let Opened::File(file) = disk.files.create(path)? else { unreachable!() };
        Ok(Opened::File(self.file(file, disk, false)))
    }

    fn alignment(&self) -> usize {
        ALIGNMENT
    }

    fn volume(&self, path: &Path) -> Option<Volume> {
        let (number, disk) = self.disk(path);
        let free = disk.capacity.saturating_sub(disk.files.stored_bytes());
        Some(Volume::new(number as u64, free, false))
    }
}

struct RiggedFile {
    backend: Rigged,
    inner: Box<dyn IoFile>,
    disk: Disk,
    is_scratch: bool,
    /// Where the furthest write ended.
    end: AtomicI64,
}

impl IoFile for RiggedFile {
    fn size(&self) -> io::Result<u64> {
        self.inner.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.backend.count(if self.is_scratch { Call::ReadScratch } else { Call::Read })?;
        self.inner.read_at(buffer, offset)
    }

    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        let call = if self.is_scratch { Call::WriteScratch } else { Call::Write };
        let number = self.backend.count(call)?;
        let written = self.inner.write_at(buffer, offset)?;
        if self.is_scratch {
            let end = offset as i64 + written as i64;
            let growth = (end - self.end.fetch_max(end, Relaxed)).max(0);
            self.backend.scratch_gaps.fetch_add(growth - written as i64, Relaxed);
        }
        if self.disk.files.stored_bytes() > self.disk.capacity {
            return Err(io::Error::from_raw_os_error(crate::support::DISK_FULL));
        }
        if !self.is_scratch && self.backend.damaged_write == Some(number) {
            let mut memory = vec![0; 2 * ALIGNMENT];
            let start = memory.as_ptr().align_offset(ALIGNMENT);
            let page = &mut memory[start..][..ALIGNMENT];
            page.copy_from_slice(&buffer[..ALIGNMENT]);
            page[0] ^= 1;
            self.inner.write_at(page, offset)?;
        }
        Ok(written)
    }

    fn commit(&self, size: u64) -> io::Result<()> {
        self.backend.count(Call::Commit)?;
        self.inner.commit(size)
    }

    fn is_readable(&self) -> bool {
        true
    }

    fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        self.backend.count(Call::Discard)?;
        if self.backend.lacks_holes { Ok(()) } else { self.inner.discard(bytes) }
    }
}
