//! Cleans up unfinished outputs before a signal ends the process.
//!
//! Parts, and for a moment any output, wait beside their path under a hidden name. A drop removes
//! that name, but a process that dies of a signal drops nothing. So call [`abandon`] in the signal
//! handler, and then [`remove_all`] on an ordinary thread before the process exits.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::os;

const PREFIX: &str = ".extsort-";

/// A name is made and renamed only under this lock.
static NAMES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// From now on no output of this process appears, and no hidden name is made. It only stores to
/// an atomic, so a signal handler may call it.
pub fn abandon() {
    IS_ABANDONED.store(true, SeqCst);
}

/// Abandons all outputs of this process, and removes those that have a hidden name. It takes a lock,
/// so a signal handler must not call it.
pub fn remove_all() {
    abandon();
    for path in names().drain(..) {
        remove(&path);
    }
}

/// Takes over the signals that end the process, Ctrl-C among them, so that they first do as
/// [`remove_all`] does. It is for a program, and needs the feature `signals`.
#[cfg(feature = "signals")]
pub fn catch_signals() -> io::Result<()> {
    os::signals::install()
}

/// Ends the process as a signal asked, if one has been caught. Call it before you report an error,
/// which the signal may have caused.
#[cfg(feature = "signals")]
pub fn die_if_signalled() {
    os::signals::die_if_caught();
}

fn names() -> MutexGuard<'static, Vec<PathBuf>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn check_not_abandoned() -> io::Result<()> {
    if IS_ABANDONED.load(SeqCst) {
        return Err(io::Error::other("the process is ending"));
    }
    Ok(())
}

/// Removes a file or a directory. Its caller is already failing, and has no use for another error.
fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Has `make` create something at a new hidden name in `dir`, and returns that name too. It is called
/// again with another name if it fails because that one exists.
pub(crate) fn make_with_new_name<T>(
    dir: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<(T, PathBuf)> {
    let made = tempfile::Builder::new().prefix(PREFIX).disable_cleanup(true).make_in(dir, make)?;
    let (made, path) = made.into_parts();
    Ok((made, path.to_path_buf()))
}

/// A file or a directory that is removed unless it is renamed.
pub(crate) struct HiddenName {
    path: PathBuf,
    is_renamed: bool,
}

impl HiddenName {
    pub fn create<T>(
        dir: &Path,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let mut names = names();
        check_not_abandoned()?;
        let (made, path) = make_with_new_name(dir, make)?;
        names.push(path.clone());
        Ok((Self { path, is_renamed: false }, made))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Renames it, if `check` allows that at the last moment.
    pub fn rename(mut self, to: &Path, check: impl Fn() -> io::Result<()>) -> io::Result<()> {
        let _names = names();
        check_not_abandoned()?;
        os::rename(&self.path, to, || check_not_abandoned().and_then(|()| check()))?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for HiddenName {
    fn drop(&mut self) {
        if !self.is_renamed {
            remove(&self.path);
        }
        names().retain(|path| *path != self.path);
    }
}
