//! What a path leads to.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use extsort_core::io::{FileVersion, Volume};

use crate::os::{self, Special};

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

pub enum Target {
    /// An absolute path that does not end in a symlink, and what is there.
    Path(PathBuf, Option<Metadata>),
    /// A stream that is not reached through a directory.
    Special(Special),
}

/// Follows symlinks one at a time: `canonicalize` fails on a dangling one, and would take
/// `/dev/stdout` for the file that the shell redirected it to.
pub fn resolve(path: &Path) -> io::Result<Target> {
    if path.as_os_str().is_empty() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the path is empty"));
    }
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        if let Some(special) = Special::at(&path) {
            return Ok(Target::Special(special));
        }
        let found = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Target::Path(path, None));
            }
            found => found?,
        };
        if !found.is_symlink() {
            return Ok(Target::Path(path, Some(found)));
        }
        path = parent(&path).join(fs::read_link(&path)?);
    }
    // The system has its own error for a loop.
    Err(fs::metadata(path).err().unwrap_or_else(|| io::Error::other("too many symbolic links")))
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The file system of `path` or of its nearest ancestor that exists. A stream has none.
pub fn volume(path: &Path) -> Option<Volume> {
    let Target::Path(path, _) = resolve(path).ok()? else { return None };
    let (path, found) = path.ancestors().find_map(|path| Some((path, fs::metadata(path).ok()?)))?;
    (found.is_dir() || found.is_file()).then(|| os::volume(path, &found))?
}

/// Whether two paths lead to one regular file, or to one name that is not there yet. It opens
/// neither. A device takes any number of writers, and so is never the same.
pub fn is_same_place(a: &Path, b: &Path) -> bool {
    match (Place::of(a), Place::of(b)) {
        (Some(Place::File(a)), Some(Place::File(b))) => a.is_same_file(b),
        (Some(Place::New(a)), Some(Place::New(b))) => a == b,
        _ => false,
    }
}

enum Place {
    File(FileVersion),
    New(PathBuf),
}

impl Place {
    fn of(path: &Path) -> Option<Self> {
        Some(match resolve(path).ok()? {
            Target::Special(special) => Self::File(special.file()?),
            Target::Path(_, Some(found)) if !found.is_file() => return None,
            Target::Path(path, Some(_)) => Self::File(os::version_at(&path).ok()?),
            Target::Path(path, None) => {
                Self::New(parent(&path).canonicalize().ok()?.join(path.file_name()?))
            }
        })
    }
}
