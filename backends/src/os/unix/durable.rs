//! Makes files and their names survive a power cut, and collects errors that come late.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::io::Errno;

use super::{calls, is_unsupported};

/// Syncs data and metadata.
pub fn sync(file: &File) -> io::Result<()> {
    // For std that is `F_FULLFSYNC` on Apple's systems, and `fsync` on all others.
    let outcome = file.sync_all();
    if cfg!(target_vendor = "apple") {
        fsync_if_refused(outcome, || Ok(rustix::fs::fsync(file)?))
    } else {
        outcome
    }
}

/// Calls `fsync` if `F_FULLFSYNC` failed because the file system lacks it. SMB says so with
/// `ENOTSUP`, and exFAT and WebDAV with `ENOTTY` or `EINVAL`.
///
/// Any other failure is final, since a second sync can succeed with the data lost.
fn fsync_if_refused(
    full_sync: io::Result<()>,
    fsync: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let is_refusal = |error: &io::Error| {
        is_unsupported(error)
            || matches!(Errno::from_io_error(error), Some(Errno::NOTTY | Errno::INVAL))
    };
    match full_sync {
        Err(error) if is_refusal(&error) => fsync(),
        outcome => outcome,
    }
}

pub fn open_dir(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn sync_dir(dir: &File) -> io::Result<()> {
    match sync(dir) {
        // Not every file system can sync a directory.
        Err(error) if error.kind() == ErrorKind::InvalidInput || is_unsupported(&error) => Ok(()),
        outcome => outcome,
    }
}

/// Returns the error that closing `file` would give. NFS and FUSE may report a failed write only
/// then, and they do so at the close of any descriptor of the file.
pub fn check_close(file: &File) -> io::Result<()> {
    calls::close(file.try_clone()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_there_is_no_full_sync_the_plain_one_decides() {
        for refusal in [Errno::NOTTY, Errno::INVAL, Errno::NOTSUP] {
            fsync_if_refused(Err(refusal.into()), || Ok(())).unwrap();
            let failed = fsync_if_refused(Err(refusal.into()), || Err(Errno::IO.into()));
            assert_eq!(Errno::from_io_error(&failed.unwrap_err()), Some(Errno::IO));
        }
    }

    #[test]
    fn a_full_sync_that_ran_is_final() {
        fsync_if_refused(Ok(()), || panic!("a second sync")).unwrap();
        for failure in [Errno::IO, Errno::NOSPC, Errno::DQUOT] {
            let failed = fsync_if_refused(Err(failure.into()), || panic!("a second sync"));
            assert_eq!(Errno::from_io_error(&failed.unwrap_err()), Some(failure));
        }
    }
}
