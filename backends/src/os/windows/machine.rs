//! The memory and the disks that a process may use.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use extsort_core::io::Volume;
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    QueryInformationJobObject,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::version::{information, open_to_ask};
use super::{check, wide};
use crate::disk::parent;

/// The machine's RAM, or less if the address space or a job object, as of a container, says so.
pub fn memory() -> u64 {
    /// For a system that does not tell.
    const ASSUMED: u64 = 1 << 30;
    let size = size_of::<MEMORYSTATUSEX>() as u32;
    let mut status = MEMORYSTATUSEX { dwLength: size, ..MEMORYSTATUSEX::default() };
    // SAFETY: the call fills in `status`, which states its own size.
    let known = check(unsafe { GlobalMemoryStatusEx(&mut status) });
    let machine = known.map_or(ASSUMED, |()| status.ullTotalPhys.min(status.ullAvailVirtual));
    job_limit().map_or(machine, |limit| limit.min(machine))
}

fn job_limit() -> Option<u64> {
    let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let (place, size) = ((&raw mut job).cast(), size_of_val(&job) as u32);
    let class = JobObjectExtendedLimitInformation;
    // SAFETY: `place` has the type and size that the class asks for. Null stands for our own job.
    check(unsafe { QueryInformationJobObject(null_mut(), class, place, size, null_mut()) }).ok()?;
    let limits = [
        (JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
        (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit),
    ];
    let is_set = |&(flag, _): &(u32, usize)| job.BasicLimitInformation.LimitFlags & flag != 0;
    limits.into_iter().filter(is_set).map(|(_, limit)| limit as u64).min()
}

/// The volume of the file or directory at `path`, whose metadata is `found`.
pub fn volume(path: &Path, found: &Metadata) -> Option<Volume> {
    let dir = if found.is_dir() { path } else { parent(path) };
    let id = information(&open_to_ask(dir, 0).ok()?).ok()?.dwVolumeSerialNumber;
    // The name of a share must end in a backslash.
    let name = wide(&dir.join("")).ok()?;
    let mut free = 0;
    // SAFETY: `name` ends in a NUL, and the call takes null for the totals that we do not need.
    check(unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut free, null_mut(), null_mut()) }).ok()?;
    Some(Volume::new(id.into(), free, false))
}

/// A process may have 16 million handles, so this only keeps a merge from taking a large share.
pub fn free_descriptors() -> usize {
    1 << 20
}

/// `TMP` or `TEMP`, which is on a disk.
pub fn temp_dir(_beside_output: Option<PathBuf>) -> PathBuf {
    std::env::temp_dir()
}
