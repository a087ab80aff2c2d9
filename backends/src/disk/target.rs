//! What a path leads to, and whether it may be replaced.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use rustix::io::Errno;

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

pub enum Target {
    /// An absolute path that does not end in a symlink, and what is there.
    Path(PathBuf, Option<Metadata>),
    /// One of this process's descriptors, as `/dev/stdout` and `/dev/fd/7` name them.
    Descriptor(RawFd),
    /// A descriptor of another process. The text of such a link need not be a path.
    Foreign(PathBuf),
}

/// Follows symlinks one at a time: `canonicalize` fails on a dangling one, and would take
/// `/dev/stdout` for the file that the shell redirected it to.
pub fn resolve(path: &Path) -> io::Result<Target> {
    if path.as_os_str().is_empty() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the path is empty"));
    }
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let found = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Target::Path(path, None));
            }
            found => found?,
        };
        // On Linux every descriptor is a link, so no other file needs the look at its directory.
        let may_be_descriptor = found.is_symlink() || cfg!(not(target_os = "linux"));
        if may_be_descriptor && let Some(target) = descriptor(&path) {
            return Ok(target);
        }
        if !found.is_symlink() {
            return Ok(Target::Path(path, Some(found)));
        }
        path = parent(&path).join(fs::read_link(&path)?);
    }
    Err(Errno::LOOP.into())
}

fn descriptor(path: &Path) -> Option<Target> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let dir = parent(path).canonicalize().ok()?;
    let in_proc = dir.starts_with("/proc") && dir.ends_with("fd");
    let is_own = || fs::canonicalize("/proc/self").is_ok_and(|own| dir.starts_with(own));
    if dir == Path::new("/dev/fd") || in_proc && is_own() {
        Some(Target::Descriptor(number))
    } else {
        in_proc.then(|| Target::Foreign(path.into()))
    }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Refuses before the sort what the rename would refuse after it, and also what is
/// write-protected, which a rename would replace.
pub fn check_replaceable(path: &Path, old: &Metadata) -> io::Result<()> {
    const STICKY: u32 = 0o1000;
    const ROOT: u32 = 0;
    rustix::fs::access(path, Access::WRITE_OK)?;
    let dir = fs::metadata(parent(path))?;
    let user = rustix::process::geteuid().as_raw();
    if dir.mode() & STICKY != 0 && ![ROOT, dir.uid(), old.uid()].contains(&user) {
        let reason = "only its owner may replace it in this directory; choose another path";
        return Err(io::Error::new(ErrorKind::PermissionDenied, reason));
    }
    #[cfg(target_os = "linux")]
    if is_mount_point(path) {
        let reason = "a mount point cannot be replaced; choose a path inside a mounted directory";
        return Err(io::Error::new(ErrorKind::ResourceBusy, reason));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_mount_point(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::empty());
    found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}
