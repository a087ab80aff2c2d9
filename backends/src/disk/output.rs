//! Outputs that appear whole or not at all.
//!
//! An output is written to a file without a name, so a kill leaves nothing behind. Where the file
//! system has no such files it gets a hidden name, which a drop removes.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use extsort_core::io::{FileVersion, Opened};
use rustix::fs::{AtFlags, CWD};

use super::inherit::Inheritance;
use super::stream::BlockingStream;
use super::target::{self, Target, parent};
use super::{DiskFile, Role, durable, version};
use crate::staged::HiddenName;
use crate::{OpenedOutput, sys};

/// Where an output goes, and what it replaces.
pub struct Staging {
    path: PathBuf,
    replaced: Option<Replaced>,
    state: Mutex<State>,
}

/// The file that was at the path when the output was created.
struct Replaced {
    version: FileVersion,
    inheritance: Inheritance,
}

enum State {
    Unnamed,
    Hidden(HiddenName),
    /// Committed, or failed to: after a failed sync, a second one can succeed with the data lost.
    Finished,
}

pub fn create(path: &Path) -> io::Result<OpenedOutput<DiskFile>> {
    let stream = match target::resolve(path)? {
        Target::Descriptor(number) => sys::duplicate(number)?,
        Target::Foreign(path) => OpenOptions::new().append(true).open(path)?,
        Target::Path(path, old) => match &old {
            Some(old) if old.is_dir() => return Err(is_a_directory()),
            None if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                return Err(is_a_directory());
            }
            Some(old) if !old.is_file() => OpenOptions::new().write(true).open(path)?,
            _ => return stage(path, old, create_unnamed).map(Opened::File),
        },
    };
    Ok(Opened::Stream(Box::new(BlockingStream(stream))))
}

fn is_a_directory() -> io::Error {
    io::Error::new(ErrorKind::IsADirectory, "it is a directory; name a file")
}

fn stage(
    path: PathBuf,
    old: Option<Metadata>,
    create_unnamed: fn(&Path, &OpenOptions) -> Option<File>,
) -> io::Result<DiskFile> {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    let mut replaced = None;
    if let Some(old) = &old {
        target::check_replaceable(&path, old)?;
        let inheritance = Inheritance::read(&path, old)?;
        replaced = Some(Replaced { version: version(old), inheritance });
        // Private until the commit gives it the old file's permissions.
        options.mode(0o600);
    }
    let (state, file) = match create_unnamed(parent(&path), &options) {
        Some(file) => (State::Unnamed, file),
        None => {
            let create = |name: &Path| options.create_new(true).open(name);
            let (name, file) = HiddenName::create(parent(&path), create).map_err(explain)?;
            (State::Hidden(name), file)
        }
    };
    let staging = Staging { path, replaced, state: Mutex::new(state) };
    Ok(DiskFile { file, role: Role::Output(Box::new(staging)) })
}

/// Says that the fault lies with the directory, since the file itself may be writable.
pub fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::NotFound => io::Error::new(error.kind(), "its directory does not exist"),
        ErrorKind::PermissionDenied => {
            io::Error::new(error.kind(), "no permission to write to its directory")
        }
        _ => error,
    }
}

/// `None` on any failure. One that is not about `O_TMPFILE` shows again with the hidden name.
#[cfg(target_os = "linux")]
fn create_unnamed(dir: &Path, options: &OpenOptions) -> Option<File> {
    let file = options.clone().custom_flags(libc::O_TMPFILE).open(dir).ok()?;
    // Without `/proc` the file could never be given a name.
    descriptor_path(&file).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn create_unnamed(_: &Path, _: &OpenOptions) -> Option<File> {
    None
}

/// A path to an open file on Linux, even to one without a name.
pub fn descriptor_path(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

impl Staging {
    pub fn replaced_version(&self) -> Option<FileVersion> {
        self.replaced.as_ref().map(|replaced| replaced.version)
    }

    /// Puts `file` at its path. If that holds an input, `input` is the version that was sorted.
    pub fn commit(&self, file: &File, size: u64, input: Option<FileVersion>) -> io::Result<()> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let name = match std::mem::replace(&mut *state, State::Finished) {
            State::Unnamed => None,
            State::Hidden(name) => Some(name),
            State::Finished => return Err(io::Error::other("an output is committed only once")),
        };
        let input = input.or_else(|| self.replaced_version().filter(|&old| is_standard_input(old)));
        self.publish(file, size, name, input).map_err(|error| match error.kind() {
            // The engine would try an interrupted commit again.
            ErrorKind::Interrupted => io::Error::other(error),
            _ => error,
        })
    }

    fn publish(
        &self,
        file: &File,
        size: u64,
        name: Option<HiddenName>,
        input: Option<FileVersion>,
    ) -> io::Result<()> {
        file.set_len(size)?;
        if let Some(replaced) = &self.replaced {
            replaced.inheritance.give_to(file)?;
        }
        // The long sync comes while there is no name for a kill to leave behind.
        durable::sync(file)?;
        let name = match name {
            Some(name) => name,
            None => {
                let name = link(file, parent(&self.path))?;
                // btrfs skips the sync of a file without a link. A power cut would then keep the
                // rename, and lose the data.
                durable::sync(file)?;
                name
            }
        };
        durable::check_close(file)?;
        durable::publish(&self.path, || {
            if let Some(input) = input {
                check_unchanged(&self.path, input)?;
            }
            name.rename(&self.path)
        })
    }
}

/// Gives a file without a name a hidden one in `dir`.
fn link(file: &File, dir: &Path) -> io::Result<HiddenName> {
    let source = descriptor_path(file);
    let (name, ()) = HiddenName::create(dir, |name| {
        let link = || rustix::fs::linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW);
        Ok(rustix::io::retry_on_intr(link)?)
    })?;
    Ok(name)
}

/// After `< file`, the file is an input that the engine knows only as a stream.
fn is_standard_input(file: FileVersion) -> bool {
    let stdin = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    stdin.and_then(|stdin| stdin.metadata()).is_ok_and(|found| version(&found).is_same_file(file))
}

/// Refuses to replace records that the sort has not read.
fn check_unchanged(path: &Path, input: FileVersion) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if version(&found) == input => Ok(()),
        Ok(_) => Err(io::Error::other(
            "it is also an input, and changed during the sort, so it is left as it is; sort it \
             again when nothing writes to it",
        )),
        // It was moved away, so the rename destroys nothing.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use extsort_core::io::IoFile;

    use super::*;

    #[test]
    fn without_unnamed_files_a_hidden_name_comes_and_goes() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        let entries = || fs::read_dir(&dir).unwrap().count();
        fs::write(&path, "old").unwrap();
        for (commit, expected) in [(false, "old"), (true, "new")] {
            let file = stage(path.clone(), fs::metadata(&path).ok(), |_, _| None).unwrap();
            file.write_at(b"new and padding", 0).unwrap();
            assert_eq!(entries(), 2);
            if commit {
                file.commit(3).unwrap();
            }
            drop(file);
            assert_eq!((entries(), &*fs::read_to_string(&path).unwrap()), (1, expected));
        }
    }
}
