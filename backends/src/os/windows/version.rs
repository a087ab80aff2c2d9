//! Tells files apart, and one moment of a file from the next.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use extsort_core::io::FileVersion;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_ID_INFO, FileIdInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
    GetFinalPathNameByHandleW, VOLUME_NAME_NT,
};

use super::check;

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
    // Some servers give every file one of these, which means that they have no index.
    let path = [(0, 0), (u32::MAX, u32::MAX)].contains(&index).then(|| final_path(file));
    let identity = (found.dwVolumeSerialNumber, index, long_id(file), path);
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

/// The path of an open file, or nothing if the system does not tell.
fn final_path(file: &File) -> Vec<u16> {
    const LONGEST_PATH: u32 = 1 << 15;
    let mut path = vec![0; LONGEST_PATH as usize];
    // SAFETY: `file` keeps the handle open, and `path` has the length that the call is told.
    let len = unsafe {
        GetFinalPathNameByHandleW(
            file.as_raw_handle(),
            path.as_mut_ptr(),
            LONGEST_PATH,
            VOLUME_NAME_NT,
        )
    };
    path.truncate(len as usize);
    path
}
