//! Paths that stand for open descriptors, such as `/dev/stdout` and `/dev/fd/7`.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use extsort_core::io::{FileVersion, Opened};

use super::handle::version;
use super::{Handle, calls, open_input, stream};
use crate::disk::parent;
use crate::os::Caching;

pub enum Special {
    /// One of this process's descriptors.
    Descriptor(RawFd),
    /// A descriptor of another process. The text of such a link need not be a path.
    Foreign(PathBuf),
}

impl Special {
    /// What the absolute `path` stands for, unless it is an ordinary one.
    pub fn at(path: &Path) -> Option<Self> {
        let number = path.file_name()?.to_str()?.parse().ok()?;
        fs::symlink_metadata(path).ok()?;
        let dir = parent(path).canonicalize().ok()?;
        let in_proc = dir.starts_with("/proc") && dir.ends_with("fd");
        let is_own = || fs::canonicalize("/proc/self").is_ok_and(|own| dir.starts_with(own));
        if dir == Path::new("/dev/fd") || in_proc && is_own() {
            Some(Self::Descriptor(number))
        } else {
            in_proc.then(|| Self::Foreign(path.into()))
        }
    }

    /// The regular file that it leads to, if it does.
    pub fn file(&self) -> Option<FileVersion> {
        let found = match self {
            Self::Descriptor(number) => calls::duplicate(*number).ok()?.metadata(),
            Self::Foreign(path) => fs::metadata(path),
        };
        found.ok().filter(fs::Metadata::is_file).as_ref().map(version)
    }

    /// An inherited descriptor is read from where it stands, whatever it leads to.
    pub fn open(self, caching: Caching) -> io::Result<Opened<Handle, File>> {
        match self {
            Self::Descriptor(number) => calls::duplicate(number).map(Opened::Stream),
            Self::Foreign(path) => open_input(&path, caching),
        }
    }

    pub fn create(self) -> io::Result<Box<dyn Write + Send>> {
        let file = match self {
            Self::Descriptor(number) => calls::duplicate(number)?,
            Self::Foreign(path) => OpenOptions::new().append(true).open(path)?,
        };
        Ok(Box::new(stream(file)))
    }
}
