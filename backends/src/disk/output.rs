//! Outputs that appear whole or not at all.
//!
//! An output is written to a file without a name, so a kill leaves nothing behind. Where the file
//! system has no such files it gets a hidden name, which a drop removes.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use extsort_core::io::Opened;
use rustix::fs::{AtFlags, CWD};
use tempfile::TempPath;

use super::target::{self, Target, hidden_name, parent};
use super::{DiskFile, Role};
use crate::{OpenedOutput, sys};

/// Where an output goes, and what it replaces.
pub struct Staging {
    path: PathBuf,
    old: Option<Metadata>,
    state: Mutex<State>,
}

enum State {
    Unnamed,
    Hidden(TempPath),
    /// Committed, or failed to: after a failed sync, a second one can succeed with the data lost.
    Spent,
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
    Ok(Opened::Stream(Box::new(stream)))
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
    if let Some(old) = &old {
        target::check_replaceable(&path, old)?;
        // Private until the commit gives it the old file's permissions.
        options.mode(0o600);
    }
    let (file, state) = match create_unnamed(parent(&path), &options) {
        Some(file) => (file, State::Unnamed),
        None => {
            let create = |name: &Path| options.create_new(true).open(name);
            let hidden = hidden_name().make_in(parent(&path), create).map_err(explain)?;
            let (file, name) = hidden.into_parts();
            (file, State::Hidden(name))
        }
    };
    let staging = Staging { path, old, state: Mutex::new(state) };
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
    pub fn commit(&self, file: &File, size: u64) -> io::Result<()> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match std::mem::replace(&mut *state, State::Spent) {
            State::Unnamed => self.publish(file, size, || self.link(file)),
            State::Hidden(name) => self.publish(file, size, || self.rename(name)),
            State::Spent => Err(io::Error::other("an output is committed only once")),
        };
        // The engine would try an interrupted commit again.
        outcome
            .map_err(|e| if e.kind() == ErrorKind::Interrupted { io::Error::other(e) } else { e })
    }

    fn publish(
        &self,
        file: &File,
        size: u64,
        name: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        file.set_len(size)?;
        if let Some(old) = &self.old {
            target::inherit(file, old)?;
        }
        target::sync(file)?;
        target::publish(&self.path, name)
    }

    fn link(&self, file: &File) -> io::Result<()> {
        let source = descriptor_path(file);
        let link = |name: &Path| {
            let link = || rustix::fs::linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW);
            rustix::io::retry_on_intr(link).map_err(io::Error::from)
        };
        match link(&self.path) {
            // A link cannot replace a file.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.rename(hidden_name().make_in(parent(&self.path), link)?.into_temp_path())
            }
            outcome => outcome,
        }
    }

    fn rename(&self, mut name: TempPath) -> io::Result<()> {
        fs::rename(&name, &self.path)?;
        name.disable_cleanup(true);
        Ok(())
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
