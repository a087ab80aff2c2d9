//! The kinds of file system that need a treatment of their own.

use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux tells them apart"))]
pub enum FileSystem {
    /// tmpfs or ramfs.
    Ram,
    Btrfs,
    Other,
}

#[cfg(target_os = "linux")]
impl FileSystem {
    pub fn at(path: &Path) -> Self {
        rustix::fs::statfs(path).map_or(Self::Other, Self::from_stats)
    }

    pub fn of(file: &std::fs::File) -> Self {
        rustix::fs::fstatfs(file).map_or(Self::Other, Self::from_stats)
    }

    fn from_stats(stats: rustix::fs::StatFs) -> Self {
        // From statfs(2).
        const TMPFS: u32 = 0x0102_1994;
        const RAMFS: u32 = 0x8584_58f6;
        const BTRFS: u32 = 0x9123_683e;
        match stats.f_type as u32 {
            TMPFS | RAMFS => Self::Ram,
            BTRFS => Self::Btrfs,
            _ => Self::Other,
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl FileSystem {
    pub fn at(_: &Path) -> Self {
        Self::Other
    }
}
