//! Outputs that appear whole or not at all.
//!
//! An output is written to a file without a name, so a kill leaves nothing behind. Where the file
//! system has no such files it gets a hidden name, which a drop removes.

use std::fs::{Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use extsort_core::io::{FileVersion, Opened};

use super::target::{self, Target, parent};
use super::{DiskFile, Role};
use crate::OpenedOutput;
use crate::os::{self, Caching, Handle, Inheritance};
use crate::staged::HiddenName;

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

pub fn create(path: &Path, caching: Caching) -> io::Result<OpenedOutput<DiskFile>> {
    let ends_in_separator = |path: &Path| path.to_string_lossy().ends_with(std::path::is_separator);
    match target::resolve(path)? {
        Target::Special(special) => special.create().map(Opened::Stream),
        Target::Path(_, Some(old)) if old.is_dir() => Err(is_a_directory()),
        Target::Path(path, None) if ends_in_separator(&path) => Err(is_a_directory()),
        Target::Path(path, Some(old)) if !old.is_file() => {
            Ok(Opened::Stream(Box::new(os::stream(OpenOptions::new().write(true).open(path)?))))
        }
        Target::Path(path, old) => stage(path, old, caching, os::create_unnamed).map(Opened::File),
    }
}

fn is_a_directory() -> io::Error {
    io::Error::new(ErrorKind::IsADirectory, "it is a directory; name a file")
}

fn stage(
    path: PathBuf,
    old: Option<Metadata>,
    caching: Caching,
    create_unnamed: fn(&Path, Option<&Inheritance>) -> Option<Handle>,
) -> io::Result<DiskFile> {
    os::check_name(&path)?;
    let mut replaced = None;
    if let Some(old) = &old {
        os::check_replaceable(&path, old)?;
        let inheritance = Inheritance::read(&path, old)?;
        replaced = Some(Replaced { version: os::version_at(&path)?, inheritance });
    }
    let inheritance = replaced.as_ref().map(|replaced| &replaced.inheritance);
    let (state, file) = match create_unnamed(parent(&path), inheritance) {
        Some(file) => (State::Unnamed, file),
        None => {
            let create = |name: &Path| os::create_output(name, inheritance, caching);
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

impl Staging {
    pub fn replaced_version(&self) -> Option<FileVersion> {
        self.replaced.as_ref().map(|replaced| replaced.version)
    }

    /// Puts `file` at its path. If that holds an input, `input` is the version that was sorted.
    pub fn commit(&self, file: &Handle, size: u64, input: Option<FileVersion>) -> io::Result<()> {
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
        file: &Handle,
        size: u64,
        name: Option<HiddenName>,
        input: Option<FileVersion>,
    ) -> io::Result<()> {
        file.set_size(size)?;
        if let Some(replaced) = &self.replaced {
            replaced.inheritance.give_to(file)?;
        }
        // The long sync comes while there is no name for a kill to leave behind.
        file.sync()?;
        let name = match name {
            Some(name) => name,
            None => {
                let (name, ()) = HiddenName::create(parent(&self.path), |to| os::link(file, to))?;
                // btrfs skips the sync of a file without a link. A power cut would then keep the
                // rename, and lose the data.
                file.sync()?;
                name
            }
        };
        file.finish()?;
        let check = || input.map_or(Ok(()), |input| check_unchanged(&self.path, input));
        publish_name(&self.path, || name.rename(&self.path, check))
    }
}

/// Runs `rename`, which gives `path` its new content, and makes that durable.
pub fn publish_name(path: &Path, rename: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // Opened first, so that a lack of descriptors shows while nothing has changed.
    let dir = match os::open_dir(parent(path)) {
        // A directory may take new names and still be closed to us.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return rename(),
        dir => dir?,
    };
    rename()?;
    os::sync_dir(&dir).map_err(|error| {
        io::Error::other(format!("it is in place, but its directory failed to sync: {error}"))
    })
}

/// After `< file`, the file is an input that the engine knows only as a stream.
fn is_standard_input(file: FileVersion) -> bool {
    os::standard_input_version().is_ok_and(|input| input.is_same_file(file))
}

/// Refuses to replace records that the sort has not read.
fn check_unchanged(path: &Path, input: FileVersion) -> io::Result<()> {
    match os::version_at(path) {
        Ok(found) if found == input => Ok(()),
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
    use std::fs;

    use extsort_core::io::IoFile;

    use super::*;

    #[test]
    fn without_unnamed_files_a_hidden_name_comes_and_goes() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        let entries = || fs::read_dir(&dir).unwrap().count();
        fs::write(&path, "old").unwrap();
        for (commit, expected) in [(false, "old"), (true, "new")] {
            let file =
                stage(path.clone(), fs::metadata(&path).ok(), Caching::Buffered, |_, _| None)
                    .unwrap();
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
