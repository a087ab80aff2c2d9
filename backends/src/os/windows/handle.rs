//! Open regular files.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};

use extsort_core::io::{FileVersion, Opened};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_SPARSE_FILE, FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE,
    FILE_FLAG_NO_BUFFERING, FILE_FLAG_OVERLAPPED,
};
use windows_sys::Win32::System::Ioctl::{
    FILE_SET_SPARSE_BUFFER, FILE_ZERO_DATA_INFORMATION, FSCTL_SET_SPARSE, FSCTL_SET_ZERO_DATA,
};

use super::overlapped;
use super::version::{version, version_at};
use crate::os::Caching;
use crate::staged::make_with_new_name;

/// A regular file. It can be closed while others still hold it, since Windows renames no directory
/// that has an open file, and only some of its file systems replace an open file.
pub struct Handle(Arc<Slot>);

type Slot = RwLock<Option<File>>;

#[derive(Clone)]
struct Input {
    slot: Arc<Slot>,
    path: PathBuf,
    caching: Caching,
    version: FileVersion,
}

/// The open inputs of this process, by the address of their slots.
static INPUTS: Mutex<BTreeMap<usize, Input>> = Mutex::new(BTreeMap::new());

fn inputs() -> MutexGuard<'static, BTreeMap<usize, Input>> {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn lock(slot: &Slot) -> RwLockWriteGuard<'_, Option<File>> {
    slot.write().unwrap_or_else(PoisonError::into_inner)
}

pub fn flags(caching: Caching) -> u32 {
    FILE_FLAG_OVERLAPPED | if caching == Caching::Unbuffered { FILE_FLAG_NO_BUFFERING } else { 0 }
}

fn open_to_read(path: &Path, caching: Caching) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(flags(caching)).open(path)
}

pub fn open_input(path: &Path, caching: Caching) -> io::Result<Opened<Handle, File>> {
    let file = open_to_read(path, caching)?;
    let (path, version) = (std::path::absolute(path)?, version(&file)?);
    let handle = Handle::new(file);
    inputs().insert(handle.address(), Input { slot: handle.0.clone(), path, caching, version });
    Ok(Opened::File(handle))
}

/// Runs `replace` while this process has no input open on the file at `path`. If it fails, they
/// are opened again.
pub fn with_inputs_closed(path: &Path, replace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let Ok(old) = version_at(path) else { return replace() };
    let is_old = |input: &&Input| input.version.is_same_file(old);
    let inputs: Vec<_> = inputs().values().filter(is_old).cloned().collect();
    // Requests wait for these locks, and so never find a file closed that comes back.
    let mut slots: Vec<_> = inputs.iter().map(|input| lock(&input.slot)).collect();
    slots.iter_mut().for_each(|slot| **slot = None);
    let outcome = replace();
    // On FAT the new file may have the identity of the old one.
    if outcome.is_ok() {
        return outcome;
    }
    for (input, slot) in inputs.iter().zip(&mut slots) {
        let is_same = |file: &File| version(file).is_ok_and(|found| found.is_same_file(old));
        **slot = open_to_read(&input.path, input.caching).ok().filter(is_same);
    }
    outcome
}

/// Creates a file that no one else can open, and that goes when it is closed or the process dies.
pub fn create_scratch(dir: &Path, caching: Caching) -> io::Result<Handle> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true).share_mode(0);
    // A temporary file is written to the disk only when the cache runs short.
    options.attributes(FILE_ATTRIBUTE_TEMPORARY);
    options.custom_flags(flags(caching) | FILE_FLAG_DELETE_ON_CLOSE);
    let (file, _) = make_with_new_name(dir, |name| options.open(name))?;
    // Compressed runs leave gaps, which would otherwise be filled with zeros. FAT refuses.
    let _ =
        overlapped::control(&file, FSCTL_SET_SPARSE, FILE_SET_SPARSE_BUFFER { SetSparse: true });
    Ok(Handle::new(file))
}

impl Handle {
    pub(super) fn new(file: File) -> Self {
        Self(Arc::new(RwLock::new(Some(file))))
    }

    fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    fn with<T>(&self, call: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        match &*self.0.read().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => call(file),
            None => Err(io::Error::other("an output has taken its place since it was opened")),
        }
    }

    pub fn size(&self) -> io::Result<u64> {
        self.with(|file| Ok(file.metadata()?.len()))
    }

    /// Unlike a write, this need not keep to sectors in an unbuffered file.
    pub fn set_size(&self, size: u64) -> io::Result<()> {
        self.with(|file| file.set_len(size))
    }

    pub fn version(&self) -> io::Result<FileVersion> {
        self.with(version)
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.with(|file| overlapped::read_at(file, buffer, offset))
    }

    pub fn write_all_at(&self, buffer: &[u8], offset: u64) -> io::Result<()> {
        self.with(|file| overlapped::write_all_at(file, buffer, offset))
    }

    /// It would gain nothing: NTFS writes zeros up to any write beyond the last, reserved or not.
    pub fn allocate(&self, _: Range<u64>) -> io::Result<()> {
        Ok(())
    }

    /// Frees the whole units in `bytes`. Partial ones, and any file that is not sparse, would be
    /// zeroed at the cost of a write.
    pub fn discard(&self, bytes: Range<u64>) -> io::Result<()> {
        const UNIT: u64 = 64 << 10;
        let whole = bytes.start.next_multiple_of(UNIT)..bytes.end - bytes.end % UNIT;
        self.with(|file| {
            if whole.is_empty()
                || file.metadata()?.file_attributes() & FILE_ATTRIBUTE_SPARSE_FILE == 0
            {
                return Ok(());
            }
            let (start, end) = (whole.start as i64, whole.end as i64);
            let hole = FILE_ZERO_DATA_INFORMATION { FileOffset: start, BeyondFinalZero: end };
            overlapped::control(file, FSCTL_SET_ZERO_DATA, hole)
        })
    }

    pub fn sync(&self) -> io::Result<()> {
        self.with(File::sync_all)
    }

    /// The last call before a rename. It closes the file.
    pub fn finish(&self) -> io::Result<()> {
        *lock(&self.0) = None;
        Ok(())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        inputs().remove(&self.address());
    }
}
