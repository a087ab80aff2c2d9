//! The memory that a process may use.

use std::fs;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use super::calls;
use crate::machine::{Recent, cores};

/// The bytes of RAM that this process may use: the machine's, or less if a cgroup, `ulimit -v` or
/// `ulimit -d` says so.
pub fn memory() -> u64 {
    static CGROUP_LIMIT: Recent<Option<u64>> = Recent::new();
    /// For a system that does not tell.
    const ASSUMED: u64 = 1 << 30;
    let limits = [
        CGROUP_LIMIT.get(own_cgroup_limit),
        room_under(Resource::As, "VmSize:"),
        room_under(Resource::Data, "VmData:"),
    ];
    limits.into_iter().flatten().fold(calls::physical_memory().unwrap_or(ASSUMED), u64::min)
}

/// The bytes that the page cache can hold for this process now.
#[cfg(target_os = "linux")]
pub fn cache_size() -> u64 {
    let limits = [read_size("/proc/meminfo", "MemAvailable:"), own_cgroup_limit()];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// The bytes in a line of a file in `/proc`, such as "VmSize: 100 kB".
fn read_size(path: &str, entry: &str) -> Option<u64> {
    let text = read(path);
    let value = text.lines().find_map(|line| line.strip_prefix(entry))?;
    let kib: u64 = value.split_whitespace().next()?.parse().ok()?;
    Some(kib << 10)
}

/// The text of a file in `/proc`, or none where there is no such file.
fn read(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// What is left of a limit on the process. `entry` names what counts against it in its status.
fn room_under(resource: Resource, entry: &str) -> Option<u64> {
    let limit = getrlimit(resource).current?;
    Some(limit.saturating_sub(read_size("/proc/self/status", entry).unwrap_or(0)))
}

/// Keeps the allocator from using up `ulimit -v`. glibc reserves an arena of address space for each
/// new thread, so a dozen threads would leave nothing of 500 MB for the budget.
pub fn fit_heap_to_address_limit() {
    const ARENA_SIZE: u64 = 64 << 20;
    /// Arenas may take an eighth of the limit.
    const SHARE: u64 = 8;
    /// glibc's own limit.
    const ARENAS_PER_CORE: u64 = 8;
    let Some(limit) = getrlimit(Resource::As).current else { return };
    let arenas = (limit / SHARE / ARENA_SIZE).max(1);
    if arenas < cores() as u64 * ARENAS_PER_CORE {
        calls::limit_arenas(arenas as libc::c_int);
    }
}

fn own_cgroup_limit() -> Option<u64> {
    cgroup_limit(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
}

/// The lowest memory limit of the process's cgroups and their ancestors, version 1 or 2. The
/// arguments are the text of `/proc/self/cgroup` and `/proc/self/mountinfo`.
fn cgroup_limit(groups: &str, mounts: &str) -> Option<u64> {
    mounts.lines().filter_map(|mount| limit_under(mount, groups)).min()
}

/// The lowest limit under one mount, if it is a hierarchy of cgroups that control memory.
fn limit_under(mount: &str, groups: &str) -> Option<u64> {
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let (place, file_system) = mount.split_once(" - ")?;
    let is_v2 = match file_system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => true,
        ["cgroup", _, options] if has_memory(options) => false,
        _ => return None,
    };
    let files: &[&str] =
        if is_v2 { &["memory.max", "memory.high"] } else { &["memory.limit_in_bytes"] };
    let group = groups.lines().find_map(|line| {
        let (_, rest) = line.split_once(':')?;
        let (controllers, group) = rest.split_once(':')?;
        let is_ours = if is_v2 { controllers.is_empty() } else { has_memory(controllers) };
        is_ours.then_some(group)
    })?;
    let [_, _, _, root, mount_point, ..] = place.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    // A container may have only its own part of the hierarchy mounted.
    let group = Path::new(group).strip_prefix(root).unwrap_or(Path::new(""));
    group
        .ancestors()
        .map(|group| Path::new(mount_point).join(group))
        .flat_map(|dir| files.iter().map(move |file| dir.join(file)))
        .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_of_any_ancestor_holds() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir_all(dir.path().join("a/b")).unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max"),
            ("a/memory.max", "500"),
            ("memory.max", "900"),
            ("a/memory.limit_in_bytes", "9223372036854771712"),
            ("memory.limit_in_bytes", "700"),
        ] {
            fs::write(dir.path().join(file), format!("{limit}\n")).unwrap();
        }
        let mount = |root, kind| format!("1 2 0:3 {root} {} rw - {kind}\n", dir.path().display());
        let v2 = |root| mount(root, "cgroup2 cgroup2 rw");
        assert_eq!(cgroup_limit("0::/a/b\n", &v2("/")), Some(500));
        assert_eq!(cgroup_limit("0::/pod/a/b\n", &v2("/pod")), Some(500));
        assert_eq!(cgroup_limit("0::/\n", &v2("/")), Some(900));
        let v1 = "2:cpu:/b\n1:memory:/a\n";
        assert_eq!(cgroup_limit(v1, &mount("/", "cgroup cgroup rw,memory")), Some(700));
        assert_eq!(cgroup_limit(v1, &mount("/", "cgroup cgroup rw,cpu")), None);
        assert_eq!(cgroup_limit("", ""), None);
    }
}
