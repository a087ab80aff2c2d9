//! Open regular files.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};

use extsort_core::io::{FileVersion, Opened};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_DELETE_ON_CLOSE, FILE_FLAG_NO_BUFFERING, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_FLAG_OVERLAPPED, FILE_ID_INFO, FileIdInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use super::{check, overlapped};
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

/// Runs `replace` while this process has no input open on the file at `path`. If that leaves the file
/// where it is, they are opened again.
pub fn with_inputs_closed(path: &Path, replace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let Ok(old) = version_at(path) else { return replace() };
    let is_old = |input: &&Input| input.version.is_same_file(old);
    let inputs: Vec<_> = inputs().values().filter(is_old).cloned().collect();
    // Requests wait for these locks, and so never find a file closed that comes back.
    let mut slots: Vec<_> = inputs.iter().map(|input| lock(&input.slot)).collect();
    slots.iter_mut().for_each(|slot| **slot = None);
    let outcome = replace();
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
    Ok(Handle::new(make_with_new_name(dir, |name| options.open(name))?.0))
}

/// Opens a file or a directory only to ask about it, which no other handle can forbid.
pub fn open_to_ask(path: &Path, flags: u32) -> io::Result<File> {
    OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)
}

/// The version of what is at `path` itself, even if that is a symlink.
pub fn version_at(path: &Path) -> io::Result<FileVersion> {
    version(&open_to_ask(path, FILE_FLAG_OPEN_REPARSE_POINT)?)
}

/// Uses the time of the last write. Virus scanners move that of the last change.
pub fn version(file: &File) -> io::Result<FileVersion> {
    let found = information(file)?;
    let index = (found.nFileIndexHigh, found.nFileIndexLow);
    let metadata = file.metadata()?;
    let identity = (found.dwVolumeSerialNumber, index, long_id(file));
    Ok(FileVersion::new(identity, (metadata.len(), metadata.last_write_time())))
}

pub fn information(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: `file` keeps the handle open, and the call fills in `found`.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    Ok(found)
}

/// On ReFS only this tells all files apart. FAT has none.
fn long_id(file: &File) -> Option<[u8; 16]> {
    let mut found = FILE_ID_INFO::default();
    let (place, size) = ((&raw mut found).cast(), size_of::<FILE_ID_INFO>() as u32);
    // SAFETY: `file` keeps the handle open, and `place` has the type and size that the class asks for.
    let known =
        unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileIdInfo, place, size) };
    check(known).ok().map(|()| found.FileId.Identifier)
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

    /// Only a sparse file has holes, and NTFS fails the writes to a large one once it is in too many
    /// pieces. So scratch is freed when it is closed.
    pub fn discard(&self, _: Range<u64>) -> io::Result<()> {
        Ok(())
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
