//! Room on disk and in the table of descriptors.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use extsort_core::io::Volume;
use rustix::fs::Access;
use rustix::process::{Resource, getrlimit};

use super::file_system::FileSystem;

/// Reserves blocks and extends the file: direct writes that extend it run one at a time.
///
/// The sort may write less than it reserves, so this does nothing where it could make a sort fail
/// that fits.
#[cfg(target_os = "linux")]
pub fn allocate(file: &File, bytes: Range<u64>) -> io::Result<()> {
    /// A reservation takes at most a quarter of the free space. The sort's other files may need
    /// the rest, and a reservation that fails keeps what it got.
    const FREE_SHARE: u64 = 4;
    let len = bytes.end.saturating_sub(bytes.start);
    let is_tight = len > free_bytes(&rustix::fs::fstatvfs(file)?) / FREE_SHARE;
    // A size beyond `ulimit -f` raises SIGXFSZ.
    let is_too_large = getrlimit(Resource::Fsize).current.is_some_and(|limit| bytes.end > limit);
    // btrfs frees a reserved extent only once all of it is a hole, and never compresses it.
    if is_tight || is_too_large || FileSystem::of(file) == FileSystem::Btrfs {
        return Ok(());
    }
    fallocate(file, rustix::fs::FallocateFlags::empty(), bytes)
}

/// Frees the whole blocks in `bytes`. Partial ones would be zeroed, at the cost of a write.
#[cfg(target_os = "linux")]
pub fn punch_hole(file: &File, bytes: Range<u64>) -> io::Result<()> {
    use rustix::fs::FallocateFlags as Flags;
    let block = file.metadata()?.blksize().max(4096);
    let whole = bytes.start.next_multiple_of(block)..bytes.end - bytes.end % block;
    fallocate(file, Flags::PUNCH_HOLE | Flags::KEEP_SIZE, whole)
}

#[cfg(target_os = "linux")]
fn fallocate(file: &File, flags: rustix::fs::FallocateFlags, bytes: Range<u64>) -> io::Result<()> {
    use rustix::io::Errno;
    if bytes.is_empty() {
        return Ok(());
    }
    match rustix::fs::fallocate(file, flags, bytes.start, bytes.end - bytes.start) {
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) => Ok(()),
        outcome => Ok(outcome?),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn allocate(_: &File, _: Range<u64>) -> io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub use allocate as punch_hole;

/// The file system of the file or directory at `path`, whose metadata is `found`.
pub fn volume(path: &Path, found: &Metadata) -> Option<Volume> {
    let free = free_bytes_at(path).ok()?;
    Some(Volume::new(found.dev(), free, FileSystem::at(path) == FileSystem::Ram))
}

#[cfg(not(target_vendor = "apple"))]
fn free_bytes_at(path: &Path) -> io::Result<u64> {
    Ok(free_bytes(&rustix::fs::statvfs(path)?))
}

#[cfg(not(target_vendor = "apple"))]
fn free_bytes(stats: &rustix::fs::StatVfs) -> u64 {
    // ramfs and many FUSE file systems report no size at all.
    if stats.f_blocks == 0 { u64::MAX } else { stats.f_bavail.saturating_mul(stats.f_frsize) }
}

/// `statvfs` counts blocks in 32 bits here, which wrap on a large volume.
#[cfg(target_vendor = "apple")]
fn free_bytes_at(path: &Path) -> io::Result<u64> {
    let stats = rustix::fs::statfs(path)?;
    let free = stats.f_bavail.saturating_mul(stats.f_bsize.into());
    Ok(if stats.f_blocks == 0 { u64::MAX } else { free })
}

/// How many more descriptors the process may open.
pub fn free_descriptors() -> usize {
    /// For a system that does not list them.
    const ASSUMED_IN_USE: usize = 16;
    /// Linux's default ceiling, for a process without a limit.
    const CEILING: u64 = 1 << 20;
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(CEILING).min(CEILING) as usize;
    let listed = fs::read_dir("/proc/self/fd").or_else(|_| fs::read_dir("/dev/fd"));
    limit.saturating_sub(listed.map_or(ASSUMED_IN_USE, Iterator::count))
}

/// The first of `/tmp`, `/var/tmp` and the output's directory that is writable and not in RAM.
pub fn temp_dir(beside_output: Option<PathBuf>) -> PathBuf {
    let dirs = ["/tmp".into(), "/var/tmp".into()].into_iter().chain(beside_output);
    prefer_disk(dirs).unwrap_or_else(|| "/tmp".into())
}

fn prefer_disk(dirs: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    dirs.filter(|dir| dir.is_dir() && rustix::fs::access(dir, Access::WRITE_OK).is_ok())
        .min_by_key(|dir| FileSystem::at(dir) == FileSystem::Ram)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn ram_is_the_last_choice_for_scratch() {
        let choose = |dirs: &[&str]| prefer_disk(dirs.iter().map(PathBuf::from)).unwrap();
        let disk = std::env::current_exe().unwrap().parent().unwrap().to_owned();
        assert_eq!(choose(&["/no/such/dir", "/dev/shm", disk.to_str().unwrap()]), disk);
        assert_eq!(choose(&["/no/such/dir", "/dev/shm"]), Path::new("/dev/shm"));
    }
}
