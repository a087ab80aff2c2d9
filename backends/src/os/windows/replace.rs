//! Files and directories that are made to take the place of others.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_FUNCTION, ERROR_INVALID_PARAMETER, ERROR_NOT_SUPPORTED,
    ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_ADD_FILE, FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_WRITE_DATA,
};

use super::handle::{flags, with_inputs_closed};
use super::{Handle, Inheritance, is_any_of};
use crate::disk;
use crate::os::Caching;

/// Virus scanners and indexers open each new file for a moment. These pauses add up to two seconds.
const PAUSES_MS: [u64; 8] = [1, 4, 15, 30, 100, 250, 600, 1000];

/// No one else can open it until it is closed, and by then it has its `inheritance`.
pub fn create_output(
    path: &Path,
    inheritance: Option<&Inheritance>,
    caching: Caching,
) -> io::Result<Handle> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true).custom_flags(flags(caching));
    // Ctrl-C removes it while it is open.
    options.share_mode(FILE_SHARE_DELETE);
    options.attributes(inheritance.map_or(0, |inheritance| inheritance.attributes));
    let file = options.open(path)?;
    if let Some(inheritance) = inheritance {
        inheritance.give_to_new(path).inspect_err(|_| _ = fs::remove_file(path))?;
    }
    Ok(Handle::new(file))
}

pub fn create_dir(path: &Path, inheritance: Option<&Inheritance>) -> io::Result<()> {
    fs::create_dir(path)?;
    let give = |inheritance: &Inheritance| inheritance.give_to_new(path);
    inheritance.map_or(Ok(()), give).inspect_err(|_| _ = fs::remove_dir(path))
}

/// Refuses before the sort a name that only the rename would refuse.
pub fn check_name(path: &Path) -> io::Result<()> {
    const LONGEST_NAME: usize = 255;
    let name = path.file_name().unwrap_or_default();
    let refuse = |reason| Err(io::Error::new(ErrorKind::InvalidFilename, reason));
    if name.as_encoded_bytes().contains(&b':') {
        // What follows it would name a stream within a file.
        refuse("a name cannot have a colon")
    } else if name.encode_wide().count() > LONGEST_NAME {
        refuse("its name is too long")
    } else {
        Ok(())
    }
}

/// Refuses before the sort what the rename would refuse after it, and also what is write-protected.
pub fn check_replaceable(path: &Path, old: &Metadata) -> io::Result<()> {
    if old.is_file() && old.permissions().readonly() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
    }
    let is_shared_out = |error: &io::Error| is_any_of(error, &[ERROR_SHARING_VIOLATION]);
    match patiently(is_shared_out, || probe(path)) {
        Err(error) if is_shared_out(&error) => Err(held_open()),
        outcome => outcome,
    }
}

/// Fails if a program forbids that `path` is replaced, or writes to it. NTFS would let a rename pass
/// such a writer, whose later writes would then be lost.
fn probe(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.access_mode(DELETE | FILE_WRITE_DATA).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path).map(drop)
}

/// Puts `from` at `to`, if `check` allows it at the last moment. A file that is there is replaced in
/// one step.
pub fn rename(from: &Path, to: &Path, check: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let attempt = || {
        if to.is_file() {
            probe(to)?;
        }
        // Only now, since a program that made us wait may have written to the file.
        check()?;
        if from.is_dir() { rename_dir(from, to) } else { rename_file(from, to) }
    };
    match patiently(is_held, attempt) {
        // We were allowed to replace it when the sort began.
        Err(error) if is_held(&error) && to.exists() => Err(held_open()),
        outcome => outcome,
    }
}

fn is_held(error: &io::Error) -> bool {
    is_any_of(error, &[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED])
}

fn rename_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        // NTFS replaces a file that we have open, but FAT and network drives do not.
        Err(error) if is_held(&error) => with_inputs_closed(to, || fs::rename(from, to)),
        outcome => outcome,
    }
}

/// Windows replaces no directory, even if it is empty. It would replace a file by one.
fn rename_dir(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(old) = fs::symlink_metadata(to) else { return fs::rename(from, to) };
    if !old.is_dir() {
        return Err(disk::not_a_directory());
    }
    let inheritance = Inheritance::read(to, &old)?;
    // It fails unless the directory is empty.
    fs::remove_dir(to)?;
    fs::rename(from, to).inspect_err(|_| _ = create_dir(to, Some(&inheritance)))
}

fn held_open() -> io::Error {
    let reason = "it is open in a program, so it is left as it is; close it there, or name another \
                  output";
    io::Error::new(ErrorKind::ResourceBusy, reason)
}

/// Makes `attempt` again after each of the pauses, while it fails in a way that `may_pass`.
fn patiently(
    may_pass: impl Fn(&io::Error) -> bool,
    attempt: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    for pause in PAUSES_MS {
        match attempt() {
            Err(error) if may_pass(&error) => std::thread::sleep(Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    attempt()
}

/// A flush needs the right to write.
pub fn open_dir(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .access_mode(FILE_ADD_FILE)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

pub fn sync_dir(dir: &File) -> io::Result<()> {
    // Network drives cannot flush a directory, and say so in many ways.
    let refusals =
        [ERROR_INVALID_FUNCTION, ERROR_INVALID_PARAMETER, ERROR_NOT_SUPPORTED, ERROR_ACCESS_DENIED];
    match dir.sync_all() {
        Err(error) if is_any_of(&error, &refusals) => Ok(()),
        outcome => outcome,
    }
}
